"""A request: all that a run was asked for, checked, from defaults, a recipe and flags."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from nmt.config import (
    Budget,
    LanguageModelConfig,
    Layer,
    ModelConfig,
    NetworkConfig,
    Settings,
    TrainingConfig,
)
from nmt.corpus.sources import CorpusSpec, TextSpec
from nmt.errors import ConfigError
from nmt.files import PathLike
from nmt.formats.base import Choices
from nmt.machine import Machine, world_size
from nmt.runs import recipes
from nmt.runs.arguments import Arguments, LanguageArguments, TrainArguments
from nmt.store.folder import Folder
from nmt.store.translation import TranslationModel, read_directions
from nmt.version import __version__

S = TypeVar("S", bound=Settings)
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Request:
    """Settings that are None here are chosen from the data, when it is prepared."""

    out: Path
    encoding: str
    budget: Budget
    training: TrainingConfig
    machine: Machine
    command: str

    def provenance(self) -> dict[str, str]:
        return {"command": self.command, "version": __version__}


@dataclass(frozen=True, kw_only=True)
class TrainRequest(Request):
    """`init` has each direction of the model that is trained further."""

    train: CorpusSpec
    valid: CorpusSpec | None
    test: CorpusSpec | None
    choices: Choices
    model: ModelConfig
    monolingual: tuple[str, ...]
    multilingual: bool
    both_ways: bool
    init: tuple[TranslationModel, ...]
    init_path: Path | None
    tokenized: bool
    memory: bool

    @classmethod
    def of(cls, given: TrainArguments, machine: Machine) -> Self:
        values = recipes.apply(given, CorpusSpec.of, given.variant)
        train, out = required(values.train, "train"), Path(required(values.out, "out"))
        init = read_directions(Folder(values.init)) if values.init else ()
        training, texts = TrainingConfig.of(values.training), values.monolingual or ()
        if training.both_directions and (texts or values.multilingual or values.both_ways):
            raise ConfigError(
                "--training.both-directions is for a model with one job. Leave it out, since "
                "--both-ways and --monolingual learn the reverse direction anyway."
            )
        return cls(
            out=out,
            encoding=values.encoding or "utf-8",
            budget=_settings(Budget, values),
            training=training,
            machine=machine,
            command=given.command("nmt train"),
            train=train,
            valid=values.valid,
            test=values.test,
            choices=Choices(
                values.source_lang,
                values.target_lang,
                values.columns,
                values.header,
                values.separator,
            ),
            model=_shape(values.model, init[0] if init else None),
            monolingual=tuple(map(str, [texts] if isinstance(texts, str | os.PathLike) else texts)),
            multilingual=bool(values.multilingual),
            both_ways=bool(values.both_ways),
            init=init,
            init_path=Path(values.init) if values.init else None,
            memory=values.memory is not False,
            tokenized=bool(values.tokenized or (init and init[0].statistics.tokenized)),
        )


@dataclass(frozen=True, kw_only=True)
class LanguageRequest(Request):
    train: TextSpec
    valid: TextSpec | None
    test: TextSpec | None
    config: LanguageModelConfig
    network: NetworkConfig
    tokenizer: PathLike | None

    @classmethod
    def of(cls, given: LanguageArguments, machine: Machine) -> Self:
        values = recipes.apply(given, TextSpec.of)
        required(values.kind, "kind")
        train, out = required(values.train, "train"), Path(required(values.out, "out"))
        if world_size() > 1:
            raise ConfigError("A language model trains in one process. Run it without torchrun.")
        config = _settings(LanguageModelConfig, values)
        if config.kind == "window" and config.order < 2:
            raise ConfigError("A window model needs context. Give an --order of at least 2.")
        if config.cache and (config.kind, config.mode) != ("rnn", "stream"):
            raise ConfigError("--cache needs --kind rnn and --mode stream.")
        return cls(
            out=out,
            encoding=values.encoding or "utf-8",
            budget=_settings(Budget, values),
            training=TrainingConfig.of(values.training),
            machine=machine,
            command=given.command("nmt lm train"),
            train=train,
            valid=values.valid,
            test=values.test,
            config=config,
            network=NetworkConfig.of(values.model),
            tokenizer=values.tokenizer,
        )

    @property
    def neural(self) -> bool:
        return self.config.kind != "ngram"


def required(value: T | None, name: str) -> T:
    if value is None:
        raise ConfigError(f"--{name} is missing. Give it, or a --recipe that has it.")
    return value


def _settings(group: type[S], values: Arguments) -> S:
    """A group whose settings are arguments of their own."""
    given = {name: getattr(values, name) for name in group.kinds()}
    return group.of({name: value for name, value in given.items() if value is not None})


def _shape(settings: Layer, init: TranslationModel | None) -> ModelConfig:
    """A model that is trained further keeps its shape and its vocabulary."""
    if init is None:
        return ModelConfig.of(settings)
    config = ModelConfig.of(init.config, settings, {"vocabulary": init.config.vocabulary})
    for name, value in config.as_dict().items():
        if value not in (None, getattr(init.config, name)):
            raise ConfigError(
                f"{config.flag(name)} cannot change with --init, whose model has "
                f"{getattr(init.config, name)}. Leave it out."
            )
    return init.config

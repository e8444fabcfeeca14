"""A request: all that a run was asked for, merged from defaults, a recipe and flags."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from nmt.config import (
    Budget,
    DataConfig,
    LanguageModelConfig,
    ModelConfig,
    NetworkConfig,
    TrainingConfig,
)
from nmt.corpus.sources import CorpusSpec, TextSpec
from nmt.datatypes import Direction
from nmt.errors import ConfigError
from nmt.events import Listener, ignore
from nmt.files import PathLike
from nmt.formats.base import ReadOptions
from nmt.machine import Machine, world_size
from nmt.runs import recipes
from nmt.runs.arguments import SPLITS, Arguments, command_line
from nmt.settings import Layer
from nmt.store.folder import Folder
from nmt.store.model_memory import ModelMemory
from nmt.store.translation_model import TranslationModel
from nmt.version import __version__

_COMMON_KEYS = (*SPLITS, "model", "training", *Budget.types())


@dataclass(frozen=True, kw_only=True)
class Request:
    """Settings that are None here are chosen from the data, once that has been prepared."""

    out: Path
    data: DataConfig
    budget: Budget
    training: TrainingConfig
    machine: Machine
    command: str

    def provenance(self) -> dict[str, str]:
        return {"command": self.command, "version": __version__}


@dataclass(frozen=True, kw_only=True)
class TranslatorRequest(Request):
    """`init` is the model that is fine-tuned, if there is one."""

    train: CorpusSpec
    valid: CorpusSpec | None
    test: CorpusSpec | None
    model: ModelConfig
    init: TranslationModel | None
    init_path: Path | None
    init_memory: ModelMemory | None
    listener: Listener = ignore  # It hears of what reading passes over.

    @classmethod
    def of(cls, given: Arguments, machine: Machine) -> Self:
        values = recipes.apply(given, (*_COMMON_KEYS, *DataConfig.types(), "init"), CorpusSpec.of)
        train, out = required(values, "train"), Path(required(values, "out"))
        init_path = Path(values["init"]) if values.get("init") else None
        init = TranslationModel.read(Folder(init_path)) if init_path else None
        if init and init.profiles[0].statistics.tokenized:
            values["tokenized"] = True
        data, training = DataConfig.picked_from(values), TrainingConfig.of(values["training"])
        if training.both_directions and (data.monolingual or data.multilingual or data.both_ways):
            raise ConfigError(
                "--training.both-directions is for a model with one direction. Leave it out: "
                "--both-ways and --monolingual learn the reverse direction anyway."
            )
        return cls(
            out=out,
            data=data,
            budget=Budget.picked_from(values),
            training=training,
            machine=machine,
            command=command_line("nmt train", given),
            train=train,
            valid=values.get("valid"),
            test=values.get("test"),
            model=_model_config(values["model"], init),
            init=init,
            init_path=init_path,
            init_memory=ModelMemory(Folder(init_path), init) if init and init_path else None,
        )

    @property
    def tokenized(self) -> bool:
        return bool(self.data.tokenized)

    @property
    def init_directions(self) -> list[Direction]:
        return self.init.directions if self.init else []

    @property
    def read_options(self) -> ReadOptions:
        data = self.data
        table = data.columns, data.header, data.separator
        return ReadOptions(data.source_lang, data.target_lang, *table, listener=self.listener)


@dataclass(frozen=True, kw_only=True)
class LanguageModelRequest(Request):
    train: TextSpec
    valid: TextSpec | None
    test: TextSpec | None
    config: LanguageModelConfig
    network: NetworkConfig
    tokenizer: PathLike | None

    @classmethod
    def of(cls, given: Arguments, machine: Machine) -> Self:
        keys = (*_COMMON_KEYS, *LanguageModelConfig.types(), "encoding", "tokenizer")
        values = recipes.apply(given, keys, TextSpec.of)
        required(values, "kind")
        train, out = required(values, "train"), Path(required(values, "out"))
        if world_size() > 1:
            raise ConfigError("A language model trains in one process. Run it without torchrun.")
        config = LanguageModelConfig.picked_from(values)
        if config.kind == "window" and config.order < 2:
            raise ConfigError("A window model needs context. Give an --order of at least 2.")
        if config.cache and (config.kind, config.mode) != ("rnn", "stream"):
            raise ConfigError("--cache needs --kind rnn and --mode stream.")
        return cls(
            out=out,
            data=DataConfig.picked_from(values),
            budget=Budget.picked_from(values),
            training=TrainingConfig.of(values["training"]),
            machine=machine,
            command=command_line("nmt lm train", given),
            train=train,
            valid=values.get("valid"),
            test=values.get("test"),
            config=config,
            network=NetworkConfig.of(values["model"]),
            tokenizer=values.get("tokenizer"),
        )

    @property
    def neural(self) -> bool:
        return self.config.kind != "ngram"


def required(arguments: Arguments, name: str) -> Any:
    if arguments.get(name) is None:
        raise ConfigError(f"--{name} is missing. Give it, or a --recipe that has it.")
    return arguments[name]


def _model_config(settings: Layer, init: TranslationModel | None) -> ModelConfig:
    """A model that is fine-tuned keeps its shape and its vocabulary."""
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

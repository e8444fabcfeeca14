"""A call's arguments, as they were given. None means that a recipe or a default decides."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from nmt.config import Layer, Settings
from nmt.corpus.sources import CorpusSpec, TextSpec
from nmt.files import PathLike
from nmt.store.run import FROM_PYTHON

_PLACES = {"recipe": -3, "variant": -3, "train": -2, "valid": -1, "test": -1, "out": 1}


@dataclass(frozen=True, kw_only=True)
class Arguments:
    recipe: PathLike | None = None
    out: PathLike | None = None
    encoding: str | None = None
    minutes: float | None = None
    epochs: int | None = None
    seed: int | None = None
    model: Layer = None
    training: Layer = None

    def command(self, words: str) -> str:
        """The command line that repeats the call."""
        parts = words.split()
        for field in sorted(fields(self), key=lambda field: _PLACES.get(field.name, 0)):
            value = getattr(self, field.name)
            if isinstance(value, Mapping | Settings):
                for name, setting in Settings.merged(value).items():
                    parts += _flag(f"{field.name}.", name, setting)
            else:
                parts += _flag("", field.name, value)
        return shlex.join(parts)


@dataclass(frozen=True, kw_only=True)
class TrainArguments(Arguments):
    variant: str | None = None
    train: CorpusSpec | None = None
    valid: CorpusSpec | None = None
    test: CorpusSpec | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    separator: str | None = None
    tokenized: bool | None = None
    init: PathLike | None = None
    memory: bool | None = None
    multilingual: bool | None = None
    both_ways: bool | None = None
    monolingual: PathLike | Sequence[PathLike] | None = None


@dataclass(frozen=True, kw_only=True)
class LanguageArguments(Arguments):
    train: TextSpec | None = None
    valid: TextSpec | None = None
    test: TextSpec | None = None
    kind: str | None = None
    order: int | None = None
    smoothing: str | None = None
    delta: float | None = None
    units: str | None = None
    mode: str | None = None
    cache: int | None = None
    cache_weight: float | None = None
    cache_sharpness: float | None = None
    tokenizer: PathLike | None = None


def _flag(prefix: str, name: str, value: Any) -> list[str]:
    name = name.replace("_", "-")
    match value:
        case None:
            return []
        case True if name == "memory":  # It is on unless it is turned off, and has no flag.
            return []
        case False if name in ("multilingual", "both-ways"):
            return []
        case bool():
            return [f"--{prefix}{'' if value else 'no-'}{name}"]
        case CorpusSpec():
            return [f"--{name}", *value.names, *[FROM_PYTHON] * bool(value.pairs)]
        case TextSpec():
            return [f"--{name}", value.name or FROM_PYTHON]
        case list() | tuple():
            return [f"--{prefix}{name}", *map(str, value)]
    return [f"--{prefix}{name}", str(value)]

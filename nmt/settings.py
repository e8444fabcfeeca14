"""How a setting is declared, checked and merged. config.py has the settings themselves."""

import dataclasses
import difflib
import math
import os
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Self

from nmt.errors import ConfigError


def option(
    default: Any,
    help: str,
    low: float = 0,
    high: float = math.inf,
    *,
    auto: str = "",
    auto_for_lm: str = "",
    translation_only: bool = False,
    metavar: str = "",
) -> Any:
    """Declare a setting. A number must lie in [low, high].

    A default of None is settled later, mostly from the data. `auto` tells --help how, and
    `auto_for_lm` does so for a language model if that differs.
    """
    metadata = {
        "help": help,
        "low": low,
        "high": high,
        "auto": auto,
        "auto_for_lm": auto_for_lm or auto,
        "translation_only": translation_only,
        "metavar": metavar,
    }
    return dataclasses.field(default=default, metadata=metadata)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."


def check_number(name: str, value: Any, kind: type, low: float, high: float = math.inf) -> None:
    """Refuse a value that is not a finite number of this kind in [low, high]."""
    allowed = (int,) if kind is int else (int, float)
    if (
        isinstance(value, bool)
        or not isinstance(value, allowed)
        or not low <= value <= high
        or value == math.inf
    ):
        noun = "a whole number" if kind is int else "a number"
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ConfigError(f"{name} must be {noun} {span}, not {value!r}.")


class Settings:
    """The base of a group of settings: checks their values, and merges them from several layers."""

    __dataclass_fields__: typing.ClassVar[dict[str, Any]]
    prefix: typing.ClassVar[str] = ""
    _given: frozenset[str]

    def __new__(cls, *values: Any, **named: Any) -> Self:
        """Note which settings were given, so that the others don't override a recipe's."""
        self = super().__new__(cls)
        positional = list(cls.types())[: len(values)]
        object.__setattr__(self, "_given", frozenset([*positional, *named]))
        return self

    @classmethod
    def types(cls) -> dict[str, Any]:
        """Each setting's type: bool, int, float, str, list, or else a tuple of its choices."""
        types: dict[str, Any] = {}
        for field in dataclasses.fields(cls):
            kind: Any = field.type
            if type(None) in typing.get_args(kind):
                kind = typing.get_args(kind)[0]
            is_list = typing.get_origin(kind) is tuple
            types[field.name] = list if is_list else typing.get_args(kind) or kind
        return types

    @classmethod
    def flag(cls, name: str) -> str:
        return f"--{cls.prefix}{name.replace('_', '-')}"

    @classmethod
    def merged(cls, *layers: "Layer") -> dict[str, Any]:
        """The settings that these layers give, unchecked. Later layers override earlier ones."""
        values: dict[str, Any] = {}
        for layer in layers:
            given = layer.given() if isinstance(layer, Settings) else layer or {}
            if not isinstance(given, Mapping):
                raise ConfigError(f"Expected a table of {cls.flag('*')} settings, not {given!r}.")
            values |= {key.replace("-", "_"): value for key, value in given.items()}
        return values

    @classmethod
    def of(cls, *layers: "Layer") -> Self:
        """The settings of these layers, such as a recipe and flags. An unknown name is refused."""
        values = cls.merged(*layers)
        for key in values.keys() - cls.types().keys():
            hint = suggestion(cls.flag(key), map(cls.flag, cls.types()))
            raise ConfigError(f"There is no setting {cls.flag(key)}. {hint}")
        return cls(**values)

    @classmethod
    def picked_from(cls, arguments: Mapping[str, Any]) -> Self:
        """This group's settings among a command's arguments, whose other keys are ignored."""
        return cls(**{name: arguments[name] for name in cls.types() if name in arguments})

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def given(self) -> dict[str, Any]:
        """The settings that were given, as opposed to left at their defaults."""
        return {name: value for name, value in self.as_dict().items() if name in self._given}

    def filled(self, **defaults: Any) -> Self:
        """A copy in which the settings that are still None take these values."""
        return self.of(self, {k: v for k, v in defaults.items() if getattr(self, k) is None})

    def __post_init__(self) -> None:
        for field, kind in zip(dataclasses.fields(self), self.types().values(), strict=True):
            value, flag = getattr(self, field.name), self.flag(field.name)
            if value is None and field.default is None:
                continue
            if isinstance(kind, tuple):
                if value not in kind:
                    raise ConfigError(f"{flag} cannot be {value!r}. {suggestion(str(value), kind)}")
            elif kind is list:
                object.__setattr__(self, field.name, _as_strings(value))
            elif kind in (bool, str):
                if not isinstance(value, kind):
                    wanted = "true or false" if kind is bool else "text"
                    raise ConfigError(f"{flag} must be {wanted}, not {value!r}.")
            else:
                check_number(flag, value, kind, field.metadata["low"], field.metadata["high"])


Layer = Mapping[str, Any] | Settings | None


def _as_strings(value: Any) -> tuple[str, ...]:
    """One name or number, or several, as a tuple of strings."""
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(os.fspath(x) if isinstance(x, os.PathLike) else str(x) for x in items)

"""Recipes: TOML files that hold a corpus and settings, under the names of the flags."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from nmt.config import ModelConfig, TrainingConfig, suggestion
from nmt.errors import ConfigError
from nmt.files import Input, PathLike
from nmt.resources import bundled
from nmt.runs.arguments import Arguments

_FOLDER = bundled("recipes")
_SPLITS = ("train", "valid", "test")
_FILES = (*_SPLITS, "init", "tokenizer", "monolingual")
_KINDS = [
    (("model", "training", "variants"), dict, "a table"),
    ((*_FILES, "source_lang", "target_lang", "separator", "encoding"), str, "text"),
    (("header", "tokenized", "memory", "multilingual", "both_ways"), bool, "true or false"),
]
# One budget replaces the other, and the user's corpus is not measured on the recipe's.
_ALSO_OVERRIDES = {
    "minutes": ["epochs"],
    "epochs": ["minutes"],
    "train": ["valid", "test", "monolingual"],
}

A = TypeVar("A", bound=Arguments)


def built_in() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load(recipe: PathLike) -> dict[str, Any]:
    path = Path(recipe)
    if path.suffix.lower() != ".toml":
        if str(recipe) not in built_in():
            raise ConfigError(f"There is no recipe {recipe}. {suggestion(str(recipe), built_in())}")
        path = _FOLDER / f"{recipe}.toml"
    try:
        loaded = tomllib.loads(Input(path).text())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    values = {key.replace("-", "_"): value for key, value in loaded.items()}
    for key, value in values.items():
        items = value if isinstance(value, list) and key in _FILES else [value]
        for keys, kind, title in _KINDS:
            if key in keys and not all(isinstance(item, kind) for item in items):
                raise ConfigError(f"{path}: {key} must be {title}.")
        if key in _FILES:
            items = [x if x.startswith(("data:", "hf:")) else str(path.parent / x) for x in items]
            values[key] = items if isinstance(value, list) else items[0]
    for name in values.get("variants", {}):
        if not re.fullmatch(r"\w[\w+-]*", name):
            raise ConfigError(f"{path}: the variant {name!r} needs a name that a folder can have.")
    return values


def variants(recipe: PathLike | None) -> dict[str, dict[str, Any]]:
    """The model settings of each run, in a recipe that trains several."""
    return load(recipe).get("variants", {}) if recipe else {}


def apply(given: A, as_spec: Callable[[Any], Any], variant: str | None = None) -> A:
    """The arguments, with their recipe's value for each that is None.

    `as_spec` turns the names that a recipe gives for a corpus into what the arguments hold.
    """
    values = load(given.recipe) if given.recipe else {}
    offered = values.pop("variants", {})
    if variant is not None and variant not in offered:
        hint = suggestion(variant, offered) if offered else "Give a --recipe that has variants."
        raise ConfigError(f"There is no variant {variant}. {hint}")
    known = {field.name for field in fields(given)} - {"recipe", "variant", "out"}
    for key in values.keys() - known:
        hint = suggestion(key.replace("_", "-"), (name.replace("_", "-") for name in known))
        raise ConfigError(
            f"The recipe {given.recipe} has {key}, which this command does not take. {hint}"
        )
    model = ModelConfig.merged(values.get("model"), offered.get(variant), given.model)
    training = TrainingConfig.merged(values.get("training"), given.training)
    for key in known:
        if getattr(given, key) is not None:
            for overridden in (key, *_ALSO_OVERRIDES.get(key, ())):
                values.pop(overridden, None)
    values |= {split: as_spec(values[split]) for split in _SPLITS if split in values}
    values |= {"model": model, "training": training}
    return replace(given, **values)

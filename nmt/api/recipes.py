"""Recipes: TOML files that hold a corpus and settings, under the names of the flags."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt.config import suggestion
from nmt.errors import ConfigError
from nmt.files import Input, PathLike
from nmt.resources import bundled

_FOLDER = bundled("recipes")
_FILES = ("train", "valid", "test", "init", "tokenizer")
_TABLES = ("model", "training", "variants")
_TEXTS = ("source_lang", "target_lang", "separator", "encoding")


def built_in() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def _load(recipe: PathLike) -> dict[str, Any]:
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
        kind = dict if key in _TABLES else str if key in _FILES + _TEXTS else object
        if not all(isinstance(item, kind) for item in items):
            raise ConfigError(f"{path}: {key} must be {'a table' if kind is dict else 'text'}.")
        if key in _FILES:
            items = [x if x.startswith(("data:", "hf:")) else str(path.parent / x) for x in items]
            values[key] = items if isinstance(value, list) else items[0]
    for name in values.get("variants", {}):
        if not re.fullmatch(r"\w[\w+-]*", name):
            raise ConfigError(f"{path}: the variant {name!r} needs a name that a folder can have.")
    return values


def variants(recipe: PathLike | None) -> dict[str, dict[str, Any]]:
    """The model settings of each run, in a recipe that trains several."""
    return _load(recipe).get("variants", {}) if recipe else {}


def apply(
    recipe: PathLike | None, given: Mapping[str, Any], variant: str | None = None
) -> dict[str, Any]:
    """The arguments, with the recipe's value for each that is None.

    `model` and `training` become lists of layers, the recipe's first.
    """
    values = _load(recipe) if recipe else {}
    offered = values.pop("variants", {})
    if variant is not None and variant not in offered:
        hint = suggestion(variant, offered) if offered else "Give a --recipe that has variants."
        raise ConfigError(f"There is no variant {variant}. {hint}")
    for key in values.keys() - given.keys():
        hint = suggestion(key.replace("_", "-"), (name.replace("_", "-") for name in given))
        raise ConfigError(
            f"The recipe {recipe} has {key}, which this command does not take. {hint}"
        )
    # One budget replaces the other, and the user's corpus is not measured on the recipe's.
    replaced = {"minutes": ["epochs"], "epochs": ["minutes"], "train": ["valid", "test"]}
    for key, others in replaced.items():
        if given.get(key) is not None and key in values:
            del values[key]
        if given.get(key) is not None:
            values = {name: value for name, value in values.items() if name not in others}
    merged = {key: values.get(key) if value is None else value for key, value in given.items()}
    merged["model"] = [values.get("model"), offered.get(variant), given["model"]]
    return merged | {"training": [values.get("training"), given["training"]]}

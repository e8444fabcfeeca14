"""Recipes: TOML files that hold a corpus and settings, under the names of the flags."""

import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from nmt.config import ModelConfig, TrainingConfig
from nmt.errors import ConfigError
from nmt.files import Input, PathLike
from nmt.resources import bundled
from nmt.runs.arguments import SPLITS, Arguments
from nmt.settings import suggestion

_FOLDER = bundled("recipes")
# The keys whose values are paths, which are relative to the recipe.
_PATH_KEYS = (*SPLITS, "init", "tokenizer", "monolingual")
_TABLE_KEYS = ("model", "training", "variants")
# One budget replaces the other, and the user's corpus is not measured on the recipe's sets.
_ALSO_OVERRIDES = {
    "minutes": ["epochs"],
    "epochs": ["minutes"],
    "train": ["valid", "test", "monolingual"],
}


def built_in() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load(recipe: PathLike) -> dict[str, Any]:
    """The values of a built-in recipe or of a TOML file, with its paths resolved."""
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
        if key in _TABLE_KEYS and not isinstance(value, dict):
            raise ConfigError(f"{path}: {key} must be a table.")
        if key in _PATH_KEYS:
            names = value if isinstance(value, list) else [value]
            if not all(isinstance(name, str) for name in names):
                raise ConfigError(f"{path}: {key} must be text.")
            names = [x if x.startswith(("data:", "hf:")) else str(path.parent / x) for x in names]
            values[key] = names if isinstance(value, list) else names[0]
    for name in values.get("variants", {}):
        if not re.fullmatch(r"\w[\w+-]*", name):
            raise ConfigError(f"{path}: the variant {name!r} needs a name that a folder can have.")
    return values


def variants(recipe: PathLike | None) -> dict[str, dict[str, Any]]:
    """The model settings of each run, in a recipe that trains several."""
    return load(recipe).get("variants", {}) if recipe else {}


def apply(given: Arguments, keys: Collection[str], as_spec: Callable[[Any], Any]) -> Arguments:
    """The arguments, with their recipe's value for each one that was not given.

    `keys` are those that a recipe for this command may have. `as_spec` reads its names of data.
    """
    recipe, variant = given.get("recipe"), given.get("variant")
    values = load(recipe) if recipe else {}
    offered = values.pop("variants", {})
    if variant is not None and variant not in offered:
        hint = suggestion(variant, offered) if offered else "Give a --recipe that has variants."
        raise ConfigError(f"There is no variant {variant}. {hint}")
    for key in values.keys() - keys:
        hint = suggestion(key.replace("_", "-"), (name.replace("_", "-") for name in keys))
        raise ConfigError(
            f"The recipe {recipe} has {key}, which this command does not take. {hint}"
        )
    for key in given:
        for overridden in _ALSO_OVERRIDES.get(key, ()):
            values.pop(overridden, None)
    values |= {split: as_spec(values[split]) for split in SPLITS if split in values}
    tables = {
        "model": ModelConfig.merged(values.get("model"), offered.get(variant), given.get("model")),
        "training": TrainingConfig.merged(values.get("training"), given.get("training")),
    }
    return values | given | tables

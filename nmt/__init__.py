"""Recurrent translation and language models. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmt.errors import ConfigError, DataError, ModelError, NmtError, OutputError
from nmt.version import __version__ as __version__

if TYPE_CHECKING:
    from nmt.api import align, compare_lms, score, train, train_lm, translate_file, write_report
    from nmt.inference.language_model import LanguageModel
    from nmt.inference.translator import Translator

__all__ = [
    "ConfigError",
    "DataError",
    "LanguageModel",
    "ModelError",
    "NmtError",
    "OutputError",
    "Translator",
    "align",
    "compare_lms",
    "score",
    "train",
    "train_lm",
    "translate_file",
    "write_report",
]

_CLASSES = {"LanguageModel": "inference.language_model", "Translator": "inference.translator"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'nmt' has no attribute {name!r}")
    return getattr(import_module(f"nmt.{_CLASSES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

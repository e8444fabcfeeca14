"""Recurrent translation and language models. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nmt.errors import ConfigError, DataError, ModelError, NmtError, OutputError

if TYPE_CHECKING:
    from nmt.api.compare import compare_lms
    from nmt.api.files import translate_file
    from nmt.api.language_model import LanguageModel
    from nmt.api.lm_train import train_lm
    from nmt.api.reports import write_report
    from nmt.api.scoring import score
    from nmt.api.train import train
    from nmt.api.translator import Translator

__version__ = "0.1.0"
__all__ = [
    "ConfigError",
    "DataError",
    "LanguageModel",
    "ModelError",
    "NmtError",
    "OutputError",
    "Translator",
    "compare_lms",
    "score",
    "train",
    "train_lm",
    "translate_file",
    "write_report",
]

_HOMES = {
    "LanguageModel": "language_model",
    "Translator": "translator",
    "compare_lms": "compare",
    "score": "scoring",
    "train": "train",
    "train_lm": "lm_train",
    "translate_file": "files",
    "write_report": "reports",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nmt' has no attribute {name!r}")
    return getattr(import_module(f"nmt.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

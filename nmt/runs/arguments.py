"""The arguments of a call to train, and the command line that repeats that call."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from nmt.corpus.sources import CorpusSpec, TextSpec
from nmt.settings import Settings
from nmt.store.migrations import FROM_PYTHON

# The arguments that were given, by their names in Python. A recipe or a default decides the rest.
Arguments = dict[str, Any]

SPLITS = ("train", "valid", "test")

# Where a run computes and who is told of it are no part of what it was asked for.
_NOT_OF_THE_RUN = ("device", "threads", "listener")
# The order of flags in a command. The others come at 0.
_POSITIONS = {"recipe": -3, "variant": -3, "train": -2, "valid": -1, "test": -1, "out": 1}


def given_arguments(
    parameters: Mapping[str, Any], as_spec: Callable[[Any], Any], without: str = ""
) -> Arguments:
    """A function's parameters that are not None. `as_spec` reads those that name data."""
    arguments = {}
    for name, value in parameters.items():
        if value is None or name in (*_NOT_OF_THE_RUN, without):
            continue
        if name in SPLITS:
            value = as_spec(value)
        elif isinstance(value, Iterable) and not isinstance(value, str | Mapping):
            value = list(value)
        arguments[name] = value
    return arguments


def command_line(command: str, arguments: Arguments) -> str:
    words = command.split()
    for name in sorted(arguments, key=lambda name: _POSITIONS.get(name, 0)):
        if isinstance(arguments[name], Mapping | Settings):
            for key, value in Settings.merged(arguments[name]).items():
                words += _flag(f"{name}.", key, value)
        else:
            words += _flag("", name, arguments[name])
    return shlex.join(words)


def _flag(prefix: str, name: str, value: Any) -> list[str]:
    name = name.replace("_", "-")
    match value:
        case None | []:
            return []
        case bool():
            return [f"--{prefix}{'' if value else 'no-'}{name}"]
        case CorpusSpec():
            return [f"--{name}", *value.names, *([FROM_PYTHON] if value.pairs else [])]
        case TextSpec():
            return [f"--{name}", value.name or FROM_PYTHON]
        case list():
            return [f"--{prefix}{name}", *map(str, value)]
    return [f"--{prefix}{name}", str(value)]

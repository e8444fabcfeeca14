"""What training a translator and training a language model share."""

import hashlib
import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from nmt import __version__
from nmt.config import Budget, Settings, check_number
from nmt.corpus.sources import names
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import MAX_LINE_CHARS

S = TypeVar("S", bound=Settings)


def as_flags(*groups: Settings) -> dict[str, Any]:
    """What a run was asked for. How often it saves makes no difference to its result."""
    flags = {group.flag(k): value for group in groups for k, value in group.as_dict().items()}
    flags.pop("--training.checkpoint-seconds", None)
    return flags


def fingerprint(items: Iterable[Any] | None) -> str | None:
    if items is None:
        return None
    digest = hashlib.sha256()
    for item in items:
        digest.update(item if isinstance(item, bytes) else json.dumps(item).encode())
    return digest.hexdigest()


def check_threads(threads: int | None) -> None:
    if threads is not None:
        check_number("--threads", threads, int, 1, 4096)


def checked_lines(lines: str | Iterable[str]) -> list[str]:
    listed = [lines] if isinstance(lines, str) else list(lines)
    for number, line in enumerate(listed, 1):
        if not isinstance(line, str):
            raise ConfigError(f"Item {number} is {type(line).__name__}, where text was expected.")
        if len(line) > MAX_LINE_CHARS:
            raise DataError(f"Line {number} is over the limit of {MAX_LINE_CHARS:,} characters.")
        try:
            line.encode()
        except UnicodeEncodeError:
            raise DataError(f"Line {number} is not valid Unicode. Check its encoding.") from None
    return listed


def settings(group: type[S], values: Mapping[str, Any]) -> S:
    """The group's settings from a call's arguments, where None means the default."""
    return group.of({key: values[key] for key in group.kinds() if values[key] is not None})


def require(values: Mapping[str, Any], *keys: str) -> None:
    for key in keys:
        if values[key] is None:
            raise ConfigError(f"--{key} is missing. Give it, or a --recipe that has it.")


def with_default_epochs(budget: Budget, epochs: int, listener: Listener) -> Budget:
    if budget.minutes or budget.epochs:
        return budget
    listener(Note(f"No budget was given, so: {epochs} epochs. --minutes or --epochs sets another."))
    return budget.filled(epochs=epochs)


def command(words: str, arguments: Mapping[str, Any]) -> dict[str, str]:
    """The command line that repeats a call, and the version that ran it."""
    parts = words.split()
    for key, value in arguments.items():
        settings = value.as_dict() if isinstance(value, Settings) else value
        if isinstance(settings, Mapping):
            for name, setting in settings.items():
                parts += _flag(f"{key}.", name, setting)
        else:
            parts += _flag("", key, value)
    return {"command": shlex.join(parts), "version": __version__}


def _flag(prefix: str, name: str, value: Any) -> list[str]:
    name = name.replace("_", "-")
    if value is None:
        return []
    if isinstance(value, bool):
        return [f"--{prefix}{'' if value else 'no-'}{name}"]
    if name in ("train", "valid", "test"):
        return [f"--{name}", *(names(value) or ["PAIRS_FROM_PYTHON"])]
    return [f"--{prefix}{name}", *map(str, value if isinstance(value, list | tuple) else [value])]

"""Computes a run's identity, by which a command is known to resume a folder's run."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from nmt.settings import Settings
from nmt.store.run_folder import Identity


def as_flags(*groups: Settings) -> Identity:
    """Each setting under its flag. How often a run saves doesn't change it, so that is left out."""
    flags = {group.flag(k): value for group in groups for k, value in group.as_dict().items()}
    flags.pop("--training.checkpoint-seconds", None)
    return flags


def fingerprint(items: Iterable[Any] | None) -> str | None:
    """A hash of items that are bytes, or can be written as JSON."""
    if items is None:
        return None
    digest = hashlib.sha256()
    for item in items:
        digest.update(item if isinstance(item, bytes) else json.dumps(item).encode())
    return digest.hexdigest()

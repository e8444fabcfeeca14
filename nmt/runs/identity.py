"""What makes two runs the same run, so that one may go on from the other's checkpoint."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from nmt.config import Settings

# Flags with their values, and data with its fingerprint, under the names that messages use.
Identity = dict[str, Any]


def as_flags(*groups: Settings) -> Identity:
    """How often a run saves makes no difference to its result, so that is left out."""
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

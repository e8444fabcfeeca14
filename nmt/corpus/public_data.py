"""Public corpora: found under NMT_DATA, or downloaded from a pinned address and checked."""

import functools
import logging
import os
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from nmt.errors import DataError
from nmt.files import reason
from nmt.resources import bundled
from nmt.settings import suggestion

_CATALOGUE = bundled("data") / "catalogue.toml"


@dataclass(frozen=True)
class PublicFile:
    """A file with no stable address has a `page` to fetch it from, or a `data_set` instead."""

    url: str | None
    sha256: str | None
    page: str | None = None
    data_set: str | None = None


@functools.cache
def entries() -> dict[str, PublicFile]:
    found = {}
    for folder, corpus in tomllib.loads(_CATALOGUE.read_text("utf-8")).items():
        for name, pinned in corpus["files"].items():
            sha256, path = (pinned, name) if isinstance(pinned, str) else pinned
            url = corpus["address"] + path if sha256 and "address" in corpus else None
            data_set = None if url else corpus.get("data-set")
            page = corpus.get("page") or data_set
            found[f"{folder}/{name}"] = PublicFile(url, sha256 or None, page, data_set)
    return found


def _own_copy(name: str) -> Path | None:
    root = os.environ.get("NMT_DATA")
    return Path(root, name) if root and Path(root, name).exists() else None


def with_data_sets(names: Iterable[str]) -> list[str]:
    """A corpus's names, with a public data set in place of its files if NMT_DATA lacks them."""
    found: list[str] = []
    for name in names:
        public = name.removeprefix("data:")
        entry = entries().get(public) if public != name and not _own_copy(public) else None
        if not (entry and entry.data_set):
            found.append(name)
        elif entry.data_set not in found:
            found.append(entry.data_set)
    return found


def fetch(name: str) -> Path:
    """A file in NMT_DATA is the user's own, and is taken as it is."""
    if own := _own_copy(name):
        return own
    entry = entries().get(name)
    if entry is None:
        raise DataError(f"data:{name} is not in the catalogue. {suggestion(name, entries())}")
    way_out = f"put it at {name} in a folder, and set NMT_DATA to that folder"
    if entry.url is None:
        raise DataError(
            f"{name} has no stable address. Download it from {entry.page}, and give "
            f"it with --train; or {way_out}."
        )
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    target = platformdirs.user_cache_path("nmt") / "data" / name
    try:
        return Path(pooch.retrieve(entry.url, f"sha256:{entry.sha256}", target.name, target.parent))
    except ValueError:
        problem = "its SHA-256 is not the pinned one"
    except OSError as error:
        problem = reason(error).partition("(Caused by")[0].strip()
    raise DataError(f"{entry.url} could not be downloaded: {problem}. Try again, or {way_out}.")

"""Public corpora: found under NMT_DATA, or downloaded from a pinned address and checked."""

import functools
import logging
import os
import tomllib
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
    """A file with no stable address has only a `page` to fetch it from by hand."""

    url: str | None
    sha256: str | None
    page: str | None = None


@functools.cache
def entries() -> dict[str, PublicFile]:
    found = {}
    for folder, corpus in tomllib.loads(_CATALOGUE.read_text("utf-8")).items():
        for name, pinned in corpus["files"].items():
            sha256, path = (pinned, name) if isinstance(pinned, str) else pinned
            url = corpus["address"] + path if "address" in corpus else None
            found[f"{folder}/{name}"] = PublicFile(url, sha256 or None, corpus.get("page"))
    return found


def fetch(name: str) -> Path:
    """A file in NMT_DATA is the user's own, and is taken as it is."""
    if (root := os.environ.get("NMT_DATA")) and Path(root, name).exists():
        return Path(root, name)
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

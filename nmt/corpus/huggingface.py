"""Corpora named hf:NAME[:CONFIG], through the datasets library."""

import functools
import os
from typing import Any

from nmt.errors import DataError
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.tables.records import read_records

_SPLITS = {"train": ["train"], "valid": ["validation", "valid", "dev", "val"], "test": ["test"]}


def is_data_set(name: str) -> bool:
    return name.startswith("hf:") or _is_saved(name)


def _is_saved(path: str) -> bool:
    """Did save_to_disk write this folder?"""
    signs = (["dataset_dict.json"], ["dataset_info.json", "state.json"])
    return any(all(os.path.isfile(os.path.join(path, x)) for x in names) for names in signs)


@functools.lru_cache(maxsize=2)
def _load(name: str) -> Any:
    import datasets  # It takes seconds to import.

    path, _, config = name.removeprefix("hf:").partition(":")
    had_bars = datasets.is_progress_bar_enabled()
    datasets.disable_progress_bars()
    try:
        if _is_saved(folder := name.removeprefix("hf:")):
            saved = datasets.load_from_disk(folder)
            return saved if isinstance(saved, dict) else {"all": saved}
        return datasets.load_dataset(path, config or None)
    except Exception as error:  # The library's errors have no common base.
        cause = " ".join(str(error.__cause__ or error).split())[:400].rstrip(".")
        raise DataError(
            f"{name} cannot be loaded: {cause}. Give hf:OWNER/NAME[:CONFIG], or hf:FOLDER."
        ) from None
    finally:
        if had_bars:
            datasets.enable_progress_bars()


def forget() -> None:
    """Let go of loaded data sets, so that a later call sees any change to their files."""
    _load.cache_clear()


def find_split(name: str, split: str) -> str | None:
    return next((key for key in _SPLITS[split] if key in _load(name)), None)


def read(name: str, split: str, options: ReadOptions) -> PairStream:
    splits = _load(name)
    key = find_split(name, split) or (next(iter(splits)) if len(splits) == 1 else None)
    # Loose files load as "train" too, and may well be a test set.
    if key is None or (key, split) == ("train", "valid"):
        raise DataError(
            f"{name} has no {split} split, only: {', '.join(splits)}. Name another, or a file."
        )
    return read_records(enumerate(splits[key], 1), options, f"{name}, split {key}", "row")

"""A model folder's files, exactly as they are on disk: JSON, JSON Lines and safetensors.

Nothing in a folder is pickled. Use `Folder`, which also understands older releases' files.
"""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nmt.datatypes import Pair
from nmt.errors import ConfigError, ModelError
from nmt.files import PathLike, reason
from nmt.machine import is_out_of_memory
from nmt.output import write_file

# Raise this only with a step in migrations.py, and a stored model of the new format in the tests.
FORMAT = 3

CARD = "model.json"
WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.model"
WORD_VOCABULARY = "tokens.json"
REQUEST = "run.json"
CHECKPOINT = "checkpoint.safetensors"
LOG = "log.jsonl"
UPDATES = "updates.jsonl"
RESULTS = "results.json"
CORRECTIONS = "corrections.sqlite"
REPORT = "report.html"
# A translator has one of each of these for each direction.
SHORTLIST = "shortlist.safetensors"
WORDS = "words.json"
CONVENTIONS = "conventions.json"
SEARCH = "search.json"
# These quote the corpus, and stand in the sibling folder. Each direction has its own of the last
# two.
LEFT_OUT = "left-out.tsv"
MEMORY = "memory.sqlite"
OUTPUTS = {"valid": "valid.jsonl", "test": "test.jsonl"}

Arrays = dict[str, np.ndarray]

# What making sense of a damaged file can raise.
_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    *(safetensors.SafetensorError, ConfigError),
)


class RawFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def files(self) -> list[Path]:
        return list(self.path.iterdir()) if self.path.is_dir() else [self.path]

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Yield a file's path. Any error within the context is reported as damage to that file."""
        try:
            yield self.path / name
        except _DAMAGE as error:
            if is_out_of_memory(error):
                raise
            cause = f"it lacks {error}" if isinstance(error, KeyError) else reason(error)
            raise ModelError(
                f"{self.path / name} is missing or damaged ({cause.splitlines()[0].rstrip('.')}). "
                "Copy the whole folder again, or train into a new one."
            ) from None

    def read_json(self, name: str) -> Any:
        with self.reading(name) as path:
            return json.loads(path.read_bytes())

    def write_json(self, name: str, value: Any) -> None:
        write_file(self.path / name, json.dumps(value, ensure_ascii=False, indent=1) + "\n")

    def read_records(self, name: str) -> list[dict[str, Any]]:
        """The records of a JSON Lines file. A missing file has none."""
        with self.reading(name) as path:
            return list(map(json.loads, path.read_bytes().splitlines())) if path.exists() else []

    def read_pairs(self, name: str) -> list[Pair]:
        """The sources and references in a file of outputs. A model works without it, or damaged."""
        with suppress(ModelError, KeyError, TypeError):
            return [(str(x["source"]), str(x["reference"])) for x in self.read_records(name)]
        return []

    def write_records(self, name: str, records: Iterable[Mapping[str, Any]]) -> None:
        write_file(self.path / name, json_lines(records))

    def read_arrays(self, name: str) -> Arrays:
        if name == WEIGHTS and not self.has(name) and self.has(REQUEST):
            raise ModelError(
                f"{self.path} has no {WEIGHTS}. If its training was stopped early, run the same "
                "command again to resume it."
            )
        with self.reading(name) as path, safetensors.safe_open(path, "numpy") as file:
            arrays = {key: file.get_tensor(key) for key in file.offset_keys()}
            if (file.metadata() or {}).get("crc32") not in (None, _checksum(arrays)):
                raise ValueError("its checksum is wrong")
        return arrays

    def write_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        arrays = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        write_file(self.path / name, safetensors.numpy.save(arrays, {"crc32": _checksum(arrays)}))


def is_kind(name: str, kind: str) -> bool:
    """Is it a file of this kind? One of several directions has a label: search.es_gn.json."""
    (stem, *_, ending), parts = kind.split("."), name.split(".")
    return len(parts) in (2, 3) and (parts[0], parts[-1]) == (stem, ending)


def json_lines(records: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    value = 0
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].data, value)
    return f"{value:08x}"

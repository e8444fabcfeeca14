"""The model folder: JSON, safetensors and a tokenizer. Nothing in it is pickled."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from nmt.errors import ConfigError, ModelError
from nmt.files import PathLike, reason
from nmt.machine import is_out_of_memory
from nmt.output import write_file
from nmt.text.subwords import Subwords

# Raise this only with a step in migrations.py, and a stored model of the new format in the tests.
FORMAT = 2

CARD = "model.json"
WEIGHTS = "weights.safetensors"
TOKENIZER = "tokenizer.model"
MEMORY = "memory.sqlite"
LOG = "log.jsonl"
REQUEST = "run.json"
RESULTS = "results.json"

Arrays = dict[str, np.ndarray]

_FAULTS = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    *(safetensors.SafetensorError, ConfigError),
)


def _checksum(arrays: Mapping[str, np.ndarray]) -> str:
    value = 0
    for name in sorted(arrays):
        value = zlib.crc32(arrays[name].data, value)
    return f"{value:08x}"


def _pieces_checksum(pieces: Sequence[str]) -> str:
    return f"{zlib.crc32(json.dumps(list(pieces)).encode()):08x}"


class Folder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def files(self) -> list[Path]:
        return list(self.path.iterdir()) if self.path.is_dir() else [self.path]

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Whatever goes wrong in making sense of this file is reported as damage to it."""
        try:
            yield self.path / name
        except _FAULTS as error:
            if is_out_of_memory(error):
                raise
            cause = f"it lacks {error}" if isinstance(error, KeyError) else reason(error)
            raise ModelError(
                f"{self.path / name} is missing or damaged ({cause.splitlines()[0].rstrip('.')}). "
                "Copy the whole folder again, or train into a new one."
            ) from None

    def card(self, kind: str | None = None) -> dict[str, Any]:
        """The model's settings. `kind` is "translation" or "language"."""
        if not self.has(CARD):
            problem = f"has no {CARD}" if self.path.exists() else "does not exist"
            raise ModelError(f"{self.path} {problem}. Give the folder that training's --out named.")
        with self.reading(CARD):
            card = self.read_json(CARD)
            if card["format"] > FORMAT:
                raise ModelError(
                    f"{self.path} has format version {card['format']}, and this release reads up "
                    f"to version {FORMAT}. Upgrade nmt."
                )
            if kind and card["kind"] != kind:
                raise ModelError(f"{self.path} is a {card['kind']} model, not a {kind} model.")
        return card

    def write_card(self, kind: str, card: Mapping[str, Any], pieces: Sequence[str]) -> None:
        """`pieces` are the model's vocabulary, which the card gets a checksum of."""
        own = {"format": FORMAT, "kind": kind, "vocabulary_crc32": _pieces_checksum(pieces)}
        self.write_json(CARD, own | dict(card))

    def check_vocabulary(self, pieces: Sequence[str]) -> None:
        """Another model's vocabulary would give nonsense, even if it had the same size."""
        card = self.card()
        if len(pieces) != (size := card["model"]["vocabulary"]):
            raise ValueError(f"it has {len(pieces)} tokens, and {CARD} says {size}")
        if card.get("vocabulary_crc32") not in (None, _pieces_checksum(pieces)):
            raise ValueError("it belongs to another model")

    def results(self) -> dict[str, Any]:
        """What training measured, if it finished."""
        return self.read_json(RESULTS) if self.has(RESULTS) else {}

    def read_json(self, name: str) -> Any:
        with self.reading(name) as path:
            return json.loads(path.read_bytes())

    def write_json(self, name: str, value: Any) -> None:
        write_file(self.path / name, json.dumps(value, ensure_ascii=False, indent=1) + "\n")

    def read_records(self, name: str) -> list[dict[str, Any]]:
        """A JSON Lines file, which may be absent."""
        with self.reading(name) as path:
            return list(map(json.loads, path.read_bytes().splitlines())) if path.exists() else []

    def write_records(self, name: str, records: list[dict[str, Any]]) -> None:
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        write_file(self.path / name, "".join(lines))

    def read_arrays(self, name: str) -> Arrays:
        if name == WEIGHTS and not self.has(name) and self.has(REQUEST):
            raise ModelError(
                f"{self.path} has no {WEIGHTS}. If its training was stopped early, run the same "
                "command again to go on."
            )
        with self.reading(name) as path, safetensors.safe_open(path, "numpy") as file:
            arrays = {key: file.get_tensor(key) for key in file.offset_keys()}
            if (file.metadata() or {}).get("crc32") not in (None, _checksum(arrays)):
                raise ValueError("its checksum is wrong")
        return arrays

    def write_arrays(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        arrays = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
        write_file(self.path / name, safetensors.numpy.save(arrays, {"crc32": _checksum(arrays)}))


def read_subwords(folder: Folder) -> Subwords:
    with folder.reading(TOKENIZER) as path:
        subwords = Subwords(path.read_bytes() or b"empty")
        folder.check_vocabulary(subwords.pieces)
    return subwords

"""A model folder in today's format, whichever release wrote it."""

import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from nmt.errors import ModelError
from nmt.store import migrations
from nmt.store.raw_folder import CARD, FORMAT, RESULTS, TOKENIZER, RawFolder
from nmt.text.subwords import Subwords


class Folder(RawFolder):
    """Reads go through migrations.py, so no other code needs to know of older formats."""

    def read_json(self, name: str) -> Any:
        with self.reading(name):
            return migrations.read_json(RawFolder(self.path), name)

    def read_records(self, name: str) -> list[dict[str, Any]]:
        with self.reading(name):
            return migrations.read_records(RawFolder(self.path), name)

    def card(self, kind: str | None = None) -> dict[str, Any]:
        """The content of model.json. If given, `kind` ("translation" or "language") must match."""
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
        """Write model.json, with a checksum of the vocabulary's `pieces`."""
        header = {"format": FORMAT, "kind": kind, "vocabulary_crc32": _checksum(pieces)}
        self.write_json(CARD, header | dict(card))

    def model_id(self) -> str:
        """What a translator's memory and its sibling folder know it by."""
        return str(self.card().get("id") or migrations.model_id(self))

    def record_id(self, model_id: str) -> None:
        """Add it to an older card, whose model would else have another once it is trained on."""
        if "id" not in (card := RawFolder(self.path).read_json(CARD)):
            self.write_json(CARD, card | {"id": model_id})

    def check_vocabulary(self, pieces: Sequence[str]) -> None:
        """Another model's vocabulary would give nonsense, even if it had the same size."""
        card = self.card()
        if len(pieces) != (size := card["model"]["vocabulary"]):
            raise ValueError(f"it has {len(pieces)} tokens, and {CARD} says {size}")
        if card["vocabulary_crc32"] not in (None, _checksum(pieces)):
            raise ValueError("it belongs to another model")

    def read_subwords(self) -> Subwords:
        with self.reading(TOKENIZER) as path:
            subwords = Subwords(path.read_bytes() or b"empty")
            self.check_vocabulary(subwords.pieces)
        return subwords

    def results(self) -> dict[str, Any]:
        """What training measured. It is empty if the run is unfinished."""
        return self.read_json(RESULTS) if self.has(RESULTS) else {}


def _checksum(pieces: Sequence[str]) -> str:
    return f"{zlib.crc32(json.dumps(list(pieces)).encode()):08x}"

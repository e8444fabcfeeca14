"""Reads a training corpus once, and decides which pairs are trained on, held out or left out."""

import copy
import enum
import hashlib
import itertools
import json
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import regex

from nmt.corpus.store import scratch_file
from nmt.formats.base import Approved, Entry, Pair
from nmt.text.symbols import normalize, tidy

_NOT_SPELLING = regex.compile(r"[\p{P} ]+")
_RESERVED = regex.compile("[\ufdd0-\ufdef]")
_MISMATCH, _SLACK = 3, 20


class PairStatus(enum.IntEnum):
    TRAIN = 0
    VALID = 1
    TEST = 2
    EMPTY = 3
    DUPLICATE = 4
    OVERLONG = 5
    MISMATCHED = 6
    SOURCE_HELD_OUT = 7
    MISALIGNED = 8

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


_HELD_OUT = (PairStatus.VALID, PairStatus.TEST, PairStatus.SOURCE_HELD_OUT)
_UNSOUND = (PairStatus.EMPTY, PairStatus.MISMATCHED, PairStatus.MISALIGNED)


def _first_of_each(digests: bytearray) -> np.ndarray:
    """For each row, the first row with the same digest."""
    _, firsts, kinds = np.unique(np.frombuffer(digests, np.uint64), True, True)
    return firsts[kinds].astype(np.uint32)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def source_key(source: str) -> bytes:
    """The same for sentences that differ only in letter case, spacing or punctuation."""
    return _digest(_NOT_SPELLING.sub("", source.casefold()) or source)


def _keys(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(source_key(normalize(text)) for text in texts), np.uint64)


class ParallelCorpus:
    """A corpus in normal form. Its text is in a scratch file; memory holds 25 bytes a pair."""

    def __init__(self, entries: Iterable[Entry], near: Path) -> None:
        self._file, self._is_turned = scratch_file(near), False
        digests, as_kept, keys = bytearray(), bytearray(), bytearray()
        sizes, files = array("I"), dict[str, int]()
        for entry in entries:
            source, target = (tidy(_RESERVED.sub("", side)) for side in entry[:2])
            file = files.setdefault(entry.file, len(files))
            # What a memory keeps is noted only where it is not just this pair.
            kept = "" if entry.approved == ((source, target, None),) else json.dumps(entry.approved)
            self._file.write(f"{source}\t{target}\t{file}\t{entry.line}\t{kept}\n".encode())
            as_kept += _digest(kept or f"{source}\t{target}")
            source, target = " ".join(source.split()), " ".join(target.split())
            digests += _digest(f"{source}\t{target}\n")
            keys += source_key(source)
            sizes.extend((len(source), len(target)))
        self._files = list(files)
        self.fingerprint = hashlib.sha256(digests).hexdigest()
        self.keys = np.frombuffer(keys, np.uint64)
        self.sizes = np.frombuffer(sizes, np.uint32).reshape(-1, 2)
        self._originals = _first_of_each(digests)
        self._copies = np.bincount(_first_of_each(as_kept), minlength=len(self.keys)).astype("u4")
        self.statuses = np.full(len(self.keys), PairStatus.DUPLICATE, np.uint8)
        self.statuses[self._originals] = PairStatus.TRAIN
        self.statuses[self.sizes.min(1, initial=1) == 0] = PairStatus.EMPTY

    def close(self) -> None:
        self._file.close()

    def turned(self) -> "ParallelCorpus":
        """The same pairs, from target to source. What one leaves or holds out, both do."""
        other = copy.copy(self)
        other._is_turned, other.sizes = not self._is_turned, self.sizes[:, ::-1]  # noqa: SLF001
        keys = (source_key(source) for source, _ in other.read(np.arange(len(self.keys))))
        other.keys = np.frombuffer(b"".join(keys), np.uint64)
        return other

    def rows(self, status: PairStatus = PairStatus.TRAIN) -> np.ndarray:
        return np.flatnonzero(self.statuses == status)

    def _records(self, rows: np.ndarray) -> Iterator[list[str]]:
        """These rows, in the corpus's order."""
        wanted = np.zeros(len(self.statuses), bool)
        wanted[rows] = True
        self._file.seek(0)
        for record in itertools.compress(self._file, wanted.tobytes()):
            source, target, *rest = record[:-1].decode().split("\t")
            yield [target, source, *rest] if self._is_turned else [source, target, *rest]

    def entries(self, rows: np.ndarray) -> Iterator[Entry]:
        for source, target, file, line, _ in self._records(rows):
            yield Entry(source, target, self._files[int(file)], int(line))

    def approved(self) -> Iterator[tuple[Approved, int, bool]]:
        """What a memory keeps: each pair once, how often it occurs, and whether it is held out."""
        statuses = self.statuses[self._originals]
        sound = ~np.isin(statuses, _UNSOUND)
        held_out = np.isin(statuses, _HELD_OUT)
        rows = np.flatnonzero(sound & (self._copies > 0))
        for row, (source, target, _, _, kept) in zip(rows, self._records(rows), strict=True):
            for a, b, context in json.loads(kept) if kept else [(source, target, None)]:
                pair = Approved(*((b, a) if kept and self._is_turned else (a, b)), context)
                yield pair, int(self._copies[row]), bool(held_out[row])

    def read(self, rows: np.ndarray) -> Iterator[Pair]:
        return ((entry.source, entry.target) for entry in self.entries(rows))

    def filter_by_length(self, most_characters: int) -> None:
        """Mismatched means three times the length that this corpus would lead one to expect."""
        rows = self.rows()
        if len(rows):
            source, target = self.sizes[rows].T.astype(np.float32)
            long = np.maximum(source, target) > most_characters
            source *= np.median(target / source)
            shorter, longer = np.minimum(source, target), np.maximum(source, target)
            self.statuses[rows[long]] = PairStatus.OVERLONG
            self.statuses[rows[longer > _MISMATCH * shorter + _SLACK]] = PairStatus.MISMATCHED

    def hold_out(self, status: PairStatus, count: int) -> None:
        """Set pairs aside by the hash of their source, which then appears nowhere in training."""
        rows = self.rows()
        keys, firsts = np.unique(self.keys[rows], return_index=True)
        count = min(count, len(keys) // 2)
        self.statuses[rows[np.isin(self.keys[rows], keys[:count])]] = PairStatus.SOURCE_HELD_OUT
        self.statuses[rows[firsts[:count]]] = status

    def keep_out(self, texts: Iterable[str]) -> None:
        """No pair with one of these as its source is trained on."""
        rows = self.rows()
        self.statuses[rows[np.isin(self.keys[rows], _keys(texts))]] = PairStatus.SOURCE_HELD_OUT

    def has_sources(self, texts: Iterable[str], held_out: bool = False) -> np.ndarray:
        """For each text, whether training sees it as a source, or else it is `held_out`."""
        statuses = (PairStatus.TRAIN, *_HELD_OUT * held_out)
        return np.isin(_keys(texts), self.keys[np.isin(self.statuses, statuses)])

    def sample(self, most_pairs: int, most_characters: int) -> list[Pair]:
        """Training pairs in a random order: the same in every run, so runs share a vocabulary."""
        random = np.random.default_rng(0)
        rows = random.permutation(self.rows())[:most_pairs]
        rows = rows[: 1 + np.searchsorted(np.cumsum(self.sizes[rows].sum(1)), most_characters)]
        pairs = list(self.read(rows))
        return [pairs[i] for i in random.permutation(len(pairs))]

    def left_out(self) -> dict[str, int]:
        counts = np.bincount(self.statuses, minlength=len(PairStatus))
        return {
            status.label: int(counts[status])
            for status in PairStatus
            if status > PairStatus.TEST and counts[status]
        }

    def left_out_rows(self) -> Iterator[list[str]]:
        """Each left-out pair's file and line, the reason, and its text."""
        rows = np.flatnonzero(self.statuses > PairStatus.TEST)
        for row, (source, target, file, line, *_) in zip(rows, self.entries(rows), strict=True):
            yield [file, str(line), PairStatus(self.statuses[row]).label, source, target]

"""Reads a training corpus once, and decides which pairs are trained on, held out or left out."""

import enum
import hashlib
import itertools
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import regex

from nmt.corpus.store import scratch_file
from nmt.formats.base import Entry, Pair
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

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def source_key(source: str) -> bytes:
    """The same for sentences that differ only in letter case, spacing or punctuation."""
    return _digest(_NOT_SPELLING.sub("", source.casefold()) or source)


class ParallelCorpus:
    """A corpus in normal form. Its text is in a scratch file; memory holds 17 bytes a pair."""

    def __init__(self, entries: Iterable[Entry], near: Path) -> None:
        self._file = scratch_file(near)
        digests, keys, sizes, files = bytearray(), bytearray(), array("I"), dict[str, int]()
        for entry in entries:
            source, target = (tidy(_RESERVED.sub("", side)) for side in entry[:2])
            file = files.setdefault(entry.file, len(files))
            self._file.write(f"{source}\t{target}\t{file}\t{entry.line}\n".encode())
            source, target = " ".join(source.split()), " ".join(target.split())
            digests += _digest(f"{source}\t{target}\n")
            keys += source_key(source)
            sizes.extend((len(source), len(target)))
        self._files = list(files)
        self.fingerprint = hashlib.sha256(digests).hexdigest()
        self.keys = np.frombuffer(keys, np.uint64)
        self.sizes = np.frombuffer(sizes, np.uint32).reshape(-1, 2)
        firsts = np.unique(np.frombuffer(digests, np.uint64), return_index=True)[1]
        self.statuses = np.full(len(self.keys), PairStatus.DUPLICATE, np.uint8)
        self.statuses[firsts] = PairStatus.TRAIN
        self.statuses[self.sizes.min(1, initial=1) == 0] = PairStatus.EMPTY

    def close(self) -> None:
        self._file.close()

    def rows(self, status: PairStatus = PairStatus.TRAIN) -> np.ndarray:
        return np.flatnonzero(self.statuses == status)

    def entries(self, rows: np.ndarray) -> Iterator[Entry]:
        """These rows, in the corpus's order."""
        wanted = np.zeros(len(self.statuses), bool)
        wanted[rows] = True
        self._file.seek(0)
        for record in itertools.compress(self._file, wanted.tobytes()):
            source, target, file, line = record.decode().split("\t")
            yield Entry(source, target, self._files[int(file)], int(line))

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
            self.statuses[rows[longer > _MISMATCH * shorter + _SLACK]] = PairStatus.MISMATCHED
            self.statuses[rows[long]] = PairStatus.OVERLONG

    def hold_out(self, status: PairStatus, count: int) -> list[Entry]:
        """Set pairs aside by the hash of their source, which then appears nowhere in training."""
        rows = self.rows()
        keys, firsts = np.unique(self.keys[rows], return_index=True)
        count = min(count, len(keys) // 2)
        self.statuses[rows[np.isin(self.keys[rows], keys[:count])]] = PairStatus.SOURCE_HELD_OUT
        self.statuses[rows[firsts[:count]]] = status
        return list(self.entries(self.rows(status)))

    def overlap(self, entries: Iterable[Entry]) -> int:
        """How many of these have a source that training sees."""
        sources = filter(None, (normalize(entry.source) for entry in entries))
        keys = np.frombuffer(b"".join(map(source_key, sources)), np.uint64)
        return int(np.isin(keys, self.keys[self.rows()]).sum())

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
        for row, (source, target, file, line) in zip(rows, self.entries(rows), strict=True):
            yield [file, str(line), PairStatus(self.statuses[row]).label, source, target]

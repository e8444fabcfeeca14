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
from nmt.formats.base import Pair
from nmt.text.symbols import normalize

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
    """A corpus in normal form. Its text is in a scratch file; memory holds 25 bytes a pair."""

    def __init__(self, pairs: Iterable[Pair], near: Path) -> None:
        self._file = scratch_file(near)
        digests, keys, sizes, whole = bytearray(), bytearray(), array("I"), hashlib.sha256()
        for pair in pairs:
            source, target = (normalize(_RESERVED.sub("", side)) for side in pair)
            line = f"{source}\t{target}\n"
            self._file.write(line.encode())
            digests += _digest(line)
            keys += source_key(source)
            sizes.extend((len(source), len(target)))
        whole.update(digests)
        self.fingerprint = whole.hexdigest()
        self.keys = np.frombuffer(keys, np.uint64)
        self.sizes = np.frombuffer(sizes, np.uint32).reshape(-1, 2)
        self.statuses = np.full(len(self.keys), PairStatus.DUPLICATE, np.uint8)
        self.statuses[np.unique(np.frombuffer(digests, np.uint64), return_index=True)[1]] = (
            PairStatus.TRAIN
        )
        self.statuses[self.sizes.min(1, initial=1) == 0] = PairStatus.EMPTY

    def close(self) -> None:
        self._file.close()

    def rows(self, status: PairStatus = PairStatus.TRAIN) -> np.ndarray:
        return np.flatnonzero(self.statuses == status)

    def read(self, rows: np.ndarray) -> Iterator[Pair]:
        """These rows' pairs, in the corpus's order."""
        wanted = np.zeros(len(self.statuses), bool)
        wanted[rows] = True
        self._file.seek(0)
        for line in itertools.compress(self._file, wanted.tobytes()):
            source, _, target = line.decode()[:-1].partition("\t")
            yield source, target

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

    def hold_out(self, status: PairStatus, count: int) -> list[Pair]:
        """Set pairs aside by the hash of their source, which then appears nowhere in training."""
        rows = self.rows()
        keys, firsts = np.unique(self.keys[rows], return_index=True)
        count = min(count, len(keys) // 2)
        self.statuses[rows[np.isin(self.keys[rows], keys[:count])]] = PairStatus.SOURCE_HELD_OUT
        self.statuses[rows[firsts[:count]]] = status
        return list(self.read(self.rows(status)))

    def overlap(self, pairs: Iterable[Pair]) -> int:
        """How many of these pairs have a source that training sees."""
        sources = filter(None, (normalize(source) for source, _ in pairs))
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
        """Each left-out pair's number in the corpus, the reason, and its text."""
        rows = np.flatnonzero(self.statuses > PairStatus.TEST)
        for row, pair in zip(rows, self.read(rows), strict=True):
            yield [str(row + 1), PairStatus(self.statuses[row]).label, *pair]

"""A training corpus, read once, with a status for each pair: trained on, held out or left out.

The text stays in a scratch file, and memory holds about 25 bytes for each pair. A corpus is a
value. Each step of cleaning returns a new one that shares the text and has other statuses.
"""

import enum
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from nmt.alignment.drift import Drift, find_drift
from nmt.corpus.stored_text import StoredText, sentence_key
from nmt.datatypes import ApprovedPair, Entry, Pair
from nmt.events import Listener, ignore
from nmt.text.symbols import normalize

# A pair is mismatched if one side is this many times as long as the other leads one to expect,
# and then some characters more, which spares short pairs.
_MISMATCH_RATIO, _MISMATCH_CHARACTERS = 3, 20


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
    UNSURE = 9
    DRIFTED = 10

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


_HELD_OUT = (PairStatus.VALID, PairStatus.TEST, PairStatus.SOURCE_HELD_OUT)
_NOT_TRANSLATIONS = (
    PairStatus.EMPTY,
    PairStatus.MISMATCHED,
    PairStatus.MISALIGNED,
    PairStatus.DRIFTED,
)


def _keys(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(sentence_key(normalize(text)) for text in texts), np.uint64)


def _is_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As np.isin, which takes seconds for a million."""
    others = np.sort(others)
    return np.searchsorted(others, keys) < np.searchsorted(others, keys, "right")


@dataclass(frozen=True, eq=False)
class ParallelCorpus:
    _text: StoredText
    statuses: np.ndarray
    is_reversed: bool = False

    @classmethod
    def read(
        cls, entries: Iterable[Entry], near: Path, cores: int = 1, listener: Listener = ignore
    ) -> Self:
        """Store the entries on the disk of `near`. Duplicate, empty and unsure pairs go."""
        text = StoredText(entries, near, cores, listener)
        statuses = np.full(len(text.sizes), PairStatus.DUPLICATE, np.uint8)
        statuses[text.originals] = PairStatus.TRAIN
        statuses[text.sizes.min(1, initial=1) == 0] = PairStatus.EMPTY
        statuses[text.unsure] = PairStatus.UNSURE
        return cls(text, statuses)

    def close(self) -> None:
        """Delete the text, for every corpus that shares it."""
        self._text.file.close()

    def __len__(self) -> int:
        return len(self.statuses)

    @property
    def fingerprint(self) -> str:
        return self._text.fingerprint

    @property
    def _sizes(self) -> np.ndarray:
        """[pairs, 2]: the characters of each source and target."""
        return self._text.sizes[:, ::-1] if self.is_reversed else self._text.sizes

    @property
    def _source_keys(self) -> np.ndarray:
        return self._text.target_keys if self.is_reversed else self._text.source_keys

    def rows(self, status: PairStatus = PairStatus.TRAIN) -> np.ndarray:
        return np.flatnonzero(self.statuses == status)

    def entries(self, rows: np.ndarray) -> Iterator[Entry]:
        """These rows, in the corpus's order."""
        for source, target, number, line, _ in self._text.records(rows):
            sides = (target, source) if self.is_reversed else (source, target)
            yield Entry(*sides, self._text.file_names[int(number)], int(line))

    def pairs(self, rows: np.ndarray) -> Iterator[Pair]:
        first = int(self.is_reversed)
        return ((record[first], record[1 - first]) for record in self._text.records(rows))

    def characters(self) -> int:
        """The size of the training pairs, counting both sides."""
        return int(self._sizes[self.rows()].sum())

    def has_sources(self, texts: Iterable[str], held_out: bool = False) -> np.ndarray:
        """For each text, whether it is the source of a training pair, or of a `held_out` one."""
        statuses = (PairStatus.TRAIN, *_HELD_OUT) if held_out else (PairStatus.TRAIN,)
        wanted, keys = _keys(texts), self._source_keys[np.isin(self.statuses, statuses)]
        return _is_among(wanted, keys)

    def sample(self, most_pairs: int, most_characters: int) -> list[Pair]:
        """Training pairs in a random order: the same in every run, so runs share a vocabulary."""
        random = np.random.default_rng(0)
        rows = random.permutation(self.rows())[:most_pairs]
        rows = rows[: 1 + np.searchsorted(np.cumsum(self._sizes[rows].sum(1)), most_characters)]
        pairs = list(self.pairs(rows))
        return [pairs[i] for i in random.permutation(len(pairs))]

    def for_memory(self) -> Iterator[tuple[ApprovedPair, int, bool]]:
        """What a memory stores: each pair once, how often it occurs, and whether it is held out."""
        statuses, copies = self.statuses[self._text.originals], self._text.copies
        held_out = np.isin(statuses, _HELD_OUT)
        rows = np.flatnonzero(~np.isin(statuses, _NOT_TRANSLATIONS) & (copies > 0))
        for row, (*sides, _, _, stored) in zip(rows, self._text.records(rows), strict=True):
            approved: list[Any] = json.loads(stored) if stored else [(*sides, None)]
            for source, target, context in approved:
                if self.is_reversed:
                    source, target = target, source
                yield ApprovedPair(source, target, context), int(copies[row]), bool(held_out[row])

    def left_out(self) -> dict[str, int]:
        """How many pairs are left out, by reason."""
        counts = np.bincount(self.statuses, minlength=len(PairStatus))
        reasons = (status for status in PairStatus if status > PairStatus.TEST)
        return {status.label: int(counts[status]) for status in reasons if counts[status]}

    def left_out_rows(self) -> Iterator[list[str]]:
        """Each left-out pair's file and line, the reason, and its text."""
        rows = np.flatnonzero(self.statuses > PairStatus.TEST)
        for row, (source, target, file, line, *_) in zip(rows, self.entries(rows), strict=True):
            yield [file, str(line), PairStatus(self.statuses[row]).label, source, target]

    def reversed(self) -> Self:
        """The same pairs and statuses, from target to source."""
        return replace(self, is_reversed=not self.is_reversed)

    def with_status(self, rows: np.ndarray | Sequence[int], status: PairStatus) -> Self:
        statuses = self.statuses.copy()
        statuses[np.asarray(rows, np.int64)] = status
        return replace(self, statuses=statuses)

    def without_bad_lengths(self, most_characters: int) -> Self:
        """Leave out overlong pairs, and those whose lengths don't fit the corpus's usual ratio."""
        if not len(rows := self.rows()):
            return self
        source, target = self._sizes[rows].T.astype(np.float32)
        overlong = np.maximum(source, target) > most_characters
        expected = source * np.median(target / source)
        shorter, longer = np.minimum(expected, target), np.maximum(expected, target)
        mismatched = longer > _MISMATCH_RATIO * shorter + _MISMATCH_CHARACTERS
        corpus = self.with_status(rows[overlong], PairStatus.OVERLONG)
        return corpus.with_status(rows[mismatched], PairStatus.MISMATCHED)

    @property
    def aligned(self) -> int:
        """How many of its pairs we aligned, and nobody has reviewed."""
        return self._text.aligned

    def without_drift(self) -> tuple[Self, list[Drift]]:
        """Leave out the stretches where two files that are paired by line have drifted apart."""
        corpus, found = self, []
        for own in self._text.by_line:
            rows = np.array(own)
            stretches = find_drift(self._sizes[rows], lambda some: self.pairs(rows[some]))  # noqa: B023
            for stretch in stretches:
                corpus = corpus.with_status(rows[stretch], PairStatus.DRIFTED)
            if stretches:
                found.append(Drift(next(self.entries(rows[:1])).file, stretches))
        return corpus, found

    def holding_out(
        self, status: PairStatus, count: int, by_target: bool = False
    ) -> tuple[Self, list[Entry]]:
        """Set aside the pairs whose source has the lowest hash, and return them too.

        Other pairs with such a source are left out, so training sees it nowhere. With `by_target`,
        the target takes the source's place in this.
        """
        rows = self.rows()
        keys = (self.reversed() if by_target else self)._source_keys[rows]  # noqa: SLF001
        distinct, firsts = np.unique(keys, return_index=True)
        count = min(count, len(distinct) // 2)
        corpus = self.with_status(
            rows[_is_among(keys, distinct[:count])], PairStatus.SOURCE_HELD_OUT
        )
        corpus = corpus.with_status(rows[firsts[:count]], status)
        return corpus, list(corpus.entries(corpus.rows(status)))

    def without_targets(self, texts: Sequence[str]) -> Self:
        """Leave out each training pair that has one of these as its target."""
        if not texts:
            return self
        rows, target_keys = self.rows(), self.reversed()._source_keys  # noqa: SLF001
        found = _is_among(target_keys[rows], _keys(texts))
        return self.with_status(rows[found], PairStatus.SOURCE_HELD_OUT)

    def without_pairs(self, pairs: Sequence[Pair]) -> Self:
        """Leave out each training pair that is one of these, but for case and punctuation."""
        wanted = {(sentence_key(normalize(a)), sentence_key(normalize(b))) for a, b in pairs}
        rows = self.rows()
        rows = rows[_is_among(self._source_keys[rows], _keys(source for source, _ in pairs))]
        found = [(sentence_key(a), sentence_key(b)) in wanted for a, b in self.pairs(rows)]
        return self.with_status(rows[np.array(found, bool)], PairStatus.SOURCE_HELD_OUT)

    def without_those_of(self, other: "ParallelCorpus") -> Self:
        """Also leave out what another corpus with the same text leaves out."""
        trained = self.statuses == PairStatus.TRAIN
        return replace(self, statuses=np.where(trained, other.statuses, self.statuses))

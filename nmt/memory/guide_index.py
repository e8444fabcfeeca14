"""Finds the guides whose sources are most like a sentence, by the words that they share.

A sentence is a vector with an entry for each word and each two neighbouring words, weighted by how
rare that is among the guides. `Monitor Types` has `monit`, `types` and `monit types`. Its
similarity to a guide is the cosine of their vectors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.datatypes import Sentences

# How many guides a sentence gets. Half as many cost about a tenth of the gain.
CHOICES = 32
# A frequent word leads only to its newest guides, so the time doesn't grow with their number.
_MOST_FOR_A_WORD = 48
_LEAST_SIMILARITY = 0.02
_WEIGHT_OF_TWO_WORDS = 0.5
_SENTENCES_AT_ONCE = 256
_HALF = np.uint64(32)


class Choices(NamedTuple):
    """For each sentence, its best guides and their similarities: [sentences, CHOICES].

    A place that is not used has the guide -1.
    """

    guides: np.ndarray
    similarities: np.ndarray


class GuideIndex:
    def __init__(self, words: Sequence[bytes]) -> None:
        """`words` has each guide's, oldest first."""
        lengths = np.fromiter(map(len, words), np.int32, len(words)) // 4
        features, self._guides = _features(np.frombuffer(b"".join(words), "<u4"), lengths)
        self._count = len(words)
        self._starts = np.append(np.flatnonzero(_is_new(features)), len(features))
        self._features, counts = features[self._starts[:-1]], np.diff(self._starts)
        squares = self._squared_weights(self._features, counts).repeat(counts)
        self._lengths = np.sqrt(np.bincount(self._guides, squares, len(words)))

    def guides_with(self, feature: int) -> np.ndarray:
        """The newest of those that have it."""
        at = self._features.searchsorted(np.uint32(feature))
        if at == len(self._features) or self._features[at] != feature:
            return self._guides[:0]
        return self._guides[self._starts[at] : self._starts[at + 1]][-CHOICES:]

    def choose(self, sentences: Sequence[Sequence[int]]) -> Choices:
        """A sentence is the hashes of its words."""
        shape = (len(sentences), CHOICES)
        choices = Choices(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        for at in range(0, len(sentences) if len(self._features) else 0, _SENTENCES_AT_ONCE):
            block = slice(at, at + _SENTENCES_AT_ONCE)
            self._fill(sentences[block], *(array[block] for array in choices))
        return choices

    def _fill(
        self, sentences: Sequence[Sequence[int]], guides: np.ndarray, similarities: np.ndarray
    ) -> None:
        # Weigh each sentence's features, of which the guides may lack some.
        words = np.array([word for sentence in sentences for word in sentence], np.uint32)
        features, rows = _features(words, np.array(list(map(len, sentences))))
        at = self._features.searchsorted(features).clip(max=len(self._features) - 1)
        counts = (self._starts[at + 1] - self._starts[at]) * (self._features[at] == features)
        squares = self._squared_weights(features, counts)
        lengths = np.sqrt(np.bincount(rows, squares, len(sentences)))

        # Add up what each sentence shares with each guide that a feature leads to.
        counts = counts.clip(max=_MOST_FOR_A_WORD)
        links = Sentences(self._guides, counts, self._starts[at + 1] - counts).flat()
        if not len(links):
            return
        pairs = rows.repeat(counts).astype(np.int64) * self._count + links
        order = np.sort(pairs * len(features) + np.arange(len(features)).repeat(counts))
        pairs, feature = np.divmod(order, len(features))
        firsts = np.flatnonzero(_is_new(pairs))
        row, guide = np.divmod(pairs[firsts], self._count)
        cosines = np.add.reduceat(squares[feature], firsts) / (lengths[row] * self._lengths[guide])

        # Keep each sentence's best. Of equally good ones, those are the newest.
        near = np.flatnonzero(cosines >= _LEAST_SIMILARITY)[::-1]
        near = near[np.argsort(row[near] * 2048 - np.rint(1024 * cosines[near]), kind="stable")]
        row, guide, cosines = row[near], guide[near], cosines[near]
        ranks = np.arange(len(row)) - row.searchsorted(row)
        kept = ranks < CHOICES
        guides[row[kept], ranks[kept]] = guide[kept]
        similarities[row[kept], ranks[kept]] = cosines[kept]

    def _squared_weights(self, features: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """For features that so many guides have. A translated name has no weight."""
        scales = np.array([1, 0, 0, _WEIGHT_OF_TWO_WORDS], np.float32).take(features & 3)
        return (scales * np.log1p(self._count / counts.clip(1).astype(np.float32))) ** 2


def _features(words: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each different feature of each sentence, in rising order, and the sentence that has it.

    A feature's lowest two bits are 0 for a word, 1 for a translated name and 3 for two words.
    """
    rows = np.arange(len(lengths), dtype=np.uint32).repeat(lengths)
    joined = (rows[1:] == rows[:-1]) & (words[1:] & 1 == 0)
    twos = (words[:-1] * np.uint32(0x9E3779B1) + (words[1:] >> 1))[joined] | 3
    both = np.concatenate([words, twos], dtype=np.uint64)
    both <<= _HALF
    both |= np.concatenate([rows, rows[1:][joined]])
    both.sort()
    both = both[_is_new(both)]
    return (both >> _HALF).astype(np.uint32), both.astype(np.int32)


def _is_new(ordered: np.ndarray) -> np.ndarray:
    """Does each value differ from the one before it?"""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return is_new

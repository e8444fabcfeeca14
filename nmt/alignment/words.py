"""Evidence from words: a link gains for each word that the other side's words make likelier.

In IBM Model 1 a word comes from any word of the other side, or else from the language at large. If
`Berg` becomes `montagne` in half of all cases, and a sentence of ten words has it, that gives
`montagne` a chance of 5%. Where it is one word in 1,000, the link is 50 times as likely for it.
Words that are spelled alike, a learned lexicon and a model's differ only in their `Table`.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.alignment.links import LARGEST_GROUP, Region, Shape, part
from nmt.datatypes import Sentences
from nmt.machine import one_numpy_thread

_TILE = 128  # So many sentences of each side are scored at once.
# However sure a table is of a word, this share of its uses is taken to owe nothing to it.
_UNEXPLAINED = 0.15
_CHOICES, _LEAST_CHANCE = 12, 0.002


# The weight of each sentence of a group, in explaining one sentence of the other side.
Blend = tuple[float, ...]
_FALLING = 0.3  # A sentence's weight, beside that of its neighbour which is more in line.


class Table(NamedTuple):
    """For each word, its likeliest `translations` and their `chances`: [vocabulary, choices]."""

    translations: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(
        cls, words: np.ndarray, translations: np.ndarray, chances: np.ndarray, vocabulary: int
    ) -> "Table":
        """The likeliest of these, which have an item for each pair of words."""
        likely = np.flatnonzero(chances > _LEAST_CHANCE)
        order = likely[np.lexsort((-chances[likely], words[likely]))]
        ranks = np.arange(len(order)) - np.searchsorted(words[order], words[order])
        best, ranks = order[ranks < _CHOICES], ranks[ranks < _CHOICES]
        table = cls(*(np.zeros((vocabulary, _CHOICES), kind) for kind in (np.int32, np.float32)))
        table.translations[words[best], ranks] = translations[best]
        table.chances[words[best], ranks] = chances[best]
        return table

    def reversed(self, counts: np.ndarray) -> "Table":
        """The table of the other direction, by Bayes's rule and the words' `counts`."""
        words = np.arange(len(counts)).repeat(self.chances.shape[1])
        joint, translations = self.chances.ravel() * counts[words], self.translations.ravel()
        chances = joint / (np.bincount(translations, joint)[translations] + 1)
        return Table.of(translations, words, chances, len(counts))


class _Direction:
    """Explains the words of one side by those of the `given` side."""

    def __init__(self, given: Sentences, explained: Sentences, table: Table) -> None:
        vocabulary = len(table.chances)
        self._given, self._explained, self._translations = given, explained, table.translations
        sources, shares = (
            (counts + 0.01) / (counts + 0.01).sum()
            for counts in (given.counts(vocabulary), explained.counts(vocabulary))
        )
        # How much of each word's use the table accounts for, in the whole text.
        flow = (table.chances * sources[:, None]).ravel()
        accounted = np.bincount(table.translations.ravel(), flow, vocabulary) / shares
        scale = (1 - _UNEXPLAINED) / np.maximum(accounted, 1)
        # A word's gain is log(rest + offers), or log(rest) + log(1 + offers / rest).
        rest = 1 - scale * accounted
        self._log_rest = np.log(rest)
        self._ratios = (table.chances * (scale / shares / rest)[table.translations]).astype("f4")
        self._columns = np.zeros(vocabulary, np.int32)

    def scores(self, given: range, explained: range, blends: Sequence[Blend]) -> np.ndarray:
        """[blends, given, explained]: for each sentence, by a group's first given one."""
        found = np.empty((len(blends), len(given), len(explained)), np.float32)
        for i, j in itertools.product(*(range(0, len(x), _TILE) for x in (given, explained))):
            tile = given[i : i + _TILE + LARGEST_GROUP - 1], explained[j : j + _TILE]
            with one_numpy_thread():
                found[:, i : i + _TILE, j : j + _TILE] = self._in_tile(*tile, blends)[:, :_TILE]
        return found

    def _in_tile(self, given: range, explained: range, blends: Sequence[Blend]) -> np.ndarray:
        sentences, tokens = _tokens(self._explained, explained)
        unexplained = np.bincount(sentences, self._log_rest[tokens], len(explained))
        rows, sources = _tokens(self._given, given)
        offered, ratios = self._translations[sources], self._ratios[sources]
        # Only words that are both offered and present get a column. Column 0 gathers the others.
        self._columns[offered[ratios > 0]] = 1
        words = np.unique(tokens[self._columns[tokens] > 0])
        self._columns[offered] = 0
        self._columns[words] = np.arange(1, len(words) + 1)
        counts = _table(self._columns[tokens], sentences, None, len(words) + 1, len(explained))
        ratios = _table(rows[:, None], self._columns[offered], ratios, len(given), len(words) + 1)
        self._columns[words] = 0

        weights = _weights(tuple(blends), len(given))
        weights = (
            weights / (weights @ part(self._given.lengths, given).astype("f4").clip(1))[:, None]
        )
        gains = weights @ ratios[:, 1:]
        gains += 1
        scores = np.log(gains, gains) @ counts[1:] + unexplained.astype(np.float32)
        return scores.reshape(len(blends), len(given), len(explained))


class Words:
    """`tables` are from source to target and back. `weight` allows for words that go together."""

    def __init__(self, sides: Sequence[Sentences], tables: Sequence[Table], weight: float) -> None:
        self._forward = _Direction(sides[0], sides[1], tables[0])
        self._backward = _Direction(sides[1], sides[0], tables[1])
        self._weight = weight

    def add_to(self, scores: np.ndarray, region: Region, shapes: Sequence[Shape]) -> None:
        for side, direction in enumerate((self._forward, self._backward)):
            blends = [_blends(shape[side], shape[1 - side]) for shape in shapes]
            distinct = list(dict.fromkeys(x for own in blends for x in own))
            found = self._weight * direction.scores(region[side], region[1 - side], distinct)
            for own, own_blends in zip(scores.swapaxes(1, 1 + side), blends, strict=True):
                for at, blend in enumerate(own_blends):
                    added = found[distinct.index(blend), :, at:]
                    own[:, : added.shape[1]] += added


def _blends(given: int, explained: int) -> list[Blend]:
    """For each sentence of a group. The first comes mostly from the other side's first."""
    even, falling = (1.0,) * given, tuple(_FALLING**i for i in range(given))
    return [even] if explained == 1 else [falling, *[even] * (explained - 2), falling[::-1]]


@functools.lru_cache(maxsize=256)
def _weights(blends: tuple[Blend, ...], size: int) -> np.ndarray:
    """[blends × a group's first sentence, sentences]"""
    matrices = [sum(x * np.eye(size, k=i) for i, x in enumerate(blend)) for blend in blends]
    return np.vstack(matrices, dtype=np.float32)


def _tokens(side: Sentences, rows: range) -> tuple[np.ndarray, np.ndarray]:
    """All tokens of these sentences, and for each the number of its sentence among them."""
    numbers = np.arange(len(rows)).repeat(part(side.lengths, rows))
    return numbers, side.tokens[side.starts[rows.start] :][: len(numbers)]


def _table(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray | None, height: int, width: int
) -> np.ndarray:
    """[height, width], with the sum of the values that fall on each cell, or their number."""
    cells, weights = (rows * width + columns).ravel(), None if values is None else values.ravel()
    return np.bincount(cells, weights, height * width).astype(np.float32).reshape(height, width)

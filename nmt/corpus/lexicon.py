"""A lexicon of subword translations, learned with IBM Model 1 (Brown et al., 1993).

Given `das Haus`/`the house` and `das Buch`/`the book`, each target token first shares one count
equally among its pair's source tokens. `the` then has twice the count with `das` that `house` has.
Each further round shares the counts in proportion to the last one's probabilities, so `das` takes
ever more of `the`, and leaves `house` to `Haus`.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nmt.datatypes import Sentences

_LINKS_IN_A_BLOCK = 4_000_000
_ROUNDS, _LATER_ROUNDS = 4, 2  # For the first block, and for each further one.
_LEAST_COUNT = 0.02  # A link with less is not handed on to the next block.
_UNEXPLAINED = 0.3  # The share of target tokens that are taken to owe nothing to the source.


class _Counts(NamedTuple):
    """The expected count of each link, by its sorted `keys`, and each source token's total."""

    keys: np.ndarray
    values: np.ndarray
    totals: np.ndarray

    def after(self, link_keys: np.ndarray, widths: np.ndarray) -> "_Counts":
        """These counts with those of one more block, which is given as `_links` gives it."""
        kept, vocabulary = self.values >= _LEAST_COUNT, len(self.totals)
        keys, places = _unique(np.concatenate([link_keys, self.keys[kept]]))
        links, earlier = places[: len(link_keys)], np.zeros(len(keys))
        earlier[places[len(link_keys) :]] = self.values[kept]
        source_of, firsts = (keys // vocabulary).astype(np.intp), np.cumsum(widths) - widths
        chances = (earlier + _LEAST_COUNT) / (self.totals[source_of] + 1)
        for _ in range(_LATER_ROUNDS if len(self.keys) else _ROUNDS):
            weights = chances[links]
            weights /= np.repeat(np.add.reduceat(weights, firsts), widths)
            counts = np.bincount(links, weights, len(keys))
            totals = self.totals + np.bincount(source_of, counts, vocabulary)
            # The added count keeps a rare token from claiming everything that stood near it.
            chances = (earlier + counts) / (totals[source_of] + 1)
        return _Counts(keys, earlier + counts, totals)


def _unique(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """np.unique with its inverse. Sorting each key with its place is far quicker than argsort."""
    both = keys.astype(np.uint64) << 32
    both |= np.arange(len(keys), dtype=np.uint32)
    both.sort()
    ordered, places = (both >> 32).astype(np.uint32), np.empty(len(keys), np.intp)
    is_first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    places[both.astype(np.uint32)] = np.cumsum(is_first, dtype=np.int32) - 1
    return ordered[is_first], places


@dataclass(frozen=True)
class Lexicon:
    """For each source token, its likeliest `targets` and their probabilities: [vocabulary,
    choices].
    """

    targets: np.ndarray
    chances: np.ndarray

    @classmethod
    def learn(
        cls, source: Sentences, target: Sentences, vocabulary: int, choices: int, blocks: int = 1
    ) -> Self:
        """Expectation maximisation over as many of the first pairs as fit so many `blocks`.

        Each block adds to the counts of those before it, so the memory is that of one.
        """
        sizes = np.cumsum(source.lengths.astype(np.int64) * target.lengths)
        ends = np.searchsorted(sizes, _LINKS_IN_A_BLOCK * np.arange(1, blocks + 1)).clip(1)
        counts = _Counts(np.zeros(0, np.uint32), np.zeros(0), np.zeros(vocabulary))
        for rows in itertools.starmap(np.arange, itertools.pairwise(np.unique([0, *ends]))):
            counts = counts.after(*_links(source.select(rows), target.select(rows), vocabulary))
        source_of, target_of = np.divmod(counts.keys, vocabulary)
        chances = counts.values / (counts.totals[source_of] + 1)
        order = np.lexsort((-chances, source_of))
        ranks = np.arange(len(order)) - np.searchsorted(source_of, source_of)
        best, ranks = order[ranks < choices], ranks[ranks < choices]
        shape = (vocabulary, choices)
        lexicon = cls(np.zeros(shape, np.uint16), np.zeros(shape, np.float32))
        lexicon.targets[source_of[best], ranks] = target_of[best]
        lexicon.chances[source_of[best], ranks] = chances[best]
        return lexicon

    def arrays(self) -> dict[str, np.ndarray]:
        return {"targets": self.targets, "chances": self.chances}

    def evidence(self, source: Sentences, target: Sentences, counts: np.ndarray) -> np.ndarray:
        """For each pair, the log of how much likelier its target is for having that source.

        `counts` are those of the target's tokens in any text. No sentence may be empty.
        """
        vocabulary, unigram = len(counts), (counts + 1) / (counts + 1).sum()
        links, widths = _links(source, target, vocabulary)
        # The probability that a source token's choices leave over is spread as the unigrams are.
        ratios = 1 - self.chances.sum(1)[links // vocabulary]
        ratios += self._chance_of(links) / unigram[links % vocabulary]
        means = np.add.reduceat(ratios, np.cumsum(widths) - widths) / widths
        gains = np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * means)
        return np.add.reduceat(gains, np.cumsum(target.lengths) - target.lengths)

    def chance(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """p(target | source) for each two tokens, or 0 if it is not among the source's choices."""
        return self._chance_of(
            (sources.astype(np.uint32) * len(self.targets) + targets).astype("u4")
        )

    def _chance_of(self, links: np.ndarray) -> np.ndarray:
        known, chances = self._by_key
        found = np.searchsorted(known, links).clip(max=len(known) - 1)
        return chances[found] * (known[found] == links)

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the known links, sorted, and their probabilities."""
        sources, rank = self.chances.nonzero()
        keys = (sources * len(self.targets) + self.targets[sources, rank]).astype(np.uint32)
        order = np.argsort(keys)
        return keys[order], self.chances[sources, rank][order]

    def __or__(self, other: "Lexicon") -> "Lexicon":
        """The likeliest choices of both lexicons, and at most twice as many as the other has."""
        targets = np.hstack([self.targets, other.targets])
        chances = np.hstack([self.chances, other.chances])
        best = np.argsort(-chances, kind="stable")[:, : 2 * other.targets.shape[1]]
        return Lexicon(*(np.take_along_axis(x, best, 1) for x in (targets, chances)))


def _links(source: Sentences, target: Sentences, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    """Every link between a target position and a source position of the same pair.

    Returns each link's two tokens as one key, and how many links each target position has.
    """
    pair = np.repeat(np.arange(len(target)), target.lengths)
    widths = source.lengths[pair]
    sources, targets = (x.flat().astype(np.uint32) for x in (source.select(pair), target))
    return sources * vocabulary + np.repeat(targets, widths), widths

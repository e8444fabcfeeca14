"""Which target subwords go with which source subwords: IBM Model 1 (Brown et al., 1993)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nmt.corpus.store import Sentences

_MOST_LINKS = 4_000_000
_ROUNDS = 4
_UNEXPLAINED = 0.3  # The share of tokens that owe nothing to the source.


@dataclass(frozen=True)
class Lexicon:
    """For each source token, its likeliest targets and their chances: [vocabulary, choices]."""

    targets: np.ndarray
    chances: np.ndarray

    @classmethod
    def learn(cls, source: Sentences, target: Sentences, vocabulary: int, choices: int) -> Self:
        """Expectation maximisation over as many of the first pairs as fit a fixed budget."""
        sizes = source.lengths.astype(np.int64) * target.lengths
        rows = np.arange(max(1, int(np.searchsorted(np.cumsum(sizes), _MOST_LINKS))))
        every, widths = _links(source.select(rows), target.select(rows), vocabulary)
        keys, links = np.unique(every, return_inverse=True)
        given, firsts = keys // vocabulary, np.cumsum(widths) - widths
        chances = np.ones(len(keys))
        for _ in range(_ROUNDS):
            weights = chances[links]
            weights /= np.repeat(np.add.reduceat(weights, firsts), widths)
            counts = np.bincount(links, weights)
            # The added count keeps a rare token from claiming everything that stood near it.
            chances = counts / (np.bincount(given, counts)[given] + 1)
        order = np.lexsort((-chances, given))
        ranks = np.arange(len(keys)) - np.searchsorted(given, given)
        best, ranks = order[ranks < choices], ranks[ranks < choices]
        shape = (vocabulary, choices)
        lexicon = cls(np.zeros(shape, np.uint16), np.zeros(shape, np.float32))
        lexicon.targets[given[best], ranks] = keys[best] % vocabulary
        lexicon.chances[given[best], ranks] = chances[best]
        return lexicon

    def evidence(self, source: Sentences, target: Sentences, counts: np.ndarray) -> np.ndarray:
        """For each pair, the log of how much likelier its target is for having that source.

        `counts` are those of the target's tokens in any text. No sentence may be empty.
        """
        vocabulary, usual = len(counts), (counts + 1) / (counts + 1).sum()
        links, widths = _links(source, target, vocabulary)
        known, chances = self._by_key
        places = np.searchsorted(known, links).clip(max=len(known) - 1)
        # A token's chance beyond its choices is spread as usual.
        ratios = 1 - self.chances.sum(1)[links // vocabulary]
        ratios += chances[places] * (known[places] == links) / usual[links % vocabulary]
        means = np.add.reduceat(ratios, np.cumsum(widths) - widths) / widths
        gains = np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * means)
        return np.add.reduceat(gains, np.cumsum(target.lengths) - target.lengths)

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the links that it knows, in order, and their chances."""
        given, rank = self.chances.nonzero()
        keys = (given * len(self.targets) + self.targets[given, rank]).astype(np.uint32)
        order = np.argsort(keys)
        return keys[order], self.chances[given, rank][order]

    def __or__(self, other: "Lexicon") -> "Lexicon":
        """Both lexicons' likeliest choices, at most twice as many as the other has."""
        targets = np.hstack([self.targets, other.targets])
        chances = np.hstack([self.chances, other.chances])
        best = np.argsort(-chances, kind="stable")[:, : 2 * other.targets.shape[1]]
        return Lexicon(*(np.take_along_axis(x, best, 1) for x in (targets, chances)))


def _links(source: Sentences, target: Sentences, vocabulary: int) -> tuple[np.ndarray, np.ndarray]:
    """A link joins one target position to one source position of the same pair. Gives each link's
    two tokens as one key, and how many links each target position has.
    """
    pair = np.repeat(np.arange(len(target)), target.lengths)
    widths = source.lengths[pair]
    sources = source.tokens[_ranges(source.starts[pair], widths)].astype(np.uint32)
    targets = target.tokens[_ranges(target.starts, target.lengths)].astype(np.uint32)
    return sources * vocabulary + np.repeat(targets, widths), widths


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every index of these ranges, one range after another."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1])

"""Which target subwords go with which source subwords: IBM Model 1 (Brown et al., 1993)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nmt.corpus.store import Sentences

_MOST_LINKS = 4_000_000
_ROUNDS = 4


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
        # A link joins one target position to one source position of the same pair.
        pair = np.repeat(rows, target.lengths[rows])
        widths = source.lengths[pair]
        sources = source.tokens[_ranges(source.starts[pair], widths)].astype(np.uint32)
        targets = target.tokens[_ranges(target.starts[rows], target.lengths[rows])]
        keys, links = np.unique(
            sources * vocabulary + np.repeat(targets.astype(np.uint32), widths), return_inverse=True
        )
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

    def __or__(self, other: "Lexicon") -> "Lexicon":
        """Both lexicons' likeliest choices, at most twice as many as the other has."""
        targets = np.hstack([self.targets, other.targets])
        chances = np.hstack([self.chances, other.chances])
        best = np.argsort(-chances, kind="stable")[:, : 2 * other.targets.shape[1]]
        return Lexicon(*(np.take_along_axis(x, best, 1) for x in (targets, chances)))


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every index of these ranges, one range after another."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1])

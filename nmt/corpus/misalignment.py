"""Finds pairs whose sides are not translations of each other, if a corpus has many of those.

A lexicon from one half of a sample rates the other half's pairs, and the same sentences with wrong
partners. Say that 2% of the pairs rate as low as the lowest fifth of the wrong ones. Hardly any
true pair does, so those 2% are a fifth of the misaligned pairs, and 10% are misaligned.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.corpus.parallel_corpus import ParallelCorpus
from nmt.datatypes import Pair, Sentences
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize
from nmt.tokens import EOS

# Sample sizes in pairs. The first clears most corpora quickly, and a smaller one could not tell.
_SAMPLES = (3000, 24_000)
_CHOICES, _LONGEST, _BLOCK = 24, 60, 512
# Hardly any true pair rates as low as this share of the wrong ones do.
_LOWEST = 0.2
# Shares of misaligned pairs. Below the first, as many true pairs as wrong ones would be left out.
# Above the second, the lexicon cannot be trusted.
_FEWEST_WRONG, MOST_WRONG = 0.04, 0.6


class Misaligned(NamedTuple):
    """The estimated `share` of the corpus, and the `rows` that are likelier wrong than right."""

    share: float
    rows: list[int]


class _Sides(NamedTuple):
    source: Sentences
    target: Sentences

    @classmethod
    def of(cls, pairs: Sequence[Pair], subwords: Subwords) -> Self:
        def encoded(lines: Sequence[str]) -> Sentences:
            return Sentences.of([[*subwords.encode(normalize(x))[:_LONGEST], EOS] for x in lines])

        return cls(*map(encoded, zip(*pairs, strict=True)))

    def with_wrong_partners(self) -> "_Sides":
        """Each source gets the next longer target."""
        order = np.argsort(self.target.lengths, kind="stable")
        return _Sides(self.source.select(order), self.target.select(np.roll(order, 1)))


@dataclass(frozen=True)
class _Rater:
    forward: Lexicon
    backward: Lexicon
    counts: list[np.ndarray]

    @classmethod
    def learn(cls, sides: _Sides, vocabulary: int) -> Self:
        forward, backward = (
            Lexicon.learn(a, b, vocabulary, _CHOICES) for a, b in (sides, sides[::-1])
        )
        return cls(forward, backward, [side.counts(vocabulary) for side in sides])

    def rate(self, sides: _Sides) -> np.ndarray:
        ratings = []
        for first in range(0, len(sides.source), _BLOCK):
            rows = np.arange(first, min(first + _BLOCK, len(sides.source)))
            source, target = (side.select(rows) for side in sides)
            evidence = self.forward.evidence(source, target, self.counts[1])
            evidence += self.backward.evidence(target, source, self.counts[0])
            ratings.append(evidence / np.sqrt(source.lengths + target.lengths))
        return np.concatenate(ratings)


def find_misaligned(corpus: ParallelCorpus, subwords: Subwords) -> Misaligned:
    rows = corpus.rows()
    if len(rows) < _SAMPLES[0]:
        return Misaligned(0.0, [])

    # Two halves of a sample rate each other.
    for size in _SAMPLES:
        sample = np.random.default_rng(0).permutation(rows)[:size]
        halves = [_Sides.of(list(corpus.pairs(sample[i::2])), subwords) for i in (0, 1)]
        raters = [_Rater.learn(half, len(subwords)) for half in halves]
        crossed = list(zip(raters[::-1], halves, strict=True))
        ratings = np.concatenate([rater.rate(half) for rater, half in crossed])
        wrong = np.concatenate([rater.rate(half.with_wrong_partners()) for rater, half in crossed])
        share = min(1.0, float(np.mean(ratings < np.quantile(wrong, _LOWEST))) / _LOWEST)
        if share < _FEWEST_WRONG:
            return Misaligned(share, [])
    if share > MOST_WRONG:
        return Misaligned(share, [])

    # The threshold is where the wrong pairs under it outnumber the true ones by most.
    ratings.sort()
    wrong_under = share * np.searchsorted(np.sort(wrong), ratings)
    threshold = ratings[np.argmax(2 * wrong_under - np.arange(len(ratings)))]

    # No pair is rated by a lexicon that has learned it.
    found, in_first = [], np.isin(rows, sample[::2])
    for rater, unseen in zip(raters, (rows[~in_first], rows[in_first]), strict=True):
        pairs = corpus.pairs(unseen)
        for first in range(0, len(unseen), _BLOCK):
            block = _Sides.of(list(itertools.islice(pairs, _BLOCK)), subwords)
            found += unseen[first : first + _BLOCK][rater.rate(block) < threshold].tolist()
    return Misaligned(share, found)

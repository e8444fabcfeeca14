"""Finds pairs whose sides are no translations of each other, where a corpus has many of those.

A lexicon from one half of a sample rates the other half's pairs, and the same sentences with wrong
partners. Misaligned pairs rate like the latter, so the share that does tells how many there are.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nmt.corpus.cleaning import ParallelCorpus
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences
from nmt.formats.base import Pair
from nmt.text.subwords import Subwords
from nmt.text.symbols import EOS, normalize

# The first sample clears most corpora quickly. A smaller one could not tell.
_SAMPLES = (3000, 24_000)
_CHOICES, _LONGEST, _BLOCK = 24, 60, 512
# Hardly any true pair rates as low as this share of the wrong ones do.
_LOWEST = 0.2
# With fewer, as many true pairs would go as wrong ones. With more, the lexicon cannot be trusted.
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
    ahead: Lexicon
    back: Lexicon
    counts: list[np.ndarray]

    @classmethod
    def learn(cls, sides: _Sides, vocabulary: int) -> Self:
        ahead, back = (Lexicon.learn(a, b, vocabulary, _CHOICES) for a, b in (sides, sides[::-1]))
        return cls(ahead, back, [side.counts(vocabulary) for side in sides])

    def rate(self, sides: _Sides) -> np.ndarray:
        ratings = []
        for first in range(0, len(sides.source), _BLOCK):
            rows = np.arange(first, min(first + _BLOCK, len(sides.source)))
            source, target = (side.select(rows) for side in sides)
            evidence = self.ahead.evidence(source, target, self.counts[1])
            evidence += self.back.evidence(target, source, self.counts[0])
            ratings.append(evidence / np.sqrt(source.lengths + target.lengths))
        return np.concatenate(ratings)


def find_misaligned(corpus: ParallelCorpus, subwords: Subwords) -> Misaligned:
    rows = corpus.rows()
    if len(rows) < _SAMPLES[0]:
        return Misaligned(0.0, [])

    # Two halves of a sample rate each other.
    for size in _SAMPLES:
        sample = np.random.default_rng(0).permutation(rows)[:size]
        halves = [_Sides.of(list(corpus.read(sample[i::2])), subwords) for i in (0, 1)]
        raters = [_Rater.learn(half, len(subwords)) for half in halves]
        crossed = list(zip(raters[::-1], halves, strict=True))
        given = np.concatenate([rater.rate(half) for rater, half in crossed])
        wrong = np.concatenate([rater.rate(half.with_wrong_partners()) for rater, half in crossed])
        share = min(1.0, float(np.mean(given < np.quantile(wrong, _LOWEST))) / _LOWEST)
        if share < _FEWEST_WRONG:
            return Misaligned(share, [])
    if share > MOST_WRONG:
        return Misaligned(share, [])

    # The bar is where the wrong pairs under it outnumber the true ones by most.
    given.sort()
    wrong_under = share * np.searchsorted(np.sort(wrong), given)
    bar = given[np.argmax(2 * wrong_under - np.arange(len(given)))]

    # No pair is rated by a lexicon that has learned it.
    found, in_first = [], np.isin(rows, sample[::2])
    for rater, own in zip(raters, (rows[~in_first], rows[in_first]), strict=True):
        pairs = corpus.read(own)
        for first in range(0, len(own), _BLOCK):
            block = _Sides.of(list(itertools.islice(pairs, _BLOCK)), subwords)
            found += own[first : first + _BLOCK][rater.rate(block) < bar].tolist()
    return Misaligned(share, found)

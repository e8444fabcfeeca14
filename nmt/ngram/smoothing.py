"""From counts to probabilities. Every method comes out in one form:

p(w | h) is stored if hw was seen, and is backoff(h) · p(w | h without its first token) if not.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nmt.config import LanguageModelConfig
from nmt.datatypes import Sentences
from nmt.ngram.counting import Counts, count
from nmt.ngram.model import STUPID_BACKOFF, Level, NgramModel
from nmt.tokens import BOS, PAD

# For counts of 1, 2 and more, if a text is too small to estimate discounts from. They are KenLM's.
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)
# Katz's method leaves counts above this as they are.
RELIABLE_COUNT = 5


@dataclass(frozen=True)
class _Order:
    """One order's n-grams, with `lower`, the probability that the order below gives to each."""

    grams: Counts
    above: Counts | None
    lower: np.ndarray
    contexts: int
    vocabulary: int
    delta: float

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each context, the sum over its n-grams."""
        return np.bincount(self.grams.contexts, values, self.contexts)


# The probability of each n-gram, and the back-off weight of each context.
_Estimate = tuple[np.ndarray, np.ndarray]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """1 where the bottom is 0: a context that nothing followed hands everything down."""
    return np.divide(top, bottom, out=np.ones(len(top)), where=bottom > 0)


def _mle(order: _Order) -> _Estimate:
    """p(w | h) = c(hw) / c(h). A context that was never seen has no ratio, and is shortened."""
    totals = order.sums(order.grams.counts)
    return order.grams.counts / totals[order.grams.contexts], 1.0 * (totals == 0)


def _stupid_backoff(order: _Order) -> _Estimate:
    """The count ratio, or else 0.4 of the shorter context's score (Brants et al., 2007)."""
    counts = np.maximum(order.grams.counts, STUPID_BACKOFF)  # Unknown words back off once more.
    totals = order.sums(order.grams.counts)
    return counts / totals[order.grams.contexts], np.full(order.contexts, STUPID_BACKOFF)


def _add_delta(order: _Order) -> _Estimate:
    """p(w | h) = (c(hw) + δ) / (c(h) + δ V). Shorter contexts hold the uniform distribution."""
    grams, mass = order.grams, order.delta * order.vocabulary
    counts = grams.counts * grams.opens if order.above else grams.counts
    totals = order.sums(counts) + mass
    return (counts + order.delta) / totals[grams.contexts], mass / totals


def _katz(order: _Order) -> _Estimate:
    """Good-Turing discounts for small counts; what they free goes to unseen words (Katz, 1987)."""
    grams, k = order.grams, RELIABLE_COUNT
    n, r = np.bincount(np.minimum(grams.counts, k + 2), minlength=k + 3), np.arange(1, k + 1)
    with np.errstate(all="ignore"):
        common = (k + 1) * n[k + 1] / n[1]
        shares = ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common)
    if not ((shares > 0) & (shares < 1)).all():
        shares = 1 - FALLBACK_DISCOUNTS[0] / r
    kept = grams.counts * np.r_[0, shares, 1][np.minimum(grams.counts, k + 1)]
    seen = grams.counts > 0
    # A context with only reliable counts frees nothing, so it is given one more to free.
    freed = order.sums(grams.counts - kept)
    freed = np.where(freed > 0, freed, 1.0) * (order.sums(seen) < order.vocabulary)
    totals = order.sums(kept) + freed
    backoffs = _ratio(freed / totals, 1 - order.sums(order.lower * seen))
    discounted = kept / totals[grams.contexts]
    return np.where(seen, discounted, backoffs[grams.contexts] * order.lower), backoffs


def _kneser_ney(order: _Order) -> _Estimate:
    """p(w | h) = (a(hw) - D) / a(h) + γ(h) p(w | shorter h) (Chen and Goodman, 1998, eq. 26).

    Below the top order, a is the number of different tokens seen before an n-gram.
    """
    grams, adjusted = order.grams, order.grams.counts
    if order.above:
        before = np.bincount(order.above.suffixes, minlength=len(adjusted))
        adjusted = np.where(grams.opens, adjusted, before)
    n, r = np.bincount(np.minimum(adjusted, 5), minlength=6), np.arange(1, 4)
    with np.errstate(all="ignore"):
        discounts = r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r]
    if not ((discounts > 0) & (discounts <= r)).all():
        discounts = np.array(FALLBACK_DISCOUNTS)
    taken, totals = np.r_[0, discounts][np.minimum(adjusted, 3)], order.sums(adjusted)
    gamma = _ratio(order.sums(taken), totals)
    return (adjusted - taken) / totals[grams.contexts] + gamma[grams.contexts] * order.lower, gamma


_METHODS: dict[str, Callable[[_Order], _Estimate]] = {
    "mle": _mle,
    "add-delta": _add_delta,
    "backoff": _katz,
    "stupid-backoff": _stupid_backoff,
    "kneser-ney": _kneser_ney,
}


def _log(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values).astype(np.float32)


def estimate(sentences: Sentences, vocabulary: int, config: LanguageModelConfig) -> NgramModel:
    """Only two orders' counts are held at a time."""
    orders = count(sentences, vocabulary, config.order)
    predicted = vocabulary - 2  # All but padding and the start token.
    grams: Counts | None = next(orders)
    below = np.array([1 / predicted])
    levels: list[Level] = []
    while grams:
        above = next(orders, None)
        order = _Order(grams, above, below[grams.suffixes], len(below), predicted, config.delta)
        below, backoffs = _METHODS[config.smoothing](order)
        if levels:
            levels[-1] = levels[-1]._replace(backoffs=_log(backoffs))
        else:
            below[[PAD, BOS]] = 0
        levels.append(Level(grams.keys, _log(below), np.zeros(0, np.float32)))
        grams = above
    return NgramModel(levels, config.smoothing == "stupid-backoff")

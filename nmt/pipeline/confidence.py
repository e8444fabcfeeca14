"""The chance that a translation needs at most a light edit: a sentence chrF of 70 or more.

It is fitted on validation data in two steps. Least squares predicts each output's chrF from its
features, which uses every example in full. Logistic regression (Platt, 1999) then turns that
prediction into the chance. With the default weights, ten tokens with a mean probability of 0.7
and no costs are predicted a chrF of 66, and get a confidence of 0.4.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from typing import NamedTuple

import numpy as np

from nmt.datatypes import Translation
from nmt.pipeline.decoding import Output
from nmt.search.ranking import Ranking
from nmt.text.segments import Segment

LIGHT_EDIT = 70
FEWEST_PAIRS = 50  # With fewer, a fit says less than the defaults do.
_ROUNDS = 25


class Features(NamedTuple):
    """What is known of a translation without a reference."""

    constant: float
    token_probability: float  # The geometric mean.
    log_tokens: float
    log_length_ratio: float  # Of the characters, to the source's.
    copied_share: float  # Of the characters.
    unknown_words: float  # For each token.
    cost: float  # That of the search, for each token.
    repeats: float  # For each token.


class Curve(NamedTuple):
    """The chance's logit at a predicted chrF of 70, and its slopes on either side."""

    offset: float
    below: float
    above: float


def features_of(
    size: int, outputs: Sequence[tuple[Segment, Output]], unknown_words: int, ranking: Ranking
) -> Features:
    """For a translation of `size` characters, approved ones aside, with these outputs in it."""
    log_prob = cost = 0.0
    tokens = repeats = written = read = 0
    for segment, (output, hypothesis, _, _) in outputs:
        count = len(hypothesis.tokens)
        log_prob, tokens = log_prob + hypothesis.log_prob, tokens + count + 1
        cost += hypothesis.log_prob - hypothesis.score * ranking.length(len(segment.ids), count)
        repeats += count - len(set(hypothesis.tokens)) - len(segment.ids) + len(set(segment.ids))
        written, read = written + len(output), read + len(segment.source)
    if not outputs:  # All of it is unknown words, which were copied.
        return Features(1.0, 0.5, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0)
    return Features(
        1.0,
        math.exp(log_prob / tokens),
        math.log(tokens),
        math.log((written + 5) / (read + 5)),
        max(0.0, 1 - written / max(1, size)),
        unknown_words / tokens,
        cost / tokens,
        repeats / tokens,
    )


# The weights for chrF / 100 where there is no fit, and how firmly a fit is held to them. They are
# rounded from one fit to captions, software messages and Guarani.
_DEFAULT_WEIGHTS = Features(-0.04, 0.9, 0.03, 0.15, 0.2, -1.0, -0.2, -0.1)
_PRIOR_STRENGTH = 0.3
# The same for the curve.
_DEFAULT_CURVE, _CURVE_STRENGTH = Curve(0.0, 10.0, 10.0), Curve(0.2, 0.02, 0.02)
_USUAL_TOKENS, _MOST_TOKENS = 12, 48


@dataclass(frozen=True)
class Calibration:
    """It was fitted on so many `pairs`. With none, the confidence is uncalibrated."""

    weights: Sequence[float] = _DEFAULT_WEIGHTS
    curve: Sequence[float] = _DEFAULT_CURVE
    pairs: int = 0

    def __post_init__(self) -> None:
        numbers = (*Features(*self.weights), *Curve(*self.curve), self.pairs)
        if not all(map(math.isfinite, numbers)):
            raise ValueError("its weights are not numbers")

    def confidence(self, features: Features) -> float:
        logit = sum(map(mul, self.curve, _margins(self.weights, features)))
        return 1 / (1 + math.exp(min(-logit, 700)))

    def fitted(self, outputs: Sequence[Translation], chrfs: Sequence[float]) -> "Calibration":
        """A fit to validation outputs and their scores. With too few, this calibration stands."""
        usable = [(x.features, y) for x, y in zip(outputs, chrfs, strict=True) if x.features]
        if len(usable) < FEWEST_PAIRS:
            return self
        features, scores = (np.array(side) for side in zip(*usable, strict=True))
        prior = _PRIOR_STRENGTH * np.eye(len(_DEFAULT_WEIGHTS))
        weights = np.linalg.solve(
            features.T @ features + prior, features.T @ scores / 100 + prior @ _DEFAULT_WEIGHTS
        ).tolist()
        margins = np.array([_margins(weights, Features(*row)) for row, _ in usable])
        return Calibration(weights, _logistic_fit(margins, scores >= LIGHT_EDIT), len(usable))


def _margins(weights: Sequence[float], features: Features) -> tuple[float, float, float]:
    """What a curve's fields multiply. A longer output's chrF strays less from its prediction."""
    margin = sum(map(mul, weights, features)) - LIGHT_EDIT / 100
    margin *= math.sqrt(min(math.exp(features.log_tokens), _MOST_TOKENS) / _USUAL_TOKENS)
    return 1.0, min(margin, 0), max(margin, 0)


def _logistic_fit(inputs: np.ndarray, wanted: np.ndarray) -> list[float]:
    """A curve, by Newton's method."""
    prior, strength = np.array(_DEFAULT_CURVE), np.array(_CURVE_STRENGTH)

    def loss(curve: np.ndarray) -> float:
        logits = inputs @ curve
        return (np.logaddexp(0, logits) - wanted * logits).sum() + strength @ (
            curve - prior
        ) ** 2 / 2

    curve = prior
    for _ in range(_ROUNDS):
        chances = np.exp(-np.logaddexp(0, -inputs @ curve))
        gradient = inputs.T @ (chances - wanted) + strength * (curve - prior)
        hessian = (inputs.T * chances * (1 - chances)) @ inputs + np.diag(strength)
        step = np.linalg.solve(hessian, gradient)
        # A whole step can overshoot. And a better prediction is never trusted less.
        trials = (np.maximum(curve - step / 2**n, (-np.inf, 0, 0)) for n in range(8))
        curve = min([curve, *trials], key=loss)
    return curve.tolist()

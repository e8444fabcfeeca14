"""Turns a translation's probability under the model into the chance that it needs no edit.

With the default weights, an output with a log-probability of -1 over 5 tokens has the logit 1.5 +
0.7 · -1 + 2 · -0.2 = 0.4, and so a confidence of 0.6.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from nmt.datatypes import Translation

_ROUNDS = 25
_LOWEST_WEIGHTS = (-np.inf, 0, 0, -np.inf)
# How firmly each weight is held to its earlier value: about as by a dozen examples.
_PRIOR_STRENGTH = np.array([0.5, 2.0, 0.5, 0.5])


@dataclass(frozen=True)
class Calibration:
    """Logistic regression (Platt, 1999). The default weights serve a model with no fit."""

    bias: float = 1.5
    per_log_prob: float = 0.7
    per_score: float = 2.0
    per_unknown: float = -2.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self))):
            raise ValueError("its weights are not numbers")

    def confidence(self, log_prob: float, score: float, unknown: int = 0) -> float:
        logit = self.bias + self.per_log_prob * log_prob + self.per_score * score
        logit += self.per_unknown * unknown
        return 1 / (1 + math.exp(min(-logit, 700)))

    def fitted(self, outputs: Sequence[Translation], exact: Sequence[bool]) -> "Calibration":
        """Fit the weights to validation outputs by Newton's method, with these as the prior."""
        features = np.array([(1, x.log_prob, x.score, x.unknown_words) for x in outputs]).reshape(
            -1, 4
        )
        wanted, prior = np.array(exact, float), np.array(astuple(self))

        def loss(weights: np.ndarray) -> float:
            logits = features @ weights
            misfit = np.logaddexp(0, logits) - wanted * logits
            return misfit.sum() + _PRIOR_STRENGTH @ (weights - prior) ** 2 / 2

        weights = prior
        for _ in range(_ROUNDS):
            probabilities = np.exp(-np.logaddexp(0, -features @ weights))
            gradient = features.T @ (probabilities - wanted) + _PRIOR_STRENGTH * (weights - prior)
            hessian = (features.T * probabilities * (1 - probabilities)) @ features + np.diag(
                _PRIOR_STRENGTH
            )
            step = np.linalg.solve(hessian, gradient)
            # A whole step can overshoot. And a likelier translation is never trusted less.
            trials = (np.maximum(weights - step / 2**n, _LOWEST_WEIGHTS) for n in range(8))
            weights = min([weights, *trials], key=loss)
        return Calibration(*weights.tolist())

"""From a translation's probability under the model to the chance that it needs no edit."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from nmt.text.translation import Translation

_ROUNDS = 25
_LEAST = (-np.inf, 0, 0, -np.inf)
# How firmly each weight is held to its earlier value: about as by a dozen examples.
_FIRMNESS = np.array([0.5, 2.0, 0.5, 0.5])


@dataclass(frozen=True)
class Calibration:
    """Logistic regression (Platt, 1999). The defaults serve a model that has no fit of its own."""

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
        """Newton's method, with these weights as the prior."""
        features = np.array([(1, x.log_prob, x.score, x.unknown) for x in outputs]).reshape(-1, 4)
        wanted, prior = np.array(exact, float), np.array(astuple(self))

        def loss(weights: np.ndarray) -> float:
            logits = features @ weights
            misfit = np.logaddexp(0, logits) - wanted * logits
            return misfit.sum() + _FIRMNESS @ (weights - prior) ** 2 / 2

        weights = prior
        for _ in range(_ROUNDS):
            chances = np.exp(-np.logaddexp(0, -features @ weights))
            slope = features.T @ (chances - wanted) + _FIRMNESS * (weights - prior)
            curve = (features.T * chances * (1 - chances)) @ features + np.diag(_FIRMNESS)
            step = np.linalg.solve(curve, slope)
            # A whole step can overshoot. And a likelier translation is never trusted less.
            trials = (np.maximum(weights - step / 2**n, _LEAST) for n in range(8))
            weights = min([weights, *trials], key=loss)
        return Calibration(*weights.tolist())

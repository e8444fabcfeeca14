"""What a search needs from a model, and the weighted sum that gives ensembles and LM fusion."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from nmt.datatypes import Sentences

# A log-probability is at least this, so one member that rules a token out cannot end the search.
FLOOR = -100.0


class Scorer(Protocol):
    """A model that predicts the next token. Its state has a row for each hypothesis."""

    def start(self, sources: Sentences, copies: int) -> Any:
        """The state before any output, with `copies` adjacent rows for each source."""

    def step(self, previous: np.ndarray, state: Any) -> tuple[np.ndarray, Any]:
        """Log-probabilities [rows, vocabulary] of the token after `previous`, and the new state."""

    def select(self, state: Any, rows: np.ndarray, sentences: np.ndarray) -> Any:
        """The state of just these rows, which belong to these of the sentences."""


class WeightedSum:
    """score(y) = Σ weight(i) · log p_i(y), over the members i."""

    def __init__(self, members: Sequence[tuple[Scorer, float]]) -> None:
        self._members = [(scorer, weight) for scorer, weight in members if weight]

    def start(self, sources: Sentences, copies: int) -> list[Any]:
        return [scorer.start(sources, copies) for scorer, _ in self._members]

    def step(self, previous: np.ndarray, state: list[Any]) -> tuple[np.ndarray, list[Any]]:
        total: Any = 0
        states = []
        for (scorer, weight), part in zip(self._members, state, strict=True):
            log_probs, part = scorer.step(previous, part)
            total = total + weight * np.maximum(log_probs, FLOOR)
            states.append(part)
        return total, states

    def select(self, state: list[Any], rows: np.ndarray, sentences: np.ndarray) -> list[Any]:
        parts = zip(self._members, state, strict=True)
        return [scorer.select(part, rows, sentences) for (scorer, _), part in parts]

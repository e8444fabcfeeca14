"""Approved sentences guide the search (Khandelwal et al., 2021; Dai et al., 2023).

Say that `Monitor Type` was corrected to `Monitortyp`. The model is forced through that pair, and
each step's readout is kept with the token that followed it: `Monitor`, `typ` and the end. For
`Monitor Types`, the first readout is close to the first of those states, which votes for `Monitor`.

    fit(i) = sharpness · cos(readout, state i) + prior(i)
    q(y) = Σ softmax(fit)(i), over the states i that y followed
    log odds = slope · log Σ exp fit(i) + offset − deference · max p
    p'(y) ∝ (p(y) + odds · q(y)) · boost(y)

So the votes count for little unless some state is close, and for less where the model is sure. A
state gets a bonus if it came `after_one` or `after_two` tokens that the hypothesis has last too.
The boost is for any token of the guides that the hypothesis still lacks, wherever it may fit (Zhang
et al., 2018). No weight changes.

This is the reference for fast/kernels/guides.h.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nmt.tokens import EOS

# So many of a readout's values are kept. All 256 guide no better.
STATE_WIDTH = 128


class Voting(NamedTuple):
    """The constants above, as tuned by replaying five projects' messages with one model."""

    sharpness: float = 13.0
    slope: float = 0.7
    offset: float = -7.35
    deference: float = 1.4
    boost: float = 2.5


def as_states(readouts: np.ndarray) -> np.ndarray:
    """Readouts as they are kept, in 8 bits. Only their directions matter."""
    kept = readouts[:, :STATE_WIDTH]
    return np.rint(127 * kept / np.abs(kept).max(1, keepdims=True).clip(1e-9)).astype(np.int8)


@dataclass(frozen=True)
class Guides:
    """The steps of some approved sentences, and those that vote for each source of a search.

    Each sentence's last token is the end. Source i has the steps rows[starts[i] : ends[i]].
    """

    tokens: np.ndarray  # [steps]
    states: np.ndarray  # [steps, width]
    starts: np.ndarray  # [sources]
    ends: np.ndarray  # [sources]
    rows: np.ndarray  # [voters]
    priors: np.ndarray  # [voters]
    after_one: np.ndarray  # [voters]
    after_two: np.ndarray  # [voters]
    voting: Voting = Voting()

    def select(self, sources: list[int]) -> Self:
        return replace(self, starts=self.starts[sources], ends=self.ends[sources])


class Voters:
    """The states that guide one source."""

    def __init__(self, guides: Guides, source: int) -> None:
        own = slice(guides.starts[source], guides.ends[source])
        rows, self._priors, self._voting = guides.rows[own], guides.priors[own], guides.voting
        self._tokens = guides.tokens[rows]
        self._states = _unit(guides.states[rows].astype(np.float32))
        self._after_one, self._after_two = guides.after_one[own], guides.after_two[own]
        # The end token stands for any before a sentence. The last sentence's is before the first.
        self._last = guides.tokens[rows - 1]
        self._last_but_one = np.where(self._last == EOS, EOS, guides.tokens[rows - 2])

    def vote(self, readout: np.ndarray, output: list[int], log_probs: np.ndarray) -> None:
        """Mix the votes into the log-probabilities of the token after `output`."""
        if not len(self._tokens):
            return
        voting = self._voting
        fits = voting.sharpness * self._states @ _unit(readout[: self._states.shape[1]])
        last_but_one, last = [EOS, EOS, *output][-2:]
        bonuses = self._after_one + self._after_two * (self._last_but_one == last_but_one)
        fits += self._priors + bonuses * (self._last == last)
        total = np.logaddexp.reduce(fits)
        odds = np.exp(
            voting.slope * total + voting.offset - voting.deference * np.exp(log_probs.max())
        )

        voted = np.unique(self._tokens)
        chances = np.exp(log_probs[voted])
        shares = np.bincount(self._tokens, np.exp(fits - total))[voted]
        boosts = np.where(np.isin(voted, [EOS, *output]), 1, voting.boost)
        mixed = (chances + odds * shares) * boosts
        log_probs[voted] = np.log(mixed + 1e-30)
        log_probs -= np.log1p(mixed.sum() - chances.sum())


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors**2).sum(-1, keepdims=True) + 1e-9)

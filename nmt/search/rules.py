"""What a search may output, and what it returns. Greedy, beam and compiled search all obey this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

# The log-probability that ending costs for each slot of the source that was not output.
MISSING_SLOT_COST = 6.0
# The longest run of tokens whose repetition counts as a loop.
LONGEST_PERIOD = 16


class Hypothesis(NamedTuple):
    """An output. `tokens` has no end token, though `log_prob` includes that one's probability."""

    tokens: list[int]
    log_prob: float

    @property
    def score(self) -> float:
        """The log-probability per token. The total would favour short outputs."""
        return self.log_prob / (len(self.tokens) + 1)


@dataclass(frozen=True)
class Rules:
    """An output is not empty, has no `banned` token and no loop, and has each slot at most once.

    `length_ratio` is the usual number of target tokens for each source token. An output may have
    twice that many, and `spare_length` more.
    """

    banned: Sequence[int]
    length_ratio: float = 1.0
    spare_length: int = 10
    stop_loops: bool = True
    # A loop is three copies of a run of tokens up to this long, or two of a longer one.
    short_period: int = 2

    def max_length(self, source_length: int) -> int:
        return int(2 * self.length_ratio * source_length) + self.spare_length


class Search(Protocol):
    def __call__(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int | None
    ) -> list[list[Hypothesis]]:
        """For each source, up to `nbest` hypotheses, best first.

        An `nbest` of None asks for all those that might be the best under another ranking.
        """


def _repeated(period: int, short_period: int) -> int:
    """How many tokens of a loop repeat earlier ones."""
    return (2 if period <= short_period else 1) * period


def looping_tokens(history: np.ndarray, short_period: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The next tokens that would complete a loop, as (rows, tokens). history: [rows, time]."""
    found, time = [], history.shape[1]
    for period in range(1, LONGEST_PERIOD + 1):
        run = _repeated(period, short_period) - 1
        if run + period <= time:
            repeats = history[:, time - run :] == history[:, time - run - period : time - period]
            rows = np.flatnonzero(repeats.all(1))
            found.append((rows, history[rows, time - period]))
    return found


def has_loop(tokens: Sequence[int], short_period: int = 2) -> bool:
    """Does a sentence repeat itself? If a source does, so may its translation."""
    row = np.array(tokens)
    for period in range(1, min(LONGEST_PERIOD, len(row) // 2) + 1):
        if b"\1" * _repeated(period, short_period) in (row[period:] == row[:-period]).tobytes():
            return True
    return False

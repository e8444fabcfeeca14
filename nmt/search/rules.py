"""What a search may output, and how its results are ranked. Both decoders follow these rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

# The log-probability that ending costs for each slot of the source that was not output.
MISSING_SLOT = 6.0
LONGEST_PERIOD = 16


class Hypothesis(NamedTuple):
    """`tokens` has no end token, though `log_prob` includes its probability."""

    tokens: list[int]
    log_prob: float

    @property
    def score(self) -> float:
        """Normalised by length, since every further token lowers a log-probability."""
        return self.log_prob / (len(self.tokens) + 1)


@dataclass(frozen=True)
class Rules:
    """An output is not empty, has each of its source's slots at most once, and does not loop."""

    banned: Sequence[int]
    length_ratio: float = 1.0
    spare_length: int = 10
    stop_loops: bool = True
    # A loop is three copies of a run of tokens up to this long, or two of a longer one.
    short_period: int = 2

    def most_tokens(self, source_length: int) -> int:
        return int(2 * self.length_ratio * source_length) + self.spare_length


class Search(Protocol):
    def __call__(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int | None
    ) -> list[list[Hypothesis]]:
        """For each source, up to `nbest` translations, best first.

        None asks for all that might be the best under another ranking.
        """


def _repeated(period: int, short_period: int) -> int:
    """How many tokens of a loop repeat earlier ones."""
    return (2 if period <= short_period else 1) * period


def looping_tokens(history: np.ndarray, short_period: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """(rows, tokens) that would complete a loop, for histories of shape [rows, time]."""
    found, time = [], history.shape[1]
    for period in range(1, LONGEST_PERIOD + 1):
        run = _repeated(period, short_period) - 1
        if run + period <= time:
            repeats = history[:, time - run :] == history[:, time - run - period : time - period]
            rows = np.flatnonzero(repeats.all(1))
            found.append((rows, history[rows, time - period]))
    return found


def has_loop(tokens: Sequence[int], short_period: int = 2) -> bool:
    """A source that repeats itself may have a translation that does."""
    row = np.array(tokens)
    for period in range(1, min(LONGEST_PERIOD, len(row) // 2) + 1):
        if b"\1" * _repeated(period, short_period) in (row[period:] == row[:-period]).tobytes():
            return True
    return False

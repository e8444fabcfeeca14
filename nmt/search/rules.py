"""What a search may output, and what it returns. Greedy, beam and compiled search all obey this."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from nmt.datatypes import Sentences
from nmt.search.guides import Guides
from nmt.search.ranking import CostTables, Ranking

# The log-probability that ending costs for each slot of the source that was not output.
MISSING_SLOT_COST = 6.0
# The longest run of tokens whose repetition counts as a loop.
LONGEST_PERIOD = 16
# How many source positions a hypothesis names for each token. kernels.h has the same number.
ATTENDED = 4


@dataclass(slots=True)
class Hypothesis:
    """An output. `tokens` has no end token, though `log_prob` includes that one's probability.

    `score` is that of ranking.py. If the model has attention, then `positions` are those of the
    source that each token attended to most, and `weights` say how much. Both are [tokens, 4].
    """

    tokens: list[int]
    log_prob: float
    score: float
    positions: np.ndarray | None = field(default=None, compare=False)
    weights: np.ndarray | None = field(default=None, compare=False)

    def attend(self, with_ends: np.ndarray) -> None:
        """Take the attention from a whole map, [target and its end, source and its end]."""
        weights = np.pad(with_ends[:-1, :-1], ((0, 0), (0, ATTENDED)))
        positions = np.argsort(-weights, kind="stable")[:, :ATTENDED]
        self.weights = np.take_along_axis(weights, positions, 1)
        self.positions = np.where(self.weights > 0, positions, 0)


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
    tables: CostTables | None = None

    def max_length(self, source_length: int) -> int:
        return int(2 * self.length_ratio * source_length) + self.spare_length


class Constraint(NamedTuple):
    """Further rules for one call: more `banned` tokens, and slots that come in rising order."""

    banned: tuple[int, ...] = ()
    ordered_slots: tuple[int, ...] = ()


class Search(Protocol):
    def __call__(
        self,
        sources: Sequence[Sequence[int]],
        beam: int,
        nbest: int,
        ranking: Ranking = ...,
        constraint: Constraint = ...,
        guides: Guides | None = ...,
        /,
    ) -> list[list[Hypothesis]]:
        """For each source, up to `nbest` hypotheses, best first."""


class Forced(NamedTuple):
    """What a model does on its way through a given translation: at each token, and at the end."""

    hypothesis: Hypothesis  # For its attention.
    readouts: np.ndarray  # [tokens + 1, size]
    log_probs: np.ndarray  # [tokens + 1]


class Reader(Protocol):
    def forced(self, sources: Sentences, targets: Sentences) -> list[Forced]:
        """Take the model through each pair."""


def log_probs_of(reader: Reader, sources: Sentences, targets: Sentences) -> np.ndarray:
    """log p(target | source) for each pair. A few are read at a time, for the readouts' sake."""
    blocks = np.array_split(np.arange(len(sources)), len(sources) // 512 + 1)
    found = (
        x for rows in blocks for x in reader.forced(sources.select(rows), targets.select(rows))
    )
    return np.array([x.log_probs.sum() for x in found])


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

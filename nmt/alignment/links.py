"""What the aligner works on: two lists of sentences, regions of them, and links between groups."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

# How many source and target sentences a link has.
Shape = tuple[int, int]
LARGEST_GROUP = 4


class Sentence(NamedTuple):
    """`opens` is the kind of block that it is the first of, such as h2 or li, or else empty.

    `passage` is the index of its passage in its document. A subtitle is shown between `seconds`.
    """

    text: str
    passage: int = 0
    opens: str = ""
    seconds: tuple[float, float] | None = None


class Region(NamedTuple):
    """Some sentences of each side, by their indices."""

    source: range
    target: range

    @property
    def cells(self) -> int:
        return len(self.source) * len(self.target)


class Link(NamedTuple):
    """Sentences that translate each other, and the chance that exactly these do."""

    source: range
    target: range
    confidence: float


class Evidence(Protocol):
    """One kind of reason to take sentences for translations of each other."""

    def add_to(self, scores: np.ndarray, region: Region, shapes: Sequence[Shape]) -> None:
        """Add the log of how much likelier each link's sentences are if they do, than if not.

        `scores` is [shapes, source sentences, target sentences], by the first sentences of a link.
        Links that would run out of the region may get anything.
        """


def group_sums(values: np.ndarray, size: int, axis: int = 0) -> np.ndarray:
    """The sum of each item and those after it, `size` in all. Past the end there are zeros."""
    sums = values.copy()
    into, added = sums.swapaxes(0, axis), values.swapaxes(0, axis)
    for shift in range(1, size):
        into[:-shift] += added[shift:]
    return sums


def part(values: np.ndarray, rows: range) -> np.ndarray:
    return values[rows.start : rows.stop]

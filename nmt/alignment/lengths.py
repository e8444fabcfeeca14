"""Evidence from size: a long sentence has a long translation (Gale and Church, 1993).

The difference of two sizes' roots has about the same spread for any size. A link gains by how much
likelier that difference is than the sizes would be in sentences taken at random.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from nmt.alignment.links import LARGEST_GROUP, Link, Region, Shape, group_sums, part

# The spread that is assumed, in roots of the mean size, and how many links that counts as.
_SPREAD, _TRUST = 0.09, 10
_FREEDOM = 5  # Of Student's t, whose tails allow for a free translation.
_PEAK = -0.9686  # The log of its density at 0.
_BINS, _SMOOTHING = 256, 0.24
_WEIGHT = 1.15


class Lengths:
    """For any size that grows with a sentence: its characters, or a subtitle's seconds."""

    def __init__(self, sizes: Sequence[np.ndarray], links: Sequence[Link]) -> None:
        ends = [np.append(0, np.cumsum(side)) for side in sizes]
        linked = np.array(
            [
                [end[x.stop] - end[x.start] for end, x in zip(ends, link[:2], strict=True)]
                for link in links
            ]
        ).reshape(-1, 2)
        means = np.array([side.mean() for side in sizes])
        units = (linked.sum(0) + _TRUST * means) / (len(linked) + _TRUST)
        differences = np.diff(np.sqrt(linked / units)).ravel()
        # The mean absolute value of this distribution is 0.95 of its spread.
        spread = (np.abs(differences).sum() / 0.95 + _TRUST * _SPREAD) / (len(linked) + _TRUST)
        self._spread = float(spread)
        # For each side and size of group: the roots, and their log-densities by chance.
        self._groups: list[list[np.ndarray]] = [[], []]
        for side, size in itertools.product((0, 1), range(1, LARGEST_GROUP + 1)):
            roots = np.sqrt(group_sums(sizes[side], size) / units[side])
            self._groups[side].append(np.array([roots, _log_density(roots)], np.float32))

    def add_to(self, scores: np.ndarray, region: Region, shapes: Sequence[Shape]) -> None:
        for own, shape in zip(scores, shapes, strict=True):
            source, target = (part(self._groups[i][shape[i] - 1].T, region[i]).T for i in (0, 1))
            own += _WEIGHT * self._gain(source[:, :, None], target)

    def in_line(self) -> np.ndarray:
        """The gain of each link between two sentences that have the same number."""
        return self._gain(self._groups[0][0], self._groups[1][0])

    def _gain(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        squares = ((source[0] - target[0]) / self._spread) ** 2
        density = -(_FREEDOM + 1) / 2 * np.log(1 + squares / _FREEDOM)
        return density + (_PEAK - math.log(self._spread) - source[1] / 2) - target[1] / 2


def _log_density(values: np.ndarray) -> np.ndarray:
    """At each value, from a histogram of them all that is smoothed the more, the fewer they are."""
    step = max(float(values.max()), 1.0) / (_BINS - 1)
    bins = (values / step).round().astype(int)
    width = max(step, _SMOOTHING * len(values) ** -0.2)
    kernel = np.exp(-0.5 * (np.arange(1 - _BINS, _BINS) * step / width) ** 2)
    counts = np.convolve(np.bincount(bins, minlength=_BINS), kernel / kernel.sum(), "valid")
    return np.log(counts[bins] / (len(values) * step))

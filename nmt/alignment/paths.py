"""The chance of each link in a region, summed over all the ways to align it (forward-backward).

A path through a region is a list of links in order. Between two links it may skip one sentence, or
open a gap, which is any stretch of both sides. Its weight is the product of its links' and skips'.
A link's chance is the weight of the paths through it, over that of all paths.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.alignment.links import LARGEST_GROUP, Shape

IMPOSSIBLE = -1e9  # Finite, so that differences of it are numbers too.


class Skips(NamedTuple):
    """The log-weights of skipping one source sentence, one target sentence, and a gap."""

    source: float
    target: float
    gap: float


class Chances(NamedTuple):
    """`links` is [shapes, source, target]. `total` is the log of the weight of all paths."""

    links: np.ndarray
    total: float


def chances(scores: np.ndarray, shapes: Sequence[Shape], skips: Skips) -> Chances:
    """`scores` are the links' log-weights: [shapes, source, target], by their first sentences."""
    _, rows, columns = scores.shape
    if rows > columns:  # Each row is a step in Python, so the shorter side gives the rows.
        turned = Skips(skips.target, skips.source, skips.gap)
        links, total = chances(scores.transpose(0, 2, 1), [x[::-1] for x in shapes], turned)
        return Chances(links.transpose(0, 2, 1), total)
    by_end = np.full((len(shapes), rows + 1, columns + 1), IMPOSSIBLE, np.float32)
    mirrored = by_end.copy()
    fitting = [(k, a, b) for k, (a, b) in enumerate(shapes) if a <= rows and b <= columns]
    for k, a, b in fitting:
        by_end[k, a:, b:] = scores[k, : rows + 1 - a, : columns + 1 - b]
        mirrored[k, a:, b:] = by_end[k, a:, b:][::-1, ::-1]
    before, after = _forward(np.stack([by_end, mirrored]), shapes, skips)
    after, total = after[::-1, ::-1], float(before[-1, -1])
    links = np.zeros(scores.shape, np.float32)
    for k, a, b in fitting:
        starts = np.s_[: rows + 1 - a, : columns + 1 - b]
        through = before[starts] + by_end[k, a:, b:] + after[a:, b:] - total
        links[k][starts] = np.exp(through.clip(-30, 0))
    return Chances(links, total)


def _forward(scores: np.ndarray, shapes: Sequence[Shape], skips: Skips) -> np.ndarray:
    """The log-weight of all paths from the first corner to each corner between sentences.

    `scores` is [lattices, shapes, rows, columns], by the corners where the links end.
    """
    lattices, _, rows, columns = scores.shape
    margin, width = LARGEST_GROUP, LARGEST_GROUP + columns
    reached = np.full((lattices, margin + rows, width), IMPOSSIBLE)
    flat = reached.reshape(lattices, -1)
    starts = np.array([(margin - a) * width + margin - b for a, b in shapes])
    starts = starts[:, None] + np.arange(columns)
    # The paths that end in a link: in the row above, and anywhere above and to the left.
    above = anywhere = np.full((lattices, columns), IMPOSSIBLE)
    ways = np.full((lattices, 4, columns), IMPOSSIBLE)
    for row in range(rows):
        linked = _log_sum(flat[:, starts + row * width] + scores[:, :, row])
        if row == 0:
            linked[:, 0] = 0
        anywhere = np.logaddexp(anywhere, np.logaddexp.accumulate(linked, 1))
        ways[:, 0], ways[:, 1] = linked, above + skips.source
        ways[:, 2, 1:], ways[:, 3] = linked[:, :-1] + skips.target, anywhere + skips.gap
        reached[:, margin + row, margin:], above = _log_sum(ways), linked
    return reached[:, margin:, margin:]


def _log_sum(logs: np.ndarray) -> np.ndarray:
    """Over axis 1. It is several times as fast as `np.logaddexp.reduce`."""
    most = logs.max(1, keepdims=True)
    return most[:, 0] + np.log(np.exp(np.maximum(logs - most, -50), dtype=np.float32).sum(1))

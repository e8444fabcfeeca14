"""Evidence from subtitles' times: a sentence and its translation are shown together.

Two files are often shifted against each other, or run at different speeds. So each sentence gets
the usual shift of the links around it.
"""

from collections.abc import Sequence

import numpy as np

from nmt.alignment.links import Link, Region, Shape, part

_NEIGHBOURS = 7  # On each side, in links.
_LEAST_SPREAD, _BY_CHANCE = 0.3, 20.0  # In seconds: how far off a link is, and any two sentences.
_UNTIMELY = 0.2  # The share of links whose times tell nothing.
_WEIGHT = 0.6


class Times:
    """`seconds` has each side's [sentences, start and end]. It is NaN outside subtitles."""

    def __init__(self, seconds: Sequence[np.ndarray], links: Sequence[Link]) -> None:
        firsts = np.array([(x.source.start, x.target.start) for x in links]).T
        shifts = np.nan_to_num(seconds[1][firsts[1], 0] - seconds[0][firsts[0], 0])
        padded = np.pad(shifts, _NEIGHBOURS, "reflect")
        usual = np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1), 1)
        self._spread = _LEAST_SPREAD + float(np.median(np.abs(shifts - usual)))
        shift = np.interp(np.arange(len(seconds[0])), firsts[0], usual)
        self._seconds = [seconds[0] + shift[:, None], seconds[1]]

    def add_to(self, scores: np.ndarray, region: Region, shapes: Sequence[Shape]) -> None:
        source, target = (part(self._seconds[i], region[i]) for i in (0, 1))
        off = np.abs(source.T[:, :, None] - target.T[:, None]) / self._spread
        likelier = np.exp(-off) * _BY_CHANCE / (2 * self._spread)
        starts, ends = np.nan_to_num(_WEIGHT * np.log(_UNTIMELY + (1 - _UNTIMELY) * likelier))
        scores += starts
        for own, (a, b) in zip(scores, shapes, strict=True):
            last = ends[a - 1 :, b - 1 :]
            own[: last.shape[0], : last.shape[1]] += last

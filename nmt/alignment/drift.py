"""Finds where two files that should match line for line have drifted apart.

Aligning every line would be slow, so lengths first show the stretches where the pairs fit no better
than by chance. Only those are aligned. A stretch has drifted if its lines surely belong to others.
A stretch that is merely noisy has no such links, and stays.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nmt.alignment.aligner import Aligner
from nmt.alignment.lengths import Lengths
from nmt.alignment.links import Link, Region, Sentence
from nmt.datatypes import SURE, Pair

_FEW = 300  # Files of up to so many lines are aligned whole.
# The log-odds against a stretch from which it is examined, and the most lines that are.
_SUSPECT, _MOST_EXAMINED = 7.0, 3000
_MARGIN, _END = 20, 600  # Lines around a stretch, and those at each end of a long one.
_FEWEST_LINKS = 3  # So many links to other lines show a drift.
_SHOWN = 10


class Drift(NamedTuple):
    """The `stretches` of rows in which some `files` have drifted apart."""

    files: str
    stretches: list[range]

    def __str__(self) -> str:
        shown, more = self.stretches[:_SHOWN], self.stretches[_SHOWN:]
        lines = ", and ".join(f"from line {x.start + 1} to {x.stop}" for x in shown)
        lines += f", and in {len(more):,} more places" if more else ""
        return (
            f"{self.files}: the two files have drifted apart {lines}. Those lines are left out. To "
            "use them, pair them anew with nmt align SOURCE TARGET --as-is -o pairs.tsv."
        )


def find_drift(sizes: np.ndarray, pairs_in: Callable[[np.ndarray], Iterable[Pair]]) -> list[range]:
    """`sizes` is [lines, 2], in characters. `pairs_in` gives the text of some rows, in order."""
    stretches = [range(len(sizes))] if len(sizes) <= _FEW else _suspects(sizes)
    pieces = [(x, piece) for x in stretches for piece in _ends(x)]
    if not pieces:
        return []
    rows = np.concatenate([np.array(piece, int) for _, piece in pieces])
    pairs = list(pairs_in(rows))
    # An empty line is no sentence, so each side keeps the rows of its own.
    filled = [np.flatnonzero([bool(pair[side].strip()) for pair in pairs]) for side in (0, 1)]
    if not all(map(len, filled)):
        return []
    sides = [[Sentence(pairs[i][side]) for i in filled[side]] for side in (0, 1)]
    bounds = np.cumsum([0, *(len(piece) for _, piece in pieces)])
    spans = (itertools.pairwise(np.searchsorted(x, bounds).tolist()) for x in filled)
    regions = [Region(range(*a), range(*b)) for a, b in zip(*spans, strict=True)]
    found: dict[range, list[tuple[int, bool]]] = {stretch: [] for stretch in stretches}
    for (stretch, _), alignment in zip(pieces, Aligner(sides, regions).align(), strict=True):
        for link in (x for x in alignment.links + alignment.untranslated if x.confidence >= SURE):
            source, target = (
                rows[filled[0][link.source]].tolist(),
                rows[filled[1][link.target]].tolist(),
            )
            if source == target or not set(source) & set(target):
                found[stretch].append((source[0], source == target))
    return [x for stretch, links in found.items() for x in _drifted(stretch, sorted(links))]


def _drifted(stretch: range, links: list[tuple[int, bool]]) -> Iterator[range]:
    """`links` has each one's row, and whether it is in line. A drift runs between two that are."""
    last, astray = stretch.start - 1, 0
    for row, in_line in [*links, (stretch.stop, True)]:
        if in_line and astray >= _FEWEST_LINKS:
            yield range(last + 1, row)
        last, astray = (row, 0) if in_line else (last, astray + 1)


def _suspects(sizes: np.ndarray) -> list[range]:
    """The worst stretches with their margins, in order and apart from each other."""
    sides = list(sizes.T.clip(1).astype(np.float32))
    # The pairs that fit best give the ratio and the spread, even if much of the file has drifted.
    blocks = [
        range(at, at + 100) for at in range(0, len(sizes) - 99, 100 * (1 + len(sizes) // 40_000))
    ]
    fit = Lengths(sides, []).in_line()
    blocks.sort(key=lambda block: -fit[block].sum())
    links = [
        Link(range(i, i + 1), range(i, i + 1), 1) for x in blocks[: 1 + len(blocks) // 2] for i in x
    ]
    against = -Lengths(sides, links).in_line().clip(-2.5) * (sizes.min(1) > 0)
    # Each run in which the sum stays above 0 holds one stretch, which ends at the sum's peak.
    sums = np.append(0, np.cumsum(against, dtype=float))
    sums -= np.minimum.accumulate(sums)
    starts = np.flatnonzero(sums == 0)
    peaks, ends = np.maximum.reduceat(sums, starts), np.append(starts[1:], len(sums))
    marked, examined = np.zeros(len(sizes) + 2, bool), 0
    for run in np.argsort(-peaks)[: np.count_nonzero(peaks > _SUSPECT)]:
        for first, last in _below_peaks(sums, starts[run], ends[run]):
            if examined < _MOST_EXAMINED:
                marked[1:-1][max(0, first - _MARGIN) : last + _MARGIN] = True
                examined += min(last - first + 2 * _MARGIN, 2 * _END)
    return list(itertools.starmap(range, np.flatnonzero(np.diff(marked)).reshape(-1, 2).tolist()))


def _below_peaks(sums: np.ndarray, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The rises of a run. One ends where the sum has fallen by as much as makes one."""
    low = high = start
    values = sums[start:end].tolist()
    for at, value in enumerate([*values, -np.inf], start):
        if value > values[high - start]:
            high = at
        elif value < values[low - start] or value < values[high - start] - 2 * _SUSPECT:
            if values[high - start] - values[low - start] > _SUSPECT:
                yield low, high
            low = high = at


def _ends(stretch: range) -> list[range]:
    return [stretch] if len(stretch) <= 2 * _END else [stretch[:_END], stretch[-_END:]]

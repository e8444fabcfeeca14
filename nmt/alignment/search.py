"""Finds the links in a region of any size, in time and memory that grow in step with it.

A small region is aligned whole. A large one is cut in two at a place that is sure, and so on. To
find one, a strip of sentences from the middle of the shorter side is aligned with the other side,
first near where it is expected and then ever further off. So a long stretch that one side lacks
costs little. If no strip is found anywhere, the region has nothing to link.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmt.alignment import paths
from nmt.alignment.links import Evidence, Link, Region, Shape
from nmt.alignment.shapes import SHAPES, Priors

# A region of over so many cells is cut if it can be. A cut is a small risk, so where there are few
# sentences in all, the second number holds. A region of over the third must be cut.
_SMALL, _SMALL_AMONG_FEW, _LARGEST = 56 * 56, 600 * 600, 1000 * 1000
_FEW = 3000
# A short strip is tried first, and only where it is expected.
_SHORT_STRIP, _STRIP, _WIDEST_TILE = 12, 40, 2048
# Where in the shorter side the strips are taken from, in turn.
_PLACES = (1 / 2, 1 / 4, 3 / 4, 3 / 8, 5 / 8, 1 / 8, 7 / 8, 0, 1)
_STRIP_SHAPES = SHAPES[:3]
# The log-odds that a strip must have for being there, and the chance that the cut must have.
_FOUND, _SURE_CUT = 8.0, 0.8
# Two links that exclude each other cannot both be likelier than a half, and hardly than this.
_LEAST_CONFIDENCE = 0.35


class Aligned(NamedTuple):
    """The links of a small region, and the log-odds that its sides are translations at all."""

    region: Region
    links: list[Link]
    odds: float


@dataclass(frozen=True)
class Search:
    evidence: Sequence[Evidence]
    priors: Priors
    sentences: int  # Of the source, in all documents.

    def align(self, whole: Region) -> Iterator[Aligned]:
        """The parts of the region, in order."""
        waiting, small = [whole], _SMALL if self.sentences > _FEW else _SMALL_AMONG_FEW
        while waiting:
            source, target = region = waiting.pop()
            if region.cells > small and (cut := self._cut(region)):
                i, j = cut
                waiting.append(Region(range(i, source.stop), range(j, target.stop)))
                waiting.append(Region(range(source.start, i), range(target.start, j)))
            elif 0 < region.cells <= _LARGEST:
                yield self._align_whole(region)
            else:
                yield Aligned(region, [], 0.0)

    def _scores(self, region: Region, shapes: Sequence[Shape]) -> np.ndarray:
        scores = np.empty((len(shapes), len(region.source), len(region.target)), np.float32)
        scores[:] = np.array([self.priors.link(shape) for shape in shapes])[:, None, None]
        for evidence in self.evidence:
            evidence.add_to(scores, region, shapes)
        return scores

    def _align_whole(self, region: Region) -> Aligned:
        chances, total = paths.chances(self._scores(region, SHAPES), SHAPES, self.priors.skips)
        found = np.argwhere(chances > _LEAST_CONFIDENCE)
        links: list[Link] = []
        for k, i, j in found[np.argsort(found[:, 1], kind="stable")].tolist():
            (a, b), (source, target) = SHAPES[k], region
            link = Link(source[i : i + a], target[j : j + b], float(chances[k, i, j]))
            while links and _clash(links[-1], link) and links[-1].confidence < link.confidence:
                links.pop()
            if not (links and _clash(links[-1], link)):
                links.append(link)
        return Aligned(region, links, total - self.priors.skips.gap)

    def _cut(self, region: Region) -> tuple[int, int] | None:
        """The first sentences of a link that is sure, and not the region's first."""
        side = int(len(region.source) > len(region.target))
        shorter, longer = region[side], region[1 - side]
        tries = [(_SHORT_STRIP, 1 / 2, 1), *((_STRIP, place, None) for place in _PLACES)]
        tried = set()
        for size, place, most_tiles in tries if len(shorter) >= _SHORT_STRIP else ():
            strip = shorter[round(place * max(0, len(shorter) - size)) :][:size]
            middle = (strip.start - shorter.start + len(strip) // 2) * len(longer) // len(shorter)
            tiles = () if (strip, most_tiles) in tried else _tiles(longer, middle, len(strip))
            tried.add((strip, most_tiles))
            for tile in itertools.islice(tiles, most_tiles):
                sides = (tile, strip) if side else (strip, tile)
                if cut := self._cut_in(Region(*sides), side, len(longer)):
                    return cut
        return None

    def _cut_in(self, tile: Region, side: int, choices: int) -> tuple[int, int] | None:
        """The strip is this `side` of the tile, and has so many `choices` of a place."""
        scores = self._scores(tile, _STRIP_SHAPES)
        chances, total = paths.chances(scores, _STRIP_SHAPES, self.priors.skips)
        # A path through the strip has a gap on each side.
        if total - 2 * self.priors.skips.gap < _FOUND + math.log(choices):
            return None
        # The cut goes between the two best single links in a row. A strip's ends are less sure.
        is_sure = np.minimum(chances[0, :-1, :-1], chances[0, 1:, 1:]) >= _SURE_CUT
        cuts = np.argwhere(is_sure) + 1
        cuts = cuts[np.abs(cuts[:, side] / len(tile[side]) - 1 / 2) < 1 / 3]
        if not len(cuts):
            return None
        i, j = cuts[np.minimum(scores[0][*cuts.T], scores[0][*(cuts - 1).T]).argmax()]
        return tile.source[i], tile.target[j]


def _tiles(rows: range, middle: int, strip: int) -> Iterator[range]:
    """Parts of the rows that overlap, first around the middle one and then ever further off."""
    overlap = reach = 3 * strip // 2
    yield rows[max(0, middle - reach) : middle + reach]
    while middle - reach > 0 or middle + reach < len(rows):
        inner, reach = reach - overlap, reach + min(3 * reach, _WIDEST_TILE)
        if middle + inner + overlap < len(rows):
            yield rows[middle + inner : middle + reach]
        if middle - inner - overlap > 0:
            yield rows[max(0, middle - reach) : middle - inner]


def _clash(earlier: Link, later: Link) -> bool:
    return later.source.start < earlier.source.stop or later.target.start < earlier.target.stop

"""How often a link has each shape, and how often sentences are skipped, before any are read."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nmt.alignment.links import Link, Shape
from nmt.alignment.paths import Skips

_GAP = (0, 0)
# The usual shares in a translated text, for a shape and for its mirror image alike.
_USUAL = {
    (1, 1): 0.75,
    (1, 2): 0.07,
    (2, 2): 0.015,
    (1, 3): 0.012,
    (2, 3): 0.004,
    (1, 4): 0.003,
    (3, 3): 0.001,
    (0, 1): 0.02,
    _GAP: 0.004,
}
_SHARES = {turned: share for shape, share in _USUAL.items() for turned in (shape, shape[::-1])}
SHAPES = tuple(shape for shape in _SHARES if all(shape))
# The usual shares count as so many links, beside those that were found.
_TRUST = 40


@dataclass(frozen=True)
class Priors:
    shares: Mapping[Shape, float] = field(default_factory=lambda: _SHARES)

    @classmethod
    def learn(cls, links: Sequence[Link]) -> "Priors":
        counts = Counter((len(x.source), len(x.target)) for x in links)
        for before, after in itertools.pairwise(links):
            skipped = (
                after.source.start - before.source.stop,
                after.target.start - before.target.stop,
            )
            # What both sides have between two links is mostly a link that was not sure.
            if any(skipped) and not all(skipped):
                counts[skipped if sum(skipped) == 1 else _GAP] += 1
        total = counts.total() + _TRUST
        return cls({x: (counts[x] + _TRUST * share) / total for x, share in _SHARES.items()})

    def link(self, shape: Shape) -> float:
        return math.log(self.shares[shape])

    @property
    def skips(self) -> Skips:
        return Skips(self.link((1, 0)), self.link((0, 1)), self.link(_GAP))

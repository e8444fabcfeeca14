"""The width of a new translator, from its corpus and its time.

A corpus can fill a model of a certain width, but a narrower one gets through more text in a minute.
On Europarl, with 9 minutes of one core, widths of 128 and 192 were level and 256 was behind. The
best width is taken to grow as the fourth root of the time, as if parameters and text grew alike
(Hoffmann et al., 2022).
"""

import math

from nmt.config import ModelConfig

_LARGE, _VERY_LARGE = 300_000, 1_500_000  # Pairs.
_NARROWEST, _ITS_CORE_MINUTES, _STEP = 128, 4, 64
_SMALL_BATCH = 2048


def default_size(pairs: int, minutes: float | None, cores: int | None, config: ModelConfig) -> int:
    """A GPU has no `cores`. Two directions and the attention heads can share the result."""
    size = 256 if pairs <= _LARGE else 384 if pairs <= _VERY_LARGE else 512
    if minutes and minutes < 2:
        size = _NARROWEST
    elif minutes and cores and pairs > _LARGE:
        affordable = _NARROWEST * (minutes * cores / _ITS_CORE_MINUTES) ** 0.25
        size = min(size, max(_NARROWEST, _STEP * round(affordable / _STEP)))
    return math.ceil(size / (2 * config.heads)) * 2 * config.heads


def batch_for_a_short_run(pairs: int, minutes: float | None, config: ModelConfig) -> int | None:
    """A narrow model on a large corpus is short of time, and needs more updates from it."""
    return _SMALL_BATCH if minutes and pairs > _LARGE and (config.size or 0) <= 256 else None

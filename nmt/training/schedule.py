"""How far a run has got, by updates or by the clock, and the learning rate that follows."""

import time
from dataclasses import dataclass


def rate_share(updates: int, fraction: float, epochs: float, has_grown: bool = False) -> float:
    """The share of the peak learning rate to use, when the optimiser has made so many `updates`.

    It warms up over a tenth of the run or 200 updates, and decays to zero over the last 60%. A run
    that `has_grown` joins the longer run's curve, after a short warm-up for its new optimiser.

    A long run stalls at the high rate. So from 6 to 12 epochs in all, the straight line turns into
    1 - √x over the last 70%, which drops sooner and stays low for longer (Hägele et al., 2024).
    """
    tail = min(1.0, max(0.0, epochs / 6 - 1))
    span = 0.6 + 0.1 * tail
    fallen = max(0.0, 1 - (1 - fraction) / span) ** (1 - tail / 2)
    warmth = (updates + 1) / 20 if has_grown else max((updates + 1) / 200, fraction / 0.1)
    return min(warmth, 1 - fallen)


@dataclass
class Schedule:
    """A run of `steps` updates, or one of `seconds` that began `spent` seconds before `started`."""

    steps: int | None
    seconds: float | None
    started: float
    spent: float = 0.0
    # The time that the last validation and saving will take, as far as is known.
    reserve: float = 0.0

    def elapsed(self) -> float:
        return self.spent + time.monotonic() - self.started

    def fraction_at(self, step: int, seconds: float) -> float:
        return step / self.steps if self.steps else seconds / (self.seconds or seconds)

    def advance(self, fraction: float, step: int, step_seconds: float) -> float:
        """The fraction after update number `step`. On the clock, the time left is shared out."""
        if self.steps:
            return step / self.steps
        assert self.seconds
        left = self.seconds - self.elapsed() - self.reserve
        if left < 2 * step_seconds:
            return 1.0
        return fraction + (1 - fraction) * step_seconds / (step_seconds + left)

    def validations(self, steps_per_epoch: int) -> int:
        """How many validations the run has: one an epoch or every 90 seconds, within limits."""
        wanted = self.steps // steps_per_epoch if self.steps else int((self.seconds or 0) / 90)
        return min(max(wanted, 2), 12)

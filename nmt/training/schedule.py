"""How far a run has got, by updates or by the clock, and the learning rate that follows."""

import time
from dataclasses import dataclass


def rate_share(step: int, fraction: float, epochs: float) -> float:
    """The share of the peak learning rate to use.

    It warms up over a tenth of the run or 200 updates, and decays to zero over the last 60%.

    A long run stalls at the high rate. So from 6 to 12 epochs in all, the straight line turns into
    1 - √x over the last 70%, which drops sooner and stays low for longer (Hägele et al., 2024).
    """
    tail = min(1.0, max(0.0, epochs / 6 - 1))
    span = 0.6 + 0.1 * tail
    fallen = max(0.0, 1 - (1 - fraction) / span) ** (1 - tail / 2)
    return min(max((step + 1) / 200, fraction / 0.1), 1 - fallen)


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

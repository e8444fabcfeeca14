"""Gives up the cores that other programs keep busy, and takes them back when they are free.

Training's threads meet hundreds of times in an update. If one of them shares its core, all wait
for it, and that is slower than going without it.
"""

import time
from typing import NamedTuple

import psutil
import torch

from nmt.machine import allowed_cores

_SECONDS = 0.5
# A thread pays its way if other programs take less than this share of its core.
_TOLERATED = 0.4


class _Usage(NamedTuple):
    clock: float
    others: float  # The seconds that other programs have had of our cores.


def _usage(cores: set[int]) -> _Usage:
    times = [usage for core, usage in enumerate(psutil.cpu_times(percpu=True)) if core in cores]
    busy = sum(usage.user + usage.system + getattr(usage, "nice", 0) for usage in times)
    return _Usage(time.monotonic(), busy - time.process_time())


class CoreSharing:
    """Adjusts torch's number of threads, up to what it is now.

    Use it only with the kernels, whose results don't depend on the number of threads.
    """

    def __init__(self) -> None:
        self._most, self._cores = torch.get_num_threads(), allowed_cores()
        self.restart()

    def restart(self) -> None:
        """Measure from now on, so that what other programs did earlier does not count."""
        self._last = _usage(self._cores)

    def adjust(self) -> None:
        if self._most == 1 or time.monotonic() - self._last.clock < _SECONDS:
            return
        now = _usage(self._cores)
        taken = (now.others - self._last.others) / (now.clock - self._last.clock)
        threads = max(1, min(self._most, int(len(self._cores) - taken + _TOLERATED)))
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        self._last = now

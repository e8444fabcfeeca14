"""Gives up the cores that other programs keep busy, and takes them back when they are free.

Training's threads meet hundreds of times in an update. If one of them shares its core, all wait
for it, and that is slower than going without it.
"""

import time
from typing import NamedTuple

import psutil
import torch

from nmt.machine import own_cores

_SECONDS = 0.5
# A thread pays its way if other programs take less than this share of its core.
_TOLERATED = 0.4


class _Reading(NamedTuple):
    clock: float
    others: float  # The seconds that other programs have had of our cores.


def _read(cores: set[int]) -> _Reading:
    times = [own for core, own in enumerate(psutil.cpu_times(percpu=True)) if core in cores]
    busy = sum(own.user + own.system + getattr(own, "nice", 0) for own in times)
    return _Reading(time.monotonic(), busy - time.process_time())


class CoreSharing:
    """Torch's present number of threads is the most. Only the kernels give the same results on any
    number, so only they may use this.
    """

    def __init__(self) -> None:
        self._most, self._cores = torch.get_num_threads(), own_cores()
        self.forget()

    def forget(self) -> None:
        """What other programs have done up to now will not count."""
        self._last = _read(self._cores)

    def adjust(self) -> None:
        if self._most == 1 or time.monotonic() - self._last.clock < _SECONDS:
            return
        now = _read(self._cores)
        taken = (now.others - self._last.others) / (now.clock - self._last.clock)
        threads = max(1, min(self._most, int(len(self._cores) - taken + _TOLERATED)))
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        self._last = now

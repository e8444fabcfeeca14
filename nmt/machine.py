"""What this process may use: cores, torch's threads, and memory."""

import functools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from nmt.errors import ConfigError, OutOfMemoryError
from nmt.settings import check_number

Item = TypeVar("Item")
Result = TypeVar("Result")

_CGROUP = Path("/sys/fs/cgroup")
_forked_after_torch = False
_this_thread = threading.local()


def _note_fork() -> None:
    global _forked_after_torch
    _forked_after_torch = "torch" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


@dataclass(frozen=True)
class Machine:
    """Where to compute. No `threads` means all cores."""

    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.threads is not None:
            check_number("--threads", self.threads, int, 1, 4096)

    @property
    def cores(self) -> int:
        return self.threads or available_threads()


def allowed_cores() -> set[int]:
    """The numbers of the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def available_threads() -> int:
    """The allowed cores, or fewer if a container's quota gives less time than they have."""
    return min(len(allowed_cores()), _quota(_CGROUP) or sys.maxsize)


@functools.cache
def _quota(cgroup: Path) -> int | None:
    """In cores, rounded up. The two versions of cgroups say "max" and -1 for no quota."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(x) for name in names for x in (cgroup / name).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


class TurnTakingPool(ThreadPoolExecutor):
    """Only one of its threads runs Python at a time, until that enters `outside_python`.

    The interpreter would allow no more anyway, and would switch threads at every regex match, which
    costs more than the match.
    """

    def __init__(self, threads: int) -> None:
        super().__init__(threads, "nmt", setattr, (_this_thread, "turn", threading.Lock()))

    def submit(self, work: Callable[..., Result], /, *given: Any, **named: Any) -> Future[Result]:
        def in_turn() -> Result:
            with _this_thread.turn:
                return work(*given, **named)

        return super().submit(in_turn)


def in_parallel(
    work: Callable[[list[Item]], list[Result]],
    items: Sequence[Item],
    size: Callable[[Item], int],
    threads: int,
    most: int,
) -> list[Result]:
    """Apply `work` to the items on several threads, in tasks of up to `most`. Results are in order.

    Items are dealt out by `size`, so that the tasks take equally long, and each task has its
    largest item first. A call in a `TurnTakingPool` starts no further threads.
    """
    threads = 1 if hasattr(_this_thread, "turn") else threads
    order = sorted(range(len(items)), key=lambda row: -size(items[row]))
    count = min(len(items), math.ceil(len(items) / most / threads) * threads)
    tasks = [order[first::count] for first in range(count)]

    def run(rows: list[int]) -> dict[int, Result]:
        return dict(zip(rows, work([items[row] for row in rows]), strict=True))

    if min(threads, count) <= 1:
        parts = list(map(run, tasks))
    else:
        pool = TurnTakingPool(threads)
        try:
            parts = list(pool.map(run, tasks))
        finally:
            pool.shutdown(cancel_futures=True)
    results = {row: result for part in parts for row, result in part.items()}
    return [results[row] for row in range(len(items))]


@contextmanager
def outside_python() -> Iterator[None]:
    """Lets the other threads of `in_parallel` go on, while this one is in compiled code."""
    turn = getattr(_this_thread, "turn", None)
    if turn:
        turn.release()
    try:
        yield
    finally:
        if turn:
            turn.acquire()


def world_size() -> int:
    """How many processes torchrun started."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Let torch use this many threads.

    A forked process gets one: OpenMP would wait for ever for threads that only its parent has.
    """
    with needing_packages():
        import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1 if _forked_after_torch else threads or min(before, available_threads()))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def one_numpy_thread() -> AbstractContextManager[object]:
    """For small products. Beside a busy core, waiting for more threads takes five times as long."""
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def is_out_of_memory(error: BaseException) -> bool:
    """Tell by its message, since torch has no class for this error on the CPU."""
    signs = ("allocate memory", "out of memory", "not enough memory", "bad_alloc")
    says_so = isinstance(error, RuntimeError | OSError) and any(x in str(error) for x in signs)
    return says_so or isinstance(error, MemoryError)


@contextmanager
def needing_memory(way_out: str) -> Iterator[None]:
    """Turn a failure to allocate, by Python, numpy, torch or a kernel, into a clear error."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OutOfMemoryError) or not is_out_of_memory(error):
            raise
        raise OutOfMemoryError(f"There is not enough memory. {way_out}") from None


@contextmanager
def needing_packages() -> Iterator[None]:
    """Turn the lack of a package, as in an install for translating only, into a clear error."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "nmt").partition(".")[0]
        if package == "nmt":
            raise
        raise ConfigError(
            f"This needs {package}, which is not installed. Install nmt again, without --no-deps."
        ) from None

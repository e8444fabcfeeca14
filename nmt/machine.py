"""What this process may use: cores, torch's threads, and memory."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from nmt.config import check_number
from nmt.errors import OutOfMemoryError

_forked_after_torch = False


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


def available_threads() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def world_size() -> int:
    """How many processes torchrun started."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Let torch use this many threads.

    A forked process gets one: OpenMP would wait for ever for threads that only its parent has.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1 if _forked_after_torch else threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: BaseException) -> bool:
    """Torch has no class of its own for this on the CPU."""
    signs = ("allocate memory", "out of memory", "not enough memory", "bad_alloc")
    said = isinstance(error, RuntimeError | OSError) and any(x in str(error) for x in signs)
    return said or isinstance(error, MemoryError)


@contextmanager
def needing_memory(way_out: str) -> Iterator[None]:
    """Turn a failure to allocate, by Python, numpy, torch or a kernel, into a clear error."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OutOfMemoryError) or not is_out_of_memory(error):
            raise
        raise OutOfMemoryError(f"There is not enough memory. {way_out}") from None

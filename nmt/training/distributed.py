"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from nmt.errors import NmtError
from nmt.machine import world_size

T = TypeVar("T")

# How long the others wait while the main process validates or saves. If it dies, they stop at once.
_LONGEST_WAIT = timedelta(days=7)


@dataclass(frozen=True)
class ProcessGroup:
    """Only the main process, rank 0, reads or writes the model folder."""

    device: torch.device
    rank: int = 0
    size: int = 1
    # Decisions travel between hosts' processors, so that a GPU never waits for one.
    hosts: Any = None

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def on_main(self, function: Callable[[], T]) -> T:
        """Call a function in the main process. Every process gets its result or its error."""
        if self.size == 1:
            return function()
        answer: list[Any] = [None]
        if self.is_main:
            try:
                answer = [function()]
            except NmtError as error:
                answer = [error]
        distributed.broadcast_object_list(answer, group=self.hosts, group_src=0)
        if isinstance(answer[0], NmtError):
            raise answer[0]
        return answer[0]


@contextmanager
def process_group(device: torch.device) -> Iterator[ProcessGroup]:
    if world_size() == 1:
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    starts_group = not distributed.is_initialized()
    if starts_group:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        hosts = distributed.new_group(backend="gloo", timeout=_LONGEST_WAIT)
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size(), hosts)
    finally:
        if starts_group:
            distributed.destroy_process_group()

"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

from nmt.config import team_size
from nmt.errors import NmtError

T = TypeVar("T")


@dataclass(frozen=True)
class Team:
    """Only the leader, rank 0, reads or writes the model folder."""

    device: torch.device
    rank: int = 0
    size: int = 1
    # Decisions travel between hosts' processors, so that a GPU never waits for one.
    hosts: Any = None

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def ask_leader(self, question: Callable[[], T]) -> T:
        """The leader calls this, and everyone gets its result or its error."""
        if self.size == 1:
            return question()
        answer: list[Any] = [None]
        if self.leads:
            try:
                answer = [question()]
            except NmtError as error:
                answer = [error]
        distributed.broadcast_object_list(answer, group=self.hosts, group_src=0)
        if isinstance(answer[0], NmtError):
            raise answer[0]
        return answer[0]


@contextmanager
def joining(device: torch.device) -> Iterator[Team]:
    if team_size() == 1:
        yield Team(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    ours = not distributed.is_initialized()
    if ours:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        hosts = distributed.new_group(backend="gloo")
        yield Team(device, distributed.get_rank(), distributed.get_world_size(), hosts)
    finally:
        if ours:
            distributed.destroy_process_group()

"""All that a run needs in order to resume, as one safetensors file that is replaced whole."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import safetensors.torch
from torch import Tensor


@dataclass
class TrainingState:
    """Where a run stands.

    `fraction` is the share of its budget that is spent, `averaged` counts the updates in the
    weights' average, and `best` is the highest merit so far. `log` holds one record for each
    validation.
    """

    step: int = 0
    fraction: float = 0.0
    seconds: float = 0.0
    tokens: int = 0
    update_seconds: float = 0.0
    averaged: int = 0
    best: float | None = None
    log: list[dict[str, Any]] = field(default_factory=list)


def pack(state: TrainingState, groups: dict[str, dict[str, Tensor]]) -> bytes:
    tensors = {
        f"{group}:{name}": tensor.detach().cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    return safetensors.torch.save(tensors, {"position": json.dumps(asdict(state))})


def unpack(data: bytes) -> tuple[TrainingState, dict[str, dict[str, Tensor]]]:
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in safetensors.torch.load(data).items():
        group, _, name = key.partition(":")
        groups.setdefault(group, {})[name] = tensor
    # The library gives metadata only for files on disk, and other ranks have just the bytes.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return TrainingState(**json.loads(header["__metadata__"]["position"])), groups

"""What the training loop needs from a translator or a language model."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from nmt.models.layers import Readout, Sample
from nmt.tokens import PAD


@dataclass(frozen=True)
class Batch:
    """The model's inputs and the tokens that it should predict, each [rows, time]."""

    inputs: tuple[np.ndarray, ...]
    targets: np.ndarray


@dataclass(frozen=True)
class ValidationResult:
    """Scores on the validation set. The model with the highest `merit` is kept; if None, the
    latest.

    A translator has a record for each of its `directions`, and `scores` are their means.
    """

    scores: dict[str, float]
    merit: float | None
    samples: list[tuple[str, str]] = field(default_factory=list)
    directions: list[dict[str, Any]] = field(default_factory=list)


class Task(Protocol):
    # How each token is spelled, and how often it is predicted in an epoch.
    pieces: list[str]
    counts: np.ndarray
    # What one batch hands on to the next.
    carried: list[Tensor]

    @property
    def model(self) -> nn.Module: ...

    def __len__(self) -> int:
        """The batches in an epoch."""

    def batch(self, index: int, fraction: float, random: np.random.Generator) -> Batch: ...

    def readout(self, *inputs: Tensor) -> Readout: ...

    def dropout(self, epoch: float) -> float:
        """The rate to use, up to a limit, when the user has set none."""

    def weight_decay(self, epochs: float) -> float:
        """For a run of about so many epochs, when the user has set none."""

    def validate(self) -> ValidationResult: ...


class SoftmaxSampler:
    """Draws the tokens that one step's softmax runs over.

    A batch's own targets are always in. Any other token's chance grows with its frequency.
    """

    def __init__(self, counts: np.ndarray, size: int) -> None:
        weights = np.sqrt(counts + 1.0)
        self._chances = np.minimum(1.0, weights * size / weights.sum())

    def draw(self, targets: np.ndarray, random: np.random.Generator) -> tuple[Sample, np.ndarray]:
        """The sample, and the targets as indices into it."""
        chances = self._chances.copy()
        chances[targets] = chances[PAD] = 1.0
        tokens = np.flatnonzero(random.random(len(chances)) < chances)
        log_chances = np.log(chances[tokens], dtype=np.float32)
        sample = Sample(torch.from_numpy(tokens), torch.from_numpy(log_chances))
        return sample, np.searchsorted(tokens, targets)

"""One update: batches in, gradients through the optimiser. Nothing here waits for a GPU."""

from contextlib import nullcontext
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nmt.config import TrainingConfig
from nmt.fast.arithmetic import Arithmetic
from nmt.models.layers import Embedding, Sample, set_dropout
from nmt.tokens import PAD
from nmt.training.distributed import ProcessGroup
from nmt.training.optimizer import Optimizer
from nmt.training.schedule import rate_share
from nmt.training.shared_spelling import Spelling
from nmt.training.task import Batch, SoftmaxSampler, Task


class Update(NamedTuple):
    """`loss` is this process's estimate for each token, and `tokens` are those of all processes."""

    loss: Tensor
    gradient_norm: Tensor
    tokens: int


class _Loss(nn.Module):
    """The loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, task: Task, config: TrainingConfig) -> None:
        super().__init__()
        self.model, self.task, self.config = task.model, task, config

    def forward(self, inputs: list[Tensor], targets: Tensor, sample: Sample | None) -> Tensor:
        smoothing, r_drop = self.config.label_smoothing or 0.0, self.config.r_drop
        if r_drop:
            *inputs, targets = (x.repeat(2, 1) for x in (*inputs, targets))
        embedding = cast(Embedding, self.model.embedding)
        loss = embedding.loss(self.task.readout(*inputs), targets, smoothing, r_drop, sample)
        return loss / 2 if r_drop else loss


class Stepper:
    """Makes updates. Each random choice depends on the seed and the update's number alone."""

    def __init__(
        self,
        task: Task,
        config: TrainingConfig,
        arithmetic: Arithmetic,
        processes: ProcessGroup,
        seed: int,
        batches: int | None,
    ) -> None:
        self.task, self.config, self.processes, self.seed = task, config, processes, seed
        self.arithmetic, self._batches = arithmetic, batches
        arithmetic.prepare(task.model)
        spelling = Spelling(task.pieces, arithmetic.device) if config.share_spelling else None
        self.optimizer = Optimizer(task.model, config, arithmetic, spelling)
        self.loss: nn.Module = _Loss(task, config)
        if processes.size > 1:
            self.loss = DistributedDataParallel(self.loss, find_unused_parameters=True)
        size = config.softmax_sample or len(task.counts)
        self.sampler = SoftmaxSampler(task.counts, size) if size < len(task.counts) else None
        # A GPU would wait for the count of a sparse gradient's rows, and processes can't share one.
        is_alone_on_cpu = arithmetic.device.type == "cpu" and processes.size == 1
        cast(Embedding, task.model.embedding).sparse = is_alone_on_cpu and bool(self.sampler)

    def epoch(self, step: int) -> float:
        return self._batches_before(step) / len(self.task)

    def _batches_before(self, step: int) -> int:
        """A run that has a number of batches stops there, even in the middle of an update."""
        whole = step * self.config.accumulate
        return min(whole, self._batches or whole)

    def dropout(self, step: int) -> float:
        if self.config.dropout is not None:
            return self.config.dropout
        assert self.config.dropout_limit is not None
        return min(self.config.dropout_limit, self.task.dropout(self.epoch(step)))

    def _all_epochs(self, step: int, fraction: float) -> float:
        """A run on the clock tells from its pace how many epochs it will have."""
        batches = self._batches or self._batches_before(step) / max(fraction, 1e-9)
        return batches / len(self.task)

    def weight_decay(self, step: int, fraction: float) -> float:
        if self.config.weight_decay is not None:
            return self.config.weight_decay
        return self.task.weight_decay(self._all_epochs(step, fraction))

    def update(self, step: int, fraction: float, first_step: int = 0) -> Update:
        """Run update number `step`, at this `fraction` of a run that grew at its `first_step`."""
        config, model = self.config, self.task.model
        if not model.training:
            model.train()
        set_dropout(model, self.dropout(step))
        random = np.random.default_rng([self.seed, step, 1])
        torch.manual_seed(int(random.integers(1 << 62)) + self.processes.rank)
        first = step * config.accumulate
        indices = range(first, max(first + 1, self._batches_before(step + 1)))
        batches = [self.task.batch(index, fraction, random) for index in indices]
        tokens = sum(int(np.count_nonzero(batch.targets != PAD)) for batch in batches)
        total = torch.zeros((), device=self.arithmetic.device)
        for batch in batches:
            waits = isinstance(self.loss, DistributedDataParallel) and batch is not batches[-1]
            with cast(DistributedDataParallel, self.loss).no_sync() if waits else nullcontext():
                # DistributedDataParallel averages over processes, where a sum is wanted.
                loss = self._loss(batch, random) * (self.processes.size / tokens)
                loss.backward()
            total += loss.detach()
        share = rate_share(
            step - first_step, fraction, self._all_epochs(step, fraction), first_step > 0
        )
        return Update(total, self.optimizer.step(share, self.weight_decay(step, fraction)), tokens)

    def _loss(self, batch: Batch, random: np.random.Generator) -> Tensor:
        """The summed loss of this process's rows. If it has none, it runs the first and counts
        zero.
        """
        device, processes = self.arithmetic.device, self.processes
        # On Apple's GPUs, a copy that doesn't block may read a temporary after it is freed.
        non_blocking = device.type == "cuda"
        sample, targets = None, batch.targets
        if self.sampler:
            sample, targets = self.sampler.draw(targets, random)
            sample = Sample(*(x.to(device, non_blocking=non_blocking) for x in sample))
        has_rows = processes.rank < len(targets)
        rows = slice(processes.rank, None, processes.size) if has_rows else slice(1)
        *inputs, target_ids = (
            torch.from_numpy(np.ascontiguousarray(x[rows])).to(device, non_blocking=non_blocking)
            for x in (*batch.inputs, targets)
        )
        with self.arithmetic.autocast():
            return self.loss(inputs, target_ids, sample) * (1.0 if has_rows else 0.0)

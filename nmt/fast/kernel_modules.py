"""Kernel-backed subclasses of the plain modules. `accelerate` swaps them into a model."""

import torch
from torch import Tensor, nn

from nmt.fast.autograd_functions import (
    Attend,
    Compare,
    Kernels,
    Linear,
    Normalize,
    OutputLoss,
    Recur,
)
from nmt.models.attention import Attention, Memory
from nmt.models.cells import State
from nmt.models.copying import Pointer
from nmt.models.layers import Embedding, Recurrent, Residual, Sample
from nmt.tokens import PAD


class _KernelBacked(nn.Module):
    training_kernels: Kernels

    @property
    def kernels(self) -> Kernels:
        """Evaluation uses the finer kernels, since 8 bits would blur its scores."""
        return self.training_kernels if self.training else self.training_kernels.fine


class FastLinear(_KernelBacked, nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return Linear.apply(self.kernels, x, self.weight, self.bias)


class FastRecurrent(_KernelBacked, Recurrent):
    def forward(
        self, x: Tensor, state: State | None = None, side: Tensor | None = None
    ) -> tuple[Tensor, State]:
        weight, constant, hidden_bias = self.rnn.weight_ih_l0, self.rnn.bias_ih_l0, None
        if self.cell == "gru":
            hidden_bias = self.rnn.bias_hh_l0
        else:
            constant = constant + self.rnn.bias_hh_l0
        if side is not None and side.size(1) > 1:
            x, side = torch.cat([x, side], dim=2), None
        if x.size(2) < weight.size(1):
            weight, side_weight = weight.split([x.size(2), weight.size(1) - x.size(2)], dim=1)
            if side is not None:  # The same at every step, so it is projected once.
                constant = Linear.apply(self.kernels, side[:, 0], side_weight, constant)
        state = state or self.start(x.new_zeros(len(x), self.size))
        given = (x, weight, hidden_bias, constant, self.recurrent_weight(), state[0], state[-1])
        h, cell = Recur.apply(self.kernels, *given)
        return h, (h[:, -1], cell)[: len(state)]


class FastLayerNorm(_KernelBacked, nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        return Normalize.apply(self.kernels, x, None, None, self.weight, self.bias)


class FastResidual(_KernelBacked, Residual):
    def forward(self, x: Tensor, output: Tensor) -> Tensor:
        mask = self.dropout(x.new_ones(len(x), 1, x.size(2)))
        return Normalize.apply(self.kernels, x, output, mask, self.norm.weight, self.norm.bias)


class FastAttention(_KernelBacked, Attention):
    def forward(self, states: Tensor, memory: Memory, depth: int) -> Tensor:
        queries = self.queries(states, depth).view(len(memory.keys), -1, states.size(2))
        tensors = (memory.mask.sum(1), queries, memory.keys, memory.values)
        return Attend.apply(self.kernels, self.heads, *tensors).view_as(states)


class FastPointer(_KernelBacked, Pointer):
    def scores(self, queries: Tensor, memory: Memory) -> Tensor:
        return Compare.apply(self.kernels, memory.mask.sum(1), queries, memory.keys)


class FastEmbedding(_KernelBacked, Embedding):
    def log_probs(self, states: Tensor) -> Tensor:
        return Linear.apply(self.kernels, states, self.weight, self.bias).log_softmax(-1)

    def softmax_loss(
        self,
        states: Tensor,
        targets: Tensor,
        copied: Tensor | None,
        smoothing: float,
        r_drop: float,
        sample: Sample | None,
    ) -> Tensor:
        real = (targets.flatten() != PAD).nonzero()[:, 0]
        if r_drop:  # The kernel wants each token's two passes side by side.
            real = real.view(2, -1).T.flatten()
        rows, targets = states.flatten(0, 1).index_select(0, real), targets.flatten()[real]
        copied = None if copied is None else copied.flatten().index_select(0, real)
        given = (rows, *self.output_layer(sample), copied, targets)
        return OutputLoss.apply(self.kernels, *given, smoothing, r_drop)


_KERNEL_BACKED: dict[type, type] = {
    nn.Linear: FastLinear,
    nn.LayerNorm: FastLayerNorm,
    Residual: FastResidual,
    Recurrent: FastRecurrent,
    Attention: FastAttention,
    Pointer: FastPointer,
    Embedding: FastEmbedding,
}


def accelerate(model: nn.Module, kernels: Kernels) -> None:
    """Move a model onto the kernels. Its parameters and their names stay as they are."""
    for module in model.modules():
        if subclass := _KERNEL_BACKED.get(type(module)):
            module.__class__ = subclass
            vars(module)["training_kernels"] = kernels

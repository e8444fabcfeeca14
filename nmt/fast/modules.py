"""Twins of the plain modules that run on the training kernels, swapped in from outside."""

import torch
from torch import Tensor, nn

from nmt.fast.functions import Attend, Kernels, Linear, Lstm, OutputLoss
from nmt.models.attention import Attention, Memory
from nmt.models.cells import State
from nmt.models.layers import Embedding, Recurrent, Sample
from nmt.text.symbols import PAD


class FastLinear(nn.Linear):
    kernels: Kernels

    def forward(self, x: Tensor) -> Tensor:
        return Linear.apply(self.kernels, x, self.weight, self.bias)


class FastRecurrent(Recurrent):
    kernels: Kernels

    def forward(
        self, x: Tensor, state: State | None = None, side: Tensor | None = None
    ) -> tuple[Tensor, State]:
        if self.cell != "lstm":
            return super().forward(x, state, side)
        weight, bias = self.rnn.weight_ih_l0, self.rnn.bias_ih_l0 + self.rnn.bias_hh_l0
        constant = bias.expand(len(x), -1)
        if side is not None and side.size(1) > 1:
            x, side = torch.cat([x, side], dim=2), None
        if x.size(2) < weight.size(1):
            weight, side_weight = weight.split([x.size(2), weight.size(1) - x.size(2)], dim=1)
            if side is not None:  # The same at every step, so it is projected once.
                constant = Linear.apply(self.kernels, side[:, 0], side_weight, bias)
        state = state or self.start(x.new_zeros(len(x), self.size))
        h, cell = Lstm.apply(self.kernels, x, weight, constant, self.recurrent_weight(), *state)
        return h, (h[:, -1], cell)


class FastAttention(Attention):
    kernels: Kernels

    def forward(self, states: Tensor, memory: Memory) -> Tensor:
        queries = self.query(states).view(len(memory.keys), -1, states.size(2))
        tensors = (memory.mask.sum(1), queries, memory.keys, memory.values)
        return Attend.apply(self.kernels, self.heads, *tensors).view_as(states)


class FastEmbedding(Embedding):
    kernels: Kernels

    def log_probs(self, states: Tensor) -> Tensor:
        return Linear.apply(self.kernels, states, self.weight, self.bias).log_softmax(-1)

    def loss(
        self,
        states: Tensor,
        targets: Tensor,
        smoothing: float = 0.0,
        r_drop: float = 0.0,
        sample: Sample | None = None,
    ) -> Tensor:
        real = (targets.flatten() != PAD).nonzero()[:, 0]
        if r_drop:  # The kernel wants each token's two passes side by side.
            real = real.view(2, -1).T.flatten()
        rows, targets = states.flatten(0, 1).index_select(0, real), targets.flatten()[real]
        weight, bias = self.output_layer(sample)
        return OutputLoss.apply(self.kernels, rows, weight, bias, targets, smoothing, r_drop)


_TWINS: dict[type, type] = {
    nn.Linear: FastLinear,
    Recurrent: FastRecurrent,
    Attention: FastAttention,
    Embedding: FastEmbedding,
}


def accelerate(model: nn.Module, kernels: Kernels) -> None:
    """Move a model onto the kernels. Its parameters and their names stay as they are."""
    for module in model.modules():
        if twin := _TWINS.get(type(module)):
            module.__class__ = twin
            vars(module)["kernels"] = kernels

"""The encoder: stacked recurrent layers that read the source, one way or both."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.models.layers import Recurrent, Residual


class Encoded(NamedTuple):
    states: Tensor  # [batch, source, size], from the top layer
    mask: Tensor  # [batch, source], false at padding
    finals: list[Tensor]  # each layer's final state, [batch, size]
    summary: Tensor  # c, the top layer's final state, normalised: [batch, size]


class _Swap(torch.autograd.Function):
    """x[order], where `order` only swaps rows. So it also puts the gradient's rows back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, order: Tensor) -> Tensor:
        ctx.order = order
        return x.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return gradient.index_select(0, ctx.order), None


def reverse_rows(x: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the first `lengths[i]` steps of each row of [batch, time, ...]; padding stays."""
    batch, time = x.shape[:2]
    steps = torch.arange(time, device=x.device)
    order = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    order = order + time * torch.arange(batch, device=x.device)[:, None]
    return _Swap.apply(x.flatten(0, 1), order.flatten()).view_as(x)


class Encoder(nn.Module):
    """h(t) = f(W h(t-1) + U x(t)), layer upon layer.

    Rows are padded on the right and each final state is picked at its row's own length, so
    padding changes nothing. That is faster than packed sequences and needs nothing on the host.

    Two directions have half the width each and are joined side by side. If `separate_weights` is
    off, the forward layers are the decoder's. Both directions then have its width, and are summed.
    """

    def __init__(self, config: ModelConfig, size: int) -> None:
        super().__init__()
        self.side_by_side = config.bidirectional and config.separate_weights
        width = size // 2 if self.side_by_side else size

        def stack(wanted: bool) -> nn.ModuleList:
            count = config.layers if wanted else 0
            return nn.ModuleList(Recurrent(config.cell, size, width) for _ in range(count))

        self.forwards = stack(config.separate_weights)
        self.backwards = stack(config.bidirectional)
        self.residuals = nn.ModuleList(Residual(size) for _ in range(config.layers))
        self.summary_norm = nn.LayerNorm(size)

    def _join(self, forward: Tensor, backward: Tensor) -> Tensor:
        return torch.cat([forward, backward], dim=-1) if self.side_by_side else forward + backward

    def forward(self, x: Tensor, mask: Tensor, shared_layers: Iterable[nn.Module]) -> Encoded:
        """x: [batch, source, size], and mask: [batch, source].

        `shared_layers` are the decoder's, which the encoder reuses when `separate_weights` is off.
        """
        lengths = mask.sum(1)
        last = (torch.arange(len(x), device=x.device), lengths - 1)
        finals = []
        for depth, layer in enumerate(self.forwards or shared_layers):
            output, _ = layer(x)
            final = output[last]
            if self.backwards:
                backward, _ = self.backwards[depth](reverse_rows(x, lengths))
                final = self._join(final, backward[last])
                output = self._join(output, reverse_rows(backward, lengths))
            finals.append(final)
            x = self.residuals[depth](x, output)
        return Encoded(x, mask, finals, self.summary_norm(finals[-1].float()))

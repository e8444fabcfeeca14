"""The decoder: s(t) = φ(s(t-1), c, y(t-1)), and a readout that predicts y(t)."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.models.attention import Attention, Memory
from nmt.models.cells import State
from nmt.models.encoder import Encoded
from nmt.models.layers import Dropout, Recurrent, Residual


class DecoderState(NamedTuple):
    layers: list[State]
    summary: Tensor | None  # c as [batch, 1, size], if it is fed to every step
    memory: Memory | None
    readout: Tensor | None = None  # [batch, size], of the last step


class Decoder(nn.Module):
    """The first layer reads the previous word and the summary c. Its state queries attention.

    The context (attention's, or else c) goes to the layers above and to the readout. Nothing
    flows from attention to the next time step, so training runs each layer over a whole
    sentence in one call.
    """

    def __init__(self, config: ModelConfig, size: int) -> None:
        super().__init__()
        self.feed_summary = config.feed_summary
        # The input widths of the first layer, and of those above it and the readout.
        first = 2 * size if config.feed_summary else size
        above = 2 * size if config.attention or config.feed_summary else size
        self.layers = nn.ModuleList(
            Recurrent(config.cell, above if depth else first, size)
            for depth in range(config.layers)
        )
        self.residuals = nn.ModuleList(Residual(size) for _ in range(config.layers))
        self.attention = Attention(size, config.heads) if config.attention else None
        self.readout = nn.Linear(above, size)
        self.readout_norm = nn.LayerNorm(size)
        self.dropout = Dropout()

    def start(self, source: Encoded) -> DecoderState:
        """Each layer starts from the final state of the encoder's layer at its depth."""
        layers = zip(self.layers, source.finals, strict=True)
        return DecoderState(
            [cast(Recurrent, layer).start(final) for layer, final in layers],
            source.summary[:, None] if self.feed_summary else None,
            self.attention.remember(source.states, source.mask) if self.attention else None,
        )

    def forward(self, x: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """x: the previous words' vectors, [batch, time, size]. Gives readouts of that shape."""
        context = state.summary
        layers = []
        for depth, layer in enumerate(self.layers):
            output, last = layer(x, state.layers[depth], context)
            layers.append(last)
            x = self.residuals[depth](x, output)
            if depth == 0 and self.attention:
                context = self.attention(x, state.memory)
        if context is not None:
            x = torch.cat([x, context.expand_as(x)], dim=2)
        readout = self.readout_norm(torch.tanh(self.readout(self.dropout(x))))
        return readout, state._replace(layers=layers, readout=readout[:, -1])

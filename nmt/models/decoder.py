"""The decoder: s(t) = φ(s(t-1), c, y(t-1)), and a readout that predicts y(t)."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.models.attention import Attention, Memory
from nmt.models.cells import State
from nmt.models.copying import Copies, Pointer
from nmt.models.encoder import Encoded
from nmt.models.layers import Dropout, Readout, Recurrent, Residual


class DecoderState(NamedTuple):
    layers: list[State]
    summary: Tensor | None  # c as [batch, 1, size], if it is fed to every step
    memory: Memory | None
    readout: Tensor | None = None  # [batch, size], of the last step
    attending: Tensor | None = None  # [batch, time, size]: what the topmost attention was given


class Decoder(nn.Module):
    """The first layer reads the previous word and the summary c.

    A layer's output queries attention. The context (attention's, or else c) goes to the layer
    above, and from the top one to the readout. So an upper layer knows what has been attended to
    so far. Nothing flows back down, so training runs each layer over a whole sentence in one call.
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
        attending = config.attending_layers
        self.attention = Attention(size, config.heads, attending) if attending else None
        self.readout = nn.Linear(above, size)
        self.squash = nn.Tanh() if config.readout == "tanh" else nn.Identity()
        self.readout_norm = nn.LayerNorm(size)
        self.pointer = Pointer(size) if config.has_pointer else None
        self.dropout = Dropout()

    def start(self, source: Encoded, tokens: Tensor) -> DecoderState:
        """Each layer starts from the final state of the encoder's layer at its depth."""
        layers = zip(self.layers, source.finals, strict=True)
        return DecoderState(
            [cast(Recurrent, layer).start(final) for layer, final in layers],
            source.summary[:, None] if self.feed_summary else None,
            self.attention.remember(source.states, source.mask, tokens) if self.attention else None,
        )

    def forward(self, x: Tensor, state: DecoderState) -> tuple[Readout, DecoderState]:
        """x: the previous words' vectors, [batch, time, size]."""
        context = state.summary
        layers = []
        for depth, layer in enumerate(self.layers):
            output, last = layer(x, state.layers[depth], context)
            layers.append(last)
            x = self.residuals[depth](x, output)
            if self.attention and depth < self.attention.layers:
                context = self.attention(x, state.memory, depth)
                state = state._replace(attending=x)
        if context is not None:
            x = torch.cat([x, context.expand_as(x)], dim=2)
        vectors, copies = self.readout_norm(self.squash(self.readout(self.dropout(x)))), None
        if self.pointer and state.memory:
            # A search has several rows for each sentence, which stand in for steps here.
            by_sentence = vectors.reshape(len(state.memory.keys), -1, vectors.size(2))
            tokens, odds = self.pointer(by_sentence, state.memory)
            tokens = tokens.repeat_interleave(len(vectors) // len(tokens), 0)
            copies = Copies(tokens, odds.view(*vectors.shape[:2], -1))
        return Readout(vectors, copies), state._replace(layers=layers, readout=vectors[:, -1])

"""Attention: a weighted mean of the encoder's states, with weights chosen at each output step."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Memory(NamedTuple):
    """The source as attention reads it, projected once per sentence."""

    keys: Tensor  # [batch, source, size]
    values: Tensor  # [batch, source, size]
    mask: Tensor  # [batch, source], false at padding
    tokens: Tensor  # [batch, source]


class Attention(nn.Module):
    """For each head, a(t) = softmax(K · Q s(t) / √width), and the context is a(t) V.

    Each of the decoder's first `layers` has a Q of its own. They share K and V.
    """

    def __init__(self, size: int, heads: int, layers: int) -> None:
        super().__init__()
        self.heads, self.layers = heads, layers
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(size, size, bias=False)
        self.value = nn.Linear(size, size, bias=False)
        self.upper_queries = nn.ModuleList(
            nn.Linear(size, size, bias=False) for _ in range(layers - 1)
        )

    def remember(self, states: Tensor, mask: Tensor, tokens: Tensor) -> Memory:
        return Memory(self.key(states), self.value(states), mask, tokens)

    def queries(self, states: Tensor, depth: int) -> Tensor:
        return self.upper_queries[depth - 1](states) if depth else self.query(states)

    def _by_head(self, x: Tensor) -> Tensor:
        """[batch, time, size] to [batch, heads, time, width]."""
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)

    def weights(self, states: Tensor, memory: Memory, depth: int) -> Tensor:
        """states: [batch, time, size]. Gives [batch, heads, time, source]."""
        queries = self._by_head(self.queries(states, depth))
        scores = queries @ self._by_head(memory.keys).mT * queries.size(-1) ** -0.5
        return scores.masked_fill(~memory.mask[:, None, None], -torch.inf).softmax(-1)

    def forward(self, states: Tensor, memory: Memory, depth: int) -> Tensor:
        """The context, [batch, time, size].

        `states` may have several rows for each sentence of `memory`, as the beams of a search do.
        """
        grouped = states.reshape(len(memory.keys), -1, states.size(2))
        context = self.weights(grouped, memory, depth) @ self._by_head(memory.values)
        return context.transpose(1, 2).reshape(states.shape)

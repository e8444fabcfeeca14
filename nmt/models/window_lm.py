"""The fixed-window language model (Bengio et al., 2003): a feed-forward net over n - 1 words."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config import NetworkConfig
from nmt.models.cells import State
from nmt.models.layers import Dropout, Embedding
from nmt.tokens import BOS


class WindowLM(nn.Module):
    """h = f(W [x(t-n+2); ...; x(t)]) and p(x(t+1) | window) = softmax(E h + b)."""

    def __init__(self, config: NetworkConfig, order: int) -> None:
        super().__init__()
        assert config.size and config.vocabulary and config.layers
        size, self.window = config.size, order - 1
        self.embedding = Embedding(config.vocabulary, size)
        self.dropout = Dropout(0.6)
        widths = [self.window * size] + [2 * size] * config.layers
        self.hidden = nn.ModuleList(nn.Linear(inputs, 2 * size) for inputs in widths[:-1])
        self.readout = nn.Linear(2 * size, size)
        self.output_norm = nn.LayerNorm(size)

    def forward(
        self, tokens: Tensor, state: list[State] | None = None
    ) -> tuple[Tensor, list[State]]:
        """tokens: [batch, time]. Gives [batch, time, size]; the state is the last few tokens."""
        before = state[0][0] if state else tokens.new_full((len(tokens), self.window - 1), BOS)
        history = torch.cat([before, tokens], dim=1)
        vectors, time = self.embedding(history), tokens.size(1)
        x = torch.cat([vectors[:, i : i + time] for i in range(self.window)], dim=2)
        for layer in self.hidden:
            x = F.gelu(layer(self.dropout(x)))
        return self.output_norm(self.readout(self.dropout(x))), [(history[:, time:],)]

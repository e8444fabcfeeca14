"""The recurrent language model: the whole history, folded into a state of fixed size."""

from torch import Tensor, nn

from nmt.config import NetworkConfig
from nmt.models.cells import State
from nmt.models.layers import Dropout, Embedding, Recurrent, Residual


class RnnLM(nn.Module):
    """h(t) = f(W h(t-1) + U x(t)) and p(x(t+1) | x(1..t)) = softmax(E h(t) + b)."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        assert config.size and config.vocabulary and config.layers
        size = config.size
        self.embedding = Embedding(config.vocabulary, size, word_dropout=0.2)
        self.input_dropout = Dropout()
        self.layers = nn.ModuleList(
            Recurrent(config.cell, size, size, weight_dropout=0.8) for _ in range(config.layers)
        )
        self.residuals = nn.ModuleList(Residual(size, 0.5) for _ in range(config.layers - 1))
        self.output_norm = nn.LayerNorm(size)
        self.output_dropout = Dropout()

    def forward(
        self, tokens: Tensor, state: list[State] | None = None
    ) -> tuple[Tensor, list[State]]:
        """tokens: [batch, time]. Gives [batch, time, size], and the state to go on from."""
        x = self.input_dropout(self.embedding(tokens))
        states = []
        for depth, layer in enumerate(self.layers):
            output, last = layer(x, state[depth] if state else None)
            states.append(last)
            # The top layer has no residual: it would make the tied output predict its own input.
            x = self.residuals[depth](x, output) if depth < len(self.residuals) else output
        return self.output_dropout(self.output_norm(x.float())), states

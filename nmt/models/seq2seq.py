"""The translator: an encoder and a decoder around one shared embedding."""

from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.models.decoder import Decoder, DecoderState
from nmt.models.encoder import Encoder, reverse_rows
from nmt.models.layers import Dropout, Embedding, Readout
from nmt.tokens import PAD


class Seq2Seq(nn.Module):
    """p(y | x) = ∏ p(y(t) | y(1..t-1), x).

    Sources end with the end token and target inputs begin with the start token. Both are
    [batch, time] and padded on the right.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        assert config.size and config.vocabulary, "Settings left open must be filled in first."
        self.config = config
        self.embedding = Embedding(config.vocabulary, config.size)
        self.dropout = Dropout()
        self.encoder = Encoder(config, config.size)
        self.decoder = Decoder(config, config.size)

    def reading_order(self, x: Tensor, mask: Tensor) -> Tensor:
        """Last word first, if `reverse_source` is on. The end token stays last."""
        return reverse_rows(x, mask.sum(1) - 1) if self.config.reverse_source else x

    def encode(self, source: Tensor) -> DecoderState:
        mask = source != PAD
        tokens = self.reading_order(source, mask)
        encoded = self.encoder(self.dropout(self.embedding(tokens)), mask, self.decoder.layers)
        return self.decoder.start(encoded, tokens)

    def decode(self, previous: Tensor, state: DecoderState) -> tuple[Readout, DecoderState]:
        return self.decoder(self.dropout(self.embedding(previous)), state)

    def forward(self, source: Tensor, previous: Tensor) -> Readout:
        """Teacher forcing: the readout after each given word."""
        return self.decode(previous, self.encode(source))[0]

    def attention_map(self, source: Tensor, previous: Tensor) -> Tensor:
        """The heads' mean weights as [batch, time, source], with the source in written order.

        They are the topmost layer's. The layers below look at what has been translated already.
        """
        attention, (_, state) = self.decoder.attention, self.decode(previous, self.encode(source))
        assert attention and state.memory and state.attending is not None, "It has no attention."
        weights = attention.weights(state.attending, state.memory, attention.layers - 1)
        return self.reading_order(weights.mean(1).mT.contiguous(), state.memory.mask).mT

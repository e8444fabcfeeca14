"""A neural language model as a task for the training loop, and its defaults."""

import math

import numpy as np
import torch
from torch import Tensor

from nmt.batching import Batches
from nmt.config import NetworkConfig, TrainingConfig
from nmt.datatypes import Sentences
from nmt.models.layers import Readout
from nmt.models.networks import LanguageNetwork, stream_inputs
from nmt.models.rnn_lm import RnnLM
from nmt.models.window_lm import WindowLM
from nmt.tokens import BOS, EOS, UNK
from nmt.training import shared_spelling
from nmt.training.task import Batch, ValidationResult

# Truncated backpropagation through time: in a stream, gradients reach back so many tokens.
_BPTT_LENGTH = 32
_TOKENS_PER_VALIDATION_ROW = 2000


def default_epochs(tokens: int) -> int:
    """Eight for a million tokens, and fewer for more."""
    return min(30, max(1, round(8000 / math.sqrt(tokens))))


def default_network(config: NetworkConfig, window: bool, tokens: int) -> NetworkConfig:
    size = 128 if tokens < 100_000 or window else 256 if tokens < 10_000_000 else 512
    return config.filled(size=size, layers=1 if window else 2)


def fill_defaults(config: TrainingConfig, tokens: int, vocabulary: int) -> TrainingConfig:
    return config.filled(
        batch_tokens=min(2048, max(128, tokens // 50)),
        learning_rate=8e-3,
        dropout_limit=0.25,
        label_smoothing=0.0,
        share_spelling=shared_spelling.pays(tokens, vocabulary),
        softmax_sample=1000 if vocabulary > 3000 else 0,
    )


class LanguageModelTask:
    """In a `stream`, each row of a batch continues the same row of the batch before.

    The RNN's final states are then `carried` to the next batch, without their gradients.
    """

    def __init__(
        self,
        model: RnnLM | WindowLM,
        text: Sentences,
        valid: Sentences,
        pieces: list[str],
        counts: np.ndarray,
        stream: bool,
        config: TrainingConfig,
        seed: int,
    ) -> None:
        assert config.batch_tokens
        self.model, self.counts, self.carried = model, counts, list[Tensor]()
        self.pieces = pieces
        self._text, self._valid, self._stream, self._seed = text, valid, stream, seed
        # If the text has no unknown word, one that is seen once is shown as <unk> half of the time.
        self._rare = (counts == 1) & (counts[UNK] == 0) & (np.arange(len(counts)) > EOS)
        if stream:
            self._tokens = text.with_end_tokens()
            self._rows = max(1, min(config.batch_tokens, len(self._tokens)) // _BPTT_LENGTH)
            self._length = max(1, len(self._tokens) // (self._rows * _BPTT_LENGTH))
        else:
            self._batches = Batches(text.lengths, config.batch_tokens, seed)
            self._length = len(self._batches)

    def __len__(self) -> int:
        return self._length

    def batch(self, index: int, fraction: float, random: np.random.Generator) -> Batch:
        if self._stream:
            epoch, number = divmod(index, len(self))
            offset = np.random.default_rng([self._seed, epoch]).integers(len(self._tokens))
            starts = offset + (np.arange(self._rows) * len(self) + number) * _BPTT_LENGTH
            positions = starts[:, None] + np.arange(_BPTT_LENGTH + 1)
            tokens = self._tokens.take(positions, mode="wrap").astype(np.int64)
        else:
            tokens = self._text.select(self._batches[index]).padded(first=BOS, last=EOS)
        tokens[self._rare[tokens] & (random.random(tokens.shape) < 0.5)] = UNK
        return Batch((stream_inputs(tokens[:, :-1]),), tokens[:, 1:])

    def readout(self, *inputs: Tensor) -> Readout:
        before = [tuple(layer.unbind()) for layer in self.carried]
        states, after = self.model(inputs[0], before)
        if self._stream:
            self.carried = [torch.stack(layer).detach().float() for layer in after]
        return Readout(states)

    def dropout(self, epoch: float) -> float:
        """Dropout grows with the epochs, since each pass lets the model memorise more."""
        return 0.15 * epoch**0.5

    def weight_decay(self, epochs: float) -> float:
        return 0.1

    def validate(self) -> ValidationResult:
        rows = 1 + int(self._valid.lengths.sum()) // _TOKENS_PER_VALIDATION_ROW
        network = LanguageNetwork(self.model)
        scores = (
            network.stream_log_probs(self._valid, rows)
            if self._stream
            else network.token_log_probs(self._valid)
        )
        mean = float(scores.mean())
        return ValidationResult({"perplexity": math.exp(min(-mean, 700))}, mean)

"""The parts that the encoder, the decoder and the language models are built from."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nmt.config import Cell
from nmt.models.cells import State
from nmt.models.copying import Copies, with_odds
from nmt.tokens import PAD

_CELLS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


class Dropout(nn.Module):
    """Dropout with one mask per sequence, shared by its time steps (Gal and Ghahramani, 2016).

    The rate is `share` of a level that the training loop sets through `set_dropout`.
    """

    def __init__(self, share: float = 1.0) -> None:
        super().__init__()
        self.share = share
        self.rate = 0.0

    def drop(self, x: Tensor, *shape: int) -> Tensor:
        """x under a mask of this shape."""
        if not (self.training and self.rate):
            return x
        return x * ((torch.rand(shape, device=x.device) >= self.rate) / (1 - self.rate))

    def forward(self, x: Tensor) -> Tensor:
        """x: [batch, time, size]."""
        return self.drop(x, x.size(0), 1, x.size(2))


def set_dropout(model: nn.Module, level: float) -> None:
    for module in model.modules():
        if isinstance(module, Dropout):
            module.rate = min(0.9, level * module.share)


class Recurrent(nn.Module):
    """One layer that reads left to right: h(t) = f(W h(t-1) + U [x(t); side(t)]).

    cells.py spells out f for each cell.
    """

    def __init__(self, cell: Cell, inputs: int, size: int, weight_dropout: float = 0.0) -> None:
        super().__init__()
        self.cell = cell
        self.size = size
        self.rnn = _CELLS[cell](inputs, size, batch_first=True)
        self.weight_dropout = Dropout(weight_dropout)

    def start(self, h: Tensor) -> State:
        """The state that holds h: [batch, size]."""
        return (h, h) if self.cell == "lstm" else (h,)

    def recurrent_weight(self) -> Tensor:
        """W, with some connections dropped in training (Merity et al., 2018)."""
        weight = self.rnn.weight_hh_l0
        return self.weight_dropout.drop(weight, *weight.shape)

    def forward(
        self, x: Tensor, state: State | None = None, side: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """Every h(t) as [batch, time, size], and the state after the last step.

        x: [batch, time, inputs]. side: [batch, time or 1, more inputs]; zeros if left out.
        """
        if side is not None:
            x = torch.cat([x, side.expand(-1, x.size(1), -1)], dim=2)
        x = F.pad(x, (0, self.rnn.input_size - x.size(2)))
        # Autocast would run cuDNN's cells in float16, where small gradients vanish.
        x = x.float() if x.is_cuda else x
        state = state or self.start(x.new_zeros(x.size(0), self.size))
        first = tuple(part.to(x.dtype).contiguous()[None] for part in state)
        arguments = (x, first if self.cell == "lstm" else first[0])
        with torch.autocast("cuda", enabled=False):
            if self.training and self.weight_dropout.rate:
                weights = {"weight_hh_l0": self.recurrent_weight()}
                outputs, last = torch.func.functional_call(self.rnn, weights, arguments)
            else:
                outputs, last = self.rnn(*arguments)
        return outputs, tuple(part[0] for part in (last if self.cell == "lstm" else [last]))


class Residual(nn.Module):
    """What joins stacked layers: normalise(x + dropout(layer's output))."""

    def __init__(self, size: int, dropout: float = 1.0) -> None:
        super().__init__()
        self.dropout = Dropout(dropout)
        self.norm = nn.LayerNorm(size)

    def forward(self, x: Tensor, output: Tensor) -> Tensor:
        return self.norm(x + self.dropout(output))


class Sample(NamedTuple):
    """Part of the vocabulary, starting with PAD, and the chance that each token had to be in it.

    Σ exp(logit) / chance over the sample is an unbiased estimate of the softmax's denominator.
    """

    tokens: Tensor
    log_chances: Tensor


class Readout(NamedTuple):
    """What the next token is predicted from."""

    vectors: Tensor  # [batch, time, size]
    copies: Copies | None = None


class Embedding(nn.Module):
    """One matrix E that turns tokens into vectors, and states s into softmax(E s + b)."""

    def __init__(self, vocabulary: int, size: int, word_dropout: float = 0.0) -> None:
        super().__init__()
        # Short at first, so that even a rare token's vector is soon more learned than random.
        self.weight = nn.Parameter(torch.randn(vocabulary, size) * 0.4 * size**-0.5)
        self.bias = nn.Parameter(torch.zeros(vocabulary))
        self.scale = size**0.5
        self.word_dropout = Dropout(word_dropout)
        self.sparse = False  # Does E's gradient list only the rows that were used?

    @torch.no_grad()
    def start_from(self, counts: np.ndarray) -> None:
        """Begin as a unigram model, which the first updates would otherwise go into learning."""
        self.bias.copy_(torch.from_numpy(np.log((counts + 1) / (counts + 1).mean())))

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, time] to [batch, time, size]."""
        vectors = F.embedding(tokens, self.weight, sparse=self.sparse) * self.scale
        return self.word_dropout.drop(vectors, *tokens.shape, 1)

    def log_probs(self, states: Tensor) -> Tensor:
        """[..., size] to [..., vocabulary]."""
        return F.linear(states, self.weight, self.bias).float().log_softmax(-1)

    def token_log_probs(self, readout: Readout, targets: Tensor) -> Tensor:
        """log p(target) as [batch, time], zero at padding. Chunks keep the logits small."""
        (states, copies), rows = readout, max(1, (1 << 22) // len(self.bias))
        chunks = zip(states.flatten(0, 1).split(rows), targets.flatten().split(rows), strict=True)
        picked = [self.log_probs(s).gather(1, t[:, None]) for s, t in chunks]
        log_probs = torch.cat(picked).view_as(targets)
        if copies:
            log_probs = with_odds(log_probs, copies.odds_of(targets)) - copies.log_total()
        return log_probs * (targets != PAD)

    def output_layer(self, sample: Sample | None) -> tuple[Tensor, Tensor]:
        if sample is None:
            return self.weight, self.bias
        weight = F.embedding(sample.tokens, self.weight, sparse=self.sparse)
        return weight, self.bias.index_select(0, sample.tokens) - sample.log_chances

    def loss(
        self,
        readout: Readout,
        targets: Tensor,
        smoothing: float = 0.0,
        r_drop: float = 0.0,
        sample: Sample | None = None,
    ) -> Tensor:
        """Cross-entropy with label smoothing, summed over the targets that are not padding.

        With `r_drop`, the batch's second half repeats its first under other dropout masks, and
        the loss gains r_drop · (KL(p‖q) + KL(q‖p)) / 2 for each token (Liang et al., 2021).
        With a `sample`, the softmax runs over its tokens, and `targets` are indices into it.
        R-Drop acts on the softmax alone, and copying can earn only the target's own share.
        """
        states, copies = readout
        if not copies:
            return self.softmax_loss(states, targets, None, smoothing, r_drop, sample)
        copied = copies.odds_of(sample.tokens[targets] if sample else targets)
        loss = self.softmax_loss(states, targets, copied, smoothing, r_drop, sample)
        return loss + (copies.log_total() * (targets != PAD)).sum()

    def softmax_loss(
        self,
        states: Tensor,
        targets: Tensor,
        copied: Tensor | None,
        smoothing: float,
        r_drop: float,
        sample: Sample | None,
    ) -> Tensor:
        """`copied` is added to each target's probability."""
        log_probs = F.linear(states, *self.output_layer(sample)).float().log_softmax(-1)
        picked = log_probs.gather(2, targets[..., None])[..., 0]
        picked = picked if copied is None else with_odds(picked, copied)
        real = targets != PAD
        loss = -(((1 - smoothing) * picked + smoothing * log_probs.mean(2)) * real).sum()
        if r_drop:
            p, q = log_probs.chunk(2)
            divergence = ((p.exp() - q.exp()) * (p - q)).sum(2)
            loss = loss + r_drop / 2 * (divergence * real.chunk(2)[0]).sum()
        return loss

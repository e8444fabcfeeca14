"""Copying: the decoder may point at a source token, which is then output as it is.

A name that training hardly showed is easier to point at than to spell. Each source position i gets
odds against writing from the vocabulary, as in a pointer sentinel mixture (Merity et al., 2017):

    odds(i) = exp(K(i) · Q r / √size - 4)       where r is the readout, and K are attention's keys
    p(y) = (softmax(y) + Σ odds(i) over the positions that hold y) / (1 + Σ odds(i))
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nmt.models.attention import Memory

# A new model copies little. The most keeps the odds finite. kernels/decoder.h has the same numbers.
_OFFSET, _MOST_LOG_ODDS = -4.0, 20.0
_TINY = 1e-30


class Copies(NamedTuple):
    """What each step might copy."""

    tokens: Tensor  # [batch, source]
    odds: Tensor  # [batch, time, source], zero at padding

    def odds_of(self, targets: Tensor) -> Tensor:
        """targets: [batch, time], as is the result."""
        return (self.odds * (self.tokens[:, None] == targets[..., None])).sum(2)

    def log_total(self) -> Tensor:
        """log(1 + Σ odds), as [batch, time]."""
        return self.odds.sum(2).log1p()

    def mixed_with(self, log_probs: Tensor) -> Tensor:
        """log p of every token, from the softmax's: [batch, time, vocabulary]."""
        places = self.tokens[:, None].expand_as(self.odds)
        odds = self.odds @ (self.tokens[:, None] == self.tokens[..., None]).float()
        mixed = log_probs.scatter(2, places, with_odds(log_probs.gather(2, places), odds))
        return mixed.sub_(self.log_total()[..., None])


def with_odds(log_probs: Tensor, odds: Tensor) -> Tensor:
    """log(p + odds)"""
    return torch.logaddexp(log_probs, (odds + _TINY).log())


class Pointer(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(size, size)

    def scores(self, queries: Tensor, memory: Memory) -> Tensor:
        return (queries @ memory.keys.mT).float() * queries.size(2) ** -0.5

    def forward(self, readouts: Tensor, memory: Memory) -> Copies:
        """readouts: [batch, time, size], with a row for each sentence of `memory`."""
        scores = self.scores(self.query(readouts), memory).masked_fill(~memory.mask[:, None], 0)
        log_odds = (scores + _OFFSET).clamp(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        return Copies(memory.tokens, log_odds.exp() * memory.mask[:, None])

"""The continuous cache (Grave et al., 2017): a word that was just used is likely to come again."""

import math

import torch
from torch import Tensor

from nmt.config import LanguageModelConfig

_ROWS_AT_ONCE = 512


class Cache:
    """p(w) = (1 - λ) p_model(w) + λ p_cache(w), where p_cache(w) ∝ Σ exp(θ cos(h(t), h(i))).

    The sum is over the recent steps i < t that were followed by w. It needs no training.
    """

    def __init__(self, config: LanguageModelConfig) -> None:
        self.size = config.cache
        self.weight, self.sharpness = config.cache_weight, config.cache_sharpness
        self._past: tuple[Tensor, Tensor] | None = None

    def mix(self, states: Tensor, targets: Tensor, log_probs: Tensor) -> Tensor:
        """Mix the cache into a stream's next part. states: [time, size]; all else: [time]."""
        parts = zip(*(x.split(_ROWS_AT_ONCE) for x in (states, targets, log_probs)), strict=True)
        return torch.cat([self._mix(*part) for part in parts])

    def _mix(self, states: Tensor, targets: Tensor, log_probs: Tensor) -> Tensor:
        states = states / states.norm(dim=1, keepdim=True)
        keys, words = states, targets
        if self._past:
            keys, words = torch.cat([self._past[0], states]), torch.cat([self._past[1], targets])
        self._past = keys[-self.size :], words[-self.size :]
        steps = torch.arange(len(keys), device=keys.device)
        ages = steps[-len(states) :, None] - steps
        scores = (self.sharpness * states @ keys.T).masked_fill(
            (ages < 1) | (ages > self.size), -math.inf
        )
        recalled = (scores.softmax(1) * (words == targets[:, None])).sum(1)
        mixed = torch.logaddexp(
            log_probs + math.log(1 - self.weight), (self.weight * recalled).log()
        )
        # The very first token has nothing to recall.
        return torch.where(ages[:, 0] > 0, mixed, log_probs)

"""Sampling: draw each next token from the model's distribution, until the end token.

With probabilities 0.5, 0.3 and 0.2, a temperature of 0.5 squares them, and gives 0.66, 0.24 and
0.11. A `top_k` of 2, or a `top_p` of 0.6, keeps the first two, and gives 0.625 and 0.375.
"""

from collections.abc import Sequence

import numpy as np

from nmt.config import Sampling
from nmt.datatypes import Sentences
from nmt.search.scorers import Scorer
from nmt.tokens import BOS, EOS


def distribution(log_probs: np.ndarray, settings: Sampling) -> np.ndarray:
    """The probability of drawing each token, after temperature, top-k and top-p."""
    order = np.argsort(-log_probs, kind="stable")[: settings.top_k if settings.temperature else 1]
    gaps = log_probs[order].astype(np.float64) - log_probs[order[0]]
    weights = np.exp(gaps / max(settings.temperature, 1e-9))
    weights[np.cumsum(weights) - weights >= settings.top_p * weights.sum()] = 0
    probabilities = np.zeros(len(log_probs))
    probabilities[order] = weights / weights.sum()
    return probabilities


def sample(
    scorer: Scorer,
    prompt: Sequence[int],
    banned: Sequence[int],
    settings: Sampling,
    random: np.random.Generator,
) -> list[int]:
    """Sample the tokens that follow the prompt."""
    state = scorer.start(Sentences.of([[]]), 1)
    for token in (BOS, *prompt):
        log_probs, state = scorer.step(np.array([token]), state)
    tokens: list[int] = []
    while len(tokens) < settings.max_tokens:
        log_probs[0, banned] = -np.inf
        if log_probs.max() == -np.inf:
            break
        token = int(random.choice(log_probs.shape[1], p=distribution(log_probs[0], settings)))
        if token == EOS:
            break
        tokens.append(token)
        log_probs, state = scorer.step(np.array([token]), state)
    return tokens

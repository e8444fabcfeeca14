"""Sampling one token after another, until the end token."""

from collections.abc import Sequence

import numpy as np

from nmt.config import Sampling
from nmt.corpus.store import Sentences
from nmt.search.scorers import Scorer
from nmt.text.symbols import BOS, EOS


def distribution(log_probs: np.ndarray, settings: Sampling) -> np.ndarray:
    order = np.argsort(-log_probs, kind="stable")[: settings.top_k if settings.temperature else 1]
    gaps = log_probs[order].astype(np.float64) - log_probs[order[0]]
    weights = np.exp(gaps / max(settings.temperature, 1e-9))
    weights[np.cumsum(weights) - weights >= settings.top_p * weights.sum()] = 0
    chances = np.zeros(len(log_probs))
    chances[order] = weights / weights.sum()
    return chances


def sample(
    scorer: Scorer,
    prompt: Sequence[int],
    banned: Sequence[int],
    settings: Sampling,
    random: np.random.Generator,
) -> list[int]:
    """The tokens that follow the prompt."""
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

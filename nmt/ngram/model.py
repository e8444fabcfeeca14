"""The n-gram model: p(word | all before it) ≈ p(word | the n - 1 before it), in sorted arrays."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt.corpus.store import Sentences
from nmt.ngram.counting import framed
from nmt.text.symbols import BOS

STUPID_BACKOFF = 0.4
# What stands for an n-gram's index if it was never seen, or would reach back past the start.
UNSEEN, TOO_LONG = -1, -2


class Level(NamedTuple):
    """One order's n-grams, in natural logarithms. The top order has no back-off weights."""

    keys: np.ndarray
    log_probs: np.ndarray
    backoffs: np.ndarray


def find(keys: np.ndarray, vocabulary: int, contexts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The index of each (context, token). A negative context is passed on."""
    found = np.minimum(contexts, UNSEEN)
    if len(keys):
        rows = np.flatnonzero(contexts >= 0)
        wanted = contexts[rows] * vocabulary + tokens[rows]
        order = np.argsort(wanted)  # A search in order stays in the cache.
        rows, wanted = rows[order], wanted[order]
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        found[rows] = np.where(keys[places] == wanted, places, UNSEEN)
    return found


class NgramModel:
    """It is also a scorer, whose state is the index of each row's last 1, 2, ... n - 1 tokens."""

    def __init__(self, levels: Sequence[Level], stupid: bool = False) -> None:
        self.levels, self.vocabulary = levels, len(levels[0].keys)
        self._unseen_backoff = math.log(STUPID_BACKOFF) if stupid else 0.0

    def sizes(self) -> list[int]:
        """The n-grams stored for each order. Padding is none."""
        return [self.vocabulary - 1, *(len(level.keys) for level in self.levels[1:])]

    def _matches(self, tokens: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each order from 2, the context and the n-gram that end at each position."""
        found = tokens
        for level in self.levels[1:]:
            contexts = np.where(tokens == BOS, TOO_LONG, np.roll(found, 1))
            found = find(level.keys, self.vocabulary, contexts, tokens)
            yield contexts, found

    def token_log_probs(self, sentences: Sentences) -> np.ndarray:
        """log p of every token and of each sentence's end, in a row."""
        tokens = framed(sentences).astype(np.int64)
        scores = self.levels[0].log_probs[tokens].astype(np.float64)
        pairs = itertools.pairwise(self.levels)
        for (below, level), (contexts, found) in zip(pairs, self._matches(tokens), strict=True):
            rows = np.flatnonzero(contexts >= 0)
            scores[rows] += below.backoffs[contexts[rows]]
            scores += self._unseen_backoff * (contexts == UNSEEN)
            rows = np.flatnonzero(found >= 0)
            scores[rows] = level.log_probs[found[rows]]
        return scores[tokens != BOS]

    def unseen_share(self, sentences: Sentences) -> float | None:
        """The share of the text's longest n-grams that are not stored; None for order 1."""
        last = None
        for _, found in self._matches(framed(sentences).astype(np.int64)):
            last = found[found != TOO_LONG]
        return float(np.mean(last == UNSEEN)) if last is not None and len(last) else None

    def start(self, sources: Sentences, copies: int) -> np.ndarray:
        return np.full((len(sources) * copies, len(self.levels) - 1), TOO_LONG)

    def step(self, previous: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, size = np.tile(self.levels[0].log_probs, (len(previous), 1)), self.vocabulary
        after = np.empty_like(state)
        for k, (below, level) in enumerate(itertools.pairwise(self.levels)):
            after[:, k] = find(below.keys, size, state[:, k - 1], previous) if k else previous
            contexts = after[:, k]
            scores[contexts == UNSEEN] += self._unseen_backoff
            firsts, lasts = np.searchsorted(level.keys, [contexts * size, (contexts + 1) * size])
            for row in np.flatnonzero(contexts >= 0):
                seen = slice(firsts[row], lasts[row])
                scores[row] += below.backoffs[contexts[row]]
                scores[row, level.keys[seen] % size] = level.log_probs[seen]
        return scores, after

    def select(self, state: np.ndarray, rows: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        return state[rows]

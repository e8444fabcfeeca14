"""The n-gram model: p(word | all before it) ≈ p(word | the n - 1 before it), in sorted arrays."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmt.datatypes import Sentences
from nmt.ngram.counting import framed, sort_pairs
from nmt.tokens import BOS

STUPID_BACKOFF = 0.4
# In place of an n-gram's index, if it was never seen, or would reach back past the start.
UNSEEN, TOO_LONG = -1, -2


class Level(NamedTuple):
    """One order's n-grams, in natural logarithms. The top order has no back-off weights."""

    keys: np.ndarray
    log_probs: np.ndarray
    backoffs: np.ndarray


def find(keys: np.ndarray, vocabulary: int, contexts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The index of each (context, token). A negative context is passed on."""
    found, rows = np.minimum(contexts, UNSEEN), np.flatnonzero(contexts >= 0)
    wanted, rows = sort_pairs(contexts[rows] * vocabulary + tokens[rows], rows)
    rows, indices = _stored(keys, wanted, rows)
    found[rows] = indices
    return found


def _stored(keys: np.ndarray, wanted: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows whose wanted key is stored, and its index. Sorted `wanted` keys are found faster."""
    positions = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    hits = np.flatnonzero(keys[positions] == wanted) if len(keys) else positions[:0]
    return rows[hits], positions[hits]


def _history(tokens: np.ndarray) -> np.ndarray:
    """How many tokens of its own sentence, with the start token, lie before each position."""
    positions = np.arange(len(tokens))
    return positions - np.maximum.accumulate(positions * (tokens == BOS))


class _Match(NamedTuple):
    """The positions whose context is stored, and those whose n-gram is, each with its index."""

    after: np.ndarray
    contexts: np.ndarray
    ends: np.ndarray
    grams: np.ndarray


class NgramModel:
    """It is also a scorer, whose state is the index of each row's last 1, 2, ... n - 1 tokens."""

    def __init__(self, levels: Sequence[Level], stupid: bool = False) -> None:
        self.levels, self.vocabulary = levels, len(levels[0].keys)
        self.unseen_backoff = math.log(STUPID_BACKOFF) if stupid else 0.0

    def sizes(self) -> list[int]:
        """The n-grams stored for each order. The padding token doesn't count."""
        return [self.vocabulary - 1, *(len(level.keys) for level in self.levels[1:])]

    def _matches(self, tokens: np.ndarray) -> Iterator[_Match]:
        """For each order from 2. Positions are sorted once, and stay in their contexts' order."""
        following = np.r_[tokens[1:], BOS]
        ends = sort_pairs(tokens * self.vocabulary + following, np.arange(len(tokens)))[1]
        grams = tokens[ends]
        for level in self.levels[1:]:
            words = following[ends]
            goes_on = words != BOS
            after, contexts = ends[goes_on] + 1, grams[goes_on]
            ends, grams = _stored(level.keys, contexts * self.vocabulary + words[goes_on], after)
            yield _Match(after, contexts, ends, grams)

    def token_log_probs(self, sentences: Sentences) -> np.ndarray:
        """log p of every token and of each sentence's end, in a row."""
        tokens = framed(sentences).astype(np.int64)
        scores = self.levels[0].log_probs[tokens].astype(np.float64)
        known = np.zeros(len(tokens), np.int8)  # The length of the longest stored context.
        for length, match in enumerate(self._matches(tokens), 1):
            scores[match.after] += self.levels[length - 1].backoffs[match.contexts]
            scores[match.ends] = self.levels[length].log_probs[match.grams]
            known[match.after] = length
        if self.unseen_backoff:
            unseen = np.minimum(_history(tokens), len(self.levels) - 1) - known
            scores += self.unseen_backoff * unseen
        return scores[tokens != BOS]

    def unseen_share(self, sentences: Sentences) -> float | None:
        """The share of the text's longest n-grams that are not stored; None for order 1."""
        tokens = framed(sentences).astype(np.int64)
        stored = [len(match.ends) for match in self._matches(tokens)]
        longest = np.count_nonzero(_history(tokens) >= len(stored))
        return float((longest - stored[-1]) / longest) if stored and longest else None

    def start(self, sources: Sentences, copies: int) -> np.ndarray:
        return np.full((len(sources) * copies, len(self.levels) - 1), TOO_LONG)

    def step(self, previous: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, size = np.tile(self.levels[0].log_probs, (len(previous), 1)), self.vocabulary
        after = np.empty_like(state)
        for k, (below, level) in enumerate(itertools.pairwise(self.levels)):
            after[:, k] = find(below.keys, size, state[:, k - 1], previous) if k else previous
            contexts = after[:, k]
            scores[contexts == UNSEEN] += self.unseen_backoff
            firsts, lasts = np.searchsorted(level.keys, [contexts * size, (contexts + 1) * size])
            for row in np.flatnonzero(contexts >= 0):
                seen = slice(firsts[row], lasts[row])
                scores[row] += below.backoffs[contexts[row]]
                scores[row, level.keys[seen] % size] = level.log_probs[seen]
        return scores, after

    def select(self, state: np.ndarray, rows: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        return state[rows]

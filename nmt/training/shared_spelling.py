"""Tokens that are spelled alike learn from each other.

A small corpus has most of its words a few times only, but their stems and endings often. So let a
token's vector be its own plus the mean of one for each character n-gram in it, as in fastText
(Bojanowski et al., 2017). `Hund` and `Hunde` then share `hun`, `und` and `hund`.

In matrices, E = O + A R, where A is [tokens, n-grams]. That is linear, so only E need be kept. R's
gradient is Aᵀ times E's, and a step of R moves E by A times that step. The network and its files
stay as they are, and translating costs nothing more.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from nmt.text.symbols import SPACE

# Bytes tell how much an n-gram says: three Latin letters, two Greek ones or a syllable sign.
_FEWEST_BYTES, _MOST_CHARACTERS = 3, 4
# Markers and bytes are named, not spelled. So are tags, which have a space.
_NAMED = re.compile("<.+>")


def pays(tokens: int, vocabulary: int) -> bool:
    """Sharing takes time, and gains nothing if an epoch has each token often enough."""
    return tokens < 100 * vocabulary


def character_ngrams(token: str) -> set[str]:
    """A token's n-grams, in lower case. The whole token is one, whether or not it is spaced."""
    if " " in token or _NAMED.fullmatch(token.strip(SPACE)):
        return set()
    text = token.lower().replace(SPACE, " ")
    lengths = range(1, _MOST_CHARACTERS + 1)
    ngrams = {text[at : at + length] for length in lengths for at in range(len(text) - length + 1)}
    return {ngram for ngram in ngrams if len(ngram.encode()) >= _FEWEST_BYTES} | {
        f" {text.strip()} "
    }


class _Sparse(NamedTuple):
    """A matrix as each row's columns and values in turn, and the place at which each row starts."""

    columns: Tensor
    values: Tensor
    starts: Tensor

    @classmethod
    def of(cls, rows: Tensor, columns: Tensor, values: Tensor, height: int) -> Self:
        order, lengths = rows.argsort(stable=True), rows.bincount(minlength=height)
        return cls(columns[order], values[order], lengths.cumsum(0) - lengths)

    def times(self, x: Tensor) -> Tensor:
        weights = self.values
        return F.embedding_bag(self.columns, x, self.starts, mode="sum", per_sample_weights=weights)


class Spelling:
    """The matrix A, over the ngrams that two or more tokens have."""

    def __init__(self, tokens: Sequence[str], device: torch.device) -> None:
        spelled = [sorted(character_ngrams(token)) for token in tokens]
        counts = Counter(ngram for ngrams in spelled for ngram in ngrams)
        shared = {
            ngram: i for i, ngram in enumerate(ngram for ngram in counts if counts[ngram] > 1)
        }
        cells = [(i, shared[x]) for i, ngrams in enumerate(spelled) for x in ngrams if x in shared]
        rows, columns = torch.tensor(cells, dtype=torch.int64, device=device).view(-1, 2).T
        values = 1 / rows.bincount()[rows]
        self._count = len(shared)
        self._by_token = _Sparse.of(rows, columns, values, len(tokens))
        self._by_ngram = _Sparse.of(columns, rows, values, len(shared))

    def __len__(self) -> int:
        return self._count

    def to_ngrams(self, gradient: Tensor) -> Tensor:
        """[tokens, size] to [ngrams, size]."""
        return self._by_ngram.times(gradient)

    def to_tokens(self, step: Tensor) -> Tensor:
        """[ngrams, size] to [tokens, size]."""
        return self._by_token.times(step)

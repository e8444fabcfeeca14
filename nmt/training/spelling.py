"""Tokens that are spelled alike learn from each other.

A small corpus has most of its words a few times only, but their stems and endings often. So let a
token's vector be its own plus the mean of one for each run of characters in it, as in fastText
(Bojanowski et al., 2017): E = O + A R, where A is [tokens, runs]. That is linear, so only E need be
kept. R's gradient is Aᵀ times E's, and a step of R moves E by A times that step. The network and
its files stay as they are, and translating costs nothing more.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from nmt.text.symbols import SPACE

# Bytes tell how much a run says: it takes three Latin letters, two Greek ones or one syllable sign.
_FEWEST_BYTES, _MOST_CHARACTERS = 3, 4
# Markers and bytes are named, not spelled. So are tags, which have a space.
_NAMED = re.compile("<.+>")


def pays(tokens: int, vocabulary: int) -> bool:
    """It takes time, and gives nothing where an epoch has enough of each token."""
    return tokens < 100 * vocabulary


def runs_of(token: str) -> set[str]:
    """In lower case. The whole token counts as one, with or without a space before it."""
    if " " in token or _NAMED.fullmatch(token.strip(SPACE)):
        return set()
    text = token.lower().replace(SPACE, " ")
    lengths = range(1, _MOST_CHARACTERS + 1)
    runs = {text[at : at + length] for length in lengths for at in range(len(text) - length + 1)}
    return {run for run in runs if len(run.encode()) >= _FEWEST_BYTES} | {f" {text.strip()} "}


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
    """The matrix A, over the runs that two or more tokens have."""

    def __init__(self, tokens: Sequence[str], device: torch.device) -> None:
        spelled = [sorted(runs_of(token)) for token in tokens]
        counts = Counter(run for runs in spelled for run in runs)
        shared = {run: i for i, run in enumerate(run for run in counts if counts[run] > 1)}
        places = [(i, shared[x]) for i, runs in enumerate(spelled) for x in runs if x in shared]
        rows, columns = torch.tensor(places, dtype=torch.int64, device=device).view(-1, 2).T
        values = 1 / rows.bincount()[rows]
        self._runs = len(shared)
        self._by_token = _Sparse.of(rows, columns, values, len(tokens))
        self._by_run = _Sparse.of(columns, rows, values, len(shared))

    def __len__(self) -> int:
        return self._runs

    def to_runs(self, gradient: Tensor) -> Tensor:
        """[tokens, size] to [runs, size]."""
        return self._by_run.times(gradient)

    def to_tokens(self, step: Tensor) -> Tensor:
        """[runs, size] to [tokens, size]."""
        return self._by_token.times(step)

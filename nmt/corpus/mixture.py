"""The examples of several directions, mixed in each batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.batching import Batches
from nmt.datatypes import Sentences

# A direction with a ninth of the largest one's tokens is shown three times as often.
_TEMPERATURE = 2
_MOST_COPIES = 10


class Examples(NamedTuple):
    """One direction's training examples. `tags` go before each source."""

    source: Sentences
    target: Sentences
    tags: tuple[int, ...] = ()

    @property
    def tokens(self) -> int:
        """How many tokens are predicted, counting each sentence's end."""
        return int(self.target.lengths.sum()) + len(self.target)


def copies(parts: Sequence[Examples]) -> list[float]:
    """How many times an epoch shows each part (after Arivazhagan et al., 2019)."""
    most = max(part.tokens for part in parts)
    return [min(_MOST_COPIES, (most / part.tokens) ** (1 - 1 / _TEMPERATURE)) for part in parts]


def epoch_tokens(parts: Sequence[Examples]) -> int:
    return round(sum(x.tokens * times for x, times in zip(parts, copies(parts), strict=True)))


class Mixture:
    """Batches that mix the parts. Batch number n is the same in every run with this seed."""

    def __init__(self, parts: Sequence[Examples], batch_tokens: int, seed: int) -> None:
        random, rows = np.random.default_rng(seed), []
        for part, times in zip(parts, copies(parts), strict=True):
            every = np.arange(len(part.target), dtype=np.int32)
            some = random.choice(len(every), round(times % 1 * len(every)), replace=False)
            rows.append(np.concatenate([*[every] * int(times), every[some]]))
        self._parts, self._rows = parts, np.concatenate(rows)
        self._ends = np.cumsum([len(chosen) for chosen in rows])
        shown = list(zip(parts, rows, strict=True))
        source_lengths = np.concatenate([part.source.lengths[chosen] for part, chosen in shown])
        target_lengths = np.concatenate([part.target.lengths[chosen] for part, chosen in shown])
        self._batches = Batches(target_lengths, batch_tokens, seed, source_lengths)

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> tuple[Sentences, Sentences]:
        """Sources with their tags, and targets."""
        positions = self._batches[index]
        parts = [self._parts[i] for i in np.searchsorted(self._ends, positions, "right")]
        picked = list(zip(parts, self._rows[positions].tolist(), strict=True))
        sources = [[*part.tags, *part.source[row].tolist()] for part, row in picked]
        return Sentences.of(sources), Sentences.of([x.target[row].tolist() for x, row in picked])

"""The examples of several directions, mixed in each batch, and partly joined end to end.

A model ends early on input that is longer than any it has seen. So some examples are shown joined
(Nguyen et al., 2021): `Er hat ⟨a⟩ Hunde. Sie singt.` with `He has ⟨a⟩ dogs. She sings.` That also
teaches it to go on where the sentence splitter missed a boundary.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.batching import Batches
from nmt.datatypes import Sentences
from nmt.tokens import FIRST_MARK, FIRST_SLOT

# A direction with a ninth of the largest one's tokens is shown three times as often.
_TEMPERATURE = 2
_MOST_COPIES = 10
# Examples are joined until they have about so many source tokens, drawn anew for each row.
JOINED_LENGTHS = range(16, 65)
# This share of the joined examples is shown alone as well, or single sentences would lose by it.
ALSO_ALONE = 0.5
_SLOTS = frozenset(range(FIRST_SLOT, FIRST_MARK))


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


def default_join_rate(pairs: int) -> float:
    """40,000 pairs are enough to learn it from. More only take time, as half are shown twice."""
    return round(min(0.4, max(0.05, 40_000 / pairs)), 3)


class Mixture:
    """Batches that mix the parts. Batch number n is the same in every run with this seed.

    A row is one example, or several of one part: `join_rate` of them are joined. The rows' lengths
    are the same in every epoch, but examples of equal lengths change places.
    """

    def __init__(
        self, parts: Sequence[Examples], batch_tokens: int, seed: int, join_rate: float = 0.0
    ) -> None:
        random = np.random.default_rng(seed)
        self._parts, self._seed, self._epoch = parts, seed, -1
        self._examples, starts, lengths = list[np.ndarray](), [], []
        for part, times in zip(parts, copies(parts), strict=True):
            drawn = _drawn(len(part.target), times, random)
            joined = drawn[: round(join_rate * len(drawn))]
            alone = drawn[round((1 - ALSO_ALONE) * len(joined)) :]
            self._examples.append(examples := np.concatenate([alone, joined]))
            starts += [np.ones(len(alone), bool), _row_starts(part.source.lengths[joined], random)]
            lengths.append([part.source.lengths[examples], part.target.lengths[examples]])
        self._ends = np.cumsum(list(map(len, self._examples)))
        self._bounds = np.append(np.flatnonzero(np.concatenate(starts)), self._ends[-1])
        sources, targets = np.add.reduceat(np.hstack(lengths), self._bounds[:-1], 1, np.int32)
        self._batches = Batches(targets, batch_tokens, seed, sources)

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> tuple[Sentences, Sentences]:
        """Sources with their tags, and targets."""
        if (epoch := index // len(self)) != self._epoch:
            random = np.random.default_rng([self._seed, epoch, 1])
            shown = zip(self._parts, self._examples, strict=True)
            self._order = np.concatenate([_stand_ins(x, random)[rows] for x, rows in shown])
            self._epoch = epoch
        rows, sources, targets = self._batches[index], [], []
        starts, ends = self._bounds[rows], self._bounds[rows + 1]
        for start, end, at in zip(
            starts, ends, np.searchsorted(self._ends, starts, "right"), strict=True
        ):
            source, target = _joined(self._parts[at], self._order[start:end].tolist())
            sources.append([*self._parts[at].tags, *source])
            targets.append(target)
        return Sentences.of(sources), Sentences.of(targets)


def _drawn(count: int, times: float, random: np.random.Generator) -> np.ndarray:
    """Each number below `count`, so many `times`, in random order."""
    every = np.arange(count, dtype=np.int32)
    some = random.choice(every, round(times % 1 * count), replace=False)
    return random.permutation(np.concatenate([*[every] * int(times), some]))


def _stand_ins(part: Examples, random: np.random.Generator) -> np.ndarray:
    """For each example, another of the same lengths. Each is the stand-in for one."""
    shapes = part.source.lengths << 16 | part.target.lengths
    shuffled = random.permutation(len(shapes))
    stand_ins = np.empty(len(shapes), np.int32)
    stand_ins[shapes.argsort(kind="stable")] = shuffled[shapes[shuffled].argsort(kind="stable")]
    return stand_ins


def _row_starts(lengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each example, whether it starts a row. If not, it is joined to the one before."""
    row_count = int(lengths.sum()) // JOINED_LENGTHS.start + 1
    row_ends = random.integers(JOINED_LENGTHS.start, JOINED_LENGTHS.stop, row_count).cumsum()
    rows = np.searchsorted(row_ends, np.cumsum(lengths) - lengths, "right")
    return np.diff(rows, prepend=-1) > 0


def _joined(part: Examples, numbers: list[int]) -> tuple[list[int], list[int]]:
    """These examples end to end. A slot that an earlier one has is replaced by a free one."""
    source, target = part.source[numbers[0]].tolist(), part.target[numbers[0]].tolist()
    for number in numbers[1:]:
        more_source, more_target = part.source[number].tolist(), part.target[number].tolist()
        if taken := _SLOTS.intersection(more_source).intersection(source):
            free = sorted(_SLOTS.difference(source, more_source))
            renamed = dict(zip(sorted(taken), free, strict=False))
            more_source = [renamed.get(token, token) for token in more_source]
            more_target = [renamed.get(token, token) for token in more_target]
        source += more_source
        target += more_target
    return source, target

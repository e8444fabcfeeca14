"""The one score by which every search ranks its hypotheses.

    score(y) = (log p(y) − cost(y)) / length

The cost is for what models get wrong: they end early, leave words out and repeat themselves. For
`Der Hund sieht eine Katze`, the output `The dog sees the dog` has no likely translation of `Katze`,
and has `dog` once too often. With no costs, `length` is the output's own, in tokens, since the
total would favour short outputs. Where shortness has a cost, it is the same for all of them.

A search pays for repeats as it goes, and is put off ending early. Paying for omissions on the way
would hurry words into the wrong order, so those count only once a hypothesis has ended.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

import numpy as np

from nmt.tokens import EOS

# How many of a source token's likeliest translations can cover it, and about how many characters
# one more token adds. kernels.h has the same numbers.
COVERING, TOKEN_WIDTH = 4, 5
_UNCOVERED = 0.1  # The chance that is left to a source token with no likely translation.


@dataclass(frozen=True)
class Ranking:
    """The costs, in nats. A full output has so many `characters` for each source token.

    | Cost       | Is paid for |
    | shortness  | each character that an output has fewer than a full one |
    | omission   | the source's tokens, as far as the output lacks their translations |
    | repetition | each token that it has again, beyond the source's tokens that translate to it |
    """

    characters: float = 0.0
    shortness: float = 0.0
    omission: float = 0.0
    repetition: float = 0.0

    def __post_init__(self) -> None:
        if not all(math.isfinite(value) and value >= 0 for value in astuple(self)):
            raise ValueError("its weights are not numbers from 0 up")

    def length(self, source_tokens: int, tokens: int) -> int:
        """What the score of an output is divided by."""
        return (source_tokens if self.shortness else tokens) + 1


# The costs where none were fitted. They gained on captions and on software messages alike.
USUAL = Ranking(omission=1, repetition=2)
# Typical costs, by how a model's outputs are without any. Here `characters` is a share of the
# references', to be multiplied by those.
A_LITTLE_SHORT, FAR_TOO_SHORT = Ranking(1.3, 0.2, 1, 2), Ranking(1.0, 1.5, 2, 3)


class CostTables(NamedTuple):
    """Each token's likeliest `targets` and what writing one `gains`, both [vocabulary, 4].

    `widths` are the tokens' numbers of characters.
    """

    targets: np.ndarray
    gains: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, targets: np.ndarray, chances: np.ndarray, widths: Sequence[int]) -> Self:
        """From a lexicon. A token with one sure translation counts for more than an article."""
        missing = ((0, 0), (0, max(0, COVERING - targets.shape[1])))
        targets, chances = (np.pad(x[:, :COVERING], missing) for x in (targets, chances))
        best = chances.max(1, keepdims=True)
        gains = best * np.log1p(chances / np.maximum(best, 1e-6) / _UNCOVERED)
        # A lexicon that was merged from two can list a target twice.
        gains[np.tril(targets[:, :, None] == targets[:, None, :], -1).any(2)] = 0
        return cls(targets.astype(np.uint16), gains.astype(np.float32), np.array(widths, np.int32))


class Costs:
    """The costs of outputs for one source. Without `tables`, nothing has one."""

    def __init__(self, ranking: Ranking, tables: CostTables | None, source: Sequence[int]) -> None:
        self.ranking, self._source = ranking if tables else Ranking(), list(source)
        self._tables, self._choices = tables, list[dict[int, float]]()
        if tables:
            rows = zip(*(array[self._source].tolist() for array in tables[:2]), strict=True)
            self._choices = [
                {x: gain for x, gain in zip(*row, strict=True) if gain} for row in rows
            ]
        self._allowed = Counter(token for choices in self._choices for token in choices)

    def charge(self, output: Sequence[int], scores: np.ndarray) -> None:
        """Take what is paid on the way from the scores of the tokens that could come next."""
        if self.ranking.repetition:
            repeats = [x for x, count in Counter(output).items() if count >= self._allowed[x]]
            scores[repeats] -= self.ranking.repetition
        scores[EOS] -= self._for_ending(output)

    def paid(self, output: Sequence[int]) -> float:
        """All that `charge` took from an output that has ended."""
        return self._for_repeats(output) + self._for_ending(output)

    def total(self, output: Sequence[int]) -> float:
        written = set(output)
        omitted = sum(
            max(gains.values()) - max((gains[x] for x in written & gains.keys()), default=0)
            for gains in filter(None, self._choices)
        )
        shortness = self.ranking.shortness * self._missing(output)
        return self._for_repeats(output) + shortness + self.ranking.omission * omitted

    def score(self, output: Sequence[int], log_prob: float) -> float:
        return (log_prob - self.total(output)) / self.ranking.length(len(self._source), len(output))

    def _for_repeats(self, output: Sequence[int]) -> float:
        counts = Counter(output).items()
        return self.ranking.repetition * sum(max(0, n - (self._allowed[x] or 1)) for x, n in counts)

    def _for_ending(self, output: Sequence[int]) -> float:
        """What one more token would have saved."""
        return self.ranking.shortness * min(TOKEN_WIDTH, self._missing(output))

    def _missing(self, output: Sequence[int]) -> float:
        if not self._tables or not self.ranking.shortness:
            return 0
        characters = int(self._tables.widths[list(output)].sum())
        return max(0, self.ranking.characters * len(self._source) - characters)

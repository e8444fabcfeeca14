"""Another order for a beam's results, for a model whose likeliest translations leave words out."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences
from nmt.search.rules import Hypothesis, Search
from nmt.text.subwords import Subwords
from nmt.text.symbols import FIRST_PIECE

_UNCOVERED = 0.1  # The chance that is left to a source token with no likely translation.
_AT_ONCE = 64


@dataclass(frozen=True)
class Ranking:
    """merit = log-probability + `per_character` × characters + `coverage` × log-coverage

    Coverage tells, by the lexicon, how well each source token is accounted for. The characters
    of a token that comes again count `repeated` times, once the source's own repeats are used up.
    """

    per_character: float
    coverage: float
    repeated: float = 1.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self))):
            raise ValueError("its weights are not numbers")


class Reranked:
    def __init__(
        self, search: Search, ranking: Ranking, subwords: Subwords, lexicon: Lexicon
    ) -> None:
        self._search, self._ranking, self._targets = search, ranking, lexicon.targets
        self._characters = characters(subwords)
        # A token with one sure translation counts for more than one with many, such as an article.
        self._weights = lexicon.chances.max(1)
        self._shares = lexicon.chances / np.maximum(self._weights, 1e-6)[:, None]

    def __call__(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int | None
    ) -> list[list[Hypothesis]]:
        results = list(self._search(sources, beam, None if nbest == 1 else beam))
        rivals = [i for i, found in enumerate(results) if len(found) > 1]
        for at in range(0, len(rivals), _AT_ONCE):
            rows = rivals[at : at + _AT_ONCE]
            given = Sentences.of([sources[i] for i in rows for _ in results[i]])
            merits = iter(self._merits(given, [x for i in rows for x in results[i]]).tolist())
            for i in rows:
                ranked = sorted((-next(merits), place) for place in range(len(results[i])))
                results[i] = [results[i][place] for _, place in ranked]
        return [found[:nbest] for found in results]

    def _merits(self, sources: Sentences, found: list[Hypothesis]) -> np.ndarray:
        """Of each hypothesis, for the source in the same row."""
        targets, ranking = Sentences.of([x.tokens for x in found]), self._ranking
        rows, tokens = _rows(sources), sources.tokens
        written = np.zeros((len(found), len(self._targets)), bool)
        written[_rows(targets), targets.tokens] = True
        # [source tokens, the lexicon's choices] -> [source tokens] -> [hypotheses]
        covered = (written[rows[:, None], self._targets[tokens]] * self._shares[tokens]).max(1)
        logs = np.log(covered + _UNCOVERED) * self._weights[tokens]
        merits = ranking.coverage * np.bincount(rows, logs, len(found))
        lengths, repeats = self._lengths(targets)
        again = np.maximum(0, repeats - self._lengths(sources)[1])
        merits += ranking.per_character * (lengths + (ranking.repeated - 1) * again)
        return merits + [x.log_prob for x in found]

    def _lengths(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """Each one's characters, and those of its tokens that have come before."""
        rows, size = _rows(sentences), len(self._characters)
        lengths = np.bincount(rows, self._characters[sentences.tokens], len(sentences))
        rows, distinct = np.divmod(np.unique(rows * size + sentences.tokens), size)
        return lengths, lengths - np.bincount(rows, self._characters[distinct], len(sentences))


def _rows(sentences: Sentences) -> np.ndarray:
    """The sentence of each token."""
    return np.repeat(np.arange(len(sentences)), sentences.lengths)


def characters(subwords: Subwords) -> np.ndarray:
    """How much text each token is. A slot or a byte counts as one character."""
    return np.array([len(x) if i >= FIRST_PIECE else 1 for i, x in enumerate(subwords.pieces)])

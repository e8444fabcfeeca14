"""Reranks a beam's hypotheses, for a model whose likeliest translations leave words out.

For `Der Hund sieht eine Katze`, such a model may prefer `The dog sees.` The hypothesis `The dog
sees a cat.` is longer, and by the lexicon it covers `Katze`, so it wins here.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences
from nmt.search.rules import Hypothesis, Search
from nmt.text.subwords import Subwords
from nmt.tokens import FIRST_PIECE

_UNCOVERED = 0.1  # The chance that is left to a source token with no likely translation.
_AT_ONCE = 64


@dataclass(frozen=True)
class Ranking:
    """score = log-probability + `per_character` × characters + `coverage` × log-coverage

    Coverage measures, by the lexicon, how well each source token is translated. The characters of a
    token that occurs again are weighted by `repeated`, as far as the source has fewer repeats.
    """

    per_character: float
    coverage: float
    repeated: float = 1.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self))):
            raise ValueError("its weights are not numbers")


class Reranked:
    """A search whose results are put in the order of a `Ranking`."""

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
        contested = [i for i, found in enumerate(results) if len(found) > 1]
        for at in range(0, len(contested), _AT_ONCE):
            rows = contested[at : at + _AT_ONCE]
            given = Sentences.of([sources[i] for i in rows for _ in results[i]])
            scores = iter(self._scores(given, [x for i in rows for x in results[i]]).tolist())
            for i in rows:
                ranked = sorted((-next(scores), place) for place in range(len(results[i])))
                results[i] = [results[i][place] for _, place in ranked]
        return [found[:nbest] for found in results]

    def _scores(self, sources: Sentences, found: list[Hypothesis]) -> np.ndarray:
        """The ranking's score of each hypothesis, for the source in the same row."""
        targets, ranking = Sentences.of([x.tokens for x in found]), self._ranking
        rows, tokens = _rows(sources), sources.tokens
        written = np.zeros((len(found), len(self._targets)), bool)
        written[_rows(targets), targets.tokens] = True
        # [source tokens, the lexicon's choices] -> [source tokens] -> [hypotheses]
        covered = (written[rows[:, None], self._targets[tokens]] * self._shares[tokens]).max(1)
        logs = np.log(covered + _UNCOVERED) * self._weights[tokens]
        scores = ranking.coverage * np.bincount(rows, logs, len(found))
        lengths, repeats = self._lengths(targets)
        again = np.maximum(0, repeats - self._lengths(sources)[1])
        scores += ranking.per_character * (lengths + (ranking.repeated - 1) * again)
        return scores + [x.log_prob for x in found]

    def _lengths(self, sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """Each sentence's characters, and how many of those are in tokens that it had before."""
        rows, size = _rows(sentences), len(self._characters)
        lengths = np.bincount(rows, self._characters[sentences.tokens], len(sentences))
        rows, distinct = np.divmod(np.unique(rows * size + sentences.tokens), size)
        return lengths, lengths - np.bincount(rows, self._characters[distinct], len(sentences))


def _rows(sentences: Sentences) -> np.ndarray:
    """The sentence of each token."""
    return np.repeat(np.arange(len(sentences)), sentences.lengths)


def characters(subwords: Subwords) -> np.ndarray:
    """The number of characters in each token. A slot or a byte counts as one."""
    return np.array([len(x) if i >= FIRST_PIECE else 1 for i, x in enumerate(subwords.pieces)])

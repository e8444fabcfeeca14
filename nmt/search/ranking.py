"""Another order for a beam's results, for a model whose likeliest translations leave words out."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.search.rules import Hypothesis, Search
from nmt.text.subwords import Subwords
from nmt.text.symbols import FIRST_PIECE

_UNCOVERED = 0.1  # The chance that is left to a source token with no likely translation.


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
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int
    ) -> list[list[Hypothesis]]:
        results = zip(sources, self._search(sources, beam, beam), strict=True)
        return [self._sorted(list(source), found)[:nbest] for source, found in results]

    def _sorted(self, source: list[int], found: list[Hypothesis]) -> list[Hypothesis]:
        if len(found) < 2:
            return found
        written = np.zeros((len(found), len(self._targets)), bool)
        for row, hypothesis in zip(written, found, strict=True):
            row[hypothesis.tokens] = True
        # [hypotheses, source tokens, the lexicon's choices] -> [hypotheses, source tokens]
        covered = (written[:, self._targets[source]] * self._shares[source]).max(2)
        merits = self._ranking.coverage * (np.log(covered + _UNCOVERED) @ self._weights[source])
        lengths = np.array([self._characters[tokens].sum() for tokens, _ in found])
        allowed = self._characters[source].sum() - self._characters[list(set(source))].sum()
        again = np.maximum(0, lengths - written @ self._characters - allowed)
        merits += self._ranking.per_character * (lengths + (self._ranking.repeated - 1) * again)
        merits += [log_prob for _, log_prob in found]
        return [found[i] for i in np.argsort(-merits, kind="stable")]


def characters(subwords: Subwords) -> np.ndarray:
    """How much text each token is. A slot or a byte counts as one character."""
    return np.array([len(x) if i >= FIRST_PIECE else 1 for i, x in enumerate(subwords.pieces)])

"""Which of some models' languages a text is in, by what each model keeps of its corpus."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from nmt.store.translation import TranslationModel
from nmt.text.subwords import Subwords
from nmt.text.symbols import FIRST_PIECE, normalize

_UNSEEN = 1e-7
_CHARACTERS = 300  # More would add only time.
_SURE_FROM = 20  # The logarithm of the odds is taken for at most this many characters.


class Detector:
    """Each language is a unigram model over a translator's subwords.

    A target language has its subwords' counts. A source language has just the list of its words.
    """

    def __init__(self, models: Iterable[TranslationModel]) -> None:
        self._profiles: list[tuple[str, Subwords, np.ndarray]] = []
        for model in models:
            words = list(model.known.forms.values())
            rows = model.subwords.encode_all([*words, *(word.capitalize() for word in words)])
            source = np.bincount([x for row in rows for x in row], minlength=len(model.counts))
            for language, counts in zip(model.direction, (source, model.counts), strict=True):
                shares = counts / max(1, counts[FIRST_PIECE:].sum())
                self._profiles.append((str(language), model.subwords, np.log(shares + _UNSEEN)))

    def detect(self, text: str, languages: Sequence[str]) -> list[tuple[str, float]]:
        """These languages, likeliest first, each with its share of the chance."""
        letters = normalize("".join(x if _is_spelling(x) else " " for x in text[:_CHARACTERS]))
        letters = letters.lower() if letters.isupper() and letters.isascii() else letters
        best = dict.fromkeys(languages, -np.inf)
        for language, subwords, log_probs in self._profiles:
            if language in best:
                best[language] = max(best[language], log_probs[subwords.encode(letters)].sum())
        scores = np.array(list(best.values())) * min(1, _SURE_FROM / max(1, len(letters)))
        chances = np.exp(scores - scores.max())
        shares = zip(best, (chances / chances.sum()).tolist(), strict=True)
        return sorted(shares, key=lambda found: -found[1])


def _is_spelling(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"

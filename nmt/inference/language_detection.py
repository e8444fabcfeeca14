"""Detects which of some models' languages a text is in, from what each keeps of its corpus.

Each language is a unigram model over a translator's subwords. `Ein Hund` is spelled with subwords
that are frequent in German and rare in English, so its log-probability is higher as German.
"""

import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from nmt.datatypes import Direction, Entry
from nmt.inference.engine import Engine
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize
from nmt.tokens import FIRST_PIECE

_UNSEEN = 1e-7  # The probability of a subword that a language never had.
_CHARACTERS = 300  # Reading more of a text would only take longer.
# A longer text counts as the evidence of only so many characters, or any would give 100%.
_SURE_FROM = 20
_SIDES, _MOST_PAIRS = ("source", "target"), 200
# A pair shows its order if its sides' chances of being the source language differ by so much. A
# corpus is reversed if more than this share of such pairs are.
_CLEAR, _MOST_REVERSED = 0.98, 0.8


class Detector:
    """A target language is known by its subwords' counts, and a source language by its words."""

    def __init__(self, engines: Mapping[Direction, Engine]) -> None:
        self._profiles: list[tuple[str, Subwords, np.ndarray]] = []
        for direction, engine in engines.items():
            words, target = list(engine.profile.known.forms.values()), engine.profile.counts
            rows = engine.subwords.encode_all([*words, *(word.capitalize() for word in words)])
            source = np.bincount([token for row in rows for token in row], minlength=len(target))
            for language, counts in zip(direction, (source, target), strict=True):
                shares = counts / max(1, counts[FIRST_PIECE:].sum())
                self._profiles.append((str(language), engine.subwords, np.log(shares + _UNSEEN)))

    def detect(self, text: str, languages: Sequence[str]) -> list[tuple[str, float]]:
        """These languages, likeliest first, each with its probability."""
        letters = normalize("".join(x if _is_spelling(x) else " " for x in text[:_CHARACTERS]))
        letters = letters.lower() if letters.isupper() and letters.isascii() else letters
        best = dict.fromkeys(languages, -np.inf)
        for language, subwords, log_probs in self._profiles:
            if language in best:
                best[language] = max(best[language], log_probs[subwords.encode(letters)].sum())
        scores = np.array(list(best.values())) * min(1, _SURE_FROM / max(1, len(letters)))
        weights = np.exp(scores - scores.max())
        shares = zip(best, (weights / weights.sum()).tolist(), strict=True)
        return sorted(shares, key=lambda found: -found[1])


def seems_reversed(engine: Engine, entries: Sequence[Entry]) -> bool:
    """Do the sources read as the engine's target language, and the targets as its source?"""
    detector, sides = Detector({Direction(*_SIDES): engine}), list(_SIDES)
    votes = []
    for entry in entries[:: len(entries) // _MOST_PAIRS + 1]:
        source, target = (dict(detector.detect(text, sides))["source"] for text in entry[:2])
        if abs(source - target) > _CLEAR:
            votes.append(source < target)
    return sum(votes) > _MOST_REVERSED * len(votes)


def _is_spelling(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"

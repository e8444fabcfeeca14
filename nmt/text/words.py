"""The source words that training saw. They tell names from words, and give capitals their case."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

import regex

from nmt.text.languages import UNSPACED

LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
WORD = regex.compile(f"{LETTER}+", regex.V1)

_RARE = 20
_LONGEST_WORD = 60


class KnownWords:
    """`forms` holds each word in its usual case. German-like languages have `capital_nouns`."""

    def __init__(self, forms: Iterable[str] = (), capital_nouns: bool = False) -> None:
        self.forms = {form.casefold(): form for form in forms}
        self.capital_nouns = capital_nouns

    @classmethod
    def learn(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Rare words that translators copied are names, and are not learned."""
        seen: Counter[str] = Counter()
        inside: Counter[str] = Counter()
        copied: Counter[str] = Counter()
        for source, target in pairs:
            words = WORD.findall(source)
            seen.update(words)
            inside.update(words[1:])
            copied.update([word for word in words if word[0].isupper() and word in target])
        kept = [word for word, n in seen.items() if n >= _RARE or 2 * copied[word] <= n]
        # The form that is commonest away from the start of a sentence comes last, and wins.
        kept.sort(key=lambda word: (inside[word], word))
        nouns = sum(n for word, n in inside.items() if word.istitle() and 2 * copied[word] < n)
        return cls(kept, capital_nouns=nouns > 0.12 * inside.total())

    def __or__(self, newer: "KnownWords") -> "KnownWords":
        return KnownWords((self.forms | newer.forms).values(), self.capital_nouns)

    def is_name(self, word: str, starts_sentence: bool) -> bool:
        """Is this a capitalised word that the model could only garble?"""
        key = word.casefold()
        if word == word.lower() or key in self.forms:
            return False
        if len(key) > _LONGEST_WORD or not (starts_sentence or self.capital_nouns):
            return True
        return not self._is_inflected(key) and not self._is_compound(key)

    def _is_inflected(self, key: str) -> bool:
        return any(len(key) - n >= 5 and key[:-n] in self.forms for n in (1, 2))

    def _is_compound(self, key: str) -> bool:
        for cut in range(3, len(key) - 3):
            head, tail = key[:cut], key[cut:]
            if tail in self.forms or self._is_inflected(tail):
                linked = cut > 4 and head[:-1] in self.forms
                if head in self.forms or linked or (len(tail) >= 6 and self.capital_nouns):
                    return True
        return False

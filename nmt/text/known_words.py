"""The source words that training saw, each in its usual letter case.

They tell a name from a word: a model that knows `Hund` and `Hütte` is left to translate
`Hundehütte`, while `Tanaka` is copied. They also turn `DER HUND` back into `Der Hund`.
"""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Self

import regex

from nmt.text.casing import Casing
from nmt.text.languages import UNSPACED

LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
WORD = regex.compile(f"{LETTER}+", regex.V1)

# A word seen fewer times than this is taken for a name if translators mostly copied it.
_RARE = 20
_LONGEST_WORD = 60


class KnownWords:
    """`forms` maps a word in folded case to its usual case. German has `capital_nouns`."""

    def __init__(
        self, forms: Iterable[str] = (), capital_nouns: bool = False, casing: Casing = Casing()
    ) -> None:
        self.forms = {casing.fold(form): form for form in forms}
        self.capital_nouns, self.casing = capital_nouns, casing

    @classmethod
    def learn(cls, pairs: Iterable[tuple[str, str]], casing: Casing) -> tuple[Self, Self]:
        """The words of a corpus's sources, and those of them that it has more than once.

        Rare words that translators copied are names, and are left out. To the second result, words
        that the corpus has once are new, so it shows how translators treat a word that a model
        doesn't know.
        """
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
        capital_nouns = nouns > 0.12 * inside.total()
        familiar = [word for word in kept if seen[word] > 1]
        return cls(kept, capital_nouns, casing), cls(familiar, capital_nouns, casing)

    def __or__(self, newer: "KnownWords") -> "KnownWords":
        """Both sets of words. A known word keeps its case, which new pairs might get wrong."""
        forms = [*newer.forms.values(), *self.forms.values()]
        return KnownWords(forms, self.capital_nouns, newer.casing)

    def usual_form(self, word: str) -> str | None:
        """The word in its usual case, if it is known."""
        return self.forms.get(self.casing.fold(word))

    def has_all_capitalised(self, text: str) -> bool:
        """A quick test for names: if every capitalised word is known, the text has none."""
        for word in itertools.filterfalse(str.islower, text.split()):
            if word.rstrip(".,").casefold() not in self.forms:
                return False
        return True

    def is_all_capitals(self, text: str) -> bool:
        """Is the text written in capitals, as opposed to being just acronyms?"""
        if not text.isupper():
            return False
        return any(
            self.usual_form(word) != word for word in self.casing.word_in_capitals.findall(text)
        )

    def in_usual_case(self, text: str, alphabet: set[str]) -> str:
        """The text with its words in the case that the model has read them in.

        That changes words in capitals, words with a capital that `alphabet` lacks, and German nouns
        in a text that was typed with no capitals at all.
        """
        casing = self.casing
        if self.capital_nouns and text.islower():
            return WORD.sub(lambda match: self.usual_form(match[0]) or match[0], text)
        unread = casing.only_lower or not alphabet.issuperset(text)
        runs = casing.run_of_capitals.findall(text)
        if not unread and runs == list(map(self.usual_form, runs)):
            return text
        all_capitals, first = self.is_all_capitals(text), WORD.search(text)

        def readable(word: str) -> bool:
            return alphabet >= set(word) and not casing.unused_capital.search(word)

        def recase(match: regex.Match[str]) -> str:
            word = match[0]
            if not unread and word.islower():
                return word
            capitals = casing.word_in_capitals.fullmatch(word) or (
                all_capitals and casing.capital.match(word)
            )
            if not capitals and readable(word):
                return word
            form = self.usual_form(word) or casing.lower(word)
            starts = first is not None and match.start() == first.start()
            if starts or (self.capital_nouns and self.usual_form(word) is None):
                return casing.capitalize(form) if readable(casing.capitalize(form)) else form
            return form

        return WORD.sub(recase, text)

    def truecased(self, text: str) -> str:
        """The text without the capitals that words have only for being first or in a title."""

        def usual(match: regex.Match[str]) -> str:
            word = match[0]
            form = self.usual_form(word) or (
                word if self.capital_nouns else self.casing.lower(word)
            )
            return form if word.istitle() and form.islower() and len(word) > 1 else word

        return WORD.sub(usual, text)

    def is_name(self, word: str, starts_sentence: bool) -> bool:
        """Is this an unknown capitalised word, and not an inflection or compound of known ones?"""
        key = self.casing.fold(word)
        if word == word.lower() or key in self.forms:
            return False
        if len(key) > _LONGEST_WORD or not (starts_sentence or self.capital_nouns):
            return True
        return not self._is_inflected(key) and not self._is_compound(key)

    def _is_inflected(self, key: str) -> bool:
        return any(len(key) - n >= 5 and key[:-n] in self.forms for n in (1, 2))

    def _is_compound(self, key: str) -> bool:
        for split in range(3, len(key) - 3):
            head, tail = key[:split], key[split:]
            if tail in self.forms or self._is_inflected(tail):
                linked = split > 4 and head[:-1] in self.forms
                if head in self.forms or linked or (len(tail) >= 6 and self.capital_nouns):
                    return True
        return False

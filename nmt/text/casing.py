"""Letter case as a corpus uses it, which is not always as Unicode defines it."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import regex

_SCRIPTS = "Latin Cyrillic Greek Armenian Georgian Cherokee Coptic Adlam Osage Deseret".split()  # noqa: SIM905
# With fewer letters of a script than this, a corpus says nothing about how it uses case.
_FEWEST_LETTERS = 200
# In capitals, Greek leaves out the accent.
_NO_GREEK_ACCENTS = str.maketrans("άέήίόύώΆΈΉΊΌΎΏ", "αεηιουωΑΕΗΙΟΥΩ")
_FINAL_SIGMA = regex.compile(r"(?<=\p{L})σ\b")
_TURKIC_LOWER, _TURKIC_UPPER = str.maketrans("Iİ", "ıi"), str.maketrans("ıi", "Iİ")


def _letters_of(scripts: tuple[str, ...]) -> str:
    """A character class, which matches nothing if there are no scripts."""
    return "[" + "".join(rf"\p{{{script}}}" for script in scripts) + r"\p{Cs}]"


@dataclass(frozen=True)
class Casing:
    """The scripts that a corpus writes in one case only, and whether it has the Turkish i.

    Cherokee is written only in what Unicode calls upper case, and Georgian only in lower case. With
    `dotless_i`, I is the capital of ı, and İ that of i.
    """

    only_upper: tuple[str, ...] = ()
    only_lower: tuple[str, ...] = ()
    dotless_i: bool = False

    def __post_init__(self) -> None:
        if not {*self.only_upper, *self.only_lower} <= {*_SCRIPTS}:
            raise ValueError("it names an unknown script")

    @classmethod
    def learn(cls, text: str) -> Self:
        counts = Counter(text)
        upper: Counter[str] = Counter()
        lower: Counter[str] = Counter()
        for letter, count in counts.items():
            script = unicodedata.name(letter, "").partition(" ")[0].title()
            if letter.isupper():
                upper[script] += count
            elif letter.islower():
                lower[script] += count
        used = [x for x in _SCRIPTS if upper[x] + lower[x] >= _FEWEST_LETTERS]
        turkic = counts["ı"] + counts["İ"]
        return cls(
            only_upper=tuple(x for x in used if lower[x] < 0.02 * upper[x]),
            only_lower=tuple(x for x in used if upper[x] < 0.0005 * lower[x]),
            dotless_i=turkic > 0.05 * (counts["i"] + counts["I"] + turkic),
        )

    @cached_property
    def capital(self) -> regex.Pattern[str]:
        """Matches a capital letter, except in a script that the corpus has only in upper case."""
        return regex.compile(rf"[\p{{Lu}}--{_letters_of(self.only_upper)}]", regex.V1)

    @cached_property
    def run_of_capitals(self) -> regex.Pattern[str]:
        letter = rf"{self.capital.pattern}\p{{M}}*+"
        return regex.compile(f"{letter}(?:{letter})++", regex.V1)

    @cached_property
    def word_in_capitals(self) -> regex.Pattern[str]:
        return regex.compile(rf"\b(?:{self.capital.pattern}\p{{M}}*+){{2,}}+\b", regex.V1)

    @cached_property
    def unused_capital(self) -> regex.Pattern[str]:
        """Matches a capital of a script that the corpus has only in lower case."""
        return regex.compile(rf"[\p{{Lu}}&&{_letters_of(self.only_lower)}]", regex.V1)

    def fold(self, text: str) -> str:
        """A key that is the same for a word in any letter case."""
        if self.dotless_i:
            text = text.translate(_TURKIC_LOWER)
        return text.lower() if text.isascii() else text.casefold().translate(_NO_GREEK_ACCENTS)

    @cached_property
    def _raisable(self) -> regex.Pattern[str]:
        return regex.compile(rf"[\p{{Ll}}--{_letters_of(self.only_lower)}]+", regex.V1)

    def lower(self, text: str) -> str:
        table = _TURKIC_LOWER if self.dotless_i else {}
        lowered = self.capital.sub(lambda match: match[0].translate(table).lower(), text)
        return _FINAL_SIGMA.sub("ς", lowered)

    def upper(self, text: str) -> str:
        return self._raised(text).translate(_NO_GREEK_ACCENTS)

    def capitalize(self, text: str) -> str:
        """The first letter becomes a capital, and the others stay as they are."""
        return self._raised(text[:1]) + text[1:]

    def _raised(self, text: str) -> str:
        table = _TURKIC_UPPER if self.dotless_i else {}
        return self._raisable.sub(lambda match: match[0].translate(table).upper(), text)

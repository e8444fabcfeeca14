"""The forms of words: `Bücher` is one of `Buch`. The facts come from simplemma's dictionaries.

A compound that a dictionary lacks goes by its last part, as `Sperrlisten` does by `Listen`. Any
other unknown word, and every word of a language with no dictionary, is taken to have at most two
letters of ending.
"""

import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping

from nmt.text import languages

_SHORTEST_STEM, _SHORTEST_PART, _LONGEST_ENDING, _LONGEST_WORD = 4, 3, 2, 48
# A language's ways to inflect are those that at least two of so many of its words show.
_SAMPLE = 6000
_LAST_BACK_VOWEL = re.compile("[aouAOU](?=u?[^aou]*$)")
# Their nouns have few forms but a singular and a plural.
_ROMANCE = ("fr", "es", "pt", "it", "ca", "gl")
_SHOWING_NUMBER = ("en", "de", "nl", *_ROMANCE)
# simplemma's names for languages whose codes differ.
_DICTIONARIES = {"no": "nb", "sr": "hbs", "hr": "hbs", "bs": "hbs", "fil": "tl"}


def fold(word: str) -> str:
    """The word in folded case. Turkish has two i's, and a word may have been typed with either."""
    return word.replace("İ", "i").replace("ı", "i").casefold()


@functools.cache
def inflection_of(language: str | None) -> "Inflection":
    """Opening a dictionary takes up to a second."""
    if language is None:
        return Inflection({})
    from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY

    code = languages.primary(language)
    try:
        return Inflection(
            LOW_MEMORY_DICTIONARY_FACTORY.get_dictionary(_DICTIONARIES.get(code, code))
        )
    except ValueError:  # It has none for this language.
        return Inflection({})


class Inflection:
    def __init__(self, lemmas: Mapping[str, str]) -> None:
        self._lemmas = lemmas
        self.bases = functools.lru_cache(1 << 16)(self._bases)
        self.forms = functools.lru_cache(1 << 12)(self._forms)

    def lemma(self, word: str) -> str | None:
        """The word's form in a dictionary, in any case. None if the word is unknown."""
        cases = dict.fromkeys([word, word.lower(), word.capitalize()])
        return next(filter(None, map(self._lemmas.get, cases)), None)

    def could_be_word(self, part: str) -> bool:
        """Is it a word or a compound? With no dictionary, anything could be that is long enough."""
        if not self._lemmas:
            return len(part) >= _SHORTEST_STEM
        return len(part) >= _SHORTEST_PART and any(self.lemma(x) for _, x in self._parts(part))

    def _parts(self, word: str) -> Iterator[tuple[str, str]]:
        """The word as nothing and itself, and then as each start and a shorter last part."""
        yield "", word
        for at in range(2, len(word) - _SHORTEST_STEM + 1) if len(word) <= _LONGEST_WORD else ():
            yield word[:at], word[at:].capitalize() if word[0].isupper() else word[at:]

    def _bases(self, word: str) -> frozenset[str]:
        """In folded case, the word itself and each that it may be a form of."""
        bases = {word}
        for start, part in self._parts(word):
            if lemma := self.lemma(part):
                # A capital may make it another word: Laufende is a noun, and laufende is not.
                bases |= {start + lemma, start + (self._lemmas.get(part.lower()) or lemma)}
                break
        if not self.lemma(word):
            cuts = range(1, min(_LONGEST_ENDING, len(word) - _SHORTEST_STEM) + 1)
            bases |= {word[:-cut] for cut in cuts}
        return frozenset(map(fold, bases))

    def _forms(self, word: str) -> list[str]:
        """The word, and the other forms of its lemma that the dictionary has."""
        for start, part in self._parts(word):
            if lemma := self._lemmas.get(part):
                stems = (lemma, _LAST_BACK_VOWEL.sub(_with_umlaut, lemma, count=1))
                trials = (
                    stem.removesuffix(old) + new
                    for stem in dict.fromkeys(stems)
                    for old, new in self._endings
                    if stem.endswith(old)
                )
                found = [x for x in dict.fromkeys(trials) if self._lemmas.get(x) == lemma]
                joined = (start + x[0].lower() + x[1:] if start else x for x in found)
                return list(dict.fromkeys([word, *joined]))
        return [word]

    @functools.cached_property
    def _endings(self) -> list[tuple[str, str]]:
        """What a lemma loses and what it gains, commonest first."""
        changes: Counter[tuple[str, str]] = Counter({("", ""): 2})
        for form in itertools.islice(self._lemmas, 0, None, len(self._lemmas) // _SAMPLE + 1):
            lemma = self._lemmas[form]
            if shared := len(list(itertools.takewhile(bool, map(str.__eq__, lemma, form)))):
                changes[lemma[shared:], form[shared:]] += 1
        return [change for change, count in changes.most_common() if count > 1]


def is_head_first(language: str | None) -> bool:
    """Does a phrase's main noun come first, as in mots de passe, and not as in status pages?"""
    return language is not None and languages.primary(language) in _ROMANCE


def is_plural(word: str, forms: list[str], language: str | None) -> bool | None:
    """Is this one of a noun's forms its plural? None where that doesn't show."""
    if not language or languages.primary(language) not in _SHOWING_NUMBER:
        return None
    possible = set(map(fold, plurals(forms, language)))
    if fold(word) == fold(forms[0]):
        return None if fold(word) in possible and len(forms) > 1 else False
    return len(forms) == 1 or not possible.isdisjoint({fold(word), fold(word).removesuffix("n")})


def plurals(forms: list[str], language: str | None) -> list[str]:
    """Those of a noun's forms that may be its plural. The first form is the singular.

    A dictionary doesn't say which is which. In German, a form in -s is the genitive if there are
    others. One that adds -n to a plural is its dative: Monitoren, and Benutzern beside Benutzers.
    """
    singular, *others = forms
    if languages.same_language(language, "de") and singular.istitle():
        rest = [form for form in others if not form.endswith("s")]
        if rest == [singular + "n"] and rest != others and singular[-1] != "e":
            return [singular]
        others = [form for form in rest if form[:-1] not in rest] or others
    return others or forms


def _with_umlaut(vowel: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", vowel[0] + "\u0308")

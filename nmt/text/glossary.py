"""A glossary: terms, their translations, and whether a translation uses those.

With `status page → Statusseite`, the text `No status pages` has the term, inflected, and `Keine
Statusseiten` uses it. A term's capitals must be capitals in the text, so `IN` is not `in`. Its
small letters match either case.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import regex

from nmt.datatypes import Direction, Pair
from nmt.text import languages
from nmt.text.format_strings import Syntax
from nmt.text.inflection import Inflection, fold, inflection_of, is_head_first, is_plural, plurals
from nmt.text.known_words import LETTER
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import Span, masked
from nmt.text.symbols import normalize

# A term is a run of whole words and single other characters.
_TOKEN = regex.compile(rf"[{LETTER}\p{{Nd}}_]+|\s+|.", regex.V1 | regex.DOTALL)
_ADDRESS = regex.compile(r"(?<!\S)\S{1,64}?(?:://|@)\S+")
# An English word with such an ending is a verb there. A translation with fewer forms than this is
# none, so `monitored` is not held to `monitor → Monitor`.
_PARTICIPLES, _FEWEST_FORMS_OF_A_VERB = ("ed", "ing"), 8


class Occurrence(NamedTuple):
    """text[start:end] is this `form` of a `term`. Any of its `targets` translates it."""

    start: int
    end: int
    form: str
    term: str
    targets: tuple[str, ...]

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.targets[0], "term")


class _Terms:
    """Terms in one language. They are found by hashing, so the time doesn't grow with their number.

    The trie is a dict: each start of a term, in folded case, maps to the terms that end there.
    """

    def __init__(self, terms: Iterable[str], inflection: Inflection) -> None:
        self._inflection, self._trie = inflection, dict[str, list[str]]()
        for term in terms:
            tokens, key = _TOKEN.findall(term), ""
            for token in tokens:
                # The words of a phrase may be inflected in the glossary too, as in rote Karte.
                lemma = inflection.lemma(token) if len(tokens) > 1 and token.isalpha() else None
                key += fold(lemma or token) + "\0"
                self._trie.setdefault(key, [])
            self._trie[key].append(term)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The longest term at each place, left to right, with its start and end."""
        tokens, first = list(_TOKEN.finditer(text)), 0
        while first < len(tokens):
            keys, found, following = [""], None, first + 1
            for last in range(first, len(tokens)):
                token = tokens[last][0]
                bases = self._inflection.bases(token) if token.isalpha() else [fold(token)]
                longer = (
                    f"{key}{x}\0" for key in keys for x in ([" "] if token.isspace() else bases)
                )
                if not (keys := [key for key in longer if key in self._trie]):
                    break
                start, end = tokens[first].start(), tokens[last].end()
                terms = [term for key in keys for term in self._trie[key]]
                if term := _best_fit(terms, normalize(text[start:end])):
                    found, following = (start, end, term), last + 1
            if found:
                yield found
            first = following


def _best_fit(terms: list[str], text: str) -> str | None:
    """Of those whose capitals the text has, the one that is most like it."""
    words = _TOKEN.findall(text)
    fitting = [
        term
        for term in terms
        if not any(
            ours.isupper() and theirs.islower()
            for word, other in zip(_TOKEN.findall(term), words, strict=False)
            for ours, theirs in zip(word, other, strict=False)
        )
    ]
    return max(
        fitting,
        key=lambda x: (fold(x) == fold(text), sum(map(str.isupper, x)), len(x), x),
        default=None,
    )


class Glossary:
    def __init__(
        self, terms: Iterable[Pair], direction: Direction = Direction(), files: Sequence[Path] = ()
    ) -> None:
        """A source may come with several targets. The terms were read from the `files`."""
        self.direction, self.files = direction, files
        self._targets: dict[str, tuple[str, ...]] = {}
        for source, target in (map(normalize, pair) for pair in terms):
            if source and target and target not in (known := self._targets.get(source, ())):
                self._targets[source] = (*known, target)

    def __reduce__(self) -> tuple[type["Glossary"], tuple]:
        return Glossary, (self._pairs(), self.direction, self.files)

    def _pairs(self) -> list[Pair]:
        return [(source, x) for source, targets in self._targets.items() for x in targets]

    def for_direction(self, direction: Direction) -> "Glossary":
        """One that knows these languages, and so their words' forms."""
        known = self.direction.filled_from(direction)
        return self if known == self.direction else Glossary(self._pairs(), known, self.files)

    @cached_property
    def _sources(self) -> _Terms:
        return _Terms(self._targets, inflection_of(self.direction.source))

    @property
    def target_inflection(self) -> Inflection:
        return inflection_of(self.direction.target)

    def find(self, text: str) -> Iterator[Occurrence]:
        for start, end, term in self._sources.find(text):
            form, targets = normalize(text[start:end]), self._targets[term]
            is_participle = fold(form) != fold(term) and fold(form).endswith(_PARTICIPLES)
            if is_participle and languages.same_language(self.direction.source, "en"):
                targets = tuple(filter(self._may_be_a_verb, targets))
            if targets:
                yield Occurrence(start, end, form, term, targets)

    def _may_be_a_verb(self, target: str) -> bool:
        forms = (self.target_inflection.forms(word) for word in target.split() if word.islower())
        return any(len(x) >= _FEWEST_FORMS_OF_A_VERB for x in forms)

    def forms(self, word: str, occurrence: Occurrence) -> dict[str, bool]:
        """The forms of a word of its translation, and whether each fits the occurrence's number."""
        source, target = self.direction
        head = 0 if is_head_first(source) else -1
        form, term = occurrence.form.split()[head], occurrence.term.split()[head]
        plural = is_plural(form, inflection_of(source).forms(term), source)
        forms = self.target_inflection.forms(word)
        if plural is None or len(forms) >= _FEWEST_FORMS_OF_A_VERB:
            return dict.fromkeys(forms, True)
        expected = plurals(forms, target) if plural else [word]
        return {form: form in expected for form in forms}

    def missing(self, occurrences: Iterable[Occurrence], translation: str) -> list[Occurrence]:
        """Those that the translation has no use of a target left for."""
        text, left, missing = normalize(translation), Counter[str](), []
        counted: set[str] = set()
        for occurrence in occurrences:
            for target in occurrence.targets:
                if target not in counted:
                    counted.add(target)
                    left[target] = _uses(target, text, self.target_inflection)
                if left[target] > 0:
                    left[target] -= 1
                    break
            else:
                missing.append(occurrence)
        return missing

    def is_broken_by(self, source: str, translation: str) -> bool:
        return self.count_uses([source], [translation])[1] > 0

    def count_uses(self, sources: Iterable[str], translations: Iterable[str]) -> tuple[int, int]:
        """How many terms some texts have, and how many of those their translations lack."""
        terms = missing = 0
        for source, translation in zip(sources, translations, strict=True):
            if occurrences := list(self.find(_prose(source))):
                terms += len(occurrences)
                missing += len(self.missing(occurrences, _prose(translation)))
        return terms, missing


def _prose(text: str) -> str:
    """The text without its placeholders, tags and addresses, which have no terms in them."""
    return _ADDRESS.sub(" ", masked(text, find_syntax(text, Syntax()), " "))


def _uses(term: str, text: str, inflection: Inflection) -> int:
    """How often the text has a form of this term. One with a capital may be in a compound."""
    found = list(_Terms([term], inflection).find(text))
    if not (term.istitle() and term.isalpha()):
        return len(found)
    starts = {start for start, _, _ in found}
    others = (x[0] for x in _TOKEN.finditer(text) if x.start() not in starts and x[0][0].isupper())
    return len(found) + sum(_is_compound_of(term, word.lower(), inflection) for word in others)


def _is_compound_of(term: str, word: str, inflection: Inflection) -> bool:
    """`Seitentitel` and `Startseite` are compounds of `Seite`. `Antwort` is none of `Ort`."""

    def is_term(part: str) -> bool:
        return any(fold(term) in inflection.bases(x.capitalize()) for x in _unlinked(part))

    def is_other(part: str) -> bool:
        return not part or any(map(inflection.could_be_word, {part, part.removesuffix("s")}))

    shortest, longest = len(term) - 1, len(term) + 3
    return any(
        is_term(word[start:end]) and is_other(word[:start]) and is_other(word[end:])
        for start in range(len(word) - shortest + 1)
        if _bare(word[start : start + 2]) == _bare(term[:2])
        for end in range(start + shortest, min(len(word), start + longest) + 1)
    )


def _unlinked(part: str) -> set[str]:
    """A part of a compound may gain an s or lose an e, as in Arbeitsplatz and Suchmaschine."""
    return {part, part.removesuffix("s"), part + "e"}


def _bare(text: str) -> str:
    return text.lower().translate(str.maketrans("äöü", "aou"))

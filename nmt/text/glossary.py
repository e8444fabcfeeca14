"""A glossary: source terms, matched in any letter case, and their required translations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import regex

from nmt.text.known_words import LETTER
from nmt.text.spans import Span
from nmt.text.symbols import normalize

# A term is a run of whole words and single other characters.
_TOKEN = regex.compile(rf"[{LETTER}\p{{Nd}}_]+|\s+|.", regex.V1 | regex.DOTALL)
_JOINED = regex.compile(rf"[{LETTER}\p{{Nd}}]{{2}}", regex.V1)
_SHORTEST_STEM = 4


def _key(token: str) -> str:
    """A token in folded case. Turkish has two i's, and a term may have been typed with either."""
    return " " if token.isspace() else token.replace("İ", "i").replace("ı", "i").casefold()


def missing_terms(terms: Iterable[str], translation: str) -> set[str]:
    """The target terms that a translation contains less often than they are listed."""
    text = normalize(translation)
    return {term for term, count in Counter(terms).items() if _occurrences(term, text) < count}


def _occurrences(term: str, text: str) -> int:
    """How often the text uses a target term.

    The term may have an ending or a first capital, and a capitalised one may end a compound. A very
    short term must be a whole word, since many words would contain it by chance.
    """
    count = 0
    for form in {term, term[:1].upper() + term[1:], term.upper() if text.isupper() else term}:
        for start in _places(form, text):
            opens = not _JOINED.match(text[start - 1 : start] + form[0])
            closes = not _JOINED.match(text[start + len(form) - 1 : start + len(form) + 1])
            count += opens and (closes or len(term) >= _SHORTEST_STEM)
    if term.istitle() and len(term) >= _SHORTEST_STEM:
        inside = _places(term[0].lower() + term[1:], text)
        count += sum(start >= 3 and text[start - 3 : start].isalpha() for start in inside)
    return count


def _places(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + len(part))


class Glossary:
    """Terms are looked up by hashing, so a line's cost doesn't grow with the number of terms."""

    def __init__(self, terms: Mapping[str, str], files: Sequence[Path] = ()) -> None:
        """`files` are those that the terms were read from."""
        self.files = files
        self._exact = {normalize(source): normalize(target) for source, target in terms.items()}
        # A trie in a dict: a term in folded case maps to its translation, and each prefix to "".
        self._folded: dict[str, str] = {}
        for source, target in self._exact.items():
            key = ""
            for token in _TOKEN.findall(source):
                key += _key(token)
                self._folded.setdefault(key, "")
            self._folded[key] = target

    def find(self, text: str) -> Iterator[Span]:
        """The longest term at each place, left to right. A span's `text` is the target term."""
        tokens, first = list(_TOKEN.finditer(text)), 0
        while first < len(tokens):
            key, found, following = "", None, first + 1
            for last in range(first, len(tokens)):
                key += _key(tokens[last][0])
                if key not in self._folded:
                    break
                if self._folded[key]:
                    start, end = tokens[first].start(), tokens[last].end()
                    target = self._exact.get(normalize(text[start:end])) or self._folded[key]
                    found, following = Span(start, end, target, "term"), last + 1
            if found:
                yield found
            first = following

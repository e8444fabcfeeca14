"""Inline codes: a document's markup as single private-use characters within its text.

A reader turns `Ein <b>Hund</b>` into `Ein (Hund)`, where each bracket stands for one code, and
keeps what each code means in a `Codes`. The translator carries the codes through, and the reader
then puts the markup back. text/symbols.py has the ranges of characters.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

import regex

from nmt.errors import DataError
from nmt.text.layout import visible
from nmt.text.symbols import (
    FREE_WORDS,
    INLINE_CLOSINGS,
    INLINE_MARKS,
    INLINE_OPENINGS,
    INLINE_WORDS,
    ORDERED_WORDS,
    normalize,
    one_of,
)

T = TypeVar("T")

_CODE = re.compile(f"([{chr(INLINE_MARKS[0])}-{chr(INLINE_WORDS[-1])}])")
_OPENING, _CLOSING, _MARK = map(one_of, (INLINE_OPENINGS, INLINE_CLOSINGS, INLINE_MARKS))
_ANY = f"(?:{_OPENING}|{_CLOSING}|{_MARK})"
_LETTERS = r"[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}]*+"
_BROKEN_WORD = regex.compile(rf"(?<![\p{{L}}\p{{M}}]){_LETTERS}(?:{_ANY}++(?=\p{{Ll}}){_LETTERS})+")
_AFTER_OPENING = regex.compile(f"(?<!{_OPENING})({_OPENING}++)( +)")
_TAG = re.compile("<[^<>]*>")
_SPACED_MARK = re.compile(f" ?({_MARK}) ?")
_BEFORE_CLOSING = regex.compile(f"(?<! )( ++)({_CLOSING}+)")


def around_words(text: str) -> str:
    """Move codes out of the middle of words, and spaces out of the edges of pairs."""

    def rejoined(word: regex.Match[str]) -> str:
        parts = split(word[0])
        letters, codes = "".join(parts[::2]), "".join(parts[1::2])
        after = codes.lstrip("".join(x for x in codes if ord(x) in INLINE_OPENINGS))
        return codes.removesuffix(after) + letters + after

    return spaces_outside(_BROKEN_WORD.sub(rejoined, text)) if _CODE.search(text) else text


def spaces_outside(text: str) -> str:
    """Move spaces at the edges of a pair's content to outside the pair."""
    return _BEFORE_CLOSING.sub(r"\2\1", _AFTER_OPENING.sub(r"\2\1", text))


def is_same(source: str, translation: str) -> bool:
    """Do the texts look the same to a reader? Then the source is best left as it is written."""
    shown = (normalize(visible(spaces_outside(text))) for text in (source, translation))
    return len({_SPACED_MARK.sub(r"\1", text) for text in shown}) == 1


def nesting(text: str) -> list[tuple[str, str]]:
    """A text's codes, sorted, each with the opening code that it closes, or else ""."""
    found, opened = [], []
    for code in _CODE.findall(text):
        if ord(code) in INLINE_OPENINGS:
            opened.append(code)
        found.append((code, opened.pop() if ord(code) in INLINE_CLOSINGS and opened else ""))
    return sorted(found)


def split(text: str) -> list[str]:
    """Split a text at its codes. Even items are text, perhaps empty, and odd ones are codes."""
    return _CODE.split(text)


def as_read(text: str, markup: Mapping[str, str]) -> str:
    """The text with no codes. One that stands for a word gives way to its `markup` without tags."""

    def shown(code: re.Match[str]) -> str:
        own = markup.get(code[0], "") if ord(code[0]) in INLINE_WORDS else ""
        return html.unescape(_TAG.sub("", own)) or own.strip("<>")

    return _CODE.sub(shown, text)


def with_codes_of(
    text: str, markup: Mapping[str, str], source: str, source_markup: Mapping[str, str]
) -> str | None:
    """A translation with the codes that the same markup has in its source. None if they differ."""
    unused = defaultdict(list)
    for code in reversed(_CODE.findall(source)):
        unused[source_markup.get(code)].append(code)
    try:
        coded = _CODE.sub(lambda code: unused[markup.get(code[0])].pop(), text)
    except IndexError:
        return None
    return coded if nesting(coded) == nesting(source) else None


class Codes(Generic[T]):
    """Hands out the codes of one passage, and remembers the markup that each stands for."""

    def __init__(self) -> None:
        self._meanings: dict[str, T | str] = {}
        self._used: Counter[range] = Counter()
        self._compounds: dict[str, str] = {}

    def _add(self, codes: range, meaning: T | str) -> str:
        if self._used[codes] == len(codes):
            raise DataError(
                f"A segment has more tags of one kind than the limit of {len(codes):,}."
            )
        code = chr(codes[self._used[codes]])
        self._used[codes] += 1
        self._meanings[code] = meaning
        return code

    def mark(self, meaning: T) -> str:
        """A code that stands between words."""
        return self._add(INLINE_MARKS, meaning)

    def opening(self, meaning: T) -> str:
        """A code that begins a pair, such as a bold phrase or a link."""
        return self._add(INLINE_OPENINGS, meaning)

    def closing(self, meaning: T) -> str:
        """A code that ends the pair that was opened last."""
        return self._add(INLINE_CLOSINGS, meaning)

    def word(self, meaning: T | str) -> str:
        """A code that stands for a word, and keeps its order among other such codes, as %s must."""
        return self._add(ORDERED_WORDS, meaning)

    def free_word(self, meaning: T | str) -> str:
        """A code that stands for a word, and may move to wherever the translation needs it."""
        return self._add(FREE_WORDS, meaning)

    def joined(self, text: str, pattern: str) -> str:
        """The text with one word in place of each match, which may hold text and other codes."""

        def as_one(match: regex.Match[str]) -> str:
            self._compounds[code := self.free_word("")] = match[0]
            return code

        return regex.sub(pattern, as_one, text)

    def with_formulas(self, text: str, subscripts: str) -> str:
        """The text with one word for each formula, such as H₂O. `subscripts` are their codes."""
        sign = r"[\p{Latin}\p{Greek}\d]"
        return (
            self.joined(text, rf"(?<!{sign})(?:{sign}*+[{subscripts}])++{sign}*+")
            if subscripts
            else text
        )

    def markup(self, written: Callable[[T], str]) -> dict[str, str]:
        """What each code stands for, as text."""
        return {
            code: "".join(x if isinstance(x, str) else written(x) for x in self.split(code))
            for code in self._meanings
        }

    def protect(self, text: str) -> str:
        """Escape any private-use characters in the document's text, by giving each a code."""
        return _CODE.sub(lambda match: self.word(match[0]), text)

    def split(self, text: str) -> Iterator[T | str]:
        """A translation as its stretches of text, and the meanings of the codes between them."""
        for index, part in enumerate(split(text)):
            if index % 2 and part in self._compounds:
                yield from self.split(self._compounds[part])
            else:
                yield self._meanings.get(part, "") if index % 2 else part

"""Inline codes as single characters, which the translator carries through."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Generic, TypeVar

import regex

from nmt.errors import DataError
from nmt.text.structure import visible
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
_SPACED_MARK = re.compile(f" ?({_MARK}) ?")
_BEFORE_CLOSING = regex.compile(f"(?<! )( ++)({_CLOSING}+)")


def around_words(text: str) -> str:
    """No code cuts a word in two, and no pair holds a space at its edge."""

    def mended(word: regex.Match[str]) -> str:
        parts = split(word[0])
        letters, codes = "".join(parts[::2]), "".join(parts[1::2])
        after = codes.lstrip("".join(x for x in codes if ord(x) in INLINE_OPENINGS))
        return codes.removesuffix(after) + letters + after

    return spaces_outside(_BROKEN_WORD.sub(mended, text)) if _CODE.search(text) else text


def spaces_outside(text: str) -> str:
    return _BEFORE_CLOSING.sub(r"\2\1", _AFTER_OPENING.sub(r"\2\1", text))


def is_same(source: str, translation: str) -> bool:
    """Do they differ only in what can't be seen? Then the source is best left as it is written."""
    shown = (normalize(visible(spaces_outside(text))) for text in (source, translation))
    return len({_SPACED_MARK.sub(r"\1", text) for text in shown}) == 1


def nesting(text: str) -> list[tuple[str, str]]:
    """A text's codes, sorted, and beside each closing one the code that it closes."""
    found, opened = [], []
    for code in _CODE.findall(text):
        if ord(code) in INLINE_OPENINGS:
            opened.append(code)
        found.append((code, opened.pop() if ord(code) in INLINE_CLOSINGS and opened else ""))
    return sorted(found)


def split(text: str) -> list[str]:
    """Text and codes in turn, with text first and last."""
    return _CODE.split(text)


class Codes(Generic[T]):
    """The codes of one segment."""

    def __init__(self) -> None:
        self._meanings: dict[str, T | str] = {}
        self._used: Counter[range] = Counter()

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
        return self._add(INLINE_OPENINGS, meaning)

    def closing(self, meaning: T) -> str:
        """A code that ends the pair that was opened last."""
        return self._add(INLINE_CLOSINGS, meaning)

    def word(self, meaning: T | str) -> str:
        """A code that stands for a word, and keeps its order among its like."""
        return self._add(ORDERED_WORDS, meaning)

    def free_word(self, meaning: T | str) -> str:
        """A code that goes wherever the translation has its word."""
        return self._add(FREE_WORDS, meaning)

    def items(self) -> Iterator[tuple[str, T | str]]:
        return iter(self._meanings.items())

    def protect(self, text: str) -> str:
        """Text in which characters that look like codes have become codes for themselves."""
        return _CODE.sub(lambda match: self.word(match[0]), text)

    def split(self, text: str) -> Iterator[T | str]:
        for index, part in enumerate(split(text)):
            yield self._meanings.get(part, "") if index % 2 else part

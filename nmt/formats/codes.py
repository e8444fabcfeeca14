"""Inline codes as single characters, which the translator carries through in order."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Generic, TypeVar

from nmt.errors import DataError
from nmt.text.symbols import INLINE_CLOSINGS, INLINE_MARKS, INLINE_OPENINGS, INLINE_WORDS

T = TypeVar("T")

_CODE = re.compile(f"([{chr(INLINE_MARKS[0])}-{chr(INLINE_WORDS[-1])}])")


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
        """A code that stands for a word."""
        return self._add(INLINE_WORDS, meaning)

    def protect(self, text: str) -> str:
        """Text in which characters that look like codes have become codes for themselves."""
        return _CODE.sub(lambda match: self.word(match[0]), text)

    def split(self, text: str) -> Iterator[T | str]:
        for index, part in enumerate(split(text)):
            yield self._meanings.get(part, "") if index % 2 else part

"""Inline codes as single characters, which the translator carries through in order."""

import re
from collections.abc import Iterator
from typing import Generic, TypeVar

from nmt.errors import DataError
from nmt.text.symbols import FIRST_INLINE_MARK, FIRST_INLINE_WORD

T = TypeVar("T")

MAX_CODES = 60_000
_CODE = re.compile(f"([{chr(FIRST_INLINE_MARK)}-\U0010ffff])")


class Codes(Generic[T]):
    """The codes of one segment."""

    def __init__(self) -> None:
        self._meanings: dict[str, T | str] = {}

    def _add(self, first: int, meaning: T | str) -> str:
        if len(self._meanings) == MAX_CODES:
            raise DataError(f"A segment has more inline tags than the limit of {MAX_CODES:,}.")
        code = chr(first + len(self._meanings))
        self._meanings[code] = meaning
        return code

    def mark(self, meaning: T) -> str:
        """A code that stands between words."""
        return self._add(FIRST_INLINE_MARK, meaning)

    def word(self, meaning: T | str) -> str:
        """A code that stands for a word."""
        return self._add(FIRST_INLINE_WORD, meaning)

    def protect(self, text: str) -> str:
        """Text in which characters that look like codes have become codes for themselves."""
        return _CODE.sub(lambda match: self.word(match[0]), text)

    def split(self, text: str) -> Iterator[T | str]:
        for index, part in enumerate(_CODE.split(text)):
            yield self._meanings.get(part, "") if index % 2 else part

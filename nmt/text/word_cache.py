"""A cache for a function of words. A corpus has few different words, and each very often."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# How many words are kept, which takes about 25 MB, and the most characters that such a word has.
_MOST_WORDS, _LONGEST = 170_000, 32


class WordCache(dict[str, T]):
    """A dict, so that a word that is there costs no call of Python code."""

    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> T:
        value = self._compute(word)
        if len(word) <= _LONGEST and len(self) < _MOST_WORDS:
            self[word] = value
        return value

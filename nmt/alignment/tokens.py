"""Turns sentences into the tokens that are compared: stems for a lexicon, and groups of letters.

`Expédition` has the stem `exped`, and the groups `<expe`, `exped`, … which `expedition` has
too. In a script whose signs are syllables or words, every two signs in a row count as a stem.
"""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import regex

from nmt.datatypes import Sentences
from nmt.text.languages import UNSPACED

_WORD = regex.compile(r"[\p{L}\p{M}]+|\d+|[^\w\s]")
_ACCENTS = regex.compile("[\u0300-\u036f]")
_SYLLABIC = regex.compile(
    rf"[{UNSPACED}\p{{Hangul}}\p{{Cherokee}}\p{{Ethiopic}}\p{{Canadian_Aboriginal}}\p{{Yi}}\p{{Vai}}]"
)
_HAN = regex.compile(r"\p{Han}")
_STEM, _GROUP = 5, 5  # In letters.


class Tokenized:
    """Both sides' sentences, as numbers of what stands between their spaces."""

    def __init__(self, sides: Iterable[Iterable[str]]) -> None:
        numbers: defaultdict[str, int] = defaultdict(lambda: len(numbers))
        self._sides = []
        for side in sides:
            tokens, lengths = array("i"), array("i")
            for chunks in map(str.split, side):
                tokens.extend(map(numbers.__getitem__, chunks))
                lengths.append(len(chunks))
            self._sides.append(Sentences(*(np.frombuffer(x, np.int32) for x in (tokens, lengths))))
        self._chunks = list(numbers)
        numbers.default_factory = None  # It refers to itself, which would keep it alive.
        self._words = [_WORD.findall(_folded(chunk)) for chunk in self._chunks]

    def stems(self) -> tuple[list[Sentences], int]:
        """Both sides, and the size of their vocabulary."""
        return self._named(_stems)

    def letter_groups(self) -> tuple[list[Sentences], int]:
        return self._named(_letter_groups)

    def subwords(self, encode_all: Callable[[Sequence[str]], list[list[int]]]) -> list[Sentences]:
        return self._expanded(Sentences.of(encode_all(self._chunks)))

    def _named(self, split: Callable[[str], list[str]]) -> tuple[list[Sentences], int]:
        numbers: dict[str, int] = {}
        rows = [
            [numbers.setdefault(x, len(numbers)) for word in words for x in split(word)]
            for words in self._words
        ]
        return self._expanded(Sentences.of(rows)), max(1, len(numbers))

    def _expanded(self, chunks: Sentences) -> list[Sentences]:
        """Both sides, with each chunk replaced by its row of `chunks`."""
        sides = []
        for side in self._sides:
            ends = np.append(0, np.cumsum(chunks.lengths[side.tokens]))
            lengths = ends[side.starts + side.lengths] - ends[side.starts]
            blocks = np.array_split(side.tokens, 1 + len(side.tokens) // 100_000)
            tokens = np.concatenate([chunks.select(block).flat() for block in blocks])
            sides.append(Sentences(tokens, lengths.astype(np.int32)))
        return sides


def _folded(text: str) -> str:
    """In small letters with no accents, and with ASCII's digits."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return "".join(str(unicodedata.decimal(x, x)) for x in unicodedata.normalize("NFC", bare))


def _stems(word: str) -> list[str]:
    if word.isascii() or not _SYLLABIC.search(word):
        return [word[:_STEM]]
    return _runs(word, 2) + _HAN.findall(word)


def _letter_groups(word: str) -> list[str]:
    """A number counts twice, since translators hardly ever change one."""
    if word.isdigit():
        return [word] * 2
    return (
        _runs(f"<{word}>", _GROUP) if word.isascii() or not _SYLLABIC.search(word) else _stems(word)
    )


def _runs(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(max(1, len(text) - size + 1))]

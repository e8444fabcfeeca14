"""Tells whether a text is plainly not in the language of a corpus's targets.

Other subjects and other spellings of one language differ as much as some languages do. So only
three clear signs count: the text is spelled more like the sources, it has other letters, or it
and the targets each lack the other's commonest words.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

import regex

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_FEWEST_WORDS, _COMMONEST = 150, 20
# How much more like the sources a text must be spelled, and how unlike the targets' its letters.
_MARGIN, _LEAST_LIKENESS_OF_LETTERS = 0.15, 0.2
# The commonest words tell only if they are this share of a text. They are lacking from another if
# they have less than this part of that share there.
_TELLING_SHARE, _LACKING = 0.25, 0.09


class Spelling(NamedTuple):
    """How often a text has each word, each letter and each three letters in a row."""

    words: Counter[str]
    letters: Counter[str]
    groups: Counter[str]

    @classmethod
    def of(cls, lines: Iterable[str]) -> Self:
        words = [word for line in lines for word in _WORD.findall(line.casefold())]
        text = " ".join(["", *words, ""])
        groups = map("".join, zip(text, text[1:], text[2:], strict=False))
        return cls(Counter(words), Counter("".join(words)), Counter(groups))


def is_another_language(text: Spelling, targets: Spelling, sources: Spelling) -> bool:
    if _likeness(text.groups, sources.groups) > _likeness(text.groups, targets.groups) + _MARGIN:
        return True
    if text.letters and _likeness(text.letters, targets.letters) < _LEAST_LIKENESS_OF_LETTERS:
        return True
    is_enough = min(text.words.total(), targets.words.total()) >= _FEWEST_WORDS
    return is_enough and _lacks(text.words, targets.words) and _lacks(targets.words, text.words)


def _likeness(first: Counter[str], second: Counter[str]) -> float:
    """From 0 to 1: the Bhattacharyya coefficient of the two distributions."""
    shared = sum(math.sqrt(count * second[item]) for item, count in first.items())
    return shared / math.sqrt(max(1, first.total() * second.total()))


def _lacks(words: Counter[str], other: Counter[str]) -> bool:
    """Does a text lack the other's commonest words? One word that both have counts only once."""
    usual = {word: count / other.total() for word, count in other.most_common(_COMMONEST)}
    found = sum(min(share, words[word] / words.total()) for word, share in usual.items())
    return sum(usual.values()) >= _TELLING_SHARE and found < _LACKING * sum(usual.values())

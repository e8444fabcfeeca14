"""Perplexity, which is exp of the cross-entropy, per token, per word and per byte."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import regex

from nmt.text.languages import UNSPACED

_WORD = regex.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")


def _exp(x: float) -> float:
    return math.exp(x) if x < 700 else math.inf


class PairScore(NamedTuple):
    """The natural log-probability of a target given its source, over so many tokens."""

    log_prob: float
    tokens: int

    @property
    def perplexity(self) -> float:
        return _exp(-self.log_prob / self.tokens)


@dataclass(frozen=True)
class Likelihood:
    """A text's natural log-probability. Each line's end counts as a token, a word and a byte."""

    log_prob: float
    tokens: int
    words: int
    bytes: int

    @classmethod
    def of(cls, log_prob: float, tokens: int, lines: Iterable[str], spaced: bool = True) -> Self:
        """Unless `spaced`, each character of a script such as Chinese counts as a word."""
        words = size = 0
        for line in lines:
            words += len(line.split() if spaced else _WORD.findall(line)) + 1
            size += len(line.encode()) + 1
        return cls(float(log_prob), int(tokens), words, size)

    @property
    def perplexity(self) -> float:
        return _exp(-self.log_prob / self.tokens)

    @property
    def word_perplexity(self) -> float:
        return _exp(-self.log_prob / self.words)

    @property
    def bits_per_byte(self) -> float:
        return -self.log_prob / math.log(2) / self.bytes

    def as_dict(self) -> dict[str, float]:
        names = ("perplexity", "word_perplexity", "bits_per_byte", "tokens")
        return {name: getattr(self, name) for name in names}

"""Detects and removes stutter: a model that doesn't know when to stop says a word again."""

import itertools
import operator
from collections import Counter

import regex

from nmt.text.conventions import Conventions

_WORD = r"[\p{L}\p{M}][\p{L}\p{M}'’+\d]*+"
# A word, or two, and then the same again.
_AGAIN = regex.compile(
    rf"(?i)(?<![^\s\p{{Pi}}\p{{Ps}}\"])({_WORD}(?: {_WORD})??)(?:,? \1(?![\w'’+\-]))+"
)
_WITHIN_A_WORD = regex.compile(r"(?i)(\p{L}{4,20})-?\1")
_WORDS = regex.compile(_WORD)
_AROUND_WORDS = '.,!?:;…"“”„«»‘‹›()[]{}<>/。！？।'
_SHORT_WORDS = 3


def doubled(text: str) -> list[str]:
    """The words, or pairs of words, that stand twice in a row in a text, in lower case."""
    words = list(map(str.strip, text.lower().split(), itertools.repeat(_AROUND_WORDS)))
    if not any(map(operator.eq, words, words[1:])) and not any(map(operator.eq, words, words[2:])):
        return []
    return [match[1].lower() for match in _AGAIN.finditer(text)]


def reduplicates(text: str) -> bool:
    """Does the text repeat a word, or a stem within a word, as some languages do by rule?"""
    return bool(doubled(text) or _WITHIN_A_WORD.search(text))


def without_stutter(source: str, output: str, conventions: Conventions) -> str:
    """The output without repeated words, unless the source or the target language has such."""
    if conventions.reduplicates:
        return output
    if not conventions.doubled.issuperset(doubled(output)) and not doubled(source):
        output = _AGAIN.sub(lambda m: m[0] if m[1].lower() in conventions.doubled else m[1], output)
    if source.count(" ") < _SHORT_WORDS and len(source) < 60:
        output = _up_to_an_echo(source, output, conventions)
    return output


def _up_to_an_echo(source: str, output: str, conventions: Conventions) -> str:
    """Cut the translation of a word or two off where it starts over, as in `Dog and dogs`."""
    given = Counter(word.lower() for word in _WORDS.findall(source))
    if not given or max(given.values()) > 1 or len(output) < 1.5 * len(source):
        return output
    said: list[regex.Match[str]] = []
    for match in _WORDS.finditer(output):
        word = match[0].lower()
        if word not in conventions.doubled and any(_echoes(word, x[0].lower()) for x in said):
            # A short word before the echo, such as `and`, belongs to it.
            last = said[-2] if len(said) > len(given) and len(said[-1][0]) <= 3 else said[-1]
            kept, rest = output[: last.end()], output[last.end() :]
            return kept + "".join(regex.findall(r" ?[\ufdd0-\ufddd]|[.!?]$", rest))
        said.append(match)
    return output


def _echoes(word: str, earlier: str) -> bool:
    shorter, longer = sorted((word, earlier), key=len)
    return len(shorter) >= 3 and longer.startswith(shorter) and len(longer) - len(shorter) <= 1

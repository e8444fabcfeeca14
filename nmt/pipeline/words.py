"""A translation's words, each with the places in the source that it came from.

Alignments link tokens. Here they become links between characters of the finished texts: for `Die
Haustür.` and `The front door.`, the word `door` has the range 10:14, and comes from offset 8.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from nmt.text.languages import UNSPACED
from nmt.text.layout import visible

_LETTERS = rf"[\w--{UNSPACED}]"
# A run of letters and digits, a character of a script with no spaces, or a slot: these are group 1.
# Or else a mark of punctuation, which may be doubled to escape it.
_UNIT = regex.compile(rf"(?V1)({_LETTERS}+|[{UNSPACED}]\p{{M}}*|[\ufdd0-\ufddd])|(\S)\2*")
_SPACED_WORD, _PUNCTUATION = regex.compile(r"\S+"), regex.compile(r"\p{P}+")
# A word is aligned to each source word that has this share of its strongest one's links.
_LEAST_SHARE = 0.5


class Word(NamedTuple):
    """text[start:end]. Each of its `links` is an offset in the source, and a weight.

    A word that the model didn't write, such as a slot's, has one link: to the start of the
    `source_width` characters that it stands for. An `ordered` one is a placeholder that must keep
    its order among other such.
    """

    start: int
    end: int
    links: Sequence[tuple[int, float]]
    is_punctuation: bool = False
    source_width: int = 0
    ordered: bool = False

    def moved(self, by: int, source_by: int) -> "Word":
        links = [(source_by + offset, weight) for offset, weight in self.links]
        return self._replace(start=self.start + by, end=self.end + by, links=links)

    @property
    def copied(self) -> bool:
        """Does it match its source character for character?"""
        return self.source_width == self.end - self.start


class Aligned(NamedTuple):
    """A text and its translation. `words` is None where nothing was moved, or nobody asked."""

    source: str
    text: str
    words: list[Word] | None = None

    def all_words(self) -> list[Word]:
        """If it has no `words`, then those between white space are linked in their order."""
        if self.words is not None:
            return self.words
        sources, words = [x.span() for x in _SPACED_WORD.finditer(self.source)] or [(0, 0)], []
        for index, match in enumerate(_SPACED_WORD.finditer(self.text)):
            start, end = sources[min(index, len(sources) - 1)]
            is_punctuation = _PUNCTUATION.fullmatch(match[0]) is not None
            width = 0 if is_punctuation else end - start
            words.append(Word(match.start(), match.end(), [(start, 1.0)], is_punctuation, width))
        return words


def token_offsets(widths: Sequence[int], characters: Sequence[int]) -> list[int]:
    """Where in a text the middle of each token is.

    `widths` are the tokens' numbers of characters, and `characters` the offsets of the text's, both
    without spaces. Restoring case and punctuation may have changed the text's length a little.
    """
    scale, last = len(characters) / max(1, sum(widths)), len(characters) - 1
    middles = zip(itertools.accumulate(widths), widths, strict=True)
    return [characters[min(last, int((end - width / 2) * scale))] for end, width in middles]


def character_offsets(text: str, start: int = 0) -> list[int]:
    """The offset of each character but white space, counted from `start`."""
    return [at for at, character in enumerate(text, start) if not character.isspace()]


def linked_words(text: str, links: Sequence[tuple[int, int, float]]) -> list[Word]:
    """The words of a text. Each link is a token's offset in it, its source's, and their weight."""
    words, taken = [], 0
    for unit in _UNIT.finditer(text):
        start, end = unit.span()
        own = []
        while taken < len(links) and links[taken][0] < end:
            own.append(links[taken][1:])
            taken += 1
        if not own and unit[1] and links:  # It shares a token, as Chinese characters may.
            around = links[max(0, taken - 1) : taken + 1]
            own.append(min(around, key=lambda link: abs(link[0] - start))[1:])
        words.append(Word(start, end, own, not unit[1]))
    return words


def filled(text: str, words: list[Word], contents: Mapping[str, Word]) -> Iterator[Word]:
    """The words, once each slot character of the text has given way to its content's word."""
    shift = 0
    for word in words:
        start = word.start + shift
        if content := contents.get(text[word.start]):
            yield content._replace(start=start, end=start + content.end)
            shift += content.end - 1
        else:
            yield word._replace(start=start, end=word.end + shift) if shift else word


def joined(parts: Sequence[Aligned]) -> Aligned:
    words, source_at, at = list[Word](), 0, 0
    for part in parts:
        words += [word.moved(at, source_at) for word in part.all_words()]
        source_at, at = source_at + len(part.source), at + len(part.text)
    return Aligned("".join(x.source for x in parts), "".join(x.text for x in parts), words)


def word_pairs(line: str, aligned: Aligned) -> tuple[tuple[int, int], ...]:
    """Pairs of (source word, target word), counted from 0 at white space.

    `line` is the source as it was given, which may have had words of invisible characters.
    """
    numbers = [i for i, word in enumerate(line.split()) if visible(word)]
    source_starts, starts = (
        [match.start() for match in _SPACED_WORD.finditer(x)] for x in aligned[:2]
    )
    weights: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for word in aligned.all_words():
        # A slot may hold several words, such as a name's.
        inner = [match.start() for match in _SPACED_WORD.finditer(aligned.text, *word[:2])]
        for at, (offset, weight) in itertools.product(inner, word.links):
            offset += at - word.start if word.copied else 0
            source = min(max(0, bisect.bisect(source_starts, offset) - 1), len(numbers) - 1)
            # Punctuation speaks for its word only if nothing else does.
            weights[bisect.bisect(starts, at) - 1][source] += weight / (1 + 9 * word.is_punctuation)
    pairs = [
        (numbers[source], target)
        for target, sources in weights.items()
        for source, weight in sources.items()
        if numbers and weight >= _LEAST_SHARE * max(sources.values())
    ]
    return tuple(sorted(pairs))

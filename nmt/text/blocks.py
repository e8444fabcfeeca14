"""A block of running text with its protected spans, and the places where it can be split."""

from dataclasses import dataclass, field

import regex

from nmt.text.format_strings import Syntax
from nmt.text.glossary import Glossary
from nmt.text.sentence_splitter import sentence_starts
from nmt.text.slots import SpanIndex
from nmt.text.spans import Span, masked

# Where a sentence may be split, best first: at strong punctuation, and at a comma or a dash.
_AT_PUNCTUATION = [regex.compile(r"[.!?;:]\W?\s|[。！？；：]"), regex.compile(r"[,–—]\s|[，、]")]
# One that is too long for the model may also be split at a space, or between any two characters.
_ANYWHERE = [*_AT_PUNCTUATION, regex.compile(r"\s"), regex.compile(r"\X")]
# These two keep the time linear in a very long line: characters, and candidate places.
_NEAR_THE_MIDDLE, _MOST_CANDIDATES = 500, 50


@dataclass(frozen=True)
class SegmentOptions:
    """How a text is segmented.

    With `as_is`, only glossary terms and the declared `syntax` are protected, and only overlong
    text is split. A `document`'s text keeps its line breaks; any other comes back as one line.

    The segmenter sets the last two itself. If `forced_terms` is not None, exactly those terms of
    the glossary get slots. `nesting` counts the messages, such as plurals, that the text is within.
    """

    as_is: bool = False
    glossary: Glossary | None = None
    syntax: Syntax = field(default_factory=Syntax)
    document: bool = False
    forced_terms: frozenset[str] | None = None
    nesting: int = 0


class Block:
    """A paragraph, list item or cell. Its only layout is the line breaks of wrapped sentences.

    `mask` is the text with zeros for each span that stands for a word, and spaces for each tag. So
    a pattern can look for words and punctuation in it without finding those inside a span.
    """

    def __init__(self, text: str, spans: list[Span], options: SegmentOptions) -> None:
        self.text, self.spans, self.options = text, spans, options
        self.mask = masked(text, spans, "0")
        self.index = SpanIndex(spans, self.mask)

    def sentence_bounds(self, language: str | None) -> list[int]:
        """The offset at which each sentence starts, and lastly the end of the text."""
        starts = []
        if not self.options.as_is:
            starts = sentence_starts(masked(self.text, self.spans, "X"), language)
        return sorted({0, *map(self.outside_spans, starts), len(self.text)})

    def outside_spans(self, at: int) -> int:
        """Move a split so that it is inside no span, and leaves opening tags with their text."""
        span = self.index.before(at)
        if span and span.end > at:
            return span.end
        while span and span.end == at and span.role != "word" and span.role != "close":
            if self.text[at : at + 1].isspace():
                break
            at, span = span.start, self.index.before(span.start)
        return at

    def split_at_punctuation(self, start: int, end: int) -> int | None:
        """Where to split text[start:end] in two at a clause, if it has any punctuation."""
        return self._best_split(start, end, _AT_PUNCTUATION)

    def split_anywhere(self, start: int, end: int) -> int | None:
        """Where to split text[start:end], which is too long. None if it is a single span."""
        if at := self._best_split(start, end, _ANYWHERE):
            return at
        can_split = end - start > 1 and not self.index.within(start, end)
        return (start + end) // 2 if can_split else None

    def _best_split(self, start: int, end: int, patterns: list[regex.Pattern[str]]) -> int | None:
        """The match of the best pattern in the middle half of the text, or else anywhere in it."""
        centre = (start + end) // 2
        for reach in (min((end - start) // 4, _NEAR_THE_MIDDLE), end - start):
            low, high = max(start, centre - reach), min(end, centre + reach + 1)
            for pattern in patterns:
                ends = (match.end() for match in pattern.finditer(self.mask, low, high))
                nearest = sorted(ends, key=lambda at: abs(at - centre))[:_MOST_CANDIDATES]
                for at in map(self.outside_spans, nearest):
                    if start < at < end:
                        return at
        return None

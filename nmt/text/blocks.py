"""A block of running text with its protected spans, and the places where it can be split."""

import bisect
from dataclasses import dataclass, field

import regex

from nmt.text.format_strings import Syntax
from nmt.text.glossary import Glossary
from nmt.text.known_words import KnownWords
from nmt.text.markup import BLOCK_END
from nmt.text.sentence_splitter import for_splitting, may_hold_sentences, sentence_starts
from nmt.text.spans import Span, masked

_AT_A_STOP = regex.compile(r"\w\w[.!?] +(?=\w)")
# Where a sentence that is too long for the model may be split, best first: at strong punctuation,
# at a comma or a dash, at a space, or between any two characters.
_ANYWHERE = [
    regex.compile(x) for x in (r"[.!?;:]\W?\s|[。！？；：]", r"[,–—]\s|[，、]", r"\s", r"\X")
]
# These two keep the time linear in a very long line: characters, and candidate places.
_NEAR_THE_MIDDLE, _MOST_CANDIDATES = 500, 50
# A speaker's name, or a word such as `Note`, before a sentence.
_LABEL = regex.compile(
    r"((?:\p{Lu}[\w.\-]{0,30} ){0,2}\p{Lu}[\w\-]{0,30}) ?: +(?=[\p{Lu}\p{Pi}„\"])"
)


@dataclass(frozen=True)
class SegmentOptions:
    """How a text is segmented.

    With `as_is`, only the declared `syntax` is protected, and only overlong text is split. A
    `document`'s text keeps its line breaks; any other comes back as one line. The words of an
    `aligned` text are linked to their source's, as those of any text with markup are.

    The segmenter sets `nesting` itself: it counts the messages and brackets that the text is
    within.
    """

    as_is: bool = False
    glossary: Glossary | None = None
    syntax: Syntax = field(default_factory=Syntax)
    document: bool = False
    aligned: bool = False
    nesting: int = 0


class Block:
    """A paragraph, list item or cell, without its markup. It may have wrapped sentences.

    `mask` is the text with zeros for each span. So a pattern can look for words and punctuation in
    it without finding those inside a span.
    """

    def __init__(self, text: str, spans: list[Span], options: SegmentOptions) -> None:
        self.text, self.spans, self.options = text, spans, options
        self.mask = masked(text, spans, "0", "0")

    def spans_within(self, start: int, end: int) -> list[Span]:
        first, last = (bisect.bisect_left(self.spans, (at,)) for at in (start, end))
        return self.spans[first:last]

    def outside_spans(self, at: int) -> int:
        """This offset, or if it is inside a span, that span's end."""
        index = bisect.bisect_left(self.spans, (at,))
        return max(at, self.spans[index - 1].end) if index else at

    def sentence_bounds(
        self, start: int, end: int, language: str | None, known: KnownWords, knows_labels: bool
    ) -> list[int]:
        """The offset at which each sentence of text[start:end] starts, and lastly `end`.

        A label in capitals is a sentence of its own. So is any other, unless the model knows them.
        """
        mask, starts = self.mask[start:end], [start]
        if self.options.as_is:
            return [start, end]
        if may_hold_sentences(mask):
            text = for_splitting(self.text, self.spans_within(start, end), start, end)
            found = sentence_starts(text, language, known)
            starts += [self.outside_spans(start + at) for at in found]
        if BLOCK_END in mask:
            starts += [start + match.start() for match in regex.finditer(BLOCK_END, mask)]
        for at in list(starts) if ":" in self.text[start:end] else ():
            label = _LABEL.match(self.text, at, end)
            if label and (not knows_labels or (label[1].isupper() and not mask.isupper())):
                starts.append(self.outside_spans(label.end()))
        return sorted({*starts, end})

    def split_at_a_stop(self, start: int, end: int) -> int | None:
        """Where text[start:end] has a stop that the splitter took for an abbreviation's."""
        return self._best_split(start, end, [_AT_A_STOP])

    def split_anywhere(self, start: int, end: int) -> int | None:
        """Where to split text[start:end], which is too long. None if it is a single span."""
        if at := self._best_split(start, end, _ANYWHERE):
            return at
        can_split = end - start > 1 and not self.spans_within(start, end)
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

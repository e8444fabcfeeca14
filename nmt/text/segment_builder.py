"""Turns a range of a block into the model's input, or into pieces that copy it.

`Sie hat 20 Hunde.` becomes the segment `Sie hat ⟨a⟩ Hunde.`, whose slot copies `20`. segmenter.py
chooses the ranges.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import regex

from nmt.text import layout
from nmt.text.blocks import Block, SegmentOptions
from nmt.text.conventions import Conventions
from nmt.text.line_wrapping import LineBreak
from nmt.text.numbers import NumberWriter
from nmt.text.segments import Location, Piece, Replaced, Segment, Slot, Unknown
from nmt.text.source_encoder import SourceEncoder
from nmt.text.subwords import Subwords
from nmt.text.symbols import WORD_SLOTS

# Messages that are nested deeper than this are copied, and brackets are left to the model.
MAX_NESTING = 12
ANY_LETTER = regex.compile(r"\p{L}")
_LINE_BREAK = regex.compile(r"(?<!\s)[^\S\n]*+\n\s*+")


class SegmentBuilder:
    """`segment_branch` gives the pieces of a text within a span, such as a form of a plural."""

    def __init__(
        self,
        block: Block,
        subwords: Subwords,
        encoder: SourceEncoder,
        conventions: Conventions,
        numbers: NumberWriter,
        segment_branch: Callable[[str, SegmentOptions], list[Piece]],
    ) -> None:
        self._block, self._text, self._options = block, block.text, block.options
        self._subwords, self._encoder, self._conventions = subwords, encoder, conventions
        self._numbers, self._segment_branch = numbers, segment_branch

    def copy(self, start: int, end: int) -> list[Piece]:
        """Pieces that copy the text, but for terms, numbers' notation and a message's branches."""
        pieces: list[Piece] = []
        if start == end:
            return pieces
        for span in self._block.spans_within(start, end):
            source, piece = self._text[span.start : span.end], None
            if span.kind == "term":
                piece = Replaced(source, span.text)
            elif span.kind in ("number", "unit", "code"):
                piece = Replaced(source, self._numbers.write(self._text, span))
            if span.kind in ("name", "foreign") and ANY_LETTER.search(source):
                pieces += [self._text[start : span.start], Unknown(source)]
                start = span.end
            elif piece:
                pieces += [self._text[start : span.start], piece]
                start = span.end
            elif span.branches and self._options.nesting < MAX_NESTING:
                syntax, nesting = self._options.syntax.also(span.kind), self._options.nesting + 1
                options = replace(self._options, syntax=syntax, nesting=nesting)
                for first, last in span.branches:
                    branch = self._text[first:last]
                    pieces.append(self._text[start:first])
                    pieces += self._segment_branch(branch, options)
                    start = last
        return list(filter(None, [*pieces, self._text[start:end]]))

    def segment(self, start: int, end: int) -> Segment | None:
        """The text as one segment. None if it needs more slots than the model has."""
        body_end, ending = self._rare_ending(start, end)
        ranges = list(itertools.islice(self._slot_ranges(start, body_end), len(WORD_SLOTS) + 1))
        if len(ranges) > len(WORD_SLOTS):
            return None
        slots, parts, at = {}, [], start
        for token, (first, last, ordered) in zip(WORD_SLOTS, ranges, strict=False):
            slots[token] = Slot(self.copy(first, last), first - start, last - start, ordered)
            parts += [self._text[at:first], token]
            at = last
        text = self._options.syntax.unescape("".join([*parts, self._text[at:body_end]]))
        source = " ".join(text.split())
        source += "" if ending is None else self._conventions.stop
        if self._options.as_is:
            ids, case = self._subwords.encode(source), None
        else:
            ids, case = self._encoder.encode_with_case(source)
        line_breaks = _LINE_BREAK.finditer(text) if "\n" in text else ()
        breaks = [LineBreak(match.start() / len(text), match[0]) for match in line_breaks]
        return Segment(source, ids, Location(self._block, start, end), slots, case, ending, breaks)

    def _slot_ranges(self, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
        """Each slot's start and end, and whether it is ordered. Spans that touch share one."""
        last = None
        for span in self._block.spans_within(start, end) if self._block.spans else ():
            if last and last[1] == span.start:
                last = (last[0], span.end, last[2] or span.ordered)
                continue
            if last:
                yield last
            last = (span.start, span.end, span.ordered)
        if last:
            yield last

    def _rare_ending(self, start: int, end: int) -> tuple[int, str | None]:
        """Take off final punctuation that the corpus hardly had, such as the colon of a label.

        Returns where the model's text ends, and what was taken off, which may be "".
        """
        rare = self._conventions.rare_endings
        if self._options.as_is or not rare:
            return end, None
        match = layout.ENDING.match(self._text, start, end)
        if match and self._block.outside_spans(match.start()) == match.start():
            return (match.start(), match[1]) if match[1][-1] in rare else (end, None)
        ends_in_a_word = self._block.mask[start:end].rstrip()[-1].isalnum()
        return end, "" if ends_in_a_word and "" in rare else None

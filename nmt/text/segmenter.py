"""Splits text as people type it into segments that a model can translate.

Training uses the same segmenter, so a model meets its input as it learned it. For the line
`1. Sie hat 20 <b>Hunde</b>. Wie schön!`:

1. Layout is set aside. `1. ` is copied, and the rest is one block.
2. Markup is taken out, and leaves `Sie hat 20 Hunde. Wie schön!`.
3. The block's protected spans are found: `20`.
4. The block is split into sentences, and a sentence that is too long into clauses.
5. A sentence that the memory has is recalled. Any other becomes a segment, with a slot token for
   each span: `Sie hat ⟨a⟩ Hunde.` and `Wie schön!`.
"""

import itertools
from dataclasses import replace
from functools import partial
from typing import Protocol

import regex

from nmt.datatypes import Direction
from nmt.text import layout
from nmt.text.accelerators import take_accelerator
from nmt.text.blocks import Block, SegmentOptions
from nmt.text.brackets import AS_SINGLE, BRACKETS, QUOTES, SINGLE_QUOTES, edge_marks, take_brackets
from nmt.text.conventions import Conventions
from nmt.text.format_strings import Syntax
from nmt.text.known_words import KnownWords
from nmt.text.marks import Markup
from nmt.text.markup import BLOCK_END, take_markup
from nmt.text.numbers import NumberWriter
from nmt.text.protected_spans import SpanFinder, find_syntax, with_terms
from nmt.text.segment_builder import ANY_LETTER, MAX_NESTING, SegmentBuilder
from nmt.text.segments import (
    Gap,
    Marked,
    Piece,
    Recalled,
    Replaced,
    Segment,
    SegmentedText,
)
from nmt.text.source_encoder import SourceEncoder
from nmt.text.spans import masked
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize

# A text with more characters than this for each subword allowed is split without being encoded.
_MAX_CHARACTERS_PER_SUBWORD = 40
# Most lines are only words, and so are sure to have no layout, no markup and no second sentence.
_ONE_SENTENCE = regex.compile(r"(?V1)(?=\p{L})[[\p{L}--\u2139] ,'\-]++(?<! )[.?!]?")
_NO_WORD = regex.compile(r"[\p{Lu}\p{Ll}]{0,2}")


class SentenceMemory(Protocol):
    def find_part(self, text: str, syntax: Syntax) -> Recalled | None:
        """The approved translation of a cell, a sentence or a branch, if there is one."""

    def is_word(self, name: str) -> bool:
        """Has a person translated this word, which looks like a name?"""


class Segmenter:
    """`max_subwords` is the longest input that the model is given.

    The model is not shown `unfamiliar` brackets, nor quotation marks that it cannot read.
    """

    def __init__(
        self,
        subwords: Subwords,
        known: KnownWords,
        conventions: Conventions,
        direction: Direction,
        max_subwords: int,
        unfamiliar: str = "",
    ) -> None:
        self.subwords, self.known, self.conventions = subwords, known, conventions
        self.direction, self.max_subwords = direction, max_subwords
        self.encoder = SourceEncoder(subwords, known, conventions)
        self.hidden = {*unfamiliar, *set(BRACKETS + QUOTES) - self.encoder.readable}
        self.finder = SpanFinder(conventions, known, self.encoder.readable | self.hidden)
        self.numbers = NumberWriter(
            direction,
            conventions.source_notation,
            conventions.target_notation,
            conventions.keeps_points,
        )

    def segment(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None = None
    ) -> SegmentedText:
        if not options.document:
            text = normalize(text) if options.as_is else layout.on_one_line(text)
        if options.as_is:
            return SegmentedText(self.segment_blocks(text, options, memory))
        if not (shown := layout.visible(text)).strip():
            return SegmentedText([text if options.document or text.strip() else ""])
        if _ONE_SENTENCE.fullmatch(shown) and not options.syntax.kinds:
            return SegmentedText(self.segment_sentence(shown, options, memory))
        accelerator = None
        if "accelerator" not in self.conventions.off:
            shown, accelerator = take_accelerator(shown, options.syntax, self.known)
        return SegmentedText(self.segment_blocks(shown, options, memory), accelerator)

    def segment_blocks(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None
    ) -> list[Piece]:
        """Segment each block of a text. The white space and list markers around them are copied."""
        body = text.strip()
        indent = len(text) - len(text.lstrip())
        bounds = [(0, len(body))]
        if layout.has_gaps(body) and (options.document or not options.as_is):
            mask = masked(body, find_syntax(body, options.syntax), "0", "<")
            bounds = list(layout.blocks(mask, None if options.as_is else self.known))
        pieces: list[Piece] = []
        at = 0
        for start, end in bounds:
            marker = None if options.as_is else layout.MARKER.match(body, start, end)
            start = marker.end() if marker else start
            pieces.append(text[at : indent + start])
            if memory and (recalled := memory.find_part(body[start:end], options.syntax)):
                pieces.append(recalled)
            else:
                pieces += self._segment_block(body[start:end], options, memory)
            at = indent + end
        return list(filter(None, [*pieces, text[at:]]))

    def _segment_block(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None
    ) -> list[Piece]:
        markup = take_markup(text, options.syntax, only_declared=options.as_is)
        options = replace(options, aligned=True) if markup.marks else options
        segmenter = _BlockSegmenter(
            self, self._block(markup.plain, options, memory), memory, markup
        )
        pieces = segmenter.sentences(0, len(markup.plain))
        if not markup.marks:
            return pieces
        return [Marked(text, pieces, markup.without(segmenter.recalled_marks))]

    def segment_sentence(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None = None
    ) -> list[Piece]:
        """Segment a text that is known to be one sentence, and has no markup."""
        return _BlockSegmenter(self, self._block(text, options, memory), memory).sentence(
            0, len(text)
        )

    def split_at_a_stop(self, segment: Segment, memory: SentenceMemory | None) -> list[Piece]:
        """Two sentences in place of a segment. Empty if it has no stop inside."""
        block, start, end = segment.location
        middle = None if block.options.as_is else block.split_at_a_stop(start, end)
        return _BlockSegmenter(self, block, memory).parts([start, middle, end]) if middle else []

    def without_brackets(self, segment: Segment, memory: SentenceMemory | None) -> list[Piece]:
        """The segment with its brackets and quotation marks as markup. Empty if it has none.

        A quotation stays in its sentence. An aside in brackets is translated by itself.
        """
        block, start, end = segment.location
        text, options = block.text[start:end], block.options
        plain, marks = take_brackets(text, block.mask[start:end])
        if not marks or options.as_is or options.nesting >= MAX_NESTING:
            return []
        options, translated = replace(options, aligned=True, nesting=options.nesting + 1), {}
        for index, mark in enumerate(marks):
            if mark.partner is not None:
                translated[index] = [self.quote(mark.text, opens=mark.partner > index)]
            elif len(mark.text.strip()) > 1:
                translated[index] = self._aside(mark.text, options, memory)
            elif not plain[: mark.at][-1:].isdigit():  # There it may stand for inches.
                translated[index] = [self.quote(mark.text, opens=plain[mark.at :][:1].isalnum())]
        return [Marked(text, self.segment_sentence(plain, options, memory), marks, translated)]

    def quote(self, mark: str, opens: bool) -> Piece:
        """A quotation mark as the target language has it. A bracket stays as it is."""
        if not (quotes := self.conventions.quotes) or mark.strip() in BRACKETS:
            return mark
        usual = quotes[not opens]
        return Replaced(
            mark, usual.translate(AS_SINGLE) if mark.strip() in SINGLE_QUOTES else usual
        )

    def _aside(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None
    ) -> list[Piece]:
        """A capital begins no sentence there, if the source has none or gives one to every noun."""
        inner = text.strip()[1:-1].strip()
        if _NO_WORD.fullmatch(inner):  # As in (a) and (s).
            return [text]
        pieces = self.segment_sentence(text, options, memory)
        is_small = inner[0].islower() or (self.known.capital_nouns and inner[-1].isalnum())
        for index, piece in enumerate(pieces):
            if isinstance(piece, Segment) and is_small and piece.case != "upper":
                pieces[index] = replace(piece, case="small")
                break
        return pieces

    def _block(self, text: str, options: SegmentOptions, memory: SentenceMemory | None) -> Block:
        terms = [x.span for x in options.glossary.find(text)] if options.glossary else []
        if options.as_is:
            spans = with_terms(find_syntax(text, options.syntax, only_declared=True), terms)
        else:
            spans = self.finder.find(
                text, options.syntax, terms, memory.is_word if memory else None
            )
        if any(span.branches for span in spans):
            options = replace(options, syntax=options.syntax.also("icu"))
        return Block(text, spans, options)


class _BlockSegmenter:
    """Segments ranges of one block. `depth` counts the brackets that a range is within.

    `recalled_marks` collects those of the `markup` that are within approved translations.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        block: Block,
        memory: SentenceMemory | None,
        markup: Markup = Markup(""),
    ) -> None:
        self._segmenter, self._block, self._memory, self._markup = segmenter, block, memory, markup
        self._text, self._options = block.text, block.options
        self.recalled_marks: list[range] = []
        self._builder = SegmentBuilder(
            block,
            segmenter.subwords,
            segmenter.encoder,
            segmenter.conventions,
            segmenter.numbers,
            partial(segmenter.segment_blocks, memory=memory),
        )

    def sentences(self, start: int, end: int, depth: int = 0) -> list[Piece]:
        segmenter = self._segmenter
        knows_labels = ":" not in segmenter.conventions.rare_endings
        bounds = self._block.sentence_bounds(
            start, end, segmenter.direction.source, segmenter.known, knows_labels
        )
        return self.sentence(start, end, depth) if len(bounds) == 2 else self.parts(bounds, depth)

    def parts(self, bounds: list[int], depth: int = 0) -> list[Piece]:
        """Segment the text between each two offsets, and put a gap between neighbours."""
        pieces: list[Piece] = []
        at = bounds[0]
        for start, end in itertools.pairwise(bounds):
            part = self._text[start:end]
            if not part.strip():
                continue
            start, end = end - len(part.lstrip()), start + len(part.rstrip())
            gap = self._text[at:start]
            pieces.append(Gap(gap) if pieces and "\n" not in gap and BLOCK_END not in gap else gap)
            pieces += self.sentence(start, end, depth)
            at = end
        return [*pieces, self._text[at : bounds[-1]]]

    def sentence(self, start: int, end: int, depth: int = 0) -> list[Piece]:
        """One segment, or several if the text is too long. Its edges stay outside."""
        block, mask = self._block, self._block.mask[start:end]
        if not mask.strip():
            return self._builder.copy(start, end)
        first, last = end - len(mask.lstrip()), start + len(mask.rstrip())
        whole = (first, last)
        marker = None if self._options.as_is else layout.MARKER.match(self._text, first, last)
        if marker and ANY_LETTER.search(block.mask, marker.end(), last):
            first = block.outside_spans(marker.end())
        for a, b in dict.fromkeys([whole, (first, last)]) if self._memory else ():
            if recalled := self._recall(a, b):
                return [*self._builder.copy(start, a), recalled, *self._builder.copy(b, end)]
        if not (self._options.as_is or ANY_LETTER.search(mask)):
            return self._builder.copy(start, end)
        pieces = self._enclosed(first, last, depth) or self._segments(first, last, depth)
        return [*filter(None, [self._text[start:first]]), *pieces, *self._builder.copy(last, end)]

    def _recall(self, start: int, end: int) -> Recalled | None:
        """The approved translation of a sentence with its markup, or else of the plain one."""
        assert self._memory
        for text, marks in self._markup.versions(start, end):
            if recalled := self._memory.find_part(text, self._options.syntax):
                self.recalled_marks.append(marks)
                return recalled
        return self._memory.find_part(self._text[start:end], self._options.syntax)

    def _enclosed(self, start: int, end: int, depth: int) -> list[Piece]:
        """Brackets or quotation marks around whole sentences are not shown to the model."""
        if self._options.as_is or depth >= MAX_NESTING:
            return []
        before, after = edge_marks(self._block.mask[start:end])
        if not before and not after:
            return []
        quote, first, last = self._segmenter.quote, start + before, end - after
        opening = [quote(self._text[start:first], opens=True)] if before else []
        closing = [quote(self._text[last:end], opens=False)] if after else []
        return [*opening, *self.sentences(first, last, depth + 1), *closing]

    def _segments(self, start: int, end: int, depth: int) -> list[Piece]:
        segment, limit = None, self._segmenter.max_subwords
        if end - start <= _MAX_CHARACTERS_PER_SUBWORD * limit:
            segment = self._builder.segment(start, end)
        too_long = segment is None or len(segment.ids) > limit
        if too_long and (middle := self._block.split_anywhere(start, end)):
            return self.parts([start, middle, end], depth)
        if segment and not self._segmenter.hidden.isdisjoint(segment.source):
            return self._segmenter.without_brackets(segment, self._memory) or [segment]
        return [segment] if segment else self._builder.copy(start, end)

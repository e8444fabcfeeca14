"""Splits text as people type it into segments that a model can translate.

Training uses the same segmenter, so a model meets its input as it learned it. For the line
`1. Sie hat 20 <b>Hunde</b>. Wie schön!`:

1. Layout is set aside. `1. ` is copied, and the rest is one block.
2. The block's protected spans are found: `20`, `<b>` and `</b>`.
3. The block is split into sentences, and a sentence that is too long into clauses.
4. A sentence that the memory has is recalled. Any other becomes a segment, with a slot token for
   each span: `Sie hat ⟨a⟩ ⟨b⟩ Hunde ⟨c⟩.` and `Wie schön!`.
"""

import itertools
from dataclasses import replace
from typing import Protocol

import regex

from nmt.text import layout
from nmt.text.accelerators import take_accelerator
from nmt.text.blocks import Block, SegmentOptions
from nmt.text.conventions import Conventions
from nmt.text.format_strings import Syntax
from nmt.text.known_words import KnownWords
from nmt.text.line_wrapping import LineBreak
from nmt.text.protected_spans import SpanFinder, find_syntax, with_terms
from nmt.text.segments import (
    Gap,
    Location,
    Piece,
    Recalled,
    Segment,
    SegmentedText,
    Slot,
    TermSentence,
    Unknown,
)
from nmt.text.slots import SlotRange
from nmt.text.source_encoder import SourceEncoder
from nmt.text.spans import masked
from nmt.text.subwords import Subwords
from nmt.text.symbols import MARK_SLOTS, SLOTS, WORD_SLOTS, normalize

# Messages, or pairs of tags, that are nested deeper than this are copied.
_MAX_NESTING = 12
# A text with more characters than this for each subword allowed is split without being encoded.
_MAX_CHARACTERS_PER_SUBWORD = 40
_LETTER = regex.compile(r"\p{L}")
_LINE_BREAK = regex.compile(r"(?<!\s)[^\S\n]*+\n\s*+")


class SentenceMemory(Protocol):
    def find_part(self, text: str, syntax: Syntax) -> Recalled | None:
        """The approved translation of a cell, a sentence or a branch, if there is one."""


class Segmenter:
    """`max_subwords` is the longest input that the model is given."""

    def __init__(
        self,
        subwords: Subwords,
        known: KnownWords,
        conventions: Conventions,
        language: str | None,
        max_subwords: int,
    ) -> None:
        self.subwords, self.known, self.conventions = subwords, known, conventions
        self.language, self.max_subwords = language, max_subwords
        self.encoder = SourceEncoder(subwords, known, conventions)
        self.finder = SpanFinder(conventions, known, self.encoder.readable)

    def segment(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None = None
    ) -> SegmentedText:
        if not options.document:
            text = normalize(text) if options.as_is else layout.on_one_line(text)
        if options.as_is:
            return SegmentedText(self.segment_blocks(text, options, memory))
        if not (shown := layout.visible(text)).strip():
            return SegmentedText([text if options.document or text.strip() else ""])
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
                block = self._block(body[start:end], options)
                pieces += _BlockSegmenter(self, block, memory).sentences()
            at = indent + end
        return list(filter(None, [*pieces, text[at:]]))

    def segment_sentence(
        self, text: str, options: SegmentOptions, memory: SentenceMemory | None = None
    ) -> list[Piece]:
        """Segment a text that is known to be one sentence."""
        return _BlockSegmenter(self, self._block(text, options), memory).sentence(0, len(text))

    def split_further(self, segment: Segment, memory: SentenceMemory | None) -> list[Piece]:
        """Smaller pieces for a segment that the model failed on. Empty if there are none.

        A segment with pairs of tags has their content translated apart. Any other is halved.
        """
        block, start, end, depth = segment.location
        segmenter = _BlockSegmenter(self, block, memory)
        if segment.tag_pairs:
            return segmenter.sentence(start, end, depth, pairs_apart=True)
        middle = None if block.options.as_is else block.split_at_punctuation(start, end)
        return segmenter.parts([start, middle, end], depth) if middle else []

    def force_terms(
        self, sentence: TermSentence, terms: set[str], memory: SentenceMemory | None
    ) -> TermSentence:
        """The same sentence, with slots for these further terms."""
        forced = sentence.forced | terms
        options = replace(sentence.options, forced_terms=forced)
        pieces = self.segment_sentence(sentence.text, options, memory)
        return replace(sentence, pieces=pieces, forced=forced)

    def _block(self, text: str, options: SegmentOptions) -> Block:
        terms = list(options.glossary.find(text)) if options.glossary else []
        if options.forced_terms is not None:
            terms = [term for term in terms if term.text in options.forced_terms]
        if options.as_is:
            spans = with_terms(find_syntax(text, options.syntax, only_declared=True), terms)
        else:
            spans = self.finder.find(text, options.syntax, terms)
        if any(span.branches for span in spans):
            options = replace(options, syntax=options.syntax.also("icu"))
        return Block(text, spans, options)


class _BlockSegmenter:
    """Segments ranges of one block. `depth` counts the pairs of tags that a range is within."""

    def __init__(self, segmenter: Segmenter, block: Block, memory: SentenceMemory | None) -> None:
        self._segmenter, self._block, self._memory = segmenter, block, memory
        self._text, self._options, self._index = block.text, block.options, block.index

    def sentences(self) -> list[Piece]:
        bounds = self._block.sentence_bounds(self._segmenter.language)
        if len(bounds) == 2 and self._text == self._text.strip():
            return self.sentence(0, len(self._text))
        return self.parts(bounds)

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
            pieces.append(Gap() if pieces and "\n" not in gap else gap)
            pieces += self.sentence(start, end, depth)
            at = end
        return [*pieces, self._text[at : bounds[-1]]]

    def sentence(
        self, start: int, end: int, depth: int = 0, pairs_apart: bool = False
    ) -> list[Piece]:
        """One segment, or several if the text is too long. Tags at its edges stay outside it.

        With `pairs_apart`, each pair of tags is one slot, whose content is a segment of its own.
        """
        block, mask = self._block, self._block.mask[start:end]
        if not mask.strip():
            return self._copy(start, end)
        first, last = end - len(mask.lstrip()), start + len(mask.rstrip())
        marker = None if self._options.as_is else layout.MARKER.match(self._text, first, last)
        if marker and _LETTER.search(block.mask, marker.end(), last):
            first = block.outside_spans(marker.end())
        first, last = self._index.with_whole_pairs(first, last, start, end)
        if self._memory:
            for a, b in dict.fromkeys([(start, end), (first, last)]):
                if recalled := self._memory.find_part(self._text[a:b], self._options.syntax):
                    return [*self._copy(start, a), recalled, *self._copy(b, end)]
        if not (self._options.as_is or _LETTER.search(mask)):
            return self._copy(start, end)
        if sentence := self._term_sentence(first, last):
            return [*self._copy(start, first), sentence, *self._copy(last, end)]

        segment, limit = None, self._segmenter.max_subwords
        if last - first <= _MAX_CHARACTERS_PER_SUBWORD * limit:
            segment = self._segment(first, last, depth, pairs_apart)
            segment = segment or self._segment(first, last, depth, pairs_apart=True)
        too_long = segment is None or len(segment.ids) > limit
        if too_long and (middle := block.split_anywhere(first, last)):
            return self.parts([start, middle, end], depth)
        if segment is None:
            return self._copy(start, end)
        return [*self._copy(start, first), segment, *self._copy(last, end)]

    def _copy(self, start: int, end: int) -> list[Piece]:
        """Pieces that copy the text, except that terms and a message's branches are translated."""
        pieces: list[Piece] = []
        if start == end:
            return pieces
        for span in self._index.within(start, end):
            if span.kind == "term":
                pieces += [self._text[start : span.start], span.text]
                start = span.end
            elif span.kind in ("name", "foreign") and _LETTER.search(span.text):
                pieces += [self._text[start : span.start], Unknown(span.text)]
                start = span.end
            elif span.branches and self._options.nesting < _MAX_NESTING:
                syntax, nesting = self._options.syntax.also(span.kind), self._options.nesting + 1
                options = replace(self._options, syntax=syntax, forced_terms=None, nesting=nesting)
                for first, last in span.branches:
                    branch = self._text[first:last]
                    pieces.append(self._text[start:first])
                    pieces += self._segmenter.segment_blocks(branch, options, self._memory)
                    start = last
        return [*pieces, self._text[start:end]]

    def _term_sentence(self, start: int, end: int) -> TermSentence | None:
        """If the sentence has glossary terms, it is first segmented with no slots for them."""
        if not self._options.glossary or self._options.forced_terms is not None:
            return None
        terms = [span.text for span in self._index.within(start, end) if span.kind == "term"]
        if not terms:
            return None
        sentence = TermSentence(self._text[start:end], terms, self._options, [])
        return self._segmenter.force_terms(sentence, set(), self._memory)

    def _segment(self, start: int, end: int, depth: int, pairs_apart: bool) -> Segment | None:
        """The text as one segment. None if it needs more slots than the model has."""
        body_end, ending = self._rare_ending(start, end)
        slotted = self._with_slots(start, body_end, depth, pairs_apart)
        if not slotted:
            return None
        text, slots = slotted
        text = self._options.syntax.unescape(text)
        source = " ".join(text.split()) + (
            "" if ending is None else self._segmenter.conventions.stop
        )
        if self._options.as_is:
            ids, case = self._segmenter.subwords.encode(source), None
        else:
            ids, case = self._segmenter.encoder.encode_with_case(source)
        line_breaks = _LINE_BREAK.finditer(text) if "\n" in text else ()
        breaks = [LineBreak(match.start() / len(text), match[0]) for match in line_breaks]
        location = Location(self._block, start, end, depth)
        return Segment(source, ids, location, slots, case, ending, breaks)

    def _rare_ending(self, start: int, end: int) -> tuple[int, str | None]:
        """Take off final punctuation that the corpus hardly had, such as the colon of a label.

        Returns where the model's text ends, and what was taken off, which may be "".
        """
        rare = self._segmenter.conventions.rare_endings
        if self._options.as_is or not rare:
            return end, None
        match, span = layout.ENDING.search(self._text, start, end), self._index.before(end)
        if match and not (span and span.start < match.start() < span.end):
            return (match.start(), match[1]) if match[1][-1] in rare else (end, None)
        ends_in_a_word = self._block.mask[start:end].rstrip()[-1].isalnum()
        return end, "" if ends_in_a_word and "" in rare else None

    def _with_slots(
        self, start: int, end: int, depth: int, pairs_apart: bool
    ) -> tuple[str, dict[str, Slot]] | None:
        """The text with slot tokens in place of its spans. None if there are too few tokens."""
        if not self._block.spans:
            return self._text[start:end], {}
        every_range = self._index.slot_ranges(start, end, pairs_apart)
        ranges = list(itertools.islice(every_range, len(SLOTS) + 1))
        unused = {True: iter(MARK_SLOTS), False: iter(WORD_SLOTS)}
        tokens = {slot.start: next(unused[slot.is_mark], "") for slot in ranges}
        if "" in tokens.values():
            return None
        slots, parts, at = {}, [], start
        for slot in ranges:
            token = tokens[slot.start]
            slots[token] = self._slot(slot, tokens, depth)
            if slot.is_mark:
                touches_word = self._text[slot.end : slot.end + 1].isalnum()
                token = f" {token} " if touches_word else f" {token}"
            parts += [self._text[at : slot.start], token]
            at = slot.end
        return "".join([*parts, self._text[at:end]]), slots

    def _slot(self, slot: SlotRange, tokens: dict[int, str], depth: int) -> Slot:
        """`tokens` has each slot's token, by the offset at which the slot starts."""
        before, after = self._text[slot.start - 1 : slot.start], self._text[slot.end : slot.end + 1]
        opens = slot.partner is not None and slot.partner > slot.start
        pieces = self._tag_pair(slot, depth) if slot.content else self._copy(slot.start, slot.end)
        space_before = before.isspace() or (opens and not before.isalnum())
        space_after = after.isspace() or (not space_before and not after.isalnum())
        closed_by = tokens[slot.partner] if opens and slot.partner else None
        return Slot(pieces, slot.ordered, space_before, space_after, closed_by)

    def _tag_pair(self, slot: SlotRange, depth: int) -> list[Piece]:
        """Two tags, and between them their content as segments of its own."""
        assert slot.content
        first, last = slot.content
        too_deep = depth >= _MAX_NESTING
        inner = self._copy(first, last) if too_deep else self.parts([first, last], depth + 1)
        follows_words = _LETTER.search(self._block.mask, max(0, first - 200), first)
        if self._segmenter.known.capital_nouns and follows_words:
            # As in German: a first capital here is a noun's, and does not begin a sentence.
            inner = [
                replace(piece, case="small")
                if isinstance(piece, Segment) and piece.case != "upper"
                else piece
                for piece in inner
            ]
        return [*self._copy(slot.start, first), *inner, *self._copy(last, slot.end)]

"""Cuts text as people type it into what a model can translate. Training cuts in the same way.

A text is cut into blocks at its layout, a block into sentences, and a sentence that is too long at
its clauses. What is protected in each then becomes slots.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import regex

from nmt.text import structure
from nmt.text.accelerators import Accelerator, take_accelerator
from nmt.text.conventions import Conventions
from nmt.text.finding import SpanFinder, find_syntax, with_terms
from nmt.text.glossary import Glossary
from nmt.text.segments import Gap, LineBreak, Piece, Recalled, Segment, Slot, Unknown, WithTerms
from nmt.text.slots import Group, Spans
from nmt.text.span import masked
from nmt.text.subwords import Subwords
from nmt.text.symbols import MARK_SLOTS, SLOTS, WORD_SLOTS, normalize
from nmt.text.syntax import Syntax
from nmt.text.words import WORD, KnownWords

_DEEPEST = 12  # Messages and pairs of tags within each other.
_LABEL_WORDS = 3
_LETTER = regex.compile(r"\p{L}")
_LINE_BREAK = regex.compile(r"(?<!\s)[^\S\n]*+\n\s*+")
# The punctuation that may end a sentence or a label, other than a full stop.
ENDING = regex.compile(r"(?<=\S)\s?(\.\.\.|[…:;,?!]{1,3})$", regex.REVERSE)
# Where a sentence is cut, best first. The last two are only for one that is too long.
_BREAKS = [
    regex.compile(x) for x in (r"[.!?;:]\W?\s|[。！？；：]", r"[,–—]\s|[，、]", r"\s", r"\X")
]
_PLAIN_PUNCTUATION = dict(
    zip("„“”«»‚‘’–—‑…\u200b", [*'"""""', *"'''", *"---", "...", ""], strict=True),
)


@dataclass(frozen=True)
class CutOptions:
    """With `as_is`, only terms and declared syntax are protected, and only overlong text is cut.

    A `document`'s text keeps its line breaks; any other comes back as one line. `recall` looks a
    part of the text up in a memory. With `forced`, just those terms of the glossary are protected.
    """

    as_is: bool = False
    glossary: Glossary | None = None
    syntax: Syntax = field(default_factory=Syntax)
    document: bool = False
    recall: Callable[[str, Syntax], Recalled | None] | None = None
    forced: frozenset[str] | None = None
    depth: int = 0

    def recalled(self, text: str) -> Recalled | None:
        return self.recall(text, self.syntax) if self.recall else None


class Cut(NamedTuple):
    pieces: list[Piece]
    accelerator: Accelerator | None = None


class Segmenter:
    """`longest` is the most subwords that the model is given at once."""

    def __init__(
        self,
        subwords: Subwords,
        known: KnownWords,
        conventions: Conventions,
        language: str | None,
        longest: int,
    ) -> None:
        self.subwords, self.known, self.conventions = subwords, known, conventions
        self.language, self.longest = language, longest
        plain = {k: v for k, v in _PLAIN_PUNCTUATION.items() if k not in subwords.alphabet}
        self._plain = plain
        self._readable = {*subwords.alphabet, *plain, *SLOTS, " "}
        self.finder = SpanFinder(conventions, known, [*subwords.alphabet, *plain])

    def cut(self, text: str, options: CutOptions) -> Cut:
        if not options.document:
            text = normalize(text) if options.as_is else structure.on_one_line(text)
        if options.as_is:
            return Cut(self.message(text, options))
        if not (shown := structure.visible(text)).strip():
            return Cut([text if options.document or text.strip() else ""])
        accelerator = None
        if "accelerator" not in self.conventions.off:
            shown, accelerator = take_accelerator(shown, options.syntax, self.known)
        return Cut(self.message(shown, options), accelerator)

    def message(self, text: str, options: CutOptions) -> list[Piece]:
        """A whole text, or a branch of one. The white space around its blocks is copied."""
        body = text.strip()
        indent = len(text) - len(text.lstrip())
        bounds = [(0, len(body))]
        if structure.has_gaps(body) and (options.document or not options.as_is):
            mask = masked(body, find_syntax(body, options.syntax), "0", "<")
            bounds = list(structure.blocks(mask, None if options.as_is else self.known))
        pieces: list[Piece] = []
        at = 0
        for start, end in bounds:
            marker = None if options.as_is else structure.MARKER.match(body, start, end)
            start = marker.end() if marker else start
            pieces.append(text[at : indent + start])
            recalled = options.recalled(body[start:end])
            pieces += [recalled] if recalled else Block(self, body[start:end], options).sentences()
            at = indent + end
        return list(filter(None, [*pieces, text[at:]]))

    def encode(self, source: str) -> list[int]:
        if "capitals" not in self.conventions.off:
            source = self.known.in_usual_case(source, self._readable)
        if self.conventions.truecased:
            source = self.known.truecased(source)
        for mark, plain in () if source.isascii() else self._plain.items():
            source = source.replace(mark, plain)
        return self.subwords.encode(source)


class Block:
    """Running text, with no layout in it but the line breaks of wrapped sentences."""

    def __init__(self, segmenter: Segmenter, text: str, options: CutOptions) -> None:
        terms = list(options.glossary.find(text)) if options.glossary else []
        if options.forced is not None:
            terms = [term for term in terms if term.text in options.forced]
        if options.as_is:
            found = with_terms(find_syntax(text, options.syntax, True), terms)
        else:
            found = segmenter.finder.find(text, options.syntax, terms)
        if any(span.branches for span in found):
            options = replace(options, syntax=options.syntax.also("icu"))
        self._segmenter, self._text, self._options, self._found = segmenter, text, options, found
        self._mask = masked(text, found, "0")
        self._spans = Spans(found, self._mask)

    def sentence_bounds(self) -> list[int]:
        starts = []
        if not self._options.as_is:
            mask = masked(self._text, self._found, "X")
            starts = structure.sentence_starts(mask, self._segmenter.language)
        return sorted({0, *map(self._settle, starts), len(self._text)})

    def sentences(self) -> list[Piece]:
        bounds = self.sentence_bounds()
        if len(bounds) == 2 and self._text == self._text.strip():
            return self.stretch(0, len(self._text))
        return self._parts(bounds)

    def _parts(self, bounds: list[int], depth: int = 0) -> list[Piece]:
        """The stretches between these places, with the target language's gap between them."""
        pieces: list[Piece] = []
        at = bounds[0]
        for start, end in itertools.pairwise(bounds):
            own = self._text[start:end]
            if not own.strip():
                continue
            start, end = end - len(own.lstrip()), start + len(own.rstrip())
            gap = self._text[at:start]
            pieces.append(Gap() if pieces and "\n" not in gap else gap)
            pieces += self.stretch(start, end, depth)
            at = end
        return [*pieces, self._text[at : bounds[-1]]]

    def _settle(self, at: int) -> int:
        """A cut never falls inside a span, and opening tags go with the text after them."""
        span = self._spans.before(at)
        if span and span.end > at:
            return span.end
        while span and span.end == at and span.role != "word" and span.role != "close":
            if self._text[at : at + 1].isspace():
                break
            at, span = span.start, self._spans.before(span.start)
        return at

    def _copy(self, start: int, end: int) -> list[Piece]:
        """The text as it is, but for terms and the branches of messages."""
        pieces: list[Piece] = []
        if start == end:
            return pieces
        for span in self._spans.within(start, end):
            if span.kind == "term":
                pieces += [self._text[start : span.start], span.text]
                start = span.end
            elif span.kind in ("name", "foreign") and _LETTER.search(span.text):
                pieces += [self._text[start : span.start], Unknown(span.text)]
                start = span.end
            for first, last in span.branches if self._options.depth < _DEEPEST else ():
                syntax, depth = self._options.syntax.also(span.kind), self._options.depth + 1
                options = replace(self._options, syntax=syntax, forced=None, depth=depth)
                pieces.append(self._text[start:first])
                pieces += self._segmenter.message(self._text[first:last], options)
                start = last
        return [*pieces, self._text[start:end]]

    def stretch(
        self, start: int, end: int, depth: int = 0, pairs_whole: bool = False
    ) -> list[Piece]:
        """One segment, or more if it is too much for one. Tags at its edges stay outside."""
        mask, options = self._mask[start:end], self._options
        if not mask.strip():
            return self._copy(start, end)
        first, last = end - len(mask.lstrip()), start + len(mask.rstrip())
        marker = None if options.as_is else structure.MARKER.match(self._text, first, last)
        if marker and _LETTER.search(self._mask, marker.end(), last):
            first = self._settle(marker.end())
        first, last = self._spans.with_partners(first, last, start, end)
        for a, b in dict.fromkeys([(start, end), (first, last)]) if options.recall else ():
            if recalled := options.recalled(self._text[a:b]):
                return [*self._copy(start, a), recalled, *self._copy(b, end)]
        if not (options.as_is or _LETTER.search(mask)):
            return self._copy(start, end)
        if sentence := self._with_terms(first, last):
            return [*self._copy(start, first), sentence, *self._copy(last, end)]
        segment = None
        if last - first <= 40 * self._segmenter.longest:
            segment = self._segment(first, last, depth, pairs_whole)
            segment = segment or self._segment(first, last, depth, pairs_whole=True)
        if segment and len(segment.ids) <= self._segmenter.longest:
            return [*self._copy(start, first), segment, *self._copy(last, end)]
        if middle := self._middle(first, last, _BREAKS):
            return self._parts([start, middle, end], depth)
        return (
            [*self._copy(start, first), segment, *self._copy(last, end)]
            if segment
            else self._copy(start, end)
        )

    def _with_terms(self, start: int, end: int) -> WithTerms | None:
        if not self._options.glossary or self._options.forced is not None:
            return None
        terms = [span.text for span in self._spans.within(start, end) if span.kind == "term"]

        def cut(forced: frozenset[str]) -> list[Piece]:
            options = replace(self._options, forced=forced)
            return Block(self._segmenter, self._text[start:end], options).stretch(0, end - start)

        return WithTerms(terms, cut, cut(frozenset())) if terms else None

    def _segment(self, start: int, end: int, depth: int, pairs_whole: bool) -> Segment | None:
        """None if the text needs more slots than there are."""
        body_end, ending = self._rare_ending(start, end)
        slotted = self._slotted(start, body_end, depth, pairs_whole)
        if not slotted:
            return None
        text, slots = slotted
        text = self._options.syntax.unescape(text)
        stop = "" if ending is None else self._segmenter.conventions.stop
        segment = self._read(" ".join(text.split()) + stop)
        segment.slots, segment.ending, segment.syntax = slots, ending, self._options.syntax
        if "\n" in text:
            segment.breaks = [
                LineBreak(x.start() / len(text), x[0]) for x in _LINE_BREAK.finditer(text)
            ]
        if slots and segment.pairs:
            segment.recut = partial(self.stretch, start, end, depth, pairs_whole=True)
        elif not self._options.as_is:
            segment.recut = partial(self._halves, start, end, depth)
        return segment

    def _slotted(
        self, start: int, end: int, depth: int, pairs_whole: bool
    ) -> tuple[str, dict[str, Slot]] | None:
        """The text with a slot's token in place of each group of spans, if there are enough."""
        if not self._found:
            return self._text[start:end], {}
        found = list(itertools.islice(self._spans.groups(start, end, pairs_whole), len(SLOTS) + 1))
        free = {True: iter(MARK_SLOTS), False: iter(WORD_SLOTS)}
        tokens = {group.start: next(free[group.is_mark], "") for group in found}
        if "" in tokens.values():
            return None
        slots, parts, at = {}, [], start
        for group in found:
            token = tokens[group.start]
            slots[token] = self._slot(group, tokens, depth)
            if group.is_mark:
                token = (
                    f" {token} " if self._text[group.end : group.end + 1].isalnum() else f" {token}"
                )
            parts += [self._text[at : group.start], token]
            at = group.end
        return "".join([*parts, self._text[at:end]]), slots

    def _rare_ending(self, start: int, end: int) -> tuple[int, str | None]:
        """Where the model's text ends, and any ending after that which it would not understand."""
        rare = self._segmenter.conventions.rare_endings
        if self._options.as_is or not rare:
            return end, None
        match, span = ENDING.search(self._text, start, end), self._spans.before(end)
        if match and not (span and span.start < match.start() < span.end):
            return (match.start(), match[1]) if match[1][-1] in rare else (end, None)
        is_open = self._mask[start:end].rstrip()[-1].isalnum()
        return end, "" if is_open and "" in rare else None

    def _read(self, source: str) -> Segment:
        """The source as the model reads it best, in its usual case."""
        segmenter = self._segmenter
        if self._options.as_is:
            return Segment(source, segmenter.subwords.encode(source))
        if "capitals" not in segmenter.conventions.off and segmenter.known.is_shouted(source):
            return Segment(source, segmenter.encode(source), case="upper")
        ids, casing = segmenter.encode(source), segmenter.known.casing
        if segmenter.conventions.truecased and casing.capital.match(source):
            return Segment(source, ids, case="capital")
        if source.count(" ") >= _LABEL_WORDS or not casing.capital.match(source):
            return Segment(source, ids)
        # A label's capital is layout. The model may know its first word only without one.
        first = WORD.match(source)
        usual = first and segmenter.known.form(first[0])
        if first and usual and usual != first[0]:
            ids = min(ids, segmenter.encode(usual + source[first.end() :]), key=len)
        return Segment(source, ids, case="capital")

    def _slot(self, group: Group, tokens: dict[int, str], depth: int) -> Slot:
        left, right = (
            self._text[group.start - 1 : group.start],
            self._text[group.end : group.end + 1],
        )
        opens = group.partner is not None and group.partner > group.start
        pieces = (
            self._copy(group.start, group.end)
            if group.content is None
            else self._pair(group, depth)
        )
        spaced_left = left.isspace() or (opens and not left.isalnum())
        spaced_right = right.isspace() or (not spaced_left and not right.isalnum())
        closed_by = tokens[group.partner] if opens and group.partner else None
        return Slot(pieces, group.ordered, spaced_left, spaced_right, closed_by)

    def _pair(self, group: Group, depth: int) -> list[Piece]:
        """Two tags around the translation of their own content."""
        assert group.content
        first, last = group.content
        inner = (
            self._parts([first, last], depth + 1) if depth < _DEEPEST else self._copy(first, last)
        )
        if self._segmenter.known.capital_nouns and _LETTER.search(
            self._mask, max(0, first - 200), first
        ):
            for piece in inner:  # Its capital is a noun's, and begins no sentence.
                if isinstance(piece, Segment):
                    piece.case = "upper" if piece.case == "upper" else "small"
        return [*self._copy(group.start, first), *inner, *self._copy(last, group.end)]

    def _halves(self, start: int, end: int, depth: int) -> list[Piece]:
        """Nothing, if there is no punctuation to cut at."""
        middle = self._middle(start, end, _BREAKS[:2])
        return self._parts([start, middle, end], depth) if middle else []

    def _middle(self, start: int, end: int, breaks: list[regex.Pattern[str]]) -> int | None:
        """The best cut in the middle half of the text, or else anywhere in it."""
        margin, centre = (end - start) // 4, (start + end) // 2
        for reach in (min(margin, 500), end - start):
            low, high = max(start, centre - reach), min(end, centre + reach + 1)
            for pattern in breaks:
                matches = pattern.finditer(self._mask, low, high)
                places = sorted((match.end() for match in matches), key=lambda at: abs(at - centre))
                for cut in map(self._settle, places[:50]):
                    if start < cut < end:
                        return cut
        whole = breaks is _BREAKS and not self._spans.within(start, end)
        return centre if whole and end - start > 1 else None

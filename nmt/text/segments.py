"""Cuts a line as people type it into segments that a model can translate, and restores them."""

import bisect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex
import sentencex

from nmt.text.casing import is_shouted, usual_case
from nmt.text.spans import Glossary, Span, SpanFinder, masked, required_spans
from nmt.text.subwords import Subwords
from nmt.text.symbols import MARK_SLOTS, SLOTS, WORD_SLOTS, normalize
from nmt.text.words import KnownWords

_LETTER = regex.compile(r"\p{L}")
_SLOT = regex.compile(f"( ?)([{SLOTS}])( ?)")
_MAY_HOLD_SENTENCES = regex.compile(r"[\p{Sentence_Terminal}…].*\w")
_CLOSING = regex.compile(r"[\p{Sentence_Terminal}\p{Pe}\p{Pf}\"… ]*$", regex.REVERSE)
_BULLET = regex.compile(r"[-–—•*·>\s]*")
# Where an overlong sentence is cut, best first.
_BREAKS = [regex.compile(x) for x in (r"[.!?;:]\W? |[。！？；：]", r"[,–—] |[，、]", " ", r"\X")]
_PLAIN_PUNCTUATION = dict(
    zip("„“”«»‚‘’–—‑…", [*'"""""', *"'''", *"---", "..."], strict=True),
)


@dataclass
class Segment:
    """`before` + the translation of `ids` + `after`. With no ids, there is only `before`."""

    before: str
    ids: list[int] = field(default_factory=list)
    after: str = ""
    source: str = ""
    # For each slot: its span, and whether a space stood to its left and to its right.
    slots: dict[str, tuple[Span, bool, bool]] = field(default_factory=dict)
    shouted: bool = False

    def restore(self, translation: str) -> str:
        """The finished text, in which each span stands exactly once."""
        text = translation if translation.strip(" " + SLOTS) else self.source
        if self.shouted:
            text = text.upper()
        return self.before + (self._fill(text) if self.slots else text) + self.after

    def _fill(self, text: str) -> str:
        if missing := [slot for slot in self.slots if slot not in text]:
            closing = _CLOSING.search(text)
            at = closing.start() if closing else len(text)
            text = f"{text[:at]} {' '.join(missing)}{text[at:]}"
        in_order = {
            kind: iter([entry for entry in self.slots.values() if entry[0].kind == kind])
            for kind in ("ordered", "mark")
        }
        result, at, glued = "", 0, False
        for match in _SLOT.finditer(text):
            span, left, right = self.slots[match[2]]
            if span.kind != "word":
                span, left, right = next(in_order[span.kind])
            result += text[at : match.start()] + ("" if glued and at == match.start() else match[1])
            following, at, space = text[match.end() : match.end() + 1], match.end(), match[3]
            glued = False
            if span.kind == "mark" and left != right:
                # A tag holds on to the word that it touched, and the space goes to its other side.
                gap = " " if result.endswith(" ") or space else ""
                result, glued = result.rstrip() + (gap if left else ""), left
                space = gap if right and (space or following.isalnum()) else ""
            elif span.kind == "mark" and not left:
                result = result.rstrip()
            elif span.kind != "mark":
                result += " " * _would_merge(result[-1:], span.text[0])
                space = space or " " * _would_merge(span.text[-1], following)
            result += span.text + space
        return (result + text[at:]).strip()


def _would_merge(left: str, right: str) -> bool:
    return (left + right).isascii() and left.isalnum() and right.isalnum()


class Segmenter:
    """`longest` is the most subwords that the model is given at once."""

    def __init__(
        self, subwords: Subwords, known: KnownWords, language: str | None, longest: int
    ) -> None:
        self.subwords, self.known, self.longest = subwords, known, longest
        self.language = language or "en"
        plain = {k: v for k, v in _PLAIN_PUNCTUATION.items() if k not in subwords.alphabet}
        self._plain = str.maketrans(plain)
        self.finder = SpanFinder(known, [*subwords.alphabet, *plain])

    def cut(
        self, line: str, as_is: bool = False, glossary: Glossary | None = None
    ) -> list[Segment]:
        """With `as_is`, only glossary terms are protected and only overlong lines are cut."""
        text = normalize(line)
        if as_is:
            spans = required_spans(text, glossary)
            bounds = [0, len(text)]
        else:
            spans = self.finder.find(text, glossary)
            bounds = self._sentence_bounds(masked(text, spans, "X"))
        cutter = _Cutter(self, text, spans, as_is)
        return [part for a, b in itertools.pairwise(bounds) for part in cutter.segments(a, b)]

    def _sentence_bounds(self, text: str) -> list[int]:
        bounds = [0]
        if _MAY_HOLD_SENTENCES.search(text):
            at = 0
            for sentence in sentencex.segment(self.language, text):
                start = text.find(sentence.strip(), at)
                if start >= 0 and sentence.strip():
                    bounds += [start] if at else []
                    at = start + len(sentence.strip())
        return [*bounds, len(text)]

    def encode(self, text: str, as_is: bool) -> list[int]:
        if not as_is:
            text = usual_case(text, self.known).translate(self._plain)
        return self.subwords.encode(text)


class _Cutter:
    """The segments of one line."""

    def __init__(self, segmenter: Segmenter, text: str, spans: list[Span], as_is: bool) -> None:
        self.segmenter, self.text, self.spans, self.as_is = segmenter, text, spans, as_is
        self.mask = masked(text, spans, "0")

    def _within(self, start: int, end: int) -> list[Span]:
        first, last = (bisect.bisect_left(self.spans, (at,)) for at in (start, end))
        return self.spans[first:last]

    def _copy(self, start: int, end: int) -> str:
        parts = []
        for span in self._within(start, end):
            parts += [self.text[start : span.start], span.text]
            start = span.end
        return "".join(parts) + self.text[start:end]

    def _settle(self, at: int) -> int:
        """A cut never falls inside a span, and opening tags go with the text after them."""
        index = bisect.bisect_left(self.spans, (at,)) - 1
        if index >= 0 and (span := self.spans[index]).end >= at:
            opening = span.kind == "mark" and self.text[span.start - 1 : span.start] == " "
            return span.start if opening and self.text[span.end : span.end + 1] != " " else span.end
        return at

    def segments(self, start: int, end: int) -> Iterator[Segment]:
        start, end = (self._settle(at) if 0 < at < len(self.text) else at for at in (start, end))
        mask = self.mask[start:end]
        if not (mask.strip() if self.as_is else _LETTER.search(mask)):
            yield Segment(self._copy(start, end).strip())
            return
        # Tags, emoji and bullets at the edges stay outside the model.
        bullet = None if self.as_is else _BULLET.match(mask)
        first = start + (bullet.end() if bullet else len(mask) - len(mask.lstrip()))
        last = start + len(mask.rstrip())
        segment = self._segment(first, last)
        if segment:
            segment.before = self._copy(start, first).lstrip()
            segment.after = self._copy(last, end).rstrip()
            yield segment
        else:
            middle = self._middle(first, last)
            yield from self.segments(start, middle)
            yield from self.segments(middle, end)

    def _segment(self, start: int, end: int) -> Segment | None:
        """None if the text needs more slots or subwords than one segment has."""
        if end - start > 40 * self.segmenter.longest and self._middle(start, end) < end:
            return None
        words, marks = iter(WORD_SLOTS), iter(MARK_SLOTS)
        slots, parts, at = {}, [], start
        for span in self._within(start, end):
            slot = next(marks if span.kind == "mark" else words, None)
            if slot is None:
                return None
            left, right = self.text[span.start - 1 : span.start], self.text[span.end : span.end + 1]
            slots[slot] = (span, left == " ", right == " " or (left != " " and not right.isalnum()))
            if span.kind == "mark":
                slot = f" {slot} " if right.isalnum() else f" {slot}"
            parts += [self.text[at : span.start], slot]
            at = span.end
        source = " ".join("".join([*parts, self.text[at:end]]).split())
        ids = self.segmenter.encode(source, self.as_is)
        if len(ids) > self.segmenter.longest and self._middle(start, end) < end:
            return None
        return Segment("", ids, "", source, slots, not self.as_is and is_shouted(source))

    def _middle(self, start: int, end: int) -> int:
        """The best cut in the middle half of the text, or `end` if there is none."""
        margin, centre = (end - start) // 4, (start + end) // 2
        for reach in (min(margin, 500), end - start):
            low, high = max(start, centre - reach), min(end, centre + reach + 1)
            for pattern in _BREAKS:
                cuts = (self._settle(m.end()) for m in pattern.finditer(self.mask, low, high))
                if inside := [cut for cut in cuts if start < cut < end]:
                    return min(inside, key=lambda cut: abs(cut - centre))
        return centre if not self._within(start, end) and end - start > 1 else end

"""Decides which spans of a segment get a slot each, since a model has only a few slot tokens.

In `<b>%s</b> von %d%s <i>Hunden</i>` there are four slots. `<b>%s</b>` is one, as it holds no
words. `%d%s` is one, as nothing separates its parts. `<i>` and `</i>` are one each.
"""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

import regex

from nmt.text.spans import Span

_LETTER = regex.compile(r"\p{L}")
_TAG_NAME = regex.compile(r"[<{]/?([\w:.\-]+)")


class SlotRange(NamedTuple):
    """The range of a text that gets one slot.

    A tag of a pair has the offset of its `partner`. If a whole pair is one slot, `content` is the
    range between its tags, which is translated apart.
    """

    start: int
    end: int
    is_mark: bool
    ordered: bool = False
    partner: int | None = None
    content: tuple[int, int] | None = None


class SpanIndex:
    """Looks a text's spans up by offset, and knows which of its tags are pairs."""

    def __init__(self, spans: list[Span], mask: str) -> None:
        """`mask` is the text with zeros for spans that are words, and spaces for marks."""
        self._spans, self._mask = spans, mask
        self._partners = _pair_tags(spans)

    def within(self, start: int, end: int) -> list[Span]:
        first, last = (bisect.bisect_left(self._spans, (at,)) for at in (start, end))
        return self._spans[first:last]

    def before(self, at: int) -> Span | None:
        """The last span that starts before this offset."""
        index = bisect.bisect_left(self._spans, (at,))
        return self._spans[index - 1] if index else None

    def with_whole_pairs(self, first: int, last: int, start: int, end: int) -> tuple[int, int]:
        """Widen first:last, within start:end, so that it has both tags of a pair or neither."""
        for span in self.within(first, last) if self._partners else ():
            if (other := self._partners.get(span.start)) and start <= other.start < end:
                first, last = min(first, other.start), max(last, other.end)
        return first, last

    def slot_ranges(self, start: int, end: int, pairs_apart: bool) -> Iterator[SlotRange]:
        """The slots of text[start:end]. Adjacent spans, as in %s%s or <br><br>, share one."""
        last = None
        for slot in self._unmerged_ranges(start, end, pairs_apart):
            plain = all(x and x.partner is None and x.content is None for x in (last, slot))
            if last and plain and (last.end, last.is_mark) == (slot.start, slot.is_mark):
                last = last._replace(end=slot.end, ordered=last.ordered or slot.ordered)
                continue
            if last:
                yield last
            last = slot
        if last:
            yield last

    def _unmerged_ranges(self, start: int, end: int, pairs_apart: bool) -> Iterator[SlotRange]:
        at = start
        for span in self.within(start, end):
            if span.start < at:
                continue
            other = self._partners.get(span.start)
            if other is None or not start <= other.start < end:
                is_mark = span.role != "word" and not span.ordered
                slot = SlotRange(span.start, span.end, is_mark, span.ordered)
            elif span.role == "close":
                slot = SlotRange(span.start, span.end, True, partner=other.start)
            else:
                slot = self._pair(span, other, pairs_apart)
            yield slot
            at = slot.end

    def _pair(self, opening: Span, closing: Span, apart: bool) -> SlotRange:
        """The slot for an opening tag: the tag alone, or else the whole pair with its content."""
        has_words = _LETTER.search(self._mask, opening.end, closing.start) is not None
        if has_words and not apart and not opening.ordered:
            return SlotRange(opening.start, opening.end, True, partner=closing.start)
        ordered = any(span.ordered for span in self.within(opening.start, closing.end))
        is_mark = not ordered and not self._mask[opening.end : closing.start].strip()
        content = (opening.end, closing.start) if has_words else None
        return SlotRange(opening.start, closing.end, is_mark, ordered, content=content)


def _pair_tags(spans: list[Span]) -> dict[int, Span]:
    """Each paired tag's partner, by the tag's offset. Inline codes have no names, and just nest."""
    partners: dict[int, Span] = {}
    opened: list[tuple[str, Span]] = []
    for span in spans:
        if span.role not in ("open", "close"):
            continue
        name = match[1].lower() if (match := _TAG_NAME.match(span.text)) else ""
        if span.role == "open":
            opened.append((name, span))
            continue
        # Tags such as <br> are never closed, and are passed over.
        for depth in range(len(opened) - 1, max(-1, len(opened) - 50), -1):
            if opened[depth][0] == name:
                partners[span.start], partners[opened[depth][1].start] = opened[depth][1], span
                del opened[depth:]
                break
    return partners

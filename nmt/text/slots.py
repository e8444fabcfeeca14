"""Groups a segment's spans into the few slots that the model has."""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

import regex

from nmt.text.span import Span

_LETTER = regex.compile(r"\p{L}")
_TAG_NAME = regex.compile(r"[<{]/?([\w:.\-]+)")


class Group(NamedTuple):
    """source[start:end] gets one slot.

    A tag of a pair has its `partner`'s start. A pair that was taken whole has its `content`, which
    is translated by itself.
    """

    start: int
    end: int
    is_mark: bool
    ordered: bool = False
    partner: int | None = None
    content: tuple[int, int] | None = None


class Spans:
    """A text's spans by position, and which of its tags are pairs."""

    def __init__(self, spans: list[Span], mask: str) -> None:
        """In `mask`, words are digits and marks are spaces."""
        self._spans, self._mask = spans, mask
        self._partners = _pair_tags(spans)

    def within(self, start: int, end: int) -> list[Span]:
        first, last = (bisect.bisect_left(self._spans, (at,)) for at in (start, end))
        return self._spans[first:last]

    def before(self, at: int) -> Span | None:
        """The last span that starts before this place."""
        index = bisect.bisect_left(self._spans, (at,))
        return self._spans[index - 1] if index else None

    def with_partners(self, first: int, last: int, start: int, end: int) -> tuple[int, int]:
        """Widen first:last, within start:end, so that it cuts no pair of tags in two."""
        for span in self.within(first, last) if self._partners else ():
            if (other := self._partners.get(span.start)) and start <= other.start < end:
                first, last = min(first, other.start), max(last, other.end)
        return first, last

    def groups(self, start: int, end: int, pairs_whole: bool) -> Iterator[Group]:
        """Neighbours with nothing between them share a slot, as in %s%s or <br><br>."""
        last = None
        for group in self._single_groups(start, end, pairs_whole):
            plain = all(x and x.partner is None and x.content is None for x in (last, group))
            if last and plain and (last.end, last.is_mark) == (group.start, group.is_mark):
                last = last._replace(end=group.end, ordered=last.ordered or group.ordered)
                continue
            if last:
                yield last
            last = group
        if last:
            yield last

    def _single_groups(self, start: int, end: int, pairs_whole: bool) -> Iterator[Group]:
        at = start
        for span in self.within(start, end):
            if span.start < at:
                continue
            other = self._partners.get(span.start)
            if other is None or not start <= other.start < end:
                is_mark = span.role != "word" and not span.ordered
                group = Group(span.start, span.end, is_mark, span.ordered)
            elif span.role == "close":
                group = Group(span.start, span.end, True, partner=other.start)
            else:
                group = self._pair(span, other, pairs_whole)
            yield group
            at = group.end

    def _pair(self, opening: Span, closing: Span, whole: bool) -> Group:
        """A pair with no words in it, such as <b>%s</b>, is one slot, and so cannot be emptied."""
        has_words = _LETTER.search(self._mask, opening.end, closing.start) is not None
        if has_words and not whole and not opening.ordered:
            return Group(opening.start, opening.end, True, partner=closing.start)
        ordered = any(span.ordered for span in self.within(opening.start, closing.end))
        is_mark = not ordered and not self._mask[opening.end : closing.start].strip()
        content = (opening.end, closing.start) if has_words else None
        return Group(opening.start, closing.end, is_mark, ordered, content=content)


def _pair_tags(spans: list[Span]) -> dict[int, Span]:
    """Each paired tag's partner, by the tag's start. A document's codes have no names."""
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

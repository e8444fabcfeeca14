"""The place stage: puts a text's markup into the translation of its plain text.

For `Sie hat <b>ein Buch</b> gelesen.`, the model wrote `She read a book.` Each of its words counts
for the pair if it came from within it, and else against:

    She −1    read −1    a +1    book +1

The pair goes around the run of words with the greatest sum. Pairs within it are then placed within
that run, and pairs beside it on other words, so the result is well-formed. A lone mark, such as
`<br>`, goes where most of what stood before it has been said. A mark between sentences, or within
text that is copied, just stays where it is.
"""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nmt.pipeline.words import Aligned, Word, joined
from nmt.text.brackets import BRACKETS, QUOTES
from nmt.text.marks import Mark, with_marks

# Pairs that are nested deeper, or sentences with more marks, keep the source's order of marks.
_DEEPEST, _MOST_MARKS = 12, 60


class Spot(NamedTuple):
    """A mark goes to this offset of the translation, and replaces `dropped` characters there."""

    at: int
    mark: int
    dropped: int = 0


class Placed(NamedTuple):
    """The marks' spots, in the translation's order. Without evidence for each, it is not `sure`."""

    spots: list[Spot]
    sure: bool = True


def place(parts: Sequence[Aligned], marks: Sequence[Mark]) -> Placed:
    """`parts` are the plain text's sentences and all that is between them."""
    spots: list[Spot] = []
    sure, source_at, at, first = True, 0, 0, 0
    for part in parts:
        source_end = source_at + len(part.source)
        last = bisect.bisect_left(marks, (source_end,))
        moving = range(0) if part.words is None else _moving(marks, source_at, source_end)
        for index in range(first, moving.start if moving else last):
            spots.append(_fixed_spot(index, marks[index], part, source_at, at))
        if moving:
            placed = _Placer(part, marks, moving, source_at).place()
            spots += [Spot(at + spot.at, spot.mark, spot.dropped) for spot in placed.spots]
            sure &= placed.sure
        first = max(first, last, moving.stop)
        source_at, at = source_end, at + len(part.text)
    return Placed(spots + [Spot(at, index) for index in range(first, len(marks))], sure)


def _moving(marks: Sequence[Mark], start: int, end: int) -> range:
    """The marks within start:end, and those at its edges that pair with them."""
    first, last = bisect.bisect_left(marks, (start + 1,)), bisect.bisect_left(marks, (end,))
    for mark in marks[first:last]:
        if mark.partner is not None and start <= marks[mark.partner].at <= end:
            first, last = min(first, mark.partner), max(last, mark.partner + 1)
    return range(first, last) if first < last else range(0)


def _fixed_spot(index: int, mark: Mark, part: Aligned, source_at: int, at: int) -> Spot:
    offset = min(mark.at - source_at, len(part.text))
    return Spot(at + offset, index, mark.is_gap and part.text[offset : offset + 1].isspace())


def marked_text(text: str, spots: Sequence[Spot], contents: Sequence[str]) -> str:
    """The text with each mark's content at its spot."""
    parts, at = [], 0
    for spot in spots:
        parts += [text[at : spot.at], contents[spot.mark]]
        at = max(at, spot.at + spot.dropped)
    return "".join(parts) + text[at:]


def marked_words(
    parts: Sequence[Aligned],
    marks: Sequence[Mark],
    spots: Sequence[Spot],
    translated: Mapping[int, Aligned],
) -> Aligned:
    """The texts with their marks, and the words' new places. A `translated` mark adds words."""
    plain = joined(parts)
    contents = [translated[i].text if i in translated else x.text for i, x in enumerate(marks)]
    source_shifts = [0, *itertools.accumulate(len(x.text) - x.is_gap for x in marks)]
    shifts = [0, *itertools.accumulate(len(contents[x.mark]) - x.dropped for x in spots)]
    words = []
    for word in plain.all_words():
        links = [(x + source_shifts[bisect.bisect(marks, (x + 1,))], y) for x, y in word.links]
        start = word.start + shifts[bisect.bisect(spots, (word.start + 1,))]
        end = word.end + shifts[bisect.bisect(spots, (word.end,))]
        words.append(word._replace(start=start, end=end, links=links))
    for spot, shift in zip(spots, shifts, strict=False):
        if spot.mark in translated:
            at, source_at = spot.at + shift, marks[spot.mark].at + source_shifts[spot.mark]
            words += [word.moved(at, source_at) for word in translated[spot.mark].all_words()]
    text = marked_text(plain.text, spots, contents)
    return Aligned(with_marks(plain.source, marks), text, sorted(words))


def gains(words: Sequence[Word], start: int, end: int) -> list[float]:
    """For each word, from −1 to 1, how much of it came from source[start:end]."""
    return [
        0.0
        if word.is_punctuation or not word.links
        else sum([x if start <= at < end else -x for at, x in word.links]) / len(word.links)
        for word in words
    ]


def best_run(values: Sequence[float], free: Sequence[bool]) -> tuple[float, int, int] | None:
    """The sum, start and end of the best run of free values that begins and ends on no zero."""
    best, total, start = None, 0.0, None
    for at, (value, is_free) in enumerate(zip(values, free, strict=True)):
        if not is_free:
            start = None
        elif value:
            if start is None or total <= 0:
                start, total = at, 0.0
            total += value
            if best is None or total > best[0]:
                best = (total, start, at + 1)
    return best


class _NoRoom(Exception):
    """A pair found no word that other pairs had left free."""


class _Placer:
    """Places the marks of one sentence. A `low:high` is a range of its translation's words."""

    def __init__(self, part: Aligned, marks: Sequence[Mark], moving: range, start: int) -> None:
        self._source, self._text, self._marks, self._moving = *part[:2], marks, moving
        self._at = {index: marks[index].at - start for index in moving}
        self._words, self._sure = part.all_words(), True
        if any(word.copied for word in self._words):
            self._words = list(_split_at(self._words, sorted(set(self._at.values()))))

    def place(self) -> Placed:
        try:
            if len(self._moving) <= _MOST_MARKS:
                spots = self._within(self._moving, 0, len(self._words), 0)
                if self._keeps_order(spots):
                    return Placed(_rising(spots), self._sure)
        except _NoRoom:
            pass
        return Placed(_rising(self._in_source_order()), sure=False)

    def _within(self, indices: range, low: int, high: int, depth: int) -> list[Spot]:
        """A mark whose partner is in another sentence divides this one, so that no pair crosses."""
        spots, siblings, index = [], [], indices.start
        while index < indices.stop:
            partner = self._marks[index].partner
            if partner is None or partner in indices:
                siblings.append(index)
                index = (partner or index) + 1
                continue
            middle = self._divide(index, range(low, high + 1))
            spots += self._siblings(siblings, low, middle, depth)
            spots.append(
                self._before(middle, index) if partner > index else self._after(middle, index)
            )
            siblings, low, index = [], middle, index + 1
        return spots + self._siblings(siblings, low, high, depth)

    def _siblings(self, indices: list[int], low: int, high: int, depth: int) -> list[Spot]:
        """Place pairs, given by their opening marks, and then lone marks outside them."""
        free, placed = [low <= i < high for i in range(len(self._words))], []
        boundaries = list(range(low, high + 1))
        for index in indices:
            if (partner := self._marks[index].partner) is None:
                continue
            if depth == _DEEPEST:
                raise _NoRoom
            first, last = self._run_for(self._at[index], self._at[partner], free)
            free[first:last] = [False] * (last - first)
            boundaries = [at for at in boundaries if not first < at < last]
            inner = range(index + 1, partner)
            spots = self._within(inner, first, last, depth + 1) if inner else []
            placed.append(
                (first, 1, [self._before(first, index), *spots, self._after(last, partner)])
            )
        for index in indices:
            if self._marks[index].partner is None:
                at = self._boundary_for(index, boundaries)
                boundaries = [other for other in boundaries if other >= at]
                placed.append((at, 0, [self._lone_spot(at, index, high)]))
        return [spot for *_, spots in sorted(placed, key=lambda x: x[:2]) for spot in spots]

    def _run_for(self, start: int, end: int, free: list[bool]) -> tuple[int, int]:
        """The words for a pair that held source[start:end], with punctuation as it held that."""
        words, content = self._words, self._source[start:end].strip()
        values = gains(words, start, end)
        if max(values, default=0) <= 0 and not any(map(str.isalnum, content)):
            values = gains([word._replace(is_punctuation=False) for word in words], start, end)
        is_found = any(start <= at < end for word in words for at, _ in word.links)
        if max(values, default=0) <= 0:
            # It became part of a word, or nothing. The word that came from nearest to it will do.
            values = [
                -1 - _distance(word, start, end) - word.is_punctuation * end for word in words
            ]
        if (run := best_run(values, free)) is None:
            raise _NoRoom
        _, first, last = run
        self._sure &= is_found
        start = self._source.index(content, start)
        offsets = range(start, start + len(content))
        for _ in itertools.takewhile(self._is_punctuation, offsets):
            first -= first > 0 and free[first - 1] and self._clings(first - 1, first)
        for _ in itertools.takewhile(self._is_punctuation, reversed(offsets)):
            last += last < len(words) and free[last] and self._clings(last, last - 1)
        return first, last

    def _is_punctuation(self, at: int) -> bool:
        """Is the source's character there a mark of punctuation, and not part of a placeholder?"""
        if self._source[at].isalnum() or self._source[at].isspace():
            return False
        return not any(0 <= at - x.links[0][0] < x.source_width for x in self._words if x.links)

    def _clings(self, index: int, other: int) -> bool:
        """Is this word punctuation that belongs to its neighbour? French has a space between."""
        word, beyond = self._words[index], 2 * index - other
        edge = self._text[word.end if index > other else word.start - 1 :][:1]
        touches_beyond = 0 <= beyond < len(self._words) and edge.isalnum()
        return word.is_punctuation and not touches_beyond

    def _boundary_for(self, index: int, boundaries: list[int]) -> int:
        """A footnote's mark follows its word. Other lone marks go to a space, if there is one."""
        mark, at, words = self._marks[index], self._at[index], self._words
        is_attached = not (mark.is_gap or mark.text[0] == " " or mark.text in BRACKETS + QUOTES)
        if is_attached and self._source[at - 1 : at].isalnum():
            start = at - len(self._source[:at].split()[-1])
            run = best_run(gains(words, start, at), [True] * len(words))
            if run and run[0] > 0 and run[2] in boundaries:
                return run[2]
        inner = [i for i in boundaries if 0 < i < len(words) and words[i - 1].end < words[i].start]
        is_at_a_space = mark.is_gap or " " in (self._source[at - 1 : at + 1])
        return self._divide(index, inner if inner and is_at_a_space else boundaries)

    def _divide(self, index: int, boundaries: Sequence[int]) -> int:
        """The boundary with the most of what preceded a mark before it, and the rest after it."""
        at = self._at[index]
        # Punctuation only settles ties.
        values = (
            sum(x if offset < at else -x for offset, x in word.links)
            / (1 + 9 * word.is_punctuation)
            for word in self._words
        )
        sums = [0.0, *itertools.accumulate(values)]
        return max(boundaries, key=sums.__getitem__)

    def _before(self, word: int, index: int) -> Spot:
        return Spot(self._words[word].start if word < len(self._words) else len(self._text), index)

    def _after(self, boundary: int, index: int) -> Spot:
        return Spot(self._words[boundary - 1].end if boundary else 0, index)

    def _lone_spot(self, boundary: int, index: int, high: int) -> Spot:
        mark, at = self._marks[index], self._at[index]
        spot, following = self._after(boundary, index), self._before(boundary, index)
        if mark.is_gap and boundary < high:
            return spot._replace(dropped=self._text[spot.at : following.at] == " ")
        follows_a_space = self._source[at - 1 : at].isspace() and mark.text[0] != " "
        return following if follows_a_space and boundary < high else spot

    def _keeps_order(self, spots: list[Spot]) -> bool:
        """Are placeholders that count by position, within tags or not, in the source's order?"""
        marks = [
            (x.at, 0, self._at[x.mark], 0, x.mark) for x in spots if self._marks[x.mark].ordered
        ]
        if not marks:
            return True
        words = [(x.start, 1, x.links[0][0], 1, 0) for x in self._words if x.ordered]
        origins = [item[2:] for item in sorted(marks + words, key=lambda item: item[:2])]
        return origins == sorted(origins)

    def _in_source_order(self) -> list[Spot]:
        """The last resort: each mark at its share of the words, and among its placeholders."""
        words, spots, at, opened = self._words, [], 0, False
        ordered = [(word.links[0][0], i) for i, word in enumerate(words) if word.ordered]
        for index in self._moving:
            offset, partner = self._at[index], self._marks[index].partner
            count = bisect.bisect_left(ordered, (offset,))
            least = ordered[count - 1][1] + 1 if count else 0
            most = ordered[count][1] if count < len(ordered) else len(words)
            opens = partner is not None and partner > index
            share = round(offset * len(words) / len(self._source))
            wanted = (
                min(share, most - 1) if opens else max(share, at + (opened and partner is not None))
            )
            at, opened = min(max(wanted, at, least), most), opens or (opened and partner is None)
            if partner is None:
                spots.append(self._lone_spot(at, index, len(words)))
            else:
                spots.append(self._before(at, index) if opens else self._after(at, index))
        return spots


def _split_at(words: list[Word], offsets: list[int]) -> Iterator[Word]:
    """Split each copied word where the source had a mark within it, as in `<b>20</b> km`."""
    for word in words:
        if word.copied:
            ((origin, weight),) = word.links
            inner = [x - origin for x in offsets if origin < x < origin + word.end - word.start]
            for a, b in itertools.pairwise([0, *inner, word.end - word.start]):
                links = [(origin + a, weight)]
                yield Word(word.start + a, word.start + b, links, False, b - a, word.ordered)
        else:
            yield word


def _distance(word: Word, start: int, end: int) -> int:
    return min((max(0, start - at, at - end + 1) for at, _ in word.links), default=end)


def _rising(spots: list[Spot]) -> list[Spot]:
    """Move each spot on to the one before it, where that is beyond a space."""
    offsets = itertools.accumulate((spot.at for spot in spots), max)
    return [x if x.at == at else Spot(at, x.mark) for x, at in zip(spots, offsets, strict=True)]

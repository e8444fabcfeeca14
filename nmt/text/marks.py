"""A text's markup as values: the plain text, and marks that know where in it they stood."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Mark(NamedTuple):
    """Markup that stood at offset `at` of the plain text.

    The marks of a pair have each other's index as `partner`. If `is_gap`, the plain text has white
    space at `at` only because this mark separated two words. An `ordered` mark holds a placeholder
    that must keep its order among other such.
    """

    at: int
    text: str
    partner: int | None = None
    is_gap: bool = False
    ordered: bool = False


class Markup(NamedTuple):
    """A text without its markup, and the marks in their order."""

    plain: str
    marks: Sequence[Mark] = ()

    def versions(self, start: int, end: int) -> Iterator[tuple[str, range]]:
        """plain[start:end] with its marks, and their indices: with pairs around it, and without."""
        first = bisect.bisect_left(self.marks, (start,))
        last = bisect.bisect_left(self.marks, (end + 1,))
        while first < last:
            head, tail = self.marks[first], self.marks[last - 1]
            if head.at == start and not first < (head.partner or 0) < last:
                first += 1
            elif tail.at == end and (tail.partner is None or not first <= tail.partner < last):
                last -= 1
            else:
                marks = self.marks[first:last]
                if all(x.partner is None or first <= x.partner < last for x in marks):
                    yield with_marks(self.plain, marks, start, end), range(first, last)
                if (head.at, head.partner, tail.at) != (start, last - 1, end) or len(marks) > 20:
                    return
                first, last = first + 1, last - 1

    def without(self, recalled: Sequence[range]) -> Sequence[Mark]:
        """The marks for a plain text in which these runs of marks were put back."""
        if not recalled:
            return self.marks
        gone, numbers, kept, shift = set(itertools.chain(*recalled)), {}, list[Mark](), 0
        for index, mark in enumerate(self.marks):
            if index in gone:
                shift += len(mark.text) - mark.is_gap
            else:
                numbers[index] = len(kept)
                kept.append(mark._replace(at=mark.at + shift))
        return [x if x.partner is None else x._replace(partner=numbers[x.partner]) for x in kept]


def with_marks(plain: str, marks: Sequence[Mark], start: int = 0, end: int | None = None) -> str:
    """plain[start:end] with these marks put back."""
    parts = []
    for mark in marks:
        parts += [plain[start : mark.at], mark.text]
        start = max(start, mark.at + mark.is_gap)
    return "".join(parts) + plain[start:end]

"""Pairs a text's brackets and quotation marks, and learns the marks that a language quotes with.

In `Er sagt „ja (oder nein“ :)`, the quotation marks are a pair. Both brackets are lone, since the
first is not closed within the quotation. Apostrophes are letters in many languages, and are left
alone.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

from nmt.text.marks import Mark, Markup
from nmt.text.symbols import NO_BREAK_SPACES

_OPENING, _CLOSING = "([（【", ")]）】"
_SHAPES = dict(zip(_OPENING + _CLOSING, "([([([([", strict=True))
QUOTES, BRACKETS = '"„“”«»‹›「」『』', _OPENING + _CLOSING
SINGLE_QUOTES, AS_SINGLE = "‚‘’", str.maketrans('„“”"', "‚‘’'")
BRACKET_KINDS = ("()（）", "[]【】")
_ONLY_OPENS, _ONLY_CLOSES = "„「『", "」』"
# A quotation mark between two letters is spelling, as in Hebrew. Chinese has no spaces to tell by.
_MARK = regex.compile(
    rf"[{regex.escape(BRACKETS + QUOTES[1:])}]|(?<!\p{{Hebrew}})\"|\"(?!\p{{Hebrew}})"
    r"|(?<!\w)[‚‘](?=\w)|(?<=\S)[‘’](?!\w)"
)
_ANY_MARK = re.compile(f"[{re.escape(BRACKETS + QUOTES)}‚‘’]")  # A quicker test.
_SPACES = " " + NO_BREAK_SPACES
_FEWEST_EXAMPLES = 5


class Enclosure(NamedTuple):
    """The offsets of two marks that are a pair. `shape` is one of `(`, `[` and `"`."""

    opening: int
    closing: int
    shape: str


class Brackets(NamedTuple):
    """A text's pairs, in the order in which they close, and the offsets of its other marks."""

    pairs: list[Enclosure]
    lone: list[int]


def has_brackets(text: str) -> bool:
    return _ANY_MARK.search(text) is not None and _MARK.search(text) is not None


def pair_brackets(text: str) -> Brackets:
    found = Brackets([], [])
    opened: list[tuple[str, int]] = []
    waiting: Counter[str] = Counter()
    for match in _MARK.finditer(text):
        mark, at = match[0], match.start()
        shape = _SHAPES.get(mark, "'" if mark in SINGLE_QUOTES else '"')
        if _opens(text, at, waiting[shape] > 0):
            opened.append((shape, at))
            waiting[shape] += 1
            continue
        while waiting[shape] and opened[-1][0] != shape:
            waiting[opened[-1][0]] -= 1
            found.lone.append(opened.pop()[1])
        if waiting[shape]:
            waiting[shape] -= 1
            found.pairs.append(Enclosure(opened.pop()[1], at, shape.replace("'", '"')))
        else:
            found.lone.append(at)
    lone = sorted([*found.lone, *(at for _, at in opened)])
    return Brackets(found.pairs, [at for at in lone if text[at] not in SINGLE_QUOTES])


def _opens(text: str, at: int, could_close: bool) -> bool:
    mark, before, after = text[at], text[at - 1 : at], text[at + 1 : at + 2]
    if mark in _OPENING + _ONLY_OPENS or mark in _CLOSING + _ONLY_CLOSES:
        return mark in _OPENING + _ONLY_OPENS
    if not before.strip() and after.isalnum():
        return True
    return not could_close and bool(after) and not (before.strip() and not after.strip())


def edge_marks(text: str) -> tuple[int, int]:
    """How many characters at each end of a sentence are a pair around it, or a mark that is lone.

    The spaces that French has within its quotation marks count too.
    """
    if len(text) < 3 or not _ANY_MARK.search(text[0] + text[-1]):
        return 0, 0
    (pairs, lone), last = pair_brackets(text), len(text) - 1
    is_enclosed = bool(pairs) and pairs[-1][:2] == (0, last)
    opens = is_enclosed or (0 in lone[:1] and text[0] not in _CLOSING)
    # After a digit, it may stand for inches.
    closes = is_enclosed or (
        last in lone[-1:] and text[-1] not in _OPENING and not text[-2].isdigit()
    )
    inner = text[opens : len(text) - closes]
    if not inner.strip():
        return 0, 0
    before, after = (len(inner) - len(x) for x in (inner.lstrip(), inner.rstrip()))
    return opens + before, closes + after


def take_brackets(text: str, mask: str) -> Markup:
    """A sentence with its quotation marks as pairs of marks, and each aside as a lone mark.

    `mask` is the text without the brackets of protected spans.
    """
    pairs, lone = pair_brackets(mask)
    # Each item is a range of the text, and for a quotation mark the offset of the opening one.
    ranges: list[tuple[int, int, int | None]] = [(at, at + 1, None) for at in lone]
    for first, last, shape in pairs:
        content = text[first + 1 : last]
        if shape == '"' and content.strip():
            inner = first + 1 + len(content) - len(content.lstrip())
            ranges += [(first, inner, first), (first + 1 + len(content.rstrip()), last + 1, first)]
        else:
            ranges.append((first, last + 1, None))
    marks, plain, at, opened = list[Mark](), "", 0, dict[int, int]()
    for start, end, opening in sorted(ranges, key=lambda x: x[:2]):
        if start < at:  # It is within an aside.
            continue
        has_space = start > at and text[start - 1] == " " and not text[end : end + 1].isalnum()
        start -= has_space and opening is None
        plain += text[at:start]
        partner = None if opening is None else opened.get(opening)
        if partner is not None:
            marks[partner] = marks[partner]._replace(partner=len(marks))
        elif opening is not None:
            opened[opening] = len(marks)
        marks.append(Mark(len(plain), text[start:end], partner))
        at = end
    return Markup(plain + text[at:], marks)


def learn_quotes(lines: Iterable[str]) -> tuple[str, str] | None:
    """The usual opening and closing quotation marks, each with any space on its inner side."""
    counts: Counter[tuple[str, str]] = Counter()
    for line in filter(has_brackets, lines):
        for first, last, _ in pair_brackets(line).pairs:
            if line[first] in QUOTES and last - first > 2:
                spaced = line[first + 1] in _SPACES and line[last - 1] in _SPACES
                counts[line[first : first + 1 + spaced], line[last - spaced : last + 1]] += 1
    return counts.most_common(1)[0][0] if counts.total() >= _FEWEST_EXAMPLES else None

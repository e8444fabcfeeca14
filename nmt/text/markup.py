"""Takes a text's markup out, so that the plain sentence can be translated.

`Ein <b>Hund</b> läuft<br>im Park` becomes `Ein Hund läuft im Park` and three marks: a pair at the
offsets 4 and 8, and a lone one that stands for the space at 14. pipeline/placement.py puts them
into the translation. Emoji are lone marks too. A placeholder is a word, and stays in the text.
"""

import itertools
import re
from collections.abc import Iterator

import regex

from nmt.text.format_strings import Syntax
from nmt.text.languages import UNSPACED
from nmt.text.marks import Mark, Markup
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import Span

# Stands for a tag that ends a paragraph or a cell, where the text has no white space.
BLOCK_END = "\t"

# Most text has no character that could start a tag, an emoji or an inline code.
_MAY_HOLD_MARKS = re.compile("[<{©®\u203c-\u3299\U0001f000-\U0010ffff]")
_TAG_NAME = regex.compile(r"[<{]/?([\w:.\-]+)")
_BLOCK_TAG = regex.compile(r"(?i)</?(?:p|div|li|[uod]l|d[td]|t[dhr]|h[1-6]|blockquote|option)[\s>]")
_MEETING_WORDS = regex.compile(rf"(?V1)[\w.,;:!?%--{UNSPACED}][\w%--{UNSPACED}]")
_FOOTNOTE = regex.compile(r"[\d\[\]()*†‡,+\-–]{1,12}")
_EMPTY_ELEMENT = regex.compile(r"(?i)<(?!w?br\b|hr\b)\w")
_AFTER_A_WORD = regex.compile(r"[ .,;:!?]|$")
_BEFORE_A_FOOTNOTE = regex.compile(r"\p{L}[.,;:!?\p{Pe}\p{Pf}\"]{0,2}$")
# An opening tag that is never closed, such as <br>, is passed over within so many open ones.
_DEEPEST_SEARCH = 50


def take_markup(text: str, syntax: Syntax, only_declared: bool = False) -> Markup:
    """`only_declared` is as in `find_syntax`."""
    if not _MAY_HOLD_MARKS.search(text):
        return Markup(text)
    spans = [span for span in find_syntax(text, syntax, only_declared) if span.role != "word"]
    spans = [x for x in _with_wordless_pairs_as_one(spans, text) if not _is_a_word(x, text)]
    partners, marks, parts, at, length = _partners(spans), [], [], 0, 0
    for run in _runs(spans):
        start, end = spans[run[0]].start, spans[run[-1]].end
        is_lone = not any(i in partners for i in run)
        # In `Hund 🐶.`, the space belongs to the mark.
        has_space = is_lone and start > at and text[start - 1] == " "
        has_space &= not text[end : end + 1].isalnum()
        parts.append(text[at : start - has_space])
        length += len(parts[-1])
        gap = _gap(text, start, end, any(i not in partners for i in run))
        # The gap comes after the run's closing tags.
        holder = next((i for i in run if partners.get(i, i) >= i), run[-1]) if gap else None
        for i in run:
            space = " " if has_space and i == run[0] else ""
            span = spans[i]
            marks.append(
                Mark(length, space + span.text, partners.get(i), i == holder, span.ordered)
            )
            length += i == holder
        parts.append(gap)
        at = end
    return Markup("".join(parts) + text[at:], marks)


def _is_a_word(span: Span, text: str) -> bool:
    """An empty element that stands as a word does, as in `Click <img/> twice`, is a placeholder."""
    is_apart = text[span.start - 1 : span.start] == " " and _AFTER_A_WORD.match(text, span.end)
    return bool(is_apart and span.role == "mark" and _EMPTY_ELEMENT.match(span.text))


def _runs(spans: list[Span]) -> Iterator[range]:
    """The indices of each run of spans with nothing between them."""
    starts = [i for i, span in enumerate(spans) if not i or spans[i - 1].end < span.start]
    return itertools.starmap(range, itertools.pairwise([*starts, len(spans)]))


def _gap(text: str, start: int, end: int, has_lone_mark: bool) -> str:
    """What the plain text has in place of the tags text[start:end]. `H<b>und</b>` is one word."""
    neighbours = text[start - 1 : start] + text[end : end + 1]
    if len(neighbours) < 2:
        return ""
    if _BLOCK_TAG.search(text, start, end):
        return BLOCK_END
    begins_a_word = neighbours[1].isupper() and not (
        neighbours[0].isupper() or neighbours[0].isdigit()
    )
    return " " if (has_lone_mark or begins_a_word) and _MEETING_WORDS.match(neighbours) else ""


def _with_wordless_pairs_as_one(spans: list[Span], text: str) -> list[Span]:
    """A pair that is empty, or holds a footnote's number as in `Hund<sup>1</sup>`, is one mark."""
    partners, kept = _partners(spans), list[Span]()
    for index, span in enumerate(spans):
        if kept and span.start < kept[-1].end:
            continue
        if (other := partners.get(index, 0)) > index and _holds_no_words(spans, index, other, text):
            end, ordered = spans[other].end, any(x.ordered for x in spans[index:other])
            span = Span(span.start, end, text[span.start : end], span.kind, "mark", ordered)
        kept.append(span)
    return kept


def _holds_no_words(spans: list[Span], first: int, last: int, text: str) -> bool:
    if last - first > 9:
        return False
    content = "".join(text[a.end : b.start] for a, b in itertools.pairwise(spans[first : last + 1]))
    start, end = spans[first].start, spans[last].end
    if not content or text[end : end + 1].isalnum() or not _FOOTNOTE.fullmatch(content):
        return not content
    if first and spans[first - 1].end == start and spans[first - 1].role == "close":
        start = spans[first - 1].start
    return _BEFORE_A_FOOTNOTE.search(text, max(0, start - 3), start) is not None


def _partners(spans: list[Span]) -> dict[int, int]:
    """The index of each paired tag's partner. Inline codes have no names, and just nest."""
    partners: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    for index, span in enumerate(spans):
        name = match[1].lower() if (match := _TAG_NAME.match(span.text)) else ""
        if span.role == "open":
            opened.append((name, index))
        elif span.role == "close":
            for depth in reversed(range(max(0, len(opened) - _DEEPEST_SEARCH), len(opened))):
                if opened[depth][0] == name:
                    partners[index], partners[opened[depth][1]] = opened[depth][1], index
                    del opened[depth:]
                    break
    return partners

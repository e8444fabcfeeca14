"""Template tags, which a site's generator fills in before it reads the Markdown or the HTML.

So they are masked before parsing: `[Buch]({{ site.url }}/a)` becomes `[Buch](░░░░░░░░░░░░░░/a)`,
which is a link. A mask is as long as its tag, so every offset stays. Its start says what
it is. A tag that prints something is a word. Any other is a boundary that no sentence crosses,
since words must not move into or out of a condition.
"""

import bisect
import functools
import re
from collections import defaultdict
from collections.abc import Iterable

# An attribute list keeps its brace, since emphasis before it closes only before punctuation.
WORD, BOUNDARY, ATTACHED, _MORE = "\ufde0", "\ufde1", "{\ufde2", "\ufde3"
# For `text_nodes`. Characters that only look like the rest of a mask are kept as a word too.
MASK = f"(?P<block>{BOUNDARY}{_MORE}*)|(?P<attached>\\{ATTACHED}{_MORE}*)|[{WORD}{_MORE}]{_MORE}*"
OPENING = r"\{[{%#]|<[?%]|\[\[ "

_CLOSINGS = {"{{": "}}", "{%": "%}", "{#": "#}", "<?": "?>", "<%": "%>", "[[ ": " ]]"}
_LONGEST = 2000
_NO_TAG = re.compile(r"\n\s*\n|</s(?:cript|tyle)")
_BRACES = re.compile(r"""'[{}]{1,3}'|"[{}]{1,3}"|[{}]""")
# A tag of Liquid, Jinja or Django, or a shortcode of Hugo: whether it closes another, and its name.
_NAMED = re.compile(r"(?:\{%|\{\{[<%])[-+\s]*(end|/)?\s*([\w/.-]+)")
_HOLDS_CODE = re.compile(
    r"highlight|code(-?block)?|mermaid|katex|math|comment|schema|javascript|style(sheet)?|"
    r"blocktrans(late)?|trans"
)
_BRANCH = re.compile(r"else|els?e?if|when|empty|plural|assign|set|load|extends|break|continue")
_PRINTS_NOTHING = re.compile(
    r"\{#|<%(?![-=])|<\?(?!=|php\s+(?:echo|print)\b)"
    r"|\{\{[-~\s]*(?:[#/^!]|(?:if|else|end|range|with|define|block)\b)"
)


def mask(kind: str, length: int) -> str:
    return kind + _MORE * (length - len(kind))


def with_masks(source: str, masks: Iterable[tuple[int, str]]) -> str:
    """The source, with each of these texts written over it at its offset. They are in order."""
    parts, at = [], 0
    for start, text in masks:
        parts += [source[at:start], text]
        at = start + len(text)
    return "".join(parts) + source[at:]


class Templates:
    def __init__(self, source: str) -> None:
        self._source = source

    @functools.cached_property
    def closing_braces(self) -> dict[int, int]:
        """The offset after each closing brace, by that of the brace that it closes."""
        closing, opened = {}, []
        for brace in _BRACES.finditer(self._source):
            if brace[0] == "{":
                opened.append(brace.start())
            elif brace[0] == "}" and opened:
                closing[opened.pop()] = brace.end()
        return closing

    @functools.cached_property
    def _closing_tags(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for tag in _NAMED.finditer(self._source):
            if tag[1]:
                found[tag[2]].append(tag.start())
        return found

    @functools.cached_property
    def _last(self) -> dict[str, int]:
        return {closing: self._source.rfind(closing) for closing in _CLOSINGS.values()}

    def mask_at(self, start: int, limit: int) -> str | None:
        """The mask of the tag that starts here, and ends before `limit`. None if there is none."""
        source = self._source
        if (end := self._end(start, limit)) is None:
            return None
        if not (named := _NAMED.match(source, start, end)):
            return mask(BOUNDARY if _PRINTS_NOTHING.match(source, start) else WORD, end - start)
        closings = self._closing_tags.get(named[2], [])
        at = bisect.bisect_left(closings, end)
        is_open = not named[1] and at < len(closings)
        if is_open and _HOLDS_CODE.fullmatch(named[2]):
            end = self._end(closings[at], limit) or end
        is_control = named[1] or is_open or _BRANCH.fullmatch(named[2])
        return mask(BOUNDARY if is_control else WORD, end - start)

    def _end(self, start: int, limit: int) -> int | None:
        source = self._source
        opening = next((x for x in _CLOSINGS if source.startswith(x, start)), "")
        if not opening or self._last[closing := _CLOSINGS[opening]] < start:
            return None
        is_code = opening.startswith("<")
        at = source.find(closing, start + 2, limit if is_code else min(limit, start + _LONGEST))
        if at < 0 or (not is_code and _NO_TAG.search(source, start, at)):
            return None
        balanced = self.closing_braces.get(start, 0) if opening == "{{" else 0
        return max(at + len(closing), balanced if balanced <= min(limit, start + _LONGEST) else 0)


def masked(source: str) -> str:
    """A page with its template tags masked. PHP may leave its last tag open."""
    templates, masks, at = Templates(source), [], 0
    for opening in re.finditer(OPENING, source):
        if (start := opening.start()) >= at:
            text = templates.mask_at(start, len(source))
            if text is None and source.startswith("<?php", start):
                text = mask(BOUNDARY, len(source) - start)
            if text:
                masks.append((start, text))
                at = start + len(text)
    return with_masks(source, masks)

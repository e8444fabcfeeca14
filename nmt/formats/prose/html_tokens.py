"""Splits HTML into tags and text, as the HTML standard does, with the offset of each.

Python's html.parser gives no offsets for attributes, and its releases differ on which elements hold
raw text, so a page's translation would depend on the release.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_SPACE = r"\t\n\f\r "
_ATTRIBUTE = (
    rf"""([^{_SPACE}/>][^{_SPACE}/>=]*+)"""
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+(?:"([^"]*+)"|'([^']*+)'|(?!["'])([^{_SPACE}>]*+))|(?![{_SPACE}]*+=))"""
)
_ATTRIBUTES = re.compile(_ATTRIBUTE)
TAG = re.compile(
    rf"<(/?)([A-Za-z][^{_SPACE}/>]*+)(?:[{_SPACE}]++|/(?!>)|{_ATTRIBUTE})*+(?P<empty>/?)>"
)
_START = re.compile("<[A-Za-z/!?]")
_COMMENT = re.compile(r"<!--(?:-?>|.*?--!?>)|<(?!!--)(?:[!?]|/(?![A-Za-z]))[^>]*>", re.DOTALL)
_CDATA = re.compile(r"<!\[CDATA\[.*?\]\]>", re.DOTALL)
_RAW_TEXT = {"iframe", "noembed", "noframes", "script", "style", "textarea", "title", "xmp"}
_IN_A_SCRIPT = re.compile(rf"<!--|-->|</?script[{_SPACE}/>]", re.IGNORECASE)


class Token(NamedTuple):
    """text[start:end]. An `empty` tag closes itself, and `raw` text holds no tags."""

    kind: Literal["text", "raw", "start", "empty", "end", "other", "cut off"]
    start: int
    end: int
    name: str = ""


class Attribute(NamedTuple):
    """An attribute's value as it is written, its place in the source, and its quotation mark."""

    value: str
    start: int
    end: int
    quote: str


def tokens(text: str, is_xml: bool) -> Iterator[Token]:
    """`<a/>` closes itself only in XML, and within SVG and MathML."""
    at = foreign = 0
    while start := _START.search(text, at):
        if at < start.start():
            yield Token("text", at, at := start.start())
        if not (tag := TAG.match(text, at)):
            other = (_CDATA.match(text, at) if foreign or is_xml else None) or _COMMENT.match(
                text, at
            )
            yield Token(
                "other" if other else "cut off", at, at := other.end() if other else len(text)
            )
            continue
        name, is_foreign = tag[2].lower(), tag[2].lower() in ("svg", "math")
        if tag[1]:
            foreign -= is_foreign and foreign > 0
            yield Token("end", at, at := tag.end(), tag[2])
        elif tag["empty"] and (is_xml or foreign or is_foreign):
            yield Token("empty", at, at := tag.end(), tag[2])
        else:
            yield Token("start", at, at := tag.end(), tag[2])
            foreign += is_foreign
            if name in _RAW_TEXT and not foreign and not (is_xml and tag[2].istitle()):
                yield Token("raw", at, at := _end_of_raw_text(text, at, name), name)
    if at < len(text):
        yield Token("text", at, len(text))


def _end_of_raw_text(text: str, at: int, name: str) -> int:
    if name != "script":
        end = re.compile(rf"</{name}[{_SPACE}/>]", re.IGNORECASE).search(text, at)
        return end.start() if end else len(text)
    # A script that writes `<script></script>` within `<!-- -->` doesn't end there.
    in_comment = in_script = False
    for sign in _IN_A_SCRIPT.finditer(text, at):
        if sign[0] in ("<!--", "-->"):
            in_comment = sign[0] == "<!--"
            in_script &= in_comment
        elif sign[0][1] == "/" and not in_script:
            return sign.start()
        else:
            in_script = in_comment and sign[0][1] != "/"
    return len(text)


def attributes(tag: str, offset: int, at: int) -> dict[str, Attribute]:
    """Those of a start tag that stands at `offset`, and whose name ends `at`."""
    found: dict[str, Attribute] = {}
    for match in _ATTRIBUTES.finditer(tag, at):
        group = match.lastindex or 1
        start, end = match.span(group) if group > 1 else (match.end(), match.end())
        quote = {2: '"', 3: "'"}.get(group, "")
        attribute = Attribute(tag[start:end], offset + start, offset + end, quote)
        found.setdefault(match[1].lower(), attribute)
    return found

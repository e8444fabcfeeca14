"""Prepares Markdown for its parser, by writing over what the parser would misread.

Beside template tags, those are MDX's imports and expressions, the attributes of JSX and Vue, and
attribute lists. The parser's plug-in for those lists refuses `{: .a}` and `{ width=50% }`, which
MkDocs and Jekyll take. Nothing within code is masked.
"""

import re
from collections.abc import Iterator, Sequence

from nmt.formats.prose.templates import (
    ATTACHED,
    BOUNDARY,
    OPENING,
    WORD,
    Templates,
    mask,
    with_masks,
)

_SCRIPT = (
    r"""import\s[^\n]*(?:\sfrom\s*|\s)?["'{]|export\s+(?:const|default|function|let|var|\{|\*)"""
)
HAS_SCRIPT = re.compile(r"""^import\s(?:[\w\s,{}*$]{1,300}\sfrom\s*)?["']""", re.MULTILINE)
_SIGN = re.compile(
    r"(?P<code>\\.|(?<!`)(?P<ticks>`++)(?:(?!\n\s*\n)[\s\S]){1,1000}?(?<!`)(?P=ticks)(?!`))"
    rf"|(?P<script>^(?:{_SCRIPT}))"
    r"""|(?P<tab>===(?=[+!]{0,2} +"))"""
    r"|(?P<marked>(?<![\w=^])(?P<sign>==|\^\^)(?=\w)[^\n=^]{1,200}(?<=\S)(?P=sign)(?!\w))"
    r"|(?P<list>\{(?::[ \t]*|[ \t]*(?=[#.]\w|[\w-]+=))[^{}\n]{1,500}(?<![#%])\})"
    r"|(?P<fragment></?>)"
    r"|(?P<tag></?[A-Za-z][\w.-]*+(?=[\s/>]))"
    rf"|{OPENING}|\{{",
    re.MULTILINE,
)
_IN_A_TAG = re.compile(r"""\s++|"[^"]*+"|'[^']*+'|[\w:.=/-]++|[@#]|(?P<end>>)|[{<]""")
_BLANK_LINE = re.compile(r"\n[ \t\r]*(?=\n)|\Z")


def masked(source: str, prose: Sequence[tuple[int, int]], is_mdx: bool) -> str:
    """`prose` has the ranges between blocks of code."""
    masker = _Masker(source, is_mdx)
    return with_masks(source, (x for start, end in prose for x in masker.masks(start, end)))


class _Masker:
    def __init__(self, source: str, is_mdx: bool) -> None:
        self._source, self._is_mdx, self._templates = source, is_mdx, Templates(source)

    def masks(self, at: int, limit: int) -> Iterator[tuple[int, str]]:
        while sign := _SIGN.search(self._source, at, limit):
            start, at = sign.span()
            if text := self._mask(sign, limit):
                yield start, text
                at = start + (2 if sign.lastgroup == "marked" else len(text))
            if sign.lastgroup == "marked":
                yield from self.masks(at, at := sign.end() - 2)
                yield at, "~~"

    def _mask(self, sign: re.Match[str], limit: int) -> str | None:
        start, end = sign.span()
        match sign.lastgroup:
            case "code":
                return None
            case "script":
                return (
                    mask(BOUNDARY, self._end_of_script(start, limit) - start)
                    if self._is_mdx
                    else None
                )
            case "tab":  # It holds an indented body, as an admonition does.
                return "!!!" if self._source[end] == " " else "???+"
            case "marked":  # ==This== pairs up as struck text does.
                return "~~"
            case "list":
                return mask(ATTACHED, end - start)
            case "fragment":
                return mask(BOUNDARY, end - start) if self._is_mdx else None
            case "tag":
                return self._as_html(start, end, limit)
        return self._templates.mask_at(start, limit) or self._expression(start, limit)

    def _expression(self, start: int, limit: int, in_tag: bool = False) -> str | None:
        end, is_comment = (
            self._templates.closing_braces.get(start),
            self._source.startswith("{/*", start),
        )
        if end and end <= limit and (self._is_mdx or in_tag or is_comment):
            return mask(ATTACHED if is_comment else WORD, end - start)
        return None

    def _end_of_script(self, at: int, limit: int) -> int:
        """At the first blank line at which its brackets are closed."""
        depth, source = 0, self._source
        for blank in _BLANK_LINE.finditer(source, at, limit):
            code, at = source[at : blank.start()], blank.start()
            if (depth := depth + sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))) <= 0:
                break
        return at - 1 if source[at - 1] == "\r" else at

    def _as_html(self, start: int, at: int, limit: int) -> str | None:
        """A tag as HTML would have it, such as `<Tabs-Item _click=░░░>`. None if it never ends."""
        parts = [self._source[start:at].replace(".", "-")]
        while piece := _IN_A_TAG.match(self._source, at, limit):
            text: str | None = piece[0]
            if text in ("{", "<"):
                text = self._templates.mask_at(at, limit) or self._expression(at, limit, True)
                text = text and (text if parts[-1].endswith("=") else "_" * len(text))
            elif text in ("@", "#"):
                text = "_"
            elif piece[0][0] in "\"'":
                text = with_masks(piece[0], self._templates_in(at, piece.end()))
            if not text or (piece[0].isspace() and piece[0].count("\n") > 1 and not self._is_mdx):
                return None
            parts.append(text)
            at += len(text)
            if piece["end"]:
                return "".join(parts)
        return None

    def _templates_in(self, start: int, end: int) -> Iterator[tuple[int, str]]:
        at = 0
        for opening in re.finditer(OPENING, self._source[start:end]):
            if opening.start() >= at and (
                text := self._templates.mask_at(start + opening.start(), end)
            ):
                yield opening.start(), text
                at = opening.start() + len(text)

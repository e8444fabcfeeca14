"""What app frameworks write within a string of JSON: plural forms, references and light markup.

The text here is as the file has it, with its escapes. `{1} Ein Hund|[2,*] :count Hunde` has the two
forms `Ein Hund` and `:count Hunde`, and in the second `:count` is a word.
"""

import json
import re
from collections.abc import Iterator

from nmt.formats.passages import Node, text_nodes

# References of i18next and Vue, placeholders of browser extensions and Laravel, code, literals.
_VERBATIM = re.compile(
    r"""\$t\((?:[^()]|\([^()]{0,99}\)){1,300}\)
    | @(?:\.\w{1,20})?: (?: \([^()]{1,200}\) | \{[^{}]{1,200}\} | [\w.-]*\w )
    | \$\w{1,64}\$ | \$\$+[\d.,]*(?<![.,]) | \$\d(?![\d.,]\d|\d)
    | (?<![\w:/{,]):[A-Za-z]\w{1,40}+(?![:/]) | `[^`]{1,200}` | \{'[^']{1,20}'\} | \|""",
    re.VERBOSE,
)
# Markdown's links and strong emphasis.
_PAIR = re.compile(r"!?\[([^\[\]]{1,300})\]\([^\s()]{1,500}\)|\*\*(?=\S)([^*]{1,500})(?<=\S)\*\*")
_BAR = re.compile(r"[{(]|[})]|\|+")
_RANGE = re.compile(
    r"\s*(?:(?:\{[\d, ]{1,30}\}|[\[\]][\d*Inf+-]{1,9}, ?[\d*Inf+-]{1,9}[\[\]])\s*)?"
)
_INTERVAL = re.compile(r"\([\w-]{1,12}\)\[(.*?)\](?:;\s*|$)")


def forms(text: str) -> Iterator[tuple[int, int]]:
    """The range of each plural form. A string that has none is one."""
    if _INTERVAL.match(text):
        yield from (interval.span(1) for interval in _INTERVAL.finditer(text))
        return
    bounds, depth = [0], 0
    for sign in _BAR.finditer(text) if "|" in text else ():
        depth = max(0, depth + (sign[0] in "{(") - (sign[0] in "})"))
        bounds += sign.span() if not depth and sign[0][0] == "|" else ()
    if len(bounds) == 1:
        yield 0, len(text)
        return
    for start, end in zip(bounds[::2], [*bounds[1::2], len(text)], strict=True):
        head = _RANGE.match(text, start, end)
        start = head.end() if head else start
        yield start, start + len(text[start:end].rstrip())


def nodes_of(text: str, offset: int) -> list[Node]:
    nodes, at = list[Node](), 0
    for pair in _PAIR.finditer(text):
        start, end = pair.span(pair.lastindex or 0)
        nodes += text_nodes(text[at : pair.start()], offset + at, _VERBATIM, _unescape)
        inner = offset + start, offset + end
        children = nodes_of(text[start:end], offset + start)
        nodes.append(
            Node("pair", offset + pair.start(), offset + (at := pair.end()), "", inner, children)
        )
    return [*nodes, *text_nodes(text[at:], offset + at, _VERBATIM, _unescape)]


def _unescape(raw: str) -> str:
    return str(json.loads(f'"{raw}"'))

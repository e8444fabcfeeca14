"""Finds the passages to translate in a tree of markup.

Markdown, HTML and app strings are all parsed into a tree of `Node`s. For `<p>Ein
<b>Hund</b><br>läuft.</p><pre>x = 1</pre>`, `passages` gives one passage: `Ein (Hund)`, a line feed
and `läuft.`, with inline codes for the brackets. It knows its place in the source, so splicing.py
can replace just that.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

import regex

from nmt.datatypes import Message
from nmt.formats.inline_codes import Codes, around_words
from nmt.text.languages import UNSPACED

MAX_DEPTH = 256

Kind = Literal[
    "text",
    "space",
    "break",
    "word",
    "argument",
    "subscript",
    "mark",
    "attached",
    "pair",
    "item",
    "block",
]
Role = Literal["open", "close", "word", "mark", "break"]


class Raw(NamedTuple):
    """Markup that is written as it stands."""

    text: str
    role: Role


# Escapes the strings, and joins them with the markup between them.
Writer = Callable[[list[str | Raw]], str]

# A pattern for `text_nodes`: web addresses are never translated.
ADDRESS = r"\b(?:[a-z]{2,12}://|www\.)[!#-;=?-~]+(?<![.,;:!?')\]*_~])"

# The blocks that give their passages a kind, and the kind of those in an attribute.
_KINDS = {x: x for x in ("h1", "h2", "h3", "h4", "h5", "h6", "li", "td", "title")} | {"th": "td"}
_IN_A_TAG = "alt"
_LETTER = regex.compile(r"\p{L}")
_SPACES = re.compile(r"[ \t\f\r\n]+")
_UNSPACED = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uff60]{{2}}")


@dataclass(slots=True)
class Node:
    """A part of a document: source[start:end], which a reader sees as `text`.

    | Kind        | Is |
    | text, space | prose; a space may hold the end of a wrapped line |
    | break       | a line break that the reader sees |
    | word, mark  | markup that stands for a word, or between words |
    | argument    | a word that must keep its order among other arguments, as %s must |
    | subscript   | a word that takes the letters around it along, as in H₂O |
    | attached    | markup that belongs to the node before it, until a tree merges the two |
    | pair        | markup around `children`, whose source is at `inner` |
    | item        | a pair that is its own passage when only other items are beside it: menu links |
    | block       | a container that no sentence runs into or out of |

    `translate` and `write` are inherited by all nodes below. `extras` are blocks within the node's
    own tag, such as an image's description. `closing` replaces a pair's closing markup, or a
    break's, if the passage changes. A block's `name` is that of its element in HTML.
    """

    kind: Kind
    start: int
    end: int
    text: str = ""
    inner: tuple[int, int] = (0, 0)
    children: list["Node"] = field(default_factory=list)
    extras: list["Node"] = field(default_factory=list)
    translate: bool | None = None
    write: Writer | None = None
    closing: str | None = None
    name: str = ""

    def plain(self) -> str:
        return self.text + "".join(child.plain() for child in self.children)


class Markup(NamedTuple):
    """What a code stands for: source[start:end], or else the text that is given `instead`."""

    start: int
    end: int
    role: Role
    instead: str | None = None


def text_nodes(
    raw: str, offset: int, verbatim: re.Pattern[str], decode: Callable[[str], str]
) -> Iterator[Node]:
    """Split raw text into text nodes, and nodes for the matches of `verbatim`, which are kept.

    A match is of the kind that its group is named for, and otherwise a word.
    """
    at = 0
    for match in verbatim.finditer(raw):
        if at < match.start():
            yield Node("text", offset + at, offset + match.start(), decode(raw[at : match.start()]))
        kind = cast(Kind, match.lastgroup or "word")
        yield Node(kind, offset + match.start(), offset + (at := match.end()), match[0])
    if at < len(raw):
        yield Node("text", offset + at, offset + len(raw), decode(raw[at:]))


def flowing_text(
    raw: str, offset: int, verbatim: re.Pattern[str], decode: Callable[[str], str]
) -> Iterator[Node]:
    """As `text_nodes`, for formats in which any run of white space reads as one space."""

    def text(first: int, last: int) -> Node:
        return Node(
            "text", offset + first, offset + last, _SPACES.sub(" ", decode(raw[first:last]))
        )

    for node in text_nodes(raw, offset, verbatim, str):
        if node.kind != "text":
            yield node
            continue
        start, end = node.start - offset, node.end - offset
        for gap in _SPACES.finditer(raw, start, end):
            if gap.start() == start or gap.end() == end or "\n" in gap[0]:
                if start < gap.start():
                    yield text(start, gap.start())
                yield Node("space", offset + gap.start(), offset + (start := gap.end()), gap[0])
        if start < end:
            yield text(start, end)


class Passage:
    """A run of prose with its inline markup as codes, and its place in the source.

    `breaks` has the markup of each line feed in the message. `wrap` is the first space at which the
    source's lines were wrapped, if they were. `kind` is that of its block.
    """

    def __init__(self, nodes: Sequence[Node], write: Writer, kind: str = "p") -> None:
        self.start, self.end, self.write, self.kind = nodes[0].start, nodes[-1].end, write, kind
        self.codes: Codes[Markup] = Codes()
        self.breaks: list[Markup] = []
        self.wrap: Node | None = None
        self._parts, self._space, self._subscripts = [""], "", ""
        self._flatten(nodes)
        self.message = Message(
            around_words(self.codes.with_formulas("".join(self._parts), self._subscripts))
        )
        self._parts.clear()

    @property
    def has_words(self) -> bool:
        return _LETTER.search(self.message.text) is not None

    def _flatten(self, nodes: Sequence[Node]) -> None:
        codes = self.codes
        for node in nodes:
            if node.kind == "text":
                self._add(codes.protect(node.text))
            elif node.kind == "space" and self._parts[-1] == "\n" and self.breaks:
                self.breaks[-1] = self.breaks[-1]._replace(end=node.end)
            elif node.kind == "space":
                self._space = node.text
                self.wrap = self.wrap or (node if "\n" in node.text else None)
            elif node.kind == "break":
                self.breaks.append(Markup(node.start, node.end, "break", node.closing))
                self._space = ""
                self._add("\n")
            elif node.kind in ("mark", "attached"):
                self._add(codes.mark(Markup(node.start, node.end, "mark")))
            elif node.kind in ("word", "argument") or node.translate is False:
                code = codes.word if node.kind == "argument" else codes.free_word
                self._add(code(Markup(node.start, node.end, "word")))
                self._subscripts += self._parts[-1] if node.kind == "subscript" else ""
            else:
                self._add(codes.opening(Markup(node.start, node.inner[0], "open")))
                self._flatten(node.children)
                self._add(codes.closing(Markup(node.inner[1], node.end, "close", node.closing)))

    def _add(self, text: str) -> None:
        """Append text after any pending space. A wrapped line of Chinese or Japanese needs none."""
        if not text:
            return
        unspaced = "\n" in self._space and _UNSPACED.match(self._parts[-1][-1:] + text[0])
        self._parts += [" " if self._space and not unspaced else "", text]
        self._space = ""


def passages(
    node: Node, write: Writer, translate: bool = True, kind: str = "p"
) -> Iterator[Passage]:
    """Every passage in a node and below it, in the order of the tree."""
    write, kind = node.write or write, _KINDS.get(node.name, kind)
    translate = translate if node.translate is None else node.translate
    for extra in node.extras:
        yield from passages(extra, write, translate, _IN_A_TAG)
    run: list[Node] = []
    for child in node.children:
        if child.kind == "block" or not translate:
            yield from _in_run(run, write, kind)
            yield from passages(child, write, translate, kind)
            run = []
        else:
            run.append(child)
    yield from _in_run(run, write, kind)


def _in_run(run: list[Node], write: Writer, kind: str) -> Iterator[Passage]:
    """The passages in the inline nodes between two blocks. Markup at the edges stays outside."""
    inside = [i for i, node in enumerate(run) if node.kind not in ("space", "break", "mark")]
    first, last = (inside[0], inside[-1] + 1) if inside else (0, 0)
    yield from _below([*run[:first], *run[last:]], write)
    body = run[first:last]
    others = (x for x in body if x.kind != "item" and x.kind != "mark")
    if not any(x.kind == "pair" or _LETTER.search(x.text) for x in others) or len(body) == 1:
        groups = [[node] for node in body]
    else:
        groups = [body]
    for group in groups:
        head = group[0].children[:1]
        if len(group) == 1 and head and head[0].kind == "space" and group[0].closing is None:
            # It begins with a space, so treat it as a block.
            yield from passages(group[0], write, kind=kind)
            continue
        if (passage := Passage(group, write, kind)).has_words:
            yield passage
        yield from _below(group, write)


def _below(nodes: list[Node], write: Writer) -> Iterator[Passage]:
    """The passages within inline markup, such as a link's title or an image's description."""
    for node in nodes:
        if node.translate is False:
            yield from passages(node, write)
            continue
        for extra in node.extras:
            yield from passages(extra, write, kind=_IN_A_TAG)
        yield from _below(node.children, write)

"""Parses the text of one Markdown block into nodes: its prose, links, emphasis and code."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from nmt.formats.passages import ADDRESS, Node, flowing_text
from nmt.formats.prose.html_tree import Tree
from nmt.formats.prose.markdown_parser import parser
from nmt.formats.prose.markdown_writer import EMPHASIS, Place, write, write_title
from nmt.formats.prose.templates import ATTACHED, MASK
from nmt.formats.splicing import SplicedDocument

# Marks: footnotes, tasks, emoji. Words: wiki links, citations, keys, and H~2~O or x^2^.
_VERBATIM = re.compile(
    r"(?P<mark>\[\^[^\s\]]{1,100}\]|^\[[ xX]\](?= )|(?<!\w):(?:[a-z][\w+-]{0,60}|[+-]1|100):)"
    rf"|{MASK}|{ADDRESS}|!?\[\[[^\[\]]{{1,200}}\]\]|\[-?@[^\[\]]{{1,200}}\]"
    r'|(?<![\w+])\+\+(?:[\w+-]|"[^"]{1,40}"){1,40}\+\+'
    r"|(?<![\w\\])(?:\w{0,30}(?:~(?:[^\s~\\]|\\ ){1,30}~|\^(?:[^\s^\\]|\\ ){1,30}\^))+\w*"
)
_TITLE = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\(((?:[^()\\]|\\.)*)\))""")
_DESTINATION = re.compile(r"\s*(?:<[^<>\n]*>|\S++)(?=\s)")
_ESCAPED_BRACE = re.compile(rf"\\[{{}}]|&#12[35];|&[lr]brace;|\{ATTACHED}")


class InlineReader:
    def __init__(
        self, document: SplicedDocument, is_mdx: bool, environment: dict[str, Any]
    ) -> None:
        self._document, self._is_mdx, self._environment = document, is_mdx, environment

    def _tokens(self, text: str) -> list[Token]:
        md = parser(self._is_mdx)
        return md.inline.parse(text, md, self._environment, [])

    def read(self, text: str, offset: int, place: Place) -> Node:
        """The node of a text that stands at `offset` in the source."""
        # Where an attribute list may stand, Python-Markdown takes any braces for one.
        braces = self._is_mdx or place in ("heading", "cell") or bool(_ESCAPED_BRACE.search(text))
        writer = functools.partial(write, place=place, escapes_braces=braces, parse=self._tokens)
        root = Node("block", offset, offset + len(text), write=writer)
        tree = Tree(self._document, root, has_components=True)
        at = prose = 0
        labels: list[int] = []
        for token in _without_autolinks(self._tokens(text)):
            start, at = at, token.meta.get("end", at + len(token.content or token.markup))
            if token.type in ("text", "text_special", "softbreak"):
                continue
            if token.type == "hardbreak":
                start = prose + len(text[prose:start].rstrip(" "))
            tree.add(*flowing_text(text[prose:start], offset + prose, _VERBATIM, unescapeAll))
            node = Node("pair", offset + start, offset + at)
            if token.type == "link_open":
                labels.append(at := start + 1)
                tree.open("[", Node("item", offset + start, offset + at))
            elif token.type == "link_close":
                label, link = text[labels.pop() : start], tree.close("[", node.start, node.end)
                if link:
                    if any(map(str.isalpha, link.plain())):
                        link.closing = self._reference(label, node.start, text[start:at])
                    link.extras = list(_inline_title(text[start:at], node.start))
            elif token.type == "image":
                tree.add(self._image(token.content, text[start:at], node.start))
            elif token.type == "footnote_ref":
                note = self.read(text[start + 2 : at - 1], node.start + 2, "description")
                tree.add(Node("mark", node.start, node.end, extras=[note]))
            elif token.type == "html_inline":
                tree.read(text[start:at], node.start)
            elif token.markup not in EMPHASIS:
                node.kind = "break" if token.type == "hardbreak" else "word"
                tree.add(node)
            elif token.nesting > 0:
                tree.open(token.markup, node)
            else:
                tree.close(token.markup, node.start, node.end)
            prose = at
        tree.add(*flowing_text(text[prose:], offset + prose, _VERBATIM, unescapeAll))
        return tree.finish()

    def _image(self, label: str, raw: str, offset: int) -> Node:
        """An image as a mark, whose description and title are passages of their own."""
        tail, at = raw[2 + len(label) :], offset + 2 + len(label)
        description = self.read(label, offset + 2, "description")
        if reference := self._reference(label, at, tail):
            # The description names the image too, so a new one must be followed by the old.
            pair = Node(
                "pair", offset, offset + len(raw), inner=(offset + 2, at), closing=reference
            )
            pair.children, description.children = description.children, [pair]
        extras = [description, *_inline_title(tail, at)]
        return Node("mark", offset, offset + len(raw), extras=extras)

    def _reference(self, label: str, end: int, tail: str) -> str | None:
        """For a link such as [Buch], whose text is its name, the ending `][Buch]` that keeps it."""
        if tail not in ("]", "][]"):
            return None
        written = self._document.source[end - len(label) : end]
        unmasked = (x if y != " " else y for x, y in zip(written, label, strict=True))
        return f"][{' '.join(''.join(unmasked).split())}]"


def _without_autolinks(tokens: list[Token]) -> Iterator[Token]:
    """Merge the three tokens of an address in angle brackets into one."""
    rest = iter(tokens)
    for token in rest:
        if token.markup == "autolink":
            next(rest)
            token = Token("address", "", 0, meta=next(rest).meta)
        yield token


def _inline_title(tail: str, offset: int) -> Iterator[Node]:
    return title_after(tail, offset, 2) if tail.startswith("](") else iter(())


def title_after(text: str, offset: int, at: int) -> Iterator[Node]:
    """The title after the destination that begins here, if there is one."""
    destination = _DESTINATION.match(text, at)
    if destination and (title := _TITLE.match(text, destination.end())):
        start, end = title.span(title.lastindex or 0)
        nodes = list(flowing_text(text[start:end], offset + start, _VERBATIM, unescapeAll))
        yield Node("block", offset + start, offset + end, children=nodes, write=write_title)

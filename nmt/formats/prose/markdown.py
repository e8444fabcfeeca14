"""Markdown as a document: CommonMark with tables, struck text, footnotes, front matter and HTML.

Splicing needs the offset of every piece of text, and markdown-it gives only each block's lines. So
each block's text is looked up in its lines, and the inline rules are wrapped to record where they
end.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt, parser_inline, rules_inline
from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.passages import ADDRESS, TEMPLATE, Node, flowing_text, passages
from nmt.formats.prose import front_matter
from nmt.formats.prose.html_tree import Tree, write_text
from nmt.formats.prose.markdown_writer import EMPHASIS, Place, write, write_title
from nmt.formats.splicing import SplicedDocument

MAX_BLOCK_CHARS, MAX_NESTING = 100_000, 50

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
# What common extensions give a meaning to: footnotes, alerts, tasks, wiki links, emoji and maths.
_EXTENDED = r"\[\^[^\s\]]{1,100}\]|\[![A-Z]+\]|^\[[ xX]\](?= )|^(?:!!!|:::+) ?\w*|:[a-z]\w{1,40}:|"
_VERBATIM = re.compile(
    TEMPLATE.replace("(?P<mark>", f"(?P<mark>{_EXTENDED}")
    + rf"|{ADDRESS}|\[\[[^\[\]]{{1,200}}\]\]|(?<![\\\w])\$\$?[^\s$][^$]{{0,200}}(?<!\s)\$\$?(?!\d)"
)
_TITLE = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\(((?:[^()\\]|\\.)*)\))""")
_DESTINATION = re.compile(r"\s*(?:<[^<>\n]*>|\S+)(?=\s)")
_LABEL = re.compile(r"[^\[]*\[(?:[^\]\\]|\\.)*\]:")


def _noting_its_end(rule: parser_inline.RuleFuncInlineType) -> parser_inline.RuleFuncInlineType:
    def noting(state: rules_inline.StateInline, silent: bool) -> bool:
        count, matched = len(state.tokens), rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["end"] = state.pos
        return matched

    return noting


@functools.cache
def _parser() -> MarkdownIt:
    options = {"maxNesting": MAX_NESTING + 2, "inline_definitions": True}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.disable(["inline", "fragments_join", "text_join", "footnote_ref", "entity"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    names = {"backticks": "backtick"}
    for name in ("newline", "escape", "backticks", "link", "image", "autolink", "html_inline"):
        parser.inline.ruler.at(name, _noting_its_end(getattr(rules_inline, names.get(name, name))))
    # The rules are compiled at their first use, which must not be in two threads at once.
    parser.parse("a")
    parser.inline.parse("a", parser, {}, [])
    return parser


class MarkdownDocument(SplicedDocument):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        super().__init__(file, options)
        body = front_matter.read(self)
        self._lines = [x.span(1) for x in _LINE.finditer(self.source, body)]
        self._references: dict[str, Any] = {}
        self._cell_end = self._items = 0
        tokens = _parser().parse(self.source[body:], self._references)
        tree = Tree(self, Node("block", body, len(self.source)))
        for before, token in itertools.pairwise([Token("", "", 0), *tokens]):
            self._items += token.nesting if token.tag == "li" else 0
            if token.map:
                self._read_block(before, token, tree)
        self.passages += passages(tree.finish(), write_text)

    def _read_block(self, before: Token, token: Token, tree: Tree) -> None:
        assert token.map
        start = self._lines[token.map[0]][0]
        if token.level >= MAX_NESTING:
            raise self.refuse(start, f"this is nested past the limit of {MAX_NESTING} levels.")
        if token.type == "definition":
            text = self.source[start : self._lines[token.map[1] - 1][1]]
            label = _LABEL.match(text)
            titles = list(_title(text, start, label.end())) if label else []
            tree.add(Node("block", start, start, extras=titles))
        elif token.type == "html_block":
            tree.read(*self._in_source(token))
            tree.add(Node("block", start, start))
        elif token.type == "inline" and token.content and not token.content.startswith("$$"):
            if len(token.content) > MAX_BLOCK_CHARS:
                cause = f"this paragraph is over the limit of {MAX_BLOCK_CHARS:,} characters."
                raise self.refuse(start, f"{cause} Put blank lines into it.")
            if before.tag in ("td", "th"):
                node = self._inline(*self._in_row(token), "cell")
            else:
                place: Place = "heading" if before.markup.startswith("#") else "paragraph"
                node = self._inline(*self._in_source(token), place)
            node.name = "li" if self._items and before.tag == "p" else before.tag
            tree.add(node)

    def _in_source(self, token: Token) -> tuple[str, int]:
        """A block's text and its offset. Prefixes of containers, such as `> `, become spaces."""
        assert token.map
        parts: list[str] = []
        first = at = 0
        for (start, end), line in zip(
            self._lines[token.map[0] : token.map[1]], token.content.split("\n"), strict=False
        ):
            line = line.lstrip(" \t")
            start += self.source[start:end].replace("\0", "\ufffd").rindex(line)
            if parts:
                parts.append("\n".ljust(start - at))
            else:
                first = start
            parts.append(line)
            at = start + len(line)
        return "".join(parts), first

    def _in_row(self, token: Token) -> tuple[str, int]:
        """A table cell's text as it is written, and its offset."""
        assert token.map
        start, end = self._lines[token.map[0]]
        pattern = re.escape(token.content).replace(r"\|", r"\\\|").replace("\ufffd", ".")
        match = re.compile(pattern).search(self.source, max(start, self._cell_end), end)
        assert match
        self._cell_end = match.end()
        return match[0], match.start()

    def _tokens(self, text: str) -> list[Token]:
        return _parser().inline.parse(text, _parser(), self._references, [])

    def _inline(self, text: str, offset: int, place: Place) -> Node:
        """Parse a block's inline markup into a node."""
        writer = functools.partial(write, place=place, parse=self._tokens)
        tree = Tree(self, Node("block", offset, offset + len(text), write=writer))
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
                    link.closing = _reference(label, text[start:at])
                    link.extras = list(_inline_title(text[start:at], node.start))
            elif token.type == "image":
                tree.add(self._image(token.content, text[start:at], node.start))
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
        description = self._inline(label, offset + 2, "description")
        if reference := _reference(label, tail):
            # The description names the image too, so a new one must be followed by the old.
            pair = Node(
                "pair", offset, offset + len(raw), inner=(offset + 2, at), closing=reference
            )
            pair.children, description.children = description.children, [pair]
        extras = [description, *_inline_title(tail, at)]
        return Node("mark", offset, offset + len(raw), extras=extras)


def _without_autolinks(tokens: list[Token]) -> Iterator[Token]:
    """Merge the three tokens of an address in angle brackets into one."""
    rest = iter(tokens)
    for token in rest:
        if token.markup == "autolink":
            next(rest)
            token = Token("address", "", 0, meta=next(rest).meta)
        yield token


def _reference(label: str, tail: str) -> str | None:
    """For a link such as [Buch], whose text is its name, the ending `][Buch]` that keeps it."""
    return f"][{' '.join(label.split())}]" if tail in ("]", "][]") else None


def _inline_title(tail: str, offset: int) -> Iterator[Node]:
    return _title(tail, offset, 2) if tail.startswith("](") else iter(())


def _title(text: str, offset: int, at: int) -> Iterator[Node]:
    """The title after the destination that begins here, if there is one."""
    destination = _DESTINATION.match(text, at)
    if destination and (title := _TITLE.match(text, destination.end())):
        start, end = title.span(title.lastindex or 0)
        nodes = list(flowing_text(text[start:end], offset + start, _VERBATIM, unescapeAll))
        yield Node("block", offset + start, offset + end, children=nodes, write=write_title)

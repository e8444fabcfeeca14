"""Markdown and MDX as documents: finds each block's text in the source, and its prose.

Splicing needs the offset of every piece of text, and markdown-it gives only each block's lines. So
each block's text is looked up in its lines. markdown_inline.py goes on from there.
"""

import itertools
import re
from typing import Any

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.passages import Node, passages
from nmt.formats.prose import front_matter, markdown_masks
from nmt.formats.prose.anchors import Anchors, links_in
from nmt.formats.prose.html_tree import Tree, write_text
from nmt.formats.prose.markdown_inline import InlineReader, title_after
from nmt.formats.prose.markdown_parser import MAX_NESTING, parser
from nmt.formats.prose.markdown_writer import Place
from nmt.formats.prose.templates import ATTACHED
from nmt.formats.splicing import SplicedDocument

MAX_BLOCK_CHARS = 100_000

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_LABEL = re.compile(r"[^\[]*\[(?:[^\]\\]|\\.)*\]:")
_REFERENCE = re.compile(r"\[([^\[\]]{1,200})\]\[([^\[\]]{0,200})\]")
_DATA = re.compile(r"""\bdata:[^\s)"']+""")
_QUOTED_TITLE = re.compile(r'[^"]*"(.*)"\s*')
# Headings with anchors of their own, and shortcodes, show that a site takes `{#anchor}`.
_TAKES_IDS = re.compile(r"^#.*\{:? ?#[\w-]+ ?\}\s*$|\{\{[<%] ", re.MULTILINE)


class MarkdownDocument(SplicedDocument):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        super().__init__(file, options)
        body = front_matter.read(self)
        is_mdx = (
            file.suffix == ".mdx" or markdown_masks.HAS_SCRIPT.search(self.source, body) is not None
        )
        self._text, is_mdx = self._masked(body, is_mdx)
        self._lines = [x.span(1) for x in _LINE.finditer(self._text, body)]
        self._cell_end = self._items = 0
        own = (anchor for path, anchor in links_in(self.source) if not path)
        self._anchors = Anchors([*own, *options.site.anchors])
        self._takes_ids = options.site.takes_ids or _TAKES_IDS.search(self.source) is not None

        environment: dict[str, Any] = {}
        tokens = parser(is_mdx).parse(self._text[body:], environment)
        # A reference that the page doesn't define may come from elsewhere in the site.
        for text, label in _REFERENCE.findall(self._text, body):
            unknown = {"href": "", "title": ""}
            environment.setdefault("references", {}).setdefault(
                normalizeReference(label or text), unknown
            )
        self._inline = InlineReader(self, is_mdx, environment).read
        tree = Tree(self, Node("block", body, len(self.source)), has_components=True)
        for before, token in itertools.pairwise([Token("", "", 0), *tokens]):
            self._items += token.nesting if token.tag == "li" else 0
            if token.map:
                self._read_block(before, token, tree)
        self.passages += passages(tree.finish(), write_text)

    def _masked(self, body: int, may_be_mdx: bool) -> tuple[str, bool]:
        """The source with its masks, and whether it is MDX: whether it imports outside of code."""
        lines, bounds = [x.start() for x in _LINE.finditer(self.source, body)], [body]
        if re.search("```|~~~", self.source):
            for token in parser(may_be_mdx).parse(self.source[body:]):
                if token.type == "fence" and token.map:
                    bounds += [lines[token.map[0]], lines[min(token.map[1], len(lines) - 1)]]
        prose = list(zip(bounds[::2], [*bounds[1::2], len(self.source)], strict=True))
        imports = (markdown_masks.HAS_SCRIPT.search(self.source, *span) for span in prose)
        is_mdx = self.file.suffix == ".mdx" or any(imports)
        return markdown_masks.masked(self.source, prose, is_mdx), is_mdx

    def _read_block(self, before: Token, token: Token, tree: Tree) -> None:
        assert token.map
        start, end = self._lines[token.map[0]]
        if token.level >= MAX_NESTING:
            raise self.refuse(start, f"this is nested past the limit of {MAX_NESTING} levels.")
        if token.type == "definition":
            text = self._text[start : self._lines[token.map[1] - 1][1]]
            label = _LABEL.match(text)
            titles = list(title_after(text, start, label.end())) if label else []
            tree.add(Node("block", start, start, extras=titles))
        elif token.type == "html_block":
            tree.read(*self._in_source(token))
            tree.add(Node("block", start, start))
        elif token.type == "markup_line" and "title" in token.meta:
            first, last = (end - len(token.content) + at for at in token.meta["title"])
            tree.add(self._inline(self._text[first:last], first, "title"))
        elif token.type == "admonition_open":
            # Python-Markdown takes words outside of quotation marks for classes.
            if title := _QUOTED_TITLE.fullmatch(self._text, start, end):
                tree.add(self._inline(title[1], title.start(1), "title"))
        elif token.type == "inline" and token.content and before.type != "admonition_title_open":
            tree.add(self._read_prose(before, token))

    def _read_prose(self, before: Token, token: Token) -> Node:
        is_cell = before.tag in ("td", "th")
        text, offset = self._in_row(token) if is_cell else self._in_source(token)
        if len(text) > MAX_BLOCK_CHARS and len(_DATA.sub("", text)) > MAX_BLOCK_CHARS:
            cause = f"this paragraph is over the limit of {MAX_BLOCK_CHARS:,} characters."
            raise self.refuse(offset, f"{cause} Put blank lines into it.")
        place: Place = "cell" if is_cell else "heading" if before.markup[:1] == "#" else "paragraph"
        node = self._inline(text, offset, place)
        node.name = "li" if self._items and before.tag == "p" else before.tag
        if before.type == "heading_open":
            self._keep_anchors(node, text)
        return node

    def _keep_anchors(self, heading: Node, text: str) -> None:
        start, end = heading.start, heading.end
        if ATTACHED in text and re.search(r"[{\s:]#[\w-]+[^{}]*\}$", self.source[start:end]):
            return  # It has its own.
        shown = re.sub(
            r"\]\([^()]*\)|<[^<>]*>|:[a-z][\w-]+:", "", re.sub("`([^`]*)`", _as_text, text)
        )
        anchors = self._anchors.of_next(shown)
        own = (
            [f" {{#{anchors.pop(0)}}}"]
            if anchors and self._takes_ids and ATTACHED not in text
            else []
        )
        at = start + len(text.partition(f" {ATTACHED}")[0])
        if added := "".join([*(f'<a id="{anchor}"></a>' for anchor in anchors), *own]):
            self.insert(at, added, start, end)

    def _in_source(self, token: Token) -> tuple[str, int]:
        """A block's text and its offset. Prefixes of containers, such as `> `, become spaces."""
        assert token.map
        parts: list[str] = []
        first = at = 0
        lines = self._lines[token.map[0] : max(token.map[1], token.map[0] + 1)]
        for (start, end), line in zip(lines, token.content.split("\n"), strict=False):
            line = line.lstrip(" \t")
            start += self._text[start:end].replace("\0", "\ufffd").rindex(line)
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
        match = re.compile(pattern).search(self._text, max(start, self._cell_end), end)
        assert match
        self._cell_end = match.end()
        return match[0], match.start()


def _as_text(code: re.Match[str]) -> str:
    return re.sub(r"\W", " ", code[1])

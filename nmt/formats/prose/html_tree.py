"""Parses HTML into a tree of `Node`s, for HTML pages and for the HTML within Markdown."""

import html
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import regex

from nmt.formats.passages import MAX_DEPTH, Node, flowing_text
from nmt.formats.prose import html_attributes, html_tokens
from nmt.formats.prose.html_attributes import VERBATIM, Attributes, value_of
from nmt.formats.splicing import SplicedDocument, escaping
from nmt.text import languages


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PAIRS = _names(
    "abbr b bdi bdo big cite code data del dfn em font i ins kbd mark math nobr q ruby s samp "
    "small span strike strong sub sup time tt u var"
)
_MARKS = _names("embed iframe img input noembed noframes rp rt script select style svg textarea")
_ENDS_PARAGRAPH = _names(
    "address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p pre "
    "search section summary table tbody td tfoot th thead tr ul xmp"
)
_BLOCKS = _ENDS_PARAGRAPH | _names(
    "area base body caption col colgroup head html legend link meta noscript optgroup option "
    "param source template title track"
)
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_NO_PROSE = _names("code kbd listing math pre rp rt samp script style svg tt var xmp")
_ROWS = _names("tbody tfoot thead tr")
# The elements whose end tags may be left out, and the start tags that then end them.
_ENDED_BY = {
    "p": _ENDS_PARAGRAPH,
    "head": {"body"},
    "caption": _ROWS | {"colgroup", "td", "th"},
    "li": {"li"},
    "tr": _ROWS,
    **dict.fromkeys(("dd", "dt"), _names("dd dt")),
    **dict.fromkeys(("td", "th"), _ROWS | {"td", "th"}),
    **dict.fromkeys(("option", "optgroup"), _names("option optgroup")),
    **dict.fromkeys(("rp", "rt"), _names("rp rt")),
}
_WORD = regex.compile(r"\p{L}{3}")
# An icon font draws its picture for a name, such as `arrow_back`.
_ICON, _ICON_NAME = re.compile(r"icons?\b|material-symbols"), re.compile(r"\s*[a-z\d_-]+\s*")
_COMPONENT = re.compile(r"[A-Z]+[a-z]")
_KEEPS_LINES = re.compile(r"white-space\s*:\s*(pre|break-spaces)")

write_text = escaping(html_attributes.escape)


class _Open(NamedTuple):
    """An open element. Within one that `is_locked`, only `translate="yes"` makes text prose."""

    name: str
    node: Node
    attributes: Attributes
    is_locked: bool = False
    keeps_lines: bool = False


class Tree:
    """Builds the nodes below `root` as tags open and close.

    Markdown `has_components`: there a tag such as <Link> is not HTML's element of that name.
    """

    def __init__(self, document: SplicedDocument, root: Node, has_components: bool = False) -> None:
        self._document, self.root, self._has_components = document, root, has_components
        self._is_xml = has_components or document.file.suffix == ".xhtml"
        self._open = [_Open("", root, {})]
        self._counts: Counter[str] = Counter()

    def add(self, *nodes: Node) -> None:
        """An attribute list, such as {.wide}, becomes a part of the markup just before it."""
        siblings = self._open[-1].node.children
        for node in nodes:
            last = siblings[-1] if siblings else None
            if node.kind != "attached":
                siblings.append(node)
            elif last and last.end == node.start and last.kind in ("word", "mark", "pair", "item"):
                last.end = node.end
                last.closing = last.closing and last.closing + self._source(node.start, node.end)
            else:
                siblings.append(replace(node, kind="mark"))

    def open(self, name: str, node: Node, attributes: Attributes | None = None) -> None:
        """Open an element. `node` covers only its start tag, until `close` extends it."""
        if len(self._open) > MAX_DEPTH:
            cause = f"the markup is nested over {MAX_DEPTH} deep. Close the tags that are open."
            raise self._document.refuse(node.start, cause)
        parent, attributes = self._open[-1], attributes or {}
        is_locked = _lock(name, attributes)
        keeps_lines = parent.keeps_lines or _KEEPS_LINES.search(value_of(attributes, "style") or "")
        is_locked = parent.is_locked if is_locked is None else is_locked
        self._open.append(_Open(name, node, attributes, is_locked, bool(keeps_lines)))
        self._counts[name] += 1

    def close(self, name: str, start: int, end: int) -> Node | None:
        """Handle an end tag. Returns the node that it closes, or None if that was never opened."""
        if not self._counts[name]:
            self.add(Node("block" if name in _BLOCKS else "mark", start, end))
            return None
        while self._open[-1].name != name:
            self._close_implicitly()
        _, node, attributes, *_ = self._pop()
        node.inner, node.end = (node.end, start), end
        is_icon = _ICON.search(f"{name.lower()} {value_of(attributes, 'class')}")
        if name in ("sub", "sup") and not _WORD.search(node.plain()):
            # A subscript is part of a formula, where a superscript mostly refers to a note.
            node.kind, node.translate = "subscript" if name == "sub" else "mark", False
        elif is_icon and _ICON_NAME.fullmatch(self._source(*node.inner)):
            node.kind, node.children = "mark", []
        elif name == "select" or any(child.kind == "block" for child in node.children):
            node.kind = "block" if node.translate is not False else node.kind
        self.add(node)
        return node

    def finish(self) -> Node:
        while len(self._open) > 1:
            self._close_implicitly()
        return self.root

    def _source(self, start: int, end: int) -> str:
        return self._document.source[start:end]

    def _pop(self) -> _Open:
        name, node, attributes, *_ = element = self._open.pop()
        self._counts[name] -= 1
        if name == "option" and "value" not in attributes and node.children:
            self._keep_value(node)
        return element

    def _keep_value(self, option: Node) -> None:
        """An option with no value submits its text, so the old text becomes its value."""
        start, end = option.children[0].start, option.children[-1].end
        if any(child.kind not in ("text", "space") for child in option.children):
            option.translate = False
        else:
            value = html.escape(" ".join(html.unescape(self._source(start, end)).split()))
            self._document.insert(option.start + len("<option"), f' value="{value}"', start, end)

    def _close_implicitly(self) -> None:
        """End the innermost element, which has no end tag. An inline one becomes a lone mark."""
        node, content = self._pop().node, []
        if node.kind == "block" or node.translate is not None:
            node.kind = "block"
        else:
            node.kind, node.children, content = "mark", [], node.children
        self.add(node, *content)

    def read(self, text: str, offset: int) -> int | None:
        """Add HTML that stands at `offset` in the source. Returns where it is cut off, if it is."""
        for kind, first, last, name in html_tokens.tokens(text, self._is_xml):
            raw, start, end = text[first:last], offset + first, offset + last
            name = name if self._has_components and _COMPONENT.match(name) else name.lower()
            if kind == "text" or (kind, name) == ("raw", "title"):
                self._add_text(raw, start)
            elif kind == "end":
                self.close(name, start, end)
            elif kind in ("start", "empty"):
                self._start(name, raw, start, kind == "empty" or name in _VOID)
            elif kind != "raw":
                self.add(Node("mark", start, end))
            if kind == "cut off":
                return start
        return None

    def _add_text(self, raw: str, start: int) -> None:
        for node in flowing_text(raw, start, VERBATIM, html.unescape):
            if node.kind == "space" and self._open[-1].keeps_lines and "\n" in node.text:
                node.kind = "break"
            self.add(node)

    def _start(self, name: str, raw: str, start: int, is_empty: bool) -> None:
        while (depth := self._ended_by(name)) is not None:
            while len(self._open) > depth:
                self._close_implicitly()
        node = Node("item", start, start + len(raw), name=name)
        if name in _BLOCKS or name in ("br", "wbr"):
            node.kind = "block" if name in _BLOCKS else "break" if name == "br" else "text"
        elif name in _MARKS or is_empty:
            node.kind = "mark"
        elif name in _PAIRS:
            node.kind = "pair"
        attributes = html_tokens.attributes(raw, start, len(name) + 1)
        node.translate = self._is_translated(name, attributes)
        node.extras = html_attributes.prose_in(name, attributes)
        if name == "meta":
            html_attributes.update_meta(self._document, attributes)
        if is_empty:
            self.add(node)
        else:
            self.open(name, node, attributes)

    def _ended_by(self, name: str) -> int | None:
        """The depth of the innermost open block if this start tag ends it, as <li> ends <li>."""
        for depth in range(len(self._open) - 1, 0, -1) if name in _BLOCKS else ():
            if (open_name := self._open[depth].name) in _BLOCKS:
                return depth if name in _ENDED_BY.get(open_name, ()) else None
        return None

    def _is_translated(self, name: str, attributes: Attributes) -> bool | None:
        """Whether an element's text is translated. None means as in its parent.

        Text in another language stays as it is, and so does its `lang`. So does a link's that is
        in the language of the page that it leads to, as in a menu of languages.
        """
        document, declared = self._document, html_attributes.declared_languages(attributes)
        if name == "html" and declared:
            document.languages = (declared[0].value, None)
        is_locked = _lock(name, attributes)
        if is_locked or (is_locked is None and self._open[-1].is_locked):
            return False if is_locked else None
        sources = [x for x in (document.options.source_lang, document.languages[0]) if x]
        if declared and name != "html":
            is_foreign = sources and not languages.is_among(declared[0].value, sources)
            if is_foreign or value_of(attributes, "hreflang") == declared[0].value.lower():
                return False
        for attribute in declared:
            document.declare_language(attribute.start, attribute.end)
        if name == "html":
            html_attributes.set_text_direction(document, attributes)
        return True if declared or is_locked is False else None


def _lock(name: str, attributes: Attributes) -> bool | None:
    """True if the element says that its text is not to be translated, and False if that it is."""
    if (said := value_of(attributes, "translate")) in ("yes", "no", ""):
        return said == "no"
    holds_code = name in _NO_PROSE or (_COMPONENT.match(name) and re.search("Code|Math", name))
    return (
        True
        if holds_code or "notranslate" in (value_of(attributes, "class") or "").split()
        else None
    )

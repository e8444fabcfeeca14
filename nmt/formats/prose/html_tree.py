"""Parses HTML into a tree of `Node`s, for HTML pages and for the HTML within Markdown."""

import html
import re
from collections import Counter
from html.parser import HTMLParser
from typing import NamedTuple

import regex

from nmt.formats.passages import ADDRESS, MAX_DEPTH, TEMPLATE, Node, Writer, flowing_text
from nmt.formats.splicing import SplicedDocument, escaping
from nmt.text import languages


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PAIRS = _names(
    "abbr b bdi bdo big cite code data del dfn em font i ins kbd mark math nobr q ruby s samp "
    "small span strike strong sub sup time tt u var"
)
_MARKS = _names("embed iframe img input rp rt script select style svg textarea")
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
    "li": {"li"},
    "tr": _ROWS,
    **dict.fromkeys(("dd", "dt"), _names("dd dt")),
    **dict.fromkeys(("td", "th"), _ROWS | {"td", "th"}),
    **dict.fromkeys(("option", "optgroup"), _names("option optgroup")),
    **dict.fromkeys(("rp", "rt"), _names("rp rt")),
}
_PROSE_ATTRIBUTES = _names("abbr alt aria-description aria-label label placeholder summary title")
_PROSE_META = re.compile(r"keywords|((og|twitter):)?(title|description|image:alt)")
_ATTRIBUTE = re.compile(r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
_VERBATIM = re.compile(f"{TEMPLATE}|{ADDRESS}", re.DOTALL)
_WORD = regex.compile(r"\p{L}{3}")

write_text = escaping(lambda text: html.escape(text, quote=False))


class Attribute(NamedTuple):
    """An attribute's value as it is written, its place in the source, and its quotation mark."""

    value: str
    start: int
    end: int
    quote: str


class _Tokens(HTMLParser):
    """Lists each token of some HTML as (offset, kind, tag name)."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self._lines = [0, *(match.end() for match in re.finditer("\n", text))]
        self.found: list[tuple[int, str, str]] = []
        self.feed(text)
        self._note("cut off" if re.match("<[A-Za-z/!?]", self.rawdata) else "text")

    def _note(self, kind: str, name: str = "") -> None:
        line, column = self.getpos()
        if kind != "text" or not self.found or self.found[-1][1] != "text":
            self.found.append((self._lines[line - 1] + column, kind, name))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._note("empty" if tag in _VOID else "start", tag)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._note("empty", tag)

    def handle_endtag(self, tag: str) -> None:
        self._note("end", tag)

    def handle_data(self, data: str) -> None:
        self._note("text")

    def handle_comment(self, data: str) -> None:
        self._note("other")

    handle_decl = handle_pi = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """HTML reads <![...]> as a comment. Some releases of this parser would fail on it."""
        return self.parse_bogus_comment(i, report)


class Tree:
    """Builds the nodes below `root` as tags open and close."""

    def __init__(self, document: SplicedDocument, root: Node) -> None:
        self._document, self.root = document, root
        self._open: list[tuple[str, Node]] = [("", root)]
        self._counts: Counter[str] = Counter()

    def add(self, *nodes: Node) -> None:
        self._open[-1][1].children.extend(nodes)

    def open(self, name: str, node: Node) -> None:
        """Open an element. `node` covers only its start tag, until `close` extends it."""
        if len(self._open) > MAX_DEPTH:
            cause = f"the markup is nested over {MAX_DEPTH} deep. Close the tags that are open."
            raise self._document.refuse(node.start, cause)
        self._open.append((name, node))
        self._counts[name] += 1

    def close(self, name: str, start: int, end: int) -> Node | None:
        """Handle an end tag. Returns the node that it closes, or None if that was never opened."""
        if not self._counts[name]:
            self.add(Node("block" if name in _BLOCKS else "mark", start, end))
            return None
        while self._open[-1][0] != name:
            self._close_implicitly()
        node = self._pop()
        node.inner, node.end = (node.end, start), end
        if name in ("sub", "sup") and not _WORD.search(node.plain()):
            # A subscript is part of a formula, where a superscript mostly refers to a note.
            node.kind, node.translate = "word" if name == "sub" else "mark", False
        elif name == "select" or any(child.kind == "block" for child in node.children):
            node.kind = "block" if node.translate is not False else node.kind
        self.add(node)
        return node

    def finish(self) -> Node:
        while len(self._open) > 1:
            self._close_implicitly()
        return self.root

    def _pop(self) -> Node:
        name, node = self._open.pop()
        self._counts[name] -= 1
        return node

    def _close_implicitly(self) -> None:
        """End the innermost element, which has no end tag. An inline one becomes a lone mark."""
        node, content = self._pop(), []
        if node.kind == "block" or node.translate is not None:
            node.kind = "block"
        else:
            node.kind, node.children, content = "mark", [], node.children
        self.add(node, *content)

    def read(self, text: str, offset: int) -> int | None:
        """Add HTML that stands at `offset` in the source. Returns where it is cut off, if it is."""
        found = _Tokens(text).found
        ends = [*(at for at, _, _ in found[1:]), len(text)]
        for (at, kind, name), end in zip(found, ends, strict=True):
            raw, start, end = text[at:end], offset + at, offset + end
            if kind == "text":
                if self._open[-1][0] not in ("script", "style", "textarea"):
                    self.add(*flowing_text(raw, start, _VERBATIM, html.unescape))
            elif kind == "end":
                self.close(name, start, end)
            elif kind in ("start", "empty"):
                self._start(name, raw, start, kind == "empty")
            else:
                self.add(Node("mark", start, end))
        return offset + found[-1][0] if found[-1][1] == "cut off" else None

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
        attributes = _attributes(raw, start, len(name) + 1)
        node.translate = self._is_translated(name, attributes)
        node.extras = [_in_attribute(x) for x in _prose_attributes(name, attributes)]
        if name == "meta":
            self._read_meta(attributes)
        if is_empty:
            self.add(node)
        else:
            self.open(name, node)

    def _ended_by(self, name: str) -> int | None:
        """The depth of the innermost open block if this start tag ends it, as <li> ends <li>."""
        for depth in range(len(self._open) - 1, 0, -1) if name in _BLOCKS else ():
            if (open_name := self._open[depth][0]) in _BLOCKS:
                return depth if name in _ENDED_BY.get(open_name, ()) else None
        return None

    def _is_translated(self, name: str, attributes: dict[str, Attribute]) -> bool | None:
        """Whether an element's text is translated. None means as in its parent.

        Text in a third language stays as it is, and so does its `lang`.
        """
        document, values = self._document, {k: x.value.lower() for k, x in attributes.items()}
        if name == "html" and values.get("lang"):
            document.languages = (attributes["lang"].value, None)
        declared = [attributes[key] for key in ("lang", "xml:lang") if values.get(key)]
        sources = [x for x in (document.options.source_lang, document.languages[0]) if x]
        foreign = sources and declared and not languages.is_among(declared[0].value, sources)
        kept = name in _NO_PROSE or "notranslate" in values.get("class", "").split()
        if values.get("translate") == "no" or (name != "html" and foreign) or kept:
            return values.get("translate") == "yes"
        for attribute in declared:
            document.declare_language(attribute.start, attribute.end)
        if name == "html":
            self._set_text_direction(attributes)
        return True if values.get("translate") in ("yes", "") else None

    def _set_text_direction(self, attributes: dict[str, Attribute]) -> None:
        """Give <html> the target language's `dir`, if it declares a direction or a language."""
        document, given = self._document, attributes.get("dir")
        if not (target := document.options.target_lang):
            return
        direction = "rtl" if languages.is_right_to_left(target) else "ltr"
        if given and given.value.lower() in {"ltr", "rtl"} - {direction}:
            document.replace(given.start, given.end, direction)
        elif not given and direction == "rtl" and (lang := attributes.get("lang")):
            end = lang.end + len(lang.quote)
            document.replace(end, end + 1, ' dir="rtl"' + document.source[end])

    def _read_meta(self, attributes: dict[str, Attribute]) -> None:
        """Update the encoding and the language that a <meta> element declares."""
        document, content = self._document, attributes.get("content")
        if charset := attributes.get("charset"):
            document.declare_utf8(charset.start, charset.end)
        kind = _meta_name(attributes)
        if content and kind in ("content-language", "language", "og:locale"):
            document.declare_language(content.start, content.end, "_" if ":" in kind else "-")
        elif content and kind == "content-type":
            for match in re.finditer(r"(?i)charset=([\w.-]+)", content.value):
                document.declare_utf8(*(content.start + at for at in match.span(1)))


def _attributes(tag: str, offset: int, at: int) -> dict[str, Attribute]:
    """A start tag's attributes with their offsets, which html.parser does not give."""
    found: dict[str, Attribute] = {}
    for match in _ATTRIBUTE.finditer(tag, at):
        group = match.lastindex or 1
        start, end = match.span(group) if group > 1 else (match.end(), match.end())
        quote = {2: '"', 3: "'"}.get(group, "")
        attribute = Attribute(tag[start:end], offset + start, offset + end, quote)
        found.setdefault(match[1].lower(), attribute)
    return found


def _meta_name(attributes: dict[str, Attribute]) -> str:
    keys = (key for key in ("name", "property", "http-equiv") if key in attributes)
    return next((attributes[key].value.lower() for key in keys), "")


def _prose_attributes(name: str, attributes: dict[str, Attribute]) -> list[Attribute]:
    keys = set() if name in ("link", "style") else set(_PROSE_ATTRIBUTES)
    if name == "meta" and _PROSE_META.fullmatch(_meta_name(attributes)):
        keys.add("content")
    kind = attributes["type"].value.lower() if "type" in attributes else ""
    # The value of a button that has a name is sent to a program.
    if name == "input" and kind in ("button", "reset", "submit") and "name" not in attributes:
        keys.add("value")
    return [attribute for key, attribute in attributes.items() if key in keys]


def _in_attribute(attribute: Attribute) -> Node:
    nodes = list(flowing_text(attribute.value, attribute.start, _VERBATIM, html.unescape))
    write = _attribute_writer(attribute.quote)
    return Node("block", attribute.start, attribute.end, children=nodes, write=write)


def _attribute_writer(quote: str) -> Writer:
    """The writer for an attribute's value. A value that had no quotation marks gets them."""
    mark = quote or '"'
    write = escaping(lambda text: html.escape(text, quote=False).replace(mark, html.escape(mark)))
    return write if quote else lambda pieces: f'"{write(pieces)}"'

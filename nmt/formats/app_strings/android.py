"""Android's string resources: strings, their arrays, and plurals."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from xml.parsers import expat

from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.passages import MAX_DEPTH, Node, Raw
from nmt.formats.splicing import StringsDocument
from nmt.formats.xml_parsing import as_declared, xml_text
from nmt.text.format_strings import Syntax

_PLACEHOLDER = re.compile(r"(?<![\d%])%(\d+\$)?[-#+0,(]*\d*(?:\.\d+)?[A-Za-z]")
_PART = re.compile(r'\\u[\dA-Fa-f]{4}|\\.|"|[ \t\r\n]+|[^\\" \t\r\n]+', re.DOTALL)
_LOCALE = re.compile(r"""tools:locale\s*=\s*["']([\w-]+)""")
_CDATA = re.compile(r"<!\[CDATA\[((?:(?!\]\]>).)*+)\]\]>", re.DOTALL)
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\t": r"\t"})


@dataclass(slots=True)
class _Element:
    """An XML element at source[start:end]. A comment is named #comment, and an entity &."""

    name: str
    start: int
    end: int = 0
    inner: tuple[int, int] = (0, 0)
    attributes: dict[str, str] = field(default_factory=dict)
    content: list["_Element | str"] = field(default_factory=list)

    @property
    def children(self) -> list["_Element"]:
        return [x for x in self.content if isinstance(x, _Element) and x.name[0] not in "#&"]

    @property
    def is_translated(self) -> bool:
        values = (self.attributes.get(name, "").lower() for name in ("translatable", "translate"))
        return not {"false", "no"} & {*values}


class AndroidDocument(StringsDocument):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        super().__init__(as_declared(file), options)
        root = self._parse()
        if root.name != "resources":
            raise self.refuse(
                root.start,
                f"this XML is <{root.name}>, and not Android's <resources>. TMX and XLIFF go by "
                "their endings. To translate any other line by line, give --format text.",
            )
        if locale := _LOCALE.search(self.source, root.start, root.inner[0]):
            self.languages = (locale[1], None)
            self.declare_language(*locale.span(1))
        for key, element in _strings(root) if root.is_translated else ():
            self._add(key, element)

    def _events(self) -> list[tuple[int, str, str, dict[str, str]]]:
        """The parser's events, each as (offset in the source, kind, name or text, attributes)."""
        data, parser = self.source.encode(), expat.ParserCreate("UTF-8")
        events, chars, seen = [], 0, 0

        def note(kind: str, value: str = "", attributes: dict[str, str] | None = None) -> None:
            nonlocal chars, seen
            chars += len(data[seen : parser.CurrentByteIndex].decode())
            seen = parser.CurrentByteIndex
            events.append((chars, kind, value, attributes or {}))

        def declared(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
            if is_parameter or value is None or "&" in value:
                note("entity")
                raise self.refuse(chars, f"the entity {name} refers to more. Write out its text.")

        parser.StartElementHandler = partial(note, "start")
        parser.EndElementHandler = partial(note, "end")
        parser.CharacterDataHandler = partial(note, "text")
        parser.DefaultHandler = partial(note, "other")  # With this, no entity is expanded.
        parser.EntityDeclHandler = declared
        try:
            parser.Parse(data, True)
        except expat.ExpatError as error:
            at, cause = len(data[: parser.ErrorByteIndex].decode(errors="ignore")), error.code
            raise self.refuse(
                at, f"this is not well-formed XML ({expat.ErrorString(cause)}). Correct it."
            ) from None
        return events

    def _parse(self) -> _Element:
        events, opened = self._events(), [_Element("", 0)]
        ends = [*(event[0] for event in events[1:]), len(self.source)]
        for (start, kind, value, attributes), end in zip(events, ends, strict=True):
            content = opened[-1].content
            if kind == "text":
                content.append(value)
            elif kind == "start":
                if len(opened) > MAX_DEPTH:
                    raise self.refuse(start, f"it is nested past the limit of {MAX_DEPTH} levels.")
                opened.append(_Element(value, start, end, (end, end), attributes))
                content.append(opened[-1])
            elif kind == "end":
                element = opened.pop()
                element.inner, element.end = (element.end, start), end
            elif value.startswith(("&", "<!--", "<?")):
                content.append(_Element("&" if value[0] == "&" else "#comment", start, end))
        return opened[0].children[0]

    def _add(self, key: str, element: _Element) -> None:
        start, end = element.inner
        raw = self.source[start:end]
        start, end = end - len(raw.lstrip(" \t\r\n")), start + len(raw.rstrip(" \t\r\n"))
        if start >= end or self.source[start] in "@?":  # @string/a refers to another resource.
            return
        if section := _CDATA.fullmatch(self.source, start, end):
            start, end = section.span(1)
        formatted = element.attributes.get("formatted") != "false" and _PLACEHOLDER.search(raw)
        nodes = [
            Node("text", start, start),
            *_Text(self.source).read(element),
            Node("text", end, end),
        ]
        write = partial(_write, in_cdata=section is not None)
        self.add(key, nodes, write, Syntax(("java-printf",) if formatted else ()))


def _strings(root: _Element) -> Iterator[tuple[str, _Element]]:
    """Each element that holds a string to translate, with its key."""
    for element in (x for x in root.children if x.is_translated):
        key = " ".join(
            element.attributes[x] for x in ("name", "product") if x in element.attributes
        )
        if element.name == "string" or element.attributes.get("type") == "string":
            yield key, element
        elif element.name in ("string-array", "plurals"):
            for index, item in enumerate(element.children):
                if item.name == "item" and item.is_translated:
                    yield f"{key}.{item.attributes.get('quantity', index)}", item


class _Text:
    """Parses a string as Android does: with escapes, and white space kept only within quotes."""

    def __init__(self, source: str) -> None:
        self._source, self._quoted = source, False

    def read(self, element: _Element) -> list[Node]:
        nodes = self._nodes(element)
        shown = [i for i, node in enumerate(nodes) if node.kind != "space"]
        return nodes[shown[0] : shown[-1] + 1] if shown else []

    def _nodes(self, element: _Element) -> list[Node]:
        nodes: list[Node] = []
        texts: list[str] = []
        for item in element.content:
            if isinstance(item, str):
                texts.append(item)
            else:
                nodes += [*self._unescaped("".join(texts)), self._inline(item)]
                texts.clear()
        return [*nodes, *self._unescaped("".join(texts))]

    def _inline(self, element: _Element) -> Node:
        node = Node("pair", element.start, element.end, inner=element.inner)
        if element.name == "&" or element.name.endswith(":g") or not element.is_translated:
            found = _PLACEHOLDER.search(self._source, node.start, node.end)
            node.kind = "argument" if found and not found[1] else "word"
        elif not element.content:
            node.kind = "mark"
        else:
            node.children = self._nodes(element)
        return node

    def _unescaped(self, raw: str) -> Iterator[Node]:
        parts: list[str] = []
        for part in _PART.findall(raw):
            if part == '"':
                self._quoted = not self._quoted
            elif part[0] in " \t\r\n" and not self._quoted:
                yield from [_text(parts)] if parts else ()
                yield Node("space", 0, 0, " ")
                parts = []
            elif part[0] != "\\":
                parts.append(part)
            elif len(part) > 2:
                parts.append(chr(int(part[2:], 16)))
            else:
                parts.append({"n": "\n", "t": "\t"}.get(part[1], part[1]))
        yield from [_text(parts)] if parts else ()


def _text(parts: list[str]) -> Node:
    """A text node. Two \\u escapes may be the surrogate halves of one character."""
    text = "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Node("text", 0, 0, text)


def _write(pieces: list[str | Raw], in_cdata: bool) -> str:
    """A translation with Android's escapes, so that it reads back as it is."""

    def escaped(text: str) -> str:
        text = re.sub("(?<= ) ", r"\\u0020", xml_text(text).translate(_ESCAPES))
        return text.replace("]]>", r"]]\u003e") if in_cdata else html.escape(text, quote=False)

    text = "".join(escaped(x) if isinstance(x, str) else x.text for x in pieces)
    return re.sub(r"^ | $", r"\\u0020", re.sub(r"^[@?]", r"\\\g<0>", text))

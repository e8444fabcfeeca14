"""Android's string resources: strings, their arrays, and plurals."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Self
from xml.parsers import expat

from nmt.files import Input
from nmt.formats.app_strings.plurals import plurals_of, with_all_branches
from nmt.formats.app_strings.strings_document import Member, StringsDocument
from nmt.formats.base import ReadOptions
from nmt.formats.passages import MAX_DEPTH, Node, Raw
from nmt.formats.xml_parsing import as_declared, xml_text
from nmt.text.format_strings import Syntax

_PLACEHOLDER = re.compile(r"(?<![\d%])%(\d+\$)?[-#+0,(]*\d*(?:\.\d+)?[A-Za-z]")
_PART = re.compile(r'\\u[\dA-Fa-f]{4}|\\.|"|%[%n]?|[ \t\r\n]+|[^\\"% \t\r\n]+', re.DOTALL)
_NAMESPACE = re.compile(r"""\s(xmlns:[\w.-]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
# An array under such a name holds what a program stores for the choices that another one shows.
_STORED = re.compile(r"(?i)(val(ue)?s|keys|_ids)$")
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
        self._element, self.root = root, self._member("", root)
        for key, element in _strings(root) if root.is_translated else ():
            self._add(key, element)

    def _member(self, key: str, element: _Element) -> Member:
        member = Member(key, element.start, element.end, inner=element.inner)
        if element.name in ("resources", "plurals"):
            member.members = [self._member(_key(child), child) for child in element.children]
        else:
            member.value = " ".join(self.source[slice(*element.inner)].split())
        return member

    def with_declarations_of(self, source: Self, root: str) -> str:
        head, wanted = (
            root[: root.index(">")],
            source.source[source.root.start : source.root.inner[0]],
        )
        declared = {match[1] for match in _NAMESPACE.finditer(head)}
        lacking = (x for x in _NAMESPACE.finditer(wanted) if x[1] not in declared)
        added = "".join(x[0] for x in lacking if x[1].removeprefix("xmlns:") + ":" in root)
        return root.replace("<resources", "<resources" + added, 1)

    def with_plural_forms(self) -> tuple[Input, set[str]] | None:
        changes, keys, language = list[tuple[int, int, str]](), set[str](), self.options.target_lang
        for element in (x for x in self._element.children if x.is_translated):
            items = {_key(item): item for item in element.children}
            texts = {name: self.source[slice(*item.inner)] for name, item in items.items()}
            for name in plurals_of(language).needed(texts) if element.name == "plurals" else ():
                other, present = items["other"], items.get(name)
                keys.add(f"{_key(element).partition('(')[0]}.{name}")
                if present:
                    changes.append((*present.inner, texts["other"]))
                else:
                    copy = re.sub(
                        """(["'])other\\1""",
                        f'"{name}"',
                        self.source[other.start : other.end],
                        count=1,
                    )
                    changes.append(
                        (other.start, other.start, copy + self.indent_before(other.start))
                    )
            text = self.source[slice(*element.inner)] if element.name == "string" else ""
            if (whole := with_all_branches(text, language)) != text:
                changes.append((*element.inner, whole))
                keys.add(_key(element))
        return (self.with_changes(changes), keys) if changes else None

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
            *_Text(self.source, bool(formatted)).read(element),
            Node("text", end, end),
        ]
        write = partial(_write, in_cdata=section is not None)
        self.add(key, nodes, write, Syntax(("java-printf",) if formatted else ()))
        if not formatted and element.name == "string" and "formatted" not in element.attributes:
            # aapt2 would take two per cent signs for arguments that lack their numbers.
            at = element.inner[0] - len(">")
            self.insert(at, ' formatted="false"', start, end, lambda text: text.count("%") > 1)


def _key(element: _Element) -> str:
    """Its name. Resources of different kinds may share one, so most have their kind in it too."""
    names = (element.attributes.get(x) for x in ("name", "product", "quantity"))
    kind = None if element.name in ("string", "item") else f"({element.name})"
    return " ".join(filter(None, names)) + (kind or "")


def _strings(root: _Element) -> Iterator[tuple[str, _Element]]:
    """Each element that holds a string to translate, with its key."""
    for element in (x for x in root.children if x.is_translated):
        key = " ".join(
            element.attributes[x] for x in ("name", "product") if x in element.attributes
        )
        if element.name == "string" or element.attributes.get("type") == "string":
            yield key, element
        elif element.name == "plurals" or (
            element.name == "string-array" and not _STORED.search(key)
        ):
            for index, item in enumerate(element.children):
                if item.name == "item" and item.is_translated:
                    yield f"{key}.{item.attributes.get('quantity', index)}", item


class _Text:
    """Parses a string as Android does: with escapes, and white space kept only within quotes."""

    def __init__(self, source: str, is_formatted: bool) -> None:
        self._source, self._quoted = source, False
        self._breaks = (r"\n", "%n") if is_formatted else (r"\n",)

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
            elif part in self._breaks:
                yield from [_text(parts)] if parts else ()
                yield Node("break", 0, 0, closing=part)
                parts = []
            elif part[0] != "\\":
                parts.append(part)
            elif len(part) > 2:
                parts.append(chr(int(part[2:], 16)))
            else:
                parts.append({"t": "\t", "r": ""}.get(part[1], part[1]))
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

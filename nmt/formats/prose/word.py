"""A Word file as a document. It is a zip of XML parts, and only changed ones are rewritten."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lxml import etree

from nmt.datatypes import Message, Translation
from nmt.errors import DataError
from nmt.files import Input, reason
from nmt.formats import archive
from nmt.formats.base import Document, Place, ReadOptions
from nmt.formats.inline_codes import is_same
from nmt.formats.prose.word_paragraph import Paragraph, attribute
from nmt.formats.xml_parsing import Element, name_of, xml_text
from nmt.text import languages

MAX_XML_BYTES, MAX_BYTES = 100 << 20, 2 << 30

_TYPES = "[Content_Types].xml"
_READ = re.compile(
    r".*(word.*\.(main|header|footer|footnotes|endnotes|comments|styles|settings)"
    r"|core-properties)\+xml"
)
_NOT_READ = re.compile(r".*drawingml\.(chart|diagramData)\+xml")
_CODE_STYLE = re.compile(r"(?i)\b(code|verbatim|preformatted|teletype|source text)\b")
# Descriptions of images and tables, and the tips of links.
_PROSE_ATTRIBUTES = {
    "docPr": ("descr", "title"),
    "shape": ("alt",),
    "hyperlink": ("tooltip",),
    "tblCaption": ("val",),
    "tblDescription": ("val",),
}
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"


class _Text(NamedTuple):
    """A text of the file, and the function that replaces it by its translation."""

    text: str
    fill: Callable[[str], None]
    kind: str
    markup: Callable[[], dict[str, str]] = dict


class WordDocument(Document):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        self._file, self._options = file, options
        with file.open() as stream:
            data = io.BytesIO(stream.read())
        self._members = self._unpacked(data)
        self._parts = {name: self._parse(name) for name in self._part_names()}
        self._changed: set[str] = set()
        styles = {
            attribute(name.getparent(), "styleId"): attribute(name, "val")
            for root in self._parts.values()
            for name in root.iterfind("{*}style/{*}name")
        }
        self._texts = [
            (name, text)
            for name, root in self._parts.items()
            for text in _texts(root, styles)
            if any(map(str.isalpha, text.text))
        ]
        self._declare_language()

    def _refuse(self, cause: str) -> DataError:
        return DataError(f"{self._file} is not a readable Word file: {cause}. Save it as .docx.")

    def _unpacked(self, data: io.BytesIO) -> dict[str, tuple[zipfile.ZipInfo, bytes]]:
        if not zipfile.is_zipfile(data):
            raise self._refuse("it is cut off, has a password, or is in another format")
        entries = archive.check_limits(data, str(self._file))
        xml = sum(entry.file_size for entry in entries if entry.filename.lower().endswith(".xml"))
        if xml > MAX_XML_BYTES or sum(entry.file_size for entry in entries) > MAX_BYTES:
            raise DataError(
                f"{self._file} unpacks to more than the limit of {MAX_XML_BYTES >> 20} MB of XML, "
                f"or {MAX_BYTES >> 30} GB in all. Split it into several."
            )
        try:
            with zipfile.ZipFile(data) as packed:
                return {entry.filename: (entry, packed.read(entry)) for entry in entries}
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise self._refuse(reason(error)) from None

    def _parse(self, name: str) -> Element:
        if name not in self._members:
            raise self._refuse(f"it has no {name}")
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
        try:
            root = etree.fromstring(self._members[name][1], parser)
        except etree.XMLSyntaxError as error:
            raise self._refuse(f"{name} is not well-formed ({error.msg})") from None
        if root.getroottree().docinfo.doctype:
            raise self._refuse(f"{name} has a DOCTYPE")
        return root

    def _part_names(self) -> list[str]:
        """The parts that may hold text. [Content_Types].xml gives types by name or by ending."""
        declared = {
            x.get("PartName", "").lstrip("/").lower() or x.get("Extension", "").lower(): kind
            for x in self._parse(_TYPES).iterchildren(etree.Element)
            if (kind := x.get("ContentType"))
        }
        types = {
            name: declared.get(name.lower()) or declared.get(name.lower().rpartition(".")[2], "")
            for name in self._members
            if name != _TYPES
        }
        names = [name for name, kind in types.items() if _READ.fullmatch(kind)]
        names.sort(key=lambda name: (not types[name].endswith("main+xml"), types[name], name))
        if not any(types[name].endswith("main+xml") for name in names):
            raise self._refuse("it holds no text document")
        if any(map(_NOT_READ.fullmatch, types.values())):
            self.warn(f"The charts and SmartArt in {self._file} are not translated.")
        return names

    def _declare_language(self) -> None:
        """Set the proofing language. Word has three: East Asian, right-to-left and other."""
        source, target = (x or "" for x in (self._options.source_lang, self._options.target_lang))
        key = "eastAsia" if languages.script(target) in ("Hans", "Hant", "Jpan", "Kore") else "val"
        key = "bidi" if languages.is_right_to_left(target) else key
        if languages.is_right_to_left(source) != languages.is_right_to_left(target):
            self.warn(f"The paragraphs of {self._file} keep their direction. Turn them in Word.")
        for name, root in self._parts.items():
            for element in root.iter("{*}lang", "{*}themeFontLang", _DUBLIN_CORE + "language"):
                name_in_namespace = etree.QName(etree.QName(element).namespace, key)
                is_text = name_of(element) == "language"
                declared = element.text if is_text else element.get(name_in_namespace, "und")
                if declared and (new := self.new_language(declared, self._file, self._options)):
                    self._changed.add(name)
                    (
                        partial(_set_text, element)
                        if is_text
                        else partial(element.set, name_in_namespace)
                    )(new)

    def segments(self) -> list[Message]:
        return [Message(text.text) for _, text in self._texts]

    def places(self) -> list[Place]:
        return [Place(n, x.kind, x.markup()) for n, (_, x) in enumerate(self._texts, 1)]

    def render(self, translations: Sequence[Translation]) -> bytes:
        for (name, text), new in zip(self._texts, translations, strict=True):
            if not is_same(text.text, new.text):
                text.fill(xml_text(new.text))
                self._changed.add(name)
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as packed:
            for name, (entry, content) in self._members.items():
                if name in self._changed:
                    tree = self._parts[name].getroottree()
                    content = etree.tostring(tree, encoding="UTF-8", standalone=True)
                packed.writestr(
                    zipfile.ZipInfo(name, entry.date_time), content, entry.compress_type
                )
        return output.getvalue()


def _set_text(element: Element, text: str) -> None:
    element.text = text


def _texts(root: Element, styles: dict[str, str]) -> Iterator[_Text]:
    """Each text in a part. `styles` has the name for each style's id."""
    code_styles = {key for key, name in styles.items() if _CODE_STYLE.search(name)}
    for element in root.iter(etree.QName(etree.QName(root).namespace, "p").text):
        if (style := attribute(element.find("{*}pPr/{*}pStyle"), "val")) not in code_styles:
            paragraph, kind = Paragraph(element, code_styles), _kind(element, styles.get(style, ""))
            yield _Text(paragraph.text, paragraph.fill, kind, paragraph.markup)
    for element in root.iter(*(f"{{*}}{name}" for name in _PROSE_ATTRIBUTES)):
        for key, text in element.items():
            if etree.QName(key).localname in _PROSE_ATTRIBUTES[etree.QName(element).localname]:
                yield _Text(text, partial(element.set, key), "alt")
    for element in root.iter(*(_DUBLIN_CORE + x for x in ("title", "subject", "description"))):
        yield _Text(element.text or "", partial(_set_text, element), "title")


def _kind(paragraph: Element, style: str) -> str:
    """Word's own styles have English names in the file, whatever language it shows them in."""
    if heading := re.fullmatch(r"(?i)heading ([1-6])|title", style):
        return f"h{heading[1] or 1}"
    if name_of(paragraph.getparent()) == "tc":
        return "td"
    is_item = style.startswith("List") or paragraph.find("{*}pPr/{*}numPr") is not None
    return "li" if is_item else "p"

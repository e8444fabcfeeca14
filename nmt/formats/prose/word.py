"""A Word file as a document. It is a zip of XML parts, and only changed ones are rewritten."""

import io
import re
import zipfile
import zlib
from collections import Counter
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
from nmt.formats.prose.word_paragraph import Paragraph, Styles, attribute, is_bound
from nmt.formats.xml_parsing import Element, name_of, xml_text
from nmt.text import languages

MAX_XML_BYTES, MAX_BYTES = 100 << 20, 2 << 30

_TYPES = "[Content_Types].xml"
_READ = re.compile(
    r".*(word.*\.(main|header|footer|footnotes|endnotes|comments|styles|settings)"
    r"|core-properties)\+xml"
)
_NOT_READ = re.compile(r".*drawingml\.(chart|diagramData)\+xml")
_CODE_STYLE = re.compile(
    r"(?i)((html|source|inline|program) ?)?(code|verbatim|preformatted|teletype|source text)"
    r"( ?(block|text|sample|listing|snippet|example|inline|char|character|zchn|\d))*"
)
# Descriptions of images and tables, and the tips of links.
_PROSE_ATTRIBUTES = {
    "docPr": ("descr", "title"),
    "shape": ("alt",),
    "textpath": ("string",),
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
        code = {key for key, name in styles.items() if _CODE_STYLE.fullmatch(name)}
        self._styles, kept = Styles(code, self._foreign_languages()), set[str]()
        self._texts = [
            (name, text)
            for name, root in self._parts.items()
            for text in _texts(root, styles, self._styles, kept)
            if any(map(str.isalpha, text.text))
        ]
        if kept:
            self.warn(f"In {file}, this stays untranslated: {'; '.join(sorted(kept))}.")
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

    def _foreign_languages(self) -> set[str]:
        """Those that runs declare, but for the source's and one that most of the text has."""
        lengths = Counter[str]()
        for run in (x for root in self._parts.values() for x in root.iter("{*}r")):
            lengths[attribute(run.find("{*}rPr/{*}lang"), "val")] += sum(
                map(len, run.itertext("{*}t"))
            )
        usual = [code for code, length in lengths.items() if 2 * length > lengths.total()]
        defaults = (
            x for root in self._parts.values() for x in root.iterfind("{*}docDefaults//{*}lang")
        )
        source = self._options.source_lang
        own = [*usual, *([source] if source else (attribute(x, "val") for x in defaults))]
        # Only text in Latin, Greek or Cyrillic letters goes by this one of Word's three languages.
        if source and languages.script(source) not in ("Latn", "Grek", "Cyrl"):
            return set()
        return {code for code in lengths if code and any(own) and not languages.is_among(code, own)}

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
                is_foreign = attribute(element, "val") in self._styles.foreign
                if is_foreign and name_of(element.getparent().getparent()) == "r":
                    continue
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


def _texts(root: Element, names: dict[str, str], styles: Styles, kept: set[str]) -> Iterator[_Text]:
    """Each text in a part. `names` are the styles'. What stays untranslated is added to `kept`."""
    for element in root.iter(etree.QName(etree.QName(root).namespace, "p").text):
        style = attribute(element.find("{*}pPr/{*}pStyle"), "val")
        if any(map(is_bound, element.iterancestors("{*}sdt"))):
            kept.add("the text of fields")
        elif style in styles.code:
            kept.add(f"paragraphs in the style {names[style]}")
        else:
            paragraph, kind = Paragraph(element, styles), _kind(element, names.get(style, ""))
            kept |= paragraph.kept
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

"""XML for TMX and XLIFF: safe parsing, and text with inline elements."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.codes import Codes

Element = Any
XML = "{http://www.w3.org/XML/1998/namespace}"

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_DECLARATION = re.compile(r"^(\s*)<\?xml\s[^>]*\?>")
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Inline elements whose content is text, and those that stand for something like a word.
_CONTAINERS = {"g", "pc", "mrk", "hi"}
_OPENINGS, _CLOSINGS = {"bpt", "bx", "sc"}, {"ept", "ex", "ec"}
_PLACEHOLDERS = {"x", "ph", "cp", "mrk"}


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower() if isinstance(element.tag, str) else ""


def child(element: Element, name: str) -> Element | None:
    return next((item for item in element if name_of(item) == name), None)


def elements(file: Input, root: str, names: tuple[str, ...]) -> Iterator[Element]:
    """Each element with one of these names, and then the root, as they end.

    No DTD is loaded and no entity expanded. The parser refuses nesting over 256 deep.
    """
    if declared := _DECLARED.match(file.head()):
        file = file.declaring(declared[1])
    parser = etree.XMLPullParser(
        ("start", "end"),
        tag=[f"{{*}}{name}" for name in (root, *names)],
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        strip_cdata=False,
    )
    started = False
    try:
        for index, chunk in enumerate(file.chunks()):
            # The text is decoded already, so its declaration of an encoding must go.
            parser.feed((chunk if index else _DECLARATION.sub(r"\1", chunk)).encode())
            for event, element in parser.read_events():
                if not started:
                    _check_start(file, element, root)
                    started = True
                if event == "end":
                    yield element
        _check_start(file, parser.close(), root)
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? (use|try) XML_PARSE_HUGE.*|, line \d+.*", "", error.msg, flags=re.S)
        raise DataError(
            f"{file}, line {max(1, error.lineno or 1)}: this is not well-formed XML "
            f"({cause.strip()}). Mend it, or export the file again."
        ) from None


def _check_start(file: Input, element: Element, root: str) -> None:
    tree = element.getroottree()
    dtd = tree.docinfo.internalDTD
    if dtd is not None and any(True for _ in dtd.iterentities()):
        raise DataError(
            f"{file}, line {tree.getroot().sourceline}: the DOCTYPE above declares entities, "
            "which are never expanded. Export the file without them."
        )
    if (found := name_of(tree.getroot())) != root:
        raise DataError(f"{file}, line {tree.getroot().sourceline}: it is <{found}>, not <{root}>.")


def discard(element: Element) -> None:
    """Free an element that has been read, and all before it."""
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getparent() is not None and node.getprevious() is not None:
            del node.getparent()[0]


def _holds_text(element: Element) -> bool:
    protected = element.get("mtype") == "protected" or element.get("translate") == "no"
    return name_of(element) in _CONTAINERS and not protected


def plain_text(element: Element | None) -> str:
    """The text without the native codes of the document that it came from."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for item in element:
        name = name_of(item)
        inner = plain_text(item) if name in _CONTAINERS else " " * (name in _PLACEHOLDERS)
        parts += [item.text if item.tag is etree.Entity else inner, item.tail or ""]
    return "".join(parts)


class InlineText:
    """An element's content as one string, from which a translated element can be built."""

    def __init__(self, element: Element) -> None:
        self._codes: Codes[tuple[str, Element]] = Codes()
        self.text = self._flatten(element)

    def _flatten(self, element: Element) -> str:
        codes = self._codes
        text = codes.protect(element.text or "")
        for item in element:
            if name_of(item) and _holds_text(item):
                text += codes.opening(("open", item)) + self._flatten(item)
                text += codes.closing(("close", item))
            else:
                name = name_of(item)
                code = codes.word if name in _PLACEHOLDERS else codes.mark
                code = codes.opening if name in _OPENINGS else code
                code = codes.closing if name in _CLOSINGS else code
                text += code(("whole", item))
            text += codes.protect(item.tail or "")
        return text

    def fill(self, target: Element, translation: str) -> None:
        """The translator keeps pairs of marks nested as they were."""
        target.text, target[:] = None, []
        for part in self._codes.split(translation):
            if isinstance(part, str):
                part = _ILLEGAL.sub("", part)
                if len(target):
                    target[-1].tail = (target[-1].tail or "") + part
                else:
                    target.text = (target.text or "") + part
            elif part[0] == "open":
                target = etree.SubElement(target, part[1].tag, part[1].attrib)
            elif part[0] == "close":
                target = target.getparent()
            else:
                target.append(copy.deepcopy(part[1]))
                target[-1].tail = None

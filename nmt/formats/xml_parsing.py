"""Parses XML safely and as a stream, for TMX, TBX, XLIFF and Word."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from nmt.errors import DataError
from nmt.files import Input

Element = Any
XML = "{http://www.w3.org/XML/1998/namespace}"

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_DECLARATION = re.compile(r"^(\s*)<\?xml\s[^>]*\?>")
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def name_of(element: Element) -> str:
    """An element's name in lower case, without its namespace. It is "" for a comment."""
    return element.tag.rpartition("}")[2].lower() if isinstance(element.tag, str) else ""


def child(element: Element, name: str) -> Element | None:
    return next((item for item in element if name_of(item) == name), None)


def as_declared(file: Input) -> Input:
    """The file, to be read in the encoding that its XML declaration names."""
    declared = _DECLARED.match(file.head())
    return file.with_declared_encoding(declared[1]) if declared else file


def elements(file: Input, roots: tuple[str, ...], names: tuple[str, ...]) -> Iterator[Element]:
    """Yield each element with one of these names as soon as it ends, and lastly the root.

    No DTD is loaded and no entity expanded. The parser refuses nesting over 256 deep.
    """
    file = as_declared(file)
    parser = etree.XMLPullParser(
        ("start", "end"),
        tag=[f"{{*}}{name}" for name in (*roots, *names)],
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
                    _check_start(file, element, roots)
                    started = True
                if event == "end":
                    yield element
        _check_start(file, parser.close(), roots)
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? (use|try) XML_PARSE_HUGE.*|, line \d+.*", "", error.msg, flags=re.S)
        raise DataError(
            f"{file}, line {max(1, error.lineno or 1)}: this is not well-formed XML "
            f"({cause.strip()}). Correct it, or export the file again."
        ) from None


def _check_start(file: Input, element: Element, roots: tuple[str, ...]) -> None:
    tree = element.getroottree()
    dtd = tree.docinfo.internalDTD
    if dtd is not None and any(True for _ in dtd.iterentities()):
        raise DataError(
            f"{file}, line {tree.getroot().sourceline}: the DOCTYPE above declares entities, "
            "which are never expanded. Export the file without them."
        )
    if (found := name_of(tree.getroot())) not in roots:
        raise DataError(
            f"{file}, line {tree.getroot().sourceline}: it is <{found}>, not <{roots[0]}>."
        )


def discard(element: Element) -> None:
    """Free the memory of an element that has been read, and of all those before it."""
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getparent() is not None and node.getprevious() is not None:
            del node.getparent()[0]


def xml_text(text: str) -> str:
    """The text without the characters that XML cannot hold. White space leaves a space."""
    return _ILLEGAL.sub(lambda match: " " if match[0].isspace() else "", text)


def append_text(element: Element, text: str) -> None:
    if len(element):
        element[-1].tail = (element[-1].tail or "") + xml_text(text)
    else:
        element.text = (element.text or "") + xml_text(text)

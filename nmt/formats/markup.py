"""XML for TMX and XLIFF: safe parsing, and text with inline elements."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from lxml import etree

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Approved
from nmt.formats.codes import Codes, nesting

Element = Any
XML = "{http://www.w3.org/XML/1998/namespace}"

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_DECLARATION = re.compile(r"^(\s*)<\?xml\s[^>]*\?>")
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Inline elements whose content is text, and those that stand for something like a word.
_CONTAINERS = {"g", "pc", "mrk", "hi"}
_OPENINGS, _CLOSINGS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_PLACEHOLDERS = {"x", "ph", "cp", "mrk"}


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower() if isinstance(element.tag, str) else ""


def child(element: Element, name: str) -> Element | None:
    return next((item for item in element if name_of(item) == name), None)


def as_declared(file: Input) -> Input:
    """In the encoding that its XML declaration names."""
    declared = _DECLARED.match(file.head())
    return file.declaring(declared[1]) if declared else file


def elements(file: Input, root: str, names: tuple[str, ...]) -> Iterator[Element]:
    """Each element with one of these names, and then the root, as they end.

    No DTD is loaded and no entity expanded. The parser refuses nesting over 256 deep.
    """
    file = as_declared(file)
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
    protected = element.get("mtype") == "protected" or (
        element.get("translate") == "no" and element.find(".//*[@translate='yes']") is None
    )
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


def _flatten(
    element: Element, protect: Callable[[str], str], code: Callable[[str, Element], str]
) -> str:
    text = protect(element.text or "")
    for item in element:
        if name_of(item) and _holds_text(item):
            text += code("open", item) + _flatten(item, protect, code) + code("close", item)
        else:
            text += code("whole", item)
        text += protect(item.tail or "")
    return text


def _identity(role: str, element: Element) -> tuple[str, str, str | None]:
    """What an inline element of a target shares with its original in the source."""
    ids = (element.attrib.get(name) for name in ("x", "id", "mid", "startRef", "i"))
    return role, name_of(element), next(filter(None, ids), None)


def approved(
    source: Element | None, target: Element | None, context: str | None
) -> tuple[Approved, ...]:
    """What a memory keeps of a unit: its inline codes too, if both sides have the same."""
    pair = plain_text(source), plain_text(target)
    if source is None or target is None or not pair[1].strip():
        return ()
    if len(source):
        inline = InlineText(source)
        if (coded := inline.in_own_codes(target)) is not None:
            pair = inline.text, coded
    return (Approved(*pair, context),)


def xml_text(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return _ILLEGAL.sub("", text)


def append_text(element: Element, text: str) -> None:
    if len(element):
        element[-1].tail = (element[-1].tail or "") + xml_text(text)
    else:
        element.text = (element.text or "") + xml_text(text)


class InlineText:
    """An element's content as one string, from which a translated element can be built.

    `translate` says by their ids what the annotations that are open ask for, innermost last. They
    may have begun in an earlier segment, and go on in the next.
    """

    def __init__(self, element: Element, translate: dict[str, bool] | None = None) -> None:
        self._codes: Codes[tuple[str, Element]] = Codes()
        self._made: list[tuple[tuple, str]] = []
        self._translate = {"": True} if translate is None else translate
        self.has_prose = False
        self.text = _flatten(element, self._prose, self._new_code)

    def _prose(self, text: str) -> str:
        if not text.strip() or next(reversed(self._translate.values())):
            self.has_prose |= bool(text.strip())
            return self._codes.protect(text)
        return text.replace(text.strip(), self._codes.word(text.strip()), 1)

    def _new_code(self, role: str, item: Element) -> str:
        codes, name = self._codes, name_of(item)
        if role == "open" or name in _OPENINGS:
            code = codes.opening((role, item))
            if item.get("translate"):
                self._translate[f"#{item.get('id')}"] = item.get("translate") != "no"
        elif role == "close" or name in _CLOSINGS:
            code = codes.closing((role, item))
            self._translate.pop(f"#{item.get('startRef') or item.get('id')}", None)
        else:
            code = (codes.word if name in _PLACEHOLDERS else codes.mark)((role, item))
        self._made.append((_identity(role, item), code))
        return code

    def in_own_codes(self, target: Element) -> str | None:
        """A translation of this text as one string. None if it has other inline elements."""
        unused = defaultdict(list)
        for identity, code in reversed(self._made):
            unused[identity].append(code)
        try:
            text = _flatten(target, str, lambda role, item: unused[_identity(role, item)].pop())
        except IndexError:
            return None
        return text if nesting(text) == nesting(self.text) else None

    def fill(self, target: Element, translation: str) -> None:
        """The translator keeps pairs of marks nested as they were."""
        target.text, target[:] = None, []
        for part in self._codes.split(translation):
            if isinstance(part, str):
                append_text(target, part)
            elif part[0] == "open":
                target = etree.SubElement(target, part[1].tag, part[1].attrib)
            elif part[0] == "close":
                target = target.getparent()
            else:
                target.append(copy.deepcopy(part[1]))
                target[-1].tail = None

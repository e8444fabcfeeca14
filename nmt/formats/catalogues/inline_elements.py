"""The inline elements of TMX and XLIFF, as inline codes within one string, and back.

`Der <g id="1">Hund</g> sieht <x id="2"/>` becomes `Der (Hund) sieht _`, where the brackets and the
underscore stand for private-use characters. `InlineText.fill` builds a target element from a
translation of that string.
"""

import copy
import re
from collections import defaultdict
from collections.abc import Callable

from lxml import etree

from nmt.datatypes import ApprovedPair
from nmt.formats.inline_codes import Codes, nesting
from nmt.formats.xml_parsing import Element, append_text, name_of

# Inline elements whose content is text, and those that stand for something like a word.
_CONTAINERS = {"g", "pc", "mrk", "hi"}
_OPENINGS, _CLOSINGS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_PLACEHOLDERS = {"x", "ph", "cp", "mrk"}


def _holds_text(element: Element) -> bool:
    """Does this inline element wrap text that is to be translated?"""
    protected = element.get("mtype") == "protected" or (
        element.get("translate") == "no" and element.find(".//*[@translate='yes']") is None
    )
    return name_of(element) in _CONTAINERS and not protected


def plain_text(element: Element | None) -> str:
    """An element's text, without the markup of the document that it was extracted from."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for item in element:
        name = name_of(item)
        gap = " " if name in _PLACEHOLDERS else ""
        inner = plain_text(item) if name in _CONTAINERS else gap
        parts += [item.text if item.tag is etree.Entity else inner, item.tail or ""]
    return "".join(parts)


def _flatten(
    element: Element, protect: Callable[[str], str], code: Callable[[str, Element], str]
) -> str:
    """An element's content as one string. `code` gives the code for each inline element."""
    text = protect(element.text or "")
    for item in element:
        if name_of(item) and _holds_text(item):
            text += code("open", item) + _flatten(item, protect, code) + code("close", item)
        else:
            text += code("whole", item)
        text += protect(item.tail or "")
    return text


def _identity(role: str, element: Element) -> tuple[str, str, str | None]:
    """A key that is the same for an inline element of a target and its original in the source."""
    ids = (element.attrib.get(name) for name in ("x", "id", "mid", "startRef", "i"))
    return role, name_of(element), next(filter(None, ids), None)


def approved_pairs(
    source: Element | None, target: Element | None, context: str | None
) -> tuple[ApprovedPair, ...]:
    """The pair for the memory, if it is translated. It has inline codes if both sides agree."""
    pair = plain_text(source), plain_text(target)
    if source is None or target is None or not pair[1].strip():
        return ()
    if len(source):
        inline = InlineText(source)
        if (coded := inline.with_source_codes(target)) is not None:
            pair = inline.text, coded
    return (ApprovedPair(*pair, context),)


class InlineText:
    """An element's content as one string with inline codes, from which a target can be built.

    `translate` maps the id of each open annotation to its `translate` attribute, innermost last. It
    is shared among the segments of a unit, since an annotation may run over several.
    """

    def __init__(
        self, element: Element, translate: dict[str, bool] | None = None, keeps_space: bool = True
    ) -> None:
        self._codes: Codes[tuple[str, Element]] = Codes()
        self._code_identities: list[tuple[tuple, str]] = []
        self._translate = {"": True} if translate is None else translate
        self._breaks: list[Element] = []
        # A line feed in the text itself could not be told from a break's.
        self._has_line_feeds = keeps_space and "\n" in "".join(element.itertext())
        self._keeps_space = keeps_space
        self.has_prose = False
        self.text = _flatten(element, self._prose, self._new_code)

    def _prose(self, text: str) -> str:
        text = text if self._keeps_space else re.sub(r"(?<!\s)\s*\n\s*", " ", text)
        if not text.strip() or next(reversed(self._translate.values())):
            self.has_prose |= bool(text.strip())
            return self._codes.protect(text)
        return text.replace(text.strip(), self._codes.word(text.strip()), 1)

    def _new_code(self, role: str, item: Element) -> str:
        codes, name = self._codes, name_of(item)
        # Angular writes a pair of tags as two placeholders, and says so in their ids.
        angular = (item.get("id") or "").partition("_")[0] if name == "x" else ""
        if name == "x" and item.get("ctype") == "lb" and not self._has_line_feeds:
            self._breaks.append(item)
            code = "\n"
        elif role == "open" or name in _OPENINGS or angular == "START":
            code = codes.opening((role, item))
            if item.get("translate"):
                self._translate[f"#{item.get('id')}"] = item.get("translate") != "no"
        elif role == "close" or name in _CLOSINGS or angular == "CLOSE":
            code = codes.closing((role, item))
            self._translate.pop(f"#{item.get('startRef') or item.get('id')}", None)
        else:
            code = (codes.word if name in _PLACEHOLDERS else codes.mark)((role, item))
        self._code_identities.append((_identity(role, item), code))
        return code

    def with_source_codes(self, target: Element) -> str | None:
        """A target element as a string with this source's codes. None if its elements differ."""
        unused = defaultdict(list)
        for identity, code in reversed(self._code_identities):
            unused[identity].append(code)
        try:
            text = _flatten(target, str, lambda role, item: unused[_identity(role, item)].pop())
        except IndexError:
            return None
        return text if nesting(text) == nesting(self.text) else None

    def markup(self) -> dict[str, str]:
        ends = {"open": "<{}>", "close": "</{}>", "whole": "<{}/>"}
        return self._codes.markup(lambda x: ends[x[0]].format(name_of(x[1])))

    def fill(self, target: Element, translation: str) -> None:
        """Replace the target's content by the translation, with its codes as elements again."""
        target.text, target[:] = None, []
        breaks = iter(self._breaks)
        for part in self._codes.split(translation):
            if isinstance(part, str):
                for line in re.split("(\n)", part) if self._breaks else [part]:
                    if line == "\n" and (element := next(breaks, None)) is not None:
                        _append_copy(target, element)
                    else:
                        append_text(target, line)
            elif part[0] == "open":
                target = etree.SubElement(target, part[1].tag, part[1].attrib)
            elif part[0] == "close":
                target = target.getparent()
            else:
                _append_copy(target, part[1])
        for element in breaks:  # Those that found no room.
            _append_copy(target, element)


def _append_copy(parent: Element, element: Element) -> None:
    parent.append(copy.deepcopy(element))
    parent[-1].tail = None

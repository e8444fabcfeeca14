"""The review file as XLIFF 1.2. A unit counts once its target is edited, or its state says so.

Editors keep ids, so a unit's id has the fingerprint of our draft, and an inline element's its tag.
"""

import itertools
import re
from collections.abc import Iterable

from lxml import etree

from nmt.datatypes import Direction, Entry
from nmt.files import Input
from nmt.formats.base import PairStream, ReadOptions, of_one_direction
from nmt.formats.catalogues import xliff
from nmt.formats.catalogues.xliff_review import mark_unit
from nmt.formats.review.rows import TAG, ReviewRow, entry_of, fingerprint
from nmt.formats.xml_parsing import XML, Element, append_text, child, elements, name_of, xml_text

_NAMESPACE = "urn:oasis:names:tc:xliff:document:1.2"
_NAME, _UNKNOWN = "nmt-review", "und"
_APPROVED = ("translated", "signed-off", "final")
_ID = re.compile(r"\d+-(d[\da-f]{10})")


def _add(parent: Element, name: str, attributes: dict[str, str]) -> Element:
    values = {key: xml_text(value) for key, value in attributes.items()}
    return etree.SubElement(parent, f"{{{_NAMESPACE}}}{name}", values)


def written(rows: Iterable[ReviewRow]) -> bytes:
    root = etree.Element(f"{{{_NAMESPACE}}}xliff", version="1.2", nsmap={None: _NAMESPACE})
    bodies: dict[Direction, Element] = {}
    for number, row in enumerate(rows, 1):
        if row.direction not in bodies:
            source, target = (code or _UNKNOWN for code in row.direction)
            about = {"original": _NAME, "datatype": "plaintext", "source-language": source}
            bodies[row.direction] = _add(
                _add(root, "file", about | {"target-language": target}), "body", {}
            )
            bodies[row.direction].text = "\n"
        sides = [xml_text(text) for text in row.tagged()]
        about = {"id": f"{number}-{fingerprint(sides[1])}", XML + "space": "preserve"}
        unit = _add(
            bodies[row.direction],
            "trans-unit",
            about | ({"resname": row.context} if row.context else {}),
        )
        unit.tail = "\n"
        for name, text in zip(("source", "target"), sides, strict=True):
            _fill(_add(unit, name, {}), text)
        _add(unit, "note", {"from": "place"}).text = xml_text(
            row.place.encode(errors="replace").decode()
        )
        mark_unit(unit, unit[1], row.translation, "")
    if not bodies:
        _add(
            _add(
                root,
                "file",
                {"original": _NAME, "datatype": "plaintext", "source-language": _UNKNOWN},
            ),
            "body",
            {},
        )
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True)) + b"\n"


def _fill(element: Element, tagged: str) -> None:
    """A tag becomes <bx/>, <ex/> or <x/>, with the tag's text as its id."""
    at = 0
    for tag in (x for x in TAG.finditer(tagged) if not x[1]):
        append_text(element, tagged[at : tag.start()])
        name = "ex" if tag[2] else "x" if tag[6] else "bx"
        _add(
            element,
            name,
            {"id": tag[0][1:].rstrip("/>")} | ({} if tag[6] else {"rid": tag[3] + tag[4]}),
        )
        at = tag.end()
    append_text(element, tagged[at:])


def _tagged(element: Element | None) -> str:
    forms = {"bx": "<{}>", "ex": "<{}>", "x": "<{}/>"}
    inner = (
        (
            forms[name_of(x)].format(x.get("id"))
            if name_of(x) in forms
            else _tagged(x)
            if name_of(x)
            else ""
        )
        + (x.tail or "")
        for x in (() if element is None else element)
    )
    return "" if element is None else (element.text or "") + "".join(inner)


def is_one(file: Input) -> bool:
    return file.is_rereadable and any(
        re.search(f"""original=["']{_NAME}["']""", x) for x in itertools.islice(file.chunks(), 1)
    )


def read(file: Input, options: ReadOptions) -> PairStream:
    """Open a review file, or else any other XLIFF."""
    if not is_one(file):
        return xliff.read(file, options)
    groups: dict[Direction, list[Entry]] = {}
    for unit in elements(file, ("xliff",), ("trans-unit",)):
        if name_of(unit) != "trans-unit":
            continue
        holder, target = next(unit.iterancestors("{*}file"), unit), child(unit, "target")
        codes = (holder.get(f"{side}-language", _UNKNOWN) for side in ("source", "target"))
        translation, draft = _tagged(target), _ID.fullmatch(unit.get("id", ""))
        is_approved = unit.get("approved") == "yes" or (
            target is not None and target.get("state") in _APPROVED
        )
        is_approved |= bool(draft and draft[1] != fingerprint(translation))
        source, key = _tagged(child(unit, "source")), unit.get("resname", "")
        entry = entry_of(source, translation, key, is_approved, str(file), unit.sourceline)
        groups.setdefault(Direction(*(None if x == _UNKNOWN else x for x in codes)), []).append(
            entry
        )
    return of_one_direction(groups or {Direction(): []}, options, str(file))

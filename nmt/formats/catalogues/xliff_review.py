"""Writes into XLIFF where each translation came from, and how far to trust it."""

import itertools
from collections.abc import Iterator

from lxml import etree

from nmt.datatypes import Match, Translation
from nmt.formats.xml_parsing import Element, child, name_of, xml_text

_CANDIDATES = "urn:oasis:names:tc:xliff:matches:2.0"


def _match_kind(translation: Translation) -> str | None:
    return "exact-match" if translation.origin == "memory" else None


def _note_text(translation: Translation, replaced: str) -> str:
    """The note quotes any text that we `replaced`, since that might have been somebody's work."""
    return translation.review_note + (f"; in place of: {replaced}" if replaced else "")


def _element(beside: Element, name: str, attributes: dict[str, str], text: str = "") -> Element:
    """A new element in the namespace of another."""
    element = etree.Element(etree.QName(etree.QName(beside).namespace, name), attributes)
    element.text = xml_text(text) or None
    return element


def _sides(beside: Element, match: Match) -> list[Element]:
    return [
        _element(beside, "source", {}, match.source),
        _element(beside, "target", {}, match.target),
    ]


def _append(parent: Element, element: Element) -> None:
    """Add a last child, indented like the children before it."""
    if next(iter(parent), None) is not None:
        element.tail, parent[-1].tail = parent[-1].tail, parent.text
    parent.append(element)


def mark_unit(unit: Element, target: Element, translation: Translation, replaced: str) -> None:
    """Mark a unit of XLIFF 1: its state, a note, and the nearest match as <alt-trans>."""
    target.set("state", "needs-review-translation")
    target.set("state-qualifier", _match_kind(translation) or "mt-suggestion")
    unit.attrib.pop("approved", None)
    for earlier in [x for x in unit if name_of(x) and "nmt" in (x.get("from"), x.get("origin"))]:
        unit.remove(earlier)
    # Elements of other namespaces have to come last.
    foreign = [x for x in unit if name_of(x) and x.prefix != unit.prefix]
    _append(unit, _element(unit, "note", {"from": "nmt"}, _note_text(translation, replaced)))
    if match := translation.nearest:
        quality = {"match-quality": str(match.similarity), "origin": "nmt"}
        _append(unit, alternative := _element(unit, "alt-trans", quality))
        alternative.extend(_sides(unit, match))
    unit.extend(foreign)


def mark_segment(
    segment: Element, translation: Translation, replaced: str, ids: Iterator[str]
) -> None:
    """Mark a segment of XLIFF 2: its state, a note on its unit, and the nearest match."""
    # Here "translated" is the state before "reviewed".
    kind = _match_kind(translation) or "needs-review"
    segment.attrib.update({"state": "translated", "subState": f"nmt:{kind}"})
    unit = segment.getparent()
    if (notes := child(unit, "notes")) is None:
        first = next(x for x in unit if name_of(x) in ("originaldata", "segment", "ignorable"))
        _insert(first, notes := _element(unit, "notes", {}))
    others = (x for x in unit.iterchildren("{*}segment") if x is not segment)
    is_alone = next(others, None) is None
    if not segment.get("id") and (translation.nearest or not is_alone):
        segment.set("id", next(ids))
    which = "" if is_alone else f"Segment {segment.get('id')}: "
    _append(
        notes,
        _element(unit, "note", {"category": "nmt"}, which + _note_text(translation, replaced)),
    )
    if match := translation.nearest:
        if (matches := unit.find(f"{{{_CANDIDATES}}}matches")) is None:
            matches = etree.Element(f"{{{_CANDIDATES}}}matches", nsmap={"mtc": _CANDIDATES})
            _insert(notes, matches)
        about = {"ref": "#" + segment.get("id"), "similarity": str(match.similarity)}
        candidate = _element(matches, "match", about | {"type": "tm", "origin": "nmt"})
        matches.append(candidate)
        candidate.extend(_sides(unit, match))


def _insert(before: Element, element: Element) -> None:
    element.tail = before.getparent().text
    before.addprevious(element)


def unused_ids(root: Element) -> Iterator[str]:
    taken = {element.get("id") for element in root.iter(etree.Element)}
    return (name for n in itertools.count(1) if (name := f"s{n}") not in taken)

"""Brings the units of a translated XLIFF file into line with those of its source."""

import copy
from collections import Counter
from collections.abc import Iterable

from lxml import etree

from nmt.formats.xml_parsing import Element, name_of


def keyed_units(root: Element) -> dict[str, Element]:
    """Each unit by its id, and by the name of its <file> if that is not the first."""
    units, seen = {}, Counter[str]()
    for number, file in enumerate(root.iterchildren("{*}file")):
        name = f"{file.get('original') or file.get('id')}: " if number else ""
        for unit in file.iter("{*}trans-unit", "{*}unit"):
            seen[key := f"{name}{unit.get('resname') or unit.get('id')}"] += 1
            units[key if seen[key] == 1 else f"{key} ({seen[key]})"] = unit
    return units


def content(element: Element) -> str:
    """An element's text, inline elements and states, whatever the file's layout is."""
    marks = ((name_of(x), x.get("state"), x.get("approved")) for x in element.iter(etree.Element))
    return repr((" ".join("".join(element.itertext()).split()), *marks))


def merge(root: Element, source: Element, stale: Iterable[str]) -> None:
    """Replace the `stale` units by the source's, or remove them, and add those that are missing."""
    own, new = keyed_units(root), keyed_units(source)
    for key in (key for key in stale if key in new):
        unit = copy.deepcopy(new[key])
        unit.tail = own[key].tail
        own[key].getparent().replace(own[key], unit)
        own[key] = unit
    keys = {unit: key for key, unit in new.items()}
    files = list(root.iterchildren("{*}file"))
    for number, file in enumerate(source.iterchildren("{*}file")):
        units, last = list(file.iter("{*}trans-unit", "{*}unit")), None
        first = next((own[keys[unit]] for unit in units if keys[unit] in own), None)
        if first is None and (number or not files):
            root.append(copy.deepcopy(file))
            continue
        for unit in units:
            last = own[keys[unit]] if keys[unit] in own else _add(unit, last, first, files[0])
    for key in (key for key in stale if key not in new):
        own[key].getparent().remove(own[key])


def _add(unit: Element, after: Element | None, first: Element | None, file: Element) -> Element:
    """Add a copy after one unit, or else before the first, or else at the end of the file."""
    added = copy.deepcopy(unit)
    if after is not None:
        after.addnext(added)
        added.tail, after.tail = after.tail, after.getparent().text
    elif first is not None:
        first.addprevious(added)
        added.tail = first.getparent().text
    else:
        next(file.iterchildren("{*}body"), file).append(added)
    return added

"""TMX translation memories, read and written in constant memory."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, NamedTuple

from lxml import etree

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats import codes
from nmt.formats.base import Approved, Choices, Entry, Reading
from nmt.formats.markup import (
    XML,
    Element,
    append_text,
    approved,
    child,
    discard,
    elements,
    name_of,
    plain_text,
    xml_text,
)
from nmt.text import languages
from nmt.text.symbols import INLINE_CLOSINGS, INLINE_OPENINGS, INLINE_WORDS
from nmt.version import __version__

_HEAD_UNITS = 1000
_CONTEXT = "x-msgctxt"


class _Unit(NamedTuple):
    line: int
    segments: dict[str, Element]  # By language.
    context: str | None


def read(file: Input, choices: Choices) -> Reading:
    declared: list[str] = []

    def units() -> Iterator[_Unit]:
        for element in elements(file, "tmx", ("header", "tu")):
            if name_of(element) == "header":
                declared.append(element.get("srclang", ""))
            elif name_of(element) == "tu":
                segments: dict[str, Element] = {}
                for variant in element.iterchildren("{*}tuv"):
                    code = variant.get(XML + "lang") or variant.get("lang") or ""
                    segments.setdefault(languages.tag(code), child(variant, "seg"))
                own = (x for x in element.iterchildren("{*}prop") if x.get("type") == _CONTEXT)
                yield _Unit(element.sourceline, segments, next((x.text or "" for x in own), None))
                discard(element)

    rest = units()
    head = list(itertools.islice(rest, _HEAD_UNITS))
    if not head:
        raise DataError(f"{file} is empty: it has no <tu>. Export the memory again.")
    present = list(Counter(code for unit in head for code in unit.segments if code))
    if choices.columns and len(choices.columns) == 2 and not str(choices.columns[0]).isdecimal():
        first, second = map(str, choices.columns)
        choices = replace(choices, source_lang=first, target_lang=second)
    source, target = _languages(present, "".join(declared[:1]), choices)
    complete = len(head) < _HEAD_UNITS
    if not source or not target or (complete and not _has_both(present, source, target)):
        raise DataError(
            f"{file} has the languages {', '.join(present)}. Choose two of them with "
            "--source-lang and --target-lang."
        )
    entries = (_entry(unit, source, target, str(file)) for unit in itertools.chain(head, rest))
    return Reading(entries, source, target)


def _has_both(present: list[str], source: str, target: str) -> bool:
    return None not in _sides(present, source, target)


def _languages(present: list[str], declared: str, choices: Choices) -> tuple[str | None, ...]:
    names = list(dict.fromkeys(map(languages.primary, present)))
    names = names if len(names) > 1 else present
    source, target = choices.source_lang, choices.target_lang

    def others(code: str | None) -> list[str]:
        taken = languages.matching(code, names) if code else []
        return [name for index, name in enumerate(names) if index not in taken]

    if not source:
        free = others(target)
        found = languages.matching(declared, free)
        source = free[found[0]] if found else free[0] if free and len(names) == 2 else None
    if not target and source and len(others(source)) == 1:
        target = others(source)[0]
    return source, target


def _sides(present: list[str], source: str, target: str) -> tuple[str | None, str | None]:
    first, second = (languages.matching(code, present)[:1] for code in (source, target))
    return (
        present[first[0]] if first else None,
        present[second[0]] if second and second != first else None,
    )


def _entry(unit: _Unit, source: str, target: str, file: str) -> Entry:
    sides = _sides(list(unit.segments), source, target)
    first, second = (unit.segments[code] if code else None for code in sides)
    kept = approved(first, second, unit.context)
    return Entry(plain_text(first), plain_text(second), file, unit.line, kept)


def write(stream: IO[bytes], pairs: Iterable[Approved], source: str, target: str) -> None:
    """TMX 1.4. Inline codes keep their places, though not what they stood for."""
    header = {"creationtool": "nmt", "creationtoolversion": __version__, "o-tmf": "nmt"}
    header |= {"segtype": "block", "adminlang": "en", "datatype": "plaintext", "srclang": source}
    with etree.xmlfile(stream, encoding="UTF-8") as file:
        file.write_declaration()
        with file.element("tmx", version="1.4"):
            file.write("\n", etree.Element("header", header), "\n")
            with file.element("body"):
                for pair in pairs:
                    file.write("\n", _unit(pair, source, target))
                file.write("\n")
    stream.write(b"\n")


def _unit(pair: Approved, source: str, target: str) -> Element:
    unit = etree.Element("tu")
    if pair.context:
        etree.SubElement(unit, "prop", type=_CONTEXT).text = xml_text(pair.context)
    closes = dict(codes.nesting(pair.source))
    numbers = {code: str(number) for number, code in enumerate(closes, 1)}
    for language, text in ((source, pair.source), (target, pair.target)):
        segment = etree.SubElement(etree.SubElement(unit, "tuv", {XML + "lang": language}), "seg")
        for index, part in enumerate(codes.split(text)):
            if index % 2 == 0 or part not in numbers:
                append_text(segment, part)
            elif ord(part) in INLINE_OPENINGS and part in closes.values():
                etree.SubElement(segment, "bpt", i=numbers[part], x=numbers[part])
            elif ord(part) in INLINE_CLOSINGS and closes[part]:
                etree.SubElement(segment, "ept", i=numbers[closes[part]])
            elif ord(part) in INLINE_WORDS:
                etree.SubElement(segment, "ph", x=numbers[part])
            else:
                etree.SubElement(segment, "it", pos="begin", x=numbers[part])
    return unit

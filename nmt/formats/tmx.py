"""TMX translation memories, read and written in constant memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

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

_CONTEXT = "x-msgctxt"


def read(file: Input, choices: Choices) -> Reading:
    """It is read twice: first for its languages, then for its pairs."""
    present, declared = _survey(file)
    if choices.columns and len(choices.columns) == 2 and not str(choices.columns[0]).isdecimal():
        first, second = map(str, choices.columns)
        choices = replace(choices, source_lang=first, target_lang=second)
    sources, targets = _sides(present, declared, choices)
    if not sources or not targets or {*sources} & {*targets}:
        listed = ", ".join(languages.standard(code) or code for code in present)
        raise DataError(
            f"{file} has the languages {listed}. Choose two of them with --source-lang and "
            "--target-lang."
        )
    names = [languages.primary(tags[0]) for tags in (sources, targets)]
    source, target = names if names[0] != names[1] else (sources[0], targets[0])
    entries = _entries(file, sources, targets)
    return Reading(entries, choices.source_lang or source, choices.target_lang or target)


def _variants(unit: Element) -> dict[str, Element]:
    """Its segments by their languages."""
    found: dict[str, Element] = {}
    for variant in unit.iterchildren("{*}tuv"):
        code = variant.get(XML + "lang") or variant.get("lang") or ""
        found.setdefault(languages.tag(code), child(variant, "seg"))
    return found


def _survey(file: Input) -> tuple[list[str], str]:
    """The tags that it has, and the source language of most units."""
    present, sources, default = Counter[str](), Counter[str](), ""
    for element in elements(file, "tmx", ("header", "tu")):
        if name_of(element) == "header":
            default = element.get("srclang", "")
        elif name_of(element) == "tu":
            present.update(filter(None, _variants(element)))
            sources[element.get("srclang", default).lower()] += 1
            discard(element)
    if not sources:
        raise DataError(f"{file} is empty: it has no <tu>. Export the memory again.")
    del sources["*all*"], sources[""]
    return list(present), max(sources, key=sources.__getitem__, default="")


def _sides(present: list[str], declared: str, choices: Choices) -> tuple[list[str], list[str]]:
    """The tags to read on each side. A side that the user left open must have just one."""
    sources, targets = (
        _tags_for(code, present) if code else []
        for code in (choices.source_lang, choices.target_lang)
    )

    def others(taken: list[str]) -> list[str]:
        free = [code for code in present if code not in taken]
        own = {*map(languages.primary, taken)}
        return [code for code in free if languages.primary(code) not in own] or free

    if not choices.source_lang:
        free = others(targets)
        sources = [code for code in free if languages.primary(code) == languages.primary(declared)]
        if len(present) == 2:
            sources = [free[i] for i in languages.matching(declared, free)][:1] or free[:1]
        sources = _alone(sources or free)
    return sources, targets if choices.target_lang else _alone(others(sources))


def _alone(tags: list[str]) -> list[str]:
    return tags if len(tags) == 1 else []


def _tags_for(wanted: str, present: list[str]) -> list[str]:
    """That very tag, or else those of its language, provided that they are in its script."""
    found = [present[i] for i in languages.matching(wanted, present)]
    if "-" in languages.tag(wanted):
        own = languages.script(wanted)
        found = [code for code in found if "-" not in code or languages.script(code) == own]
    return found if len({*map(languages.script, found)}) == 1 else []


def _entries(file: Input, sources: list[str], targets: list[str]) -> Iterator[Entry]:
    for unit in elements(file, "tmx", ("tu",)):
        if name_of(unit) == "tu":
            variants = _variants(unit)
            first, second = (
                next((variants[code] for code in tags if code in variants), None)
                for tags in (sources, targets)
            )
            own = (x for x in unit.iterchildren("{*}prop") if x.get("type") == _CONTEXT)
            kept = approved(first, second, next((x.text or "" for x in own), None))
            yield Entry(plain_text(first), plain_text(second), str(file), unit.sourceline, kept)
            discard(unit)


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

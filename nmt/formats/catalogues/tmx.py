"""TMX translation memories, read and written in constant memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import IO

from lxml import etree

from nmt.datatypes import ApprovedPair, Direction, Entry
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats import inline_codes
from nmt.formats.aligned_pairs import confidence_in
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.catalogues.inline_elements import approved_pairs, plain_text
from nmt.formats.xml_parsing import (
    XML,
    Element,
    append_text,
    child,
    discard,
    elements,
    name_of,
    xml_text,
)
from nmt.text import languages
from nmt.text.symbols import INLINE_CLOSINGS, INLINE_OPENINGS, INLINE_WORDS
from nmt.version import __version__

_CONTEXT = "x-msgctxt"
# The properties of a pair that we aligned.
ALIGNED = ("x-nmt-confidence", "x-source-place", "x-target-place")


def read(file: Input, options: ReadOptions) -> PairStream:
    """Open a TMX file. It is read twice: first for its languages, and then for its pairs."""
    sources, targets, direction = choose_languages(file, *_scan_languages(file), options)
    return PairStream(_entries(file, sources, targets), *direction)


def choose_languages(
    file: Input, present: list[str], declared: str, options: ReadOptions
) -> tuple[list[str], list[str], Direction]:
    """Of a file's language tags, those to read as the source and as the target, and their codes."""
    if options.columns and len(options.columns) == 2 and not str(options.columns[0]).isdecimal():
        first, second = map(str, options.columns)
        options = replace(options, source_lang=first, target_lang=second)
    sources, targets = _sides(present, declared, options)
    if not sources or not targets or {*sources} & {*targets}:
        listed = ", ".join(languages.standard(code) or code for code in present)
        raise DataError(
            f"{file} has the languages {listed}. Choose two of them with --source-lang and "
            "--target-lang."
        )
    names = [languages.without_region(tags[0]) for tags in (sources, targets)]
    found = Direction(*names) if names[0] != names[1] else Direction(sources[0], targets[0])
    return sources, targets, options.direction.filled_from(found)


def _variants(unit: Element) -> dict[str, Element]:
    """A translation unit's <seg> elements, by their language tags."""
    found: dict[str, Element] = {}
    for variant in unit.iterchildren("{*}tuv"):
        code = variant.get(XML + "lang") or variant.get("lang") or ""
        found.setdefault(languages.tag(code), child(variant, "seg"))
    return found


def _scan_languages(file: Input) -> tuple[list[str], str]:
    """The language tags that the file has, and the source language that most units declare."""
    present, sources, default = Counter[str](), Counter[str](), ""
    for element in elements(file, ("tmx",), ("header", "tu")):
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


def _sides(present: list[str], declared: str, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The language tags to read on each side. A side that no flag names must have only one."""
    sources, targets = (
        _tags_for(code, present) if code else []
        for code in (options.source_lang, options.target_lang)
    )

    def others(taken: list[str]) -> list[str]:
        free = [code for code in present if code not in taken]
        bare = {*map(languages.primary, taken)}
        return [code for code in free if languages.primary(code) not in bare] or free

    if not options.source_lang:
        free = others(targets)
        sources = [code for code in free if languages.same_language(code, declared)]
        if len(present) == 2:
            sources = [free[i] for i in languages.best_matches(declared, free)][:1] or free[:1]
        sources = _if_single(sources or free)
    return sources, targets if options.target_lang else _if_single(others(sources))


def _if_single(tags: list[str]) -> list[str]:
    return tags if len(tags) == 1 else []


def _tags_for(wanted: str, present: list[str]) -> list[str]:
    """The tags that match a flag best. None do if they differ in script, as zh-CN and zh-TW do."""
    found = [present[i] for i in languages.best_matches(wanted, present)]
    return found if len({*map(languages.script, found)}) == 1 else []


def _entries(file: Input, sources: list[str], targets: list[str]) -> Iterator[Entry]:
    for unit in elements(file, ("tmx",), ("tu",)):
        if name_of(unit) == "tu":
            variants = _variants(unit)
            first, second = (
                next((variants[code] for code in tags if code in variants), None)
                for tags in (sources, targets)
            )
            properties = {x.get("type"): x.text or "" for x in unit.iterchildren("{*}prop")}
            for_memory = approved_pairs(first, second, properties.get(_CONTEXT))
            entry = Entry(
                plain_text(first), plain_text(second), str(file), unit.sourceline, for_memory
            )
            if ALIGNED[0] in properties and not any(x.get("changedate") for x in unit.iter("{*}*")):
                entry = entry._replace(
                    confidence=confidence_in(properties[ALIGNED[0]], file, entry.line)
                )
            yield entry
            discard(unit)


def write(stream: IO[bytes], units: Iterable[Element], direction: Direction) -> None:
    """Write TMX 1.4."""
    source = str(direction.source)
    header = {"creationtool": "nmt", "creationtoolversion": __version__, "o-tmf": "nmt"}
    header |= {"segtype": "block", "adminlang": "en", "datatype": "plaintext", "srclang": source}
    with etree.xmlfile(stream, encoding="UTF-8") as file:
        file.write_declaration()
        with file.element("tmx", version="1.4"):
            file.write("\n", etree.Element("header", header), "\n")
            with file.element("body"):
                for unit in units:
                    file.write("\n", unit)
                file.write("\n")
    stream.write(b"\n")


def unit_of(pair: ApprovedPair, direction: Direction, aligned: Sequence[str] = ()) -> Element:
    """Inline codes keep their positions, but not the markup that they stood for."""
    unit, (source, target) = etree.Element("tu"), map(str, direction)
    for name, value in [(_CONTEXT, pair.context), *zip(ALIGNED, aligned, strict=False)]:
        if value:
            etree.SubElement(unit, "prop", type=name).text = xml_text(value)
    closes = dict(inline_codes.nesting(pair.source))
    numbers = {code: str(number) for number, code in enumerate(closes, 1)}
    for language, text in ((source, pair.source), (target, pair.target)):
        segment = etree.SubElement(etree.SubElement(unit, "tuv", {XML + "lang": language}), "seg")
        for index, part in enumerate(inline_codes.split(text)):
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

"""TMX translation memories, read in constant memory."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Choices, Entry, Pair, Reading
from nmt.formats.markup import XML, child, discard, elements, name_of, plain_text
from nmt.text import languages

_HEAD_UNITS = 1000


def read(file: Input, choices: Choices) -> Reading:
    declared: list[str] = []

    def units() -> Iterator[tuple[int, dict[str, str]]]:
        for element in elements(file, "tmx", ("header", "tu")):
            if name_of(element) == "header":
                declared.append(element.get("srclang", ""))
            elif name_of(element) == "tu":
                unit: dict[str, str] = {}
                for variant in element.iterchildren("{*}tuv"):
                    code = variant.get(XML + "lang") or variant.get("lang") or ""
                    unit.setdefault(languages.tag(code), plain_text(child(variant, "seg")))
                yield element.sourceline, unit
                discard(element)

    rest = units()
    head = list(itertools.islice(rest, _HEAD_UNITS))
    if not head:
        raise DataError(f"{file} is empty: it has no <tu>. Export the memory again.")
    present = list(Counter(code for _, unit in head for code in unit if code))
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
    name, every = str(file), itertools.chain(head, rest)
    entries = (Entry(*_pair(unit, source, target), name, line) for line, unit in every)
    return Reading(entries, source, target)


def _has_both(present: list[str], source: str, target: str) -> bool:
    return all(_pair({code: code for code in present}, source, target))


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


def _pair(unit: dict[str, str], source: str, target: str) -> Pair:
    codes = list(unit)
    first, second = (languages.matching(code, codes)[:1] for code in (source, target))
    if first == second:
        second = []
    return unit[codes[first[0]]] if first else "", unit[codes[second[0]]] if second else ""

"""XLIFF 1.x and 2.x, as a corpus or as a document."""

import itertools
import re
from collections.abc import Iterator, Sequence

from lxml import etree

from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats import xliff_review as review
from nmt.formats.base import Choices, Entry, Message, Reading, oriented
from nmt.formats.markup import (
    XML,
    Element,
    InlineText,
    approved,
    child,
    discard,
    elements,
    name_of,
    plain_text,
)
from nmt.text.translation import Translation

_UNITS = ("trans-unit", "segment")
_UNFINISHED = ("new", "needs-translation")


def _inherited(element: Element, *names: str) -> str | None:
    values = (e.get(name) for e in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), None)


def _languages(unit: Element) -> tuple[str | None, str | None]:
    source, target = ("source-language", "srcLang"), ("target-language", "trgLang")
    return _inherited(unit, *source), _inherited(unit, *target)


def _units(file: Input) -> Iterator[Element]:
    return (unit for unit in elements(file, "xliff", _UNITS) if name_of(unit) in _UNITS)


def _is_approved(unit: Element, target: Element) -> bool:
    """Neither waiting for more work, nor our own output that nobody has reviewed."""
    ours = unit.get("state") == "translated" and unit.get("subState", "").startswith("nmt:")
    waits = target.get("state", "").startswith("needs-") or unit.get("state") == "initial"
    return not (ours or waits)


def read(file: Input, choices: Choices) -> Reading:
    """Each <file> is turned by its own languages. Targets marked as not done count as empty."""

    def readings() -> Iterator[Reading]:
        nonlocal choices
        for unit in _units(file):
            source, target = child(unit, "source"), child(unit, "target")
            done = target is not None and (choices.drafts or target.get("state") not in _UNFINISHED)
            pair = plain_text(source), plain_text(target) if done else ""
            finished = done and (choices.drafts or _is_approved(unit, target))
            kept = approved(source, target, None) if finished else ()
            where = f"{file}, line {unit.sourceline}: the unit"
            entry = Entry(*pair, str(file), unit.sourceline, kept)
            reading = oriented(iter([entry]), *_languages(unit), choices, where)
            choices = Choices(reading.source_lang, reading.target_lang, drafts=choices.drafts)
            yield reading
            discard(unit)

    rest = readings()
    first = next(rest, None)
    if first is None:
        raise DataError(f"{file} is empty: it has no translation units.")
    entries = (entry for reading in itertools.chain([first], rest) for entry in reading.entries)
    return Reading(entries, first.source_lang, first.target_lang)


class XliffDocument:
    shows_matches = True

    def __init__(self, file: Input, choices: Choices) -> None:
        *units, self._root = elements(file, "xliff", _UNITS)
        self._file, self._language = file, choices.target_lang
        self.languages = _languages(units[0]) if units else (None, None)
        self._todo = []
        for unit in units:
            source, target = child(unit, "seg-source"), child(unit, "target")
            source = child(unit, "source") if source is None else source
            if source is None or _inherited(unit, "translate") == "no" or _is_done(target, source):
                continue
            text = InlineText(source)
            if _inherited(source, XML + "space") != "preserve":
                text.text = re.sub(r"(?<!\s)\s*\n\s*", " ", text.text)
            if text.text.strip():
                self._todo.append((unit, source, text))
        needs_language = any(name_of(unit) == "segment" for unit, _, _ in self._todo)
        if needs_language and not (self.languages[1] or self._language):
            raise ConfigError(f"{file} has no trgLang, which it needs. Give --target-lang.")

    def segments(self) -> list[Message]:
        return [Message(text.text) for _, _, text in self._todo]

    def render(self, translations: Sequence[Translation]) -> str:
        for (unit, source, text), translation in zip(self._todo, translations, strict=True):
            target = child(unit, "target")
            if target is None:
                target = etree.Element(etree.QName(etree.QName(source).namespace, "target"))
                source.addnext(target)
                if source.get(XML + "space"):
                    target.set(XML + "space", source.get(XML + "space"))
                before = source.getprevious()
                target.tail = source.tail
                source.tail = unit.text if before is None else before.tail
            text.fill(target, translation.text)
            if name_of(unit) == "segment":
                review.mark_segment(unit, translation)
                holder, key = self._root, "trgLang"
            else:
                review.mark_unit(unit, target, translation)
                holder, key = next(unit.iterancestors("{*}file"), self._root), "target-language"
            if self._language and not holder.get(key):
                holder.set(key, self._language)
        body = etree.tostring(self._root.getroottree(), encoding="unicode")
        return self._file.in_own_style(['<?xml version="1.0" encoding="UTF-8"?>', body])


def _is_done(target: Element | None, source: Element) -> bool:
    """A copy of the source that is marked as untranslated is only a stand-in."""
    if target is None:
        return False
    stand_in = target.get("state") in _UNFINISHED and plain_text(target) == plain_text(source)
    has_codes = any(name_of(item) != "mrk" for item in target)
    return not stand_in and bool(plain_text(target).strip() or has_codes)

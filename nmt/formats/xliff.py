"""XLIFF 1.x and 2.x, as a corpus or as a document."""

import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lxml import etree

from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats import xliff_review as review
from nmt.formats.base import Choices, Document, Entry, Message, Reading, oriented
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
_UNTRANSLATED = ("new", "needs-translation", "initial")
_TRADOS_DRAFTS = ("Draft", "RejectedTranslation", "RejectedSignOff")


class _Segment(NamedTuple):
    source: Element
    target: Element | None


def _inherited(element: Element, *names: str) -> str | None:
    values = (e.get(name) for e in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), None)


def _languages(unit: Element) -> tuple[str | None, str | None]:
    source, target = ("source-language", "srcLang"), ("target-language", "trgLang")
    return _inherited(unit, *source), _inherited(unit, *target)


def _units(file: Input) -> Iterator[Element]:
    return (unit for unit in elements(file, "xliff", _UNITS) if name_of(unit) in _UNITS)


def _marked(element: Element | None) -> dict[str | None, Element]:
    """The segments within a source or a target of XLIFF 1, by their ids."""
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _segments(unit: Element) -> list[_Segment]:
    """A unit is one segment, unless its source is marked up as several and its target follows."""
    source, cut, target = (child(unit, name) for name in ("source", "seg-source", "target"))
    sources, targets = _marked(cut), _marked(target)
    if sources and (targets or _is_empty(target) or _is_untranslated(unit)):
        return [_Segment(mark, targets.get(mid)) for mid, mark in sources.items()]
    source = cut if source is None else source
    return [] if source is None else [_Segment(source, target)]


def _is_empty(target: Element | None) -> bool:
    """A code alone may be a translation."""
    inner = () if target is None else target.iterdescendants(etree.Element)
    return not plain_text(target).strip() and all(name_of(x) in ("mrk", "g", "pc") for x in inner)


def _states(unit: Element) -> list[str]:
    return [x.get("state", "") for x in (unit, child(unit, "target")) if x is not None]


def _is_untranslated(unit: Element) -> bool:
    """Then whatever its target holds is only a stand-in."""
    return any(state in _UNTRANSLATED for state in _states(unit))


def _is_finished(unit: Element) -> bool:
    """Neither waiting for more work, nor our own output that nobody has reviewed."""
    ours = unit.get("state") == "translated" and unit.get("subState", "").startswith("nmt:")
    waits = any(state.startswith("needs-") for state in _states(unit))
    return not (ours or waits or _is_untranslated(unit))


def _entries(unit: Element, file: Input, drafts: bool) -> Iterator[Entry]:
    # Trados keeps each segment's state beside the target.
    unconfirmed = {x.get("id") for x in unit.iter("{*}seg") if x.get("conf") in _TRADOS_DRAFTS}
    finished = _is_finished(unit)
    for source, target in _segments(unit) if _inherited(unit, "translate") != "no" else ():
        if not drafts and (not finished or source.get("mid", "") in unconfirmed):
            target = None
        kept = approved(source, target, None)
        yield Entry(plain_text(source), plain_text(target), str(file), unit.sourceline, kept)


def read(file: Input, choices: Choices) -> Reading:
    """Each <file> is turned by its own languages. Targets that aren't finished count as empty."""

    def readings() -> Iterator[Reading]:
        nonlocal choices
        for unit in _units(file):
            entries = iter(list(_entries(unit, file, choices.drafts)))
            where = f"{file}, line {unit.sourceline}: the unit"
            reading = oriented(entries, *_languages(unit), choices, where)
            choices = Choices(reading.source_lang, reading.target_lang, drafts=choices.drafts)
            yield reading
            discard(unit)

    rest = readings()
    first = next(rest, None)
    if first is None:
        raise DataError(f"{file} is empty: it has no translation units.")
    entries = (entry for reading in itertools.chain([first], rest) for entry in reading.entries)
    return Reading(entries, first.source_lang, first.target_lang)


class XliffDocument(Document):
    shows_matches = True

    def __init__(self, file: Input, choices: Choices) -> None:
        *units, self._root = elements(file, "xliff", (*_UNITS, "ignorable"))
        self._file, self._language = file, choices.target_lang
        self.languages = _languages(units[0]) if units else (None, None)
        self._todo: list[tuple[Element, list[tuple[Element, InlineText]]]] = []
        for _, group in itertools.groupby(units, _scope):
            own = list(group)
            translate = {"": _inherited(own[0], "translate") != "no"}
            self._todo += [(x, gaps) for x in own if (gaps := list(_gaps(x, translate)))]
        needs_language = any(name_of(unit) == "segment" for unit, _ in self._todo)
        if needs_language and not (self.languages[1] or self._language):
            raise ConfigError(f"{file} has no trgLang, which it needs. Give --target-lang.")

    def segments(self) -> list[Message]:
        return [Message(text.text) for _, gaps in self._todo for _, text in gaps]

    def render(self, translations: Sequence[Translation]) -> bytes:
        left, ids = iter(translations), review.unused_ids(self._root)
        for unit, gaps in self._todo:
            made = list(itertools.islice(left, len(gaps)))
            before = plain_text(child(unit, "target"))
            target = _target(unit, segmented=name_of(gaps[0][0]) == "mrk")
            marks = _marked(target)
            for (source, text), translation in zip(gaps, made, strict=True):
                own = marks[source.get("mid")] if name_of(source) == "mrk" else target
                text.fill(own, translation.text)
            weakest = min(made, key=lambda translation: translation.confidence)
            is_kept = before.strip() in plain_text(target) or before == plain_text(
                child(unit, "source")
            )
            replaced = before if _is_untranslated(unit) and not is_kept else ""
            if name_of(unit) == "segment":
                review.mark_segment(unit, weakest, replaced, ids)
                holder, key = self._root, "trgLang"
            else:
                review.mark_unit(unit, target, weakest, replaced)
                holder, key = next(unit.iterancestors("{*}file"), self._root), "target-language"
            if self._language and not holder.get(key):
                holder.set(key, self._language)
        body = etree.tostring(self._root.getroottree(), encoding="unicode")
        return self._file.in_own_style(['<?xml version="1.0" encoding="UTF-8"?>', body])


def _scope(unit: Element) -> Element:
    """An annotation may run over all the segments of a unit of XLIFF 2."""
    return unit if name_of(unit) == "trans-unit" else unit.getparent()


def _gaps(unit: Element, translate: dict[str, bool]) -> Iterator[tuple[Element, InlineText]]:
    """The sources that lack a translation. A unit that is half done keeps the half that it has."""
    segments = _segments(unit)
    untranslated = _is_untranslated(unit)
    none_done = untranslated and not any(_is_empty(target) for _, target in segments)
    for source, target in segments:
        text = InlineText(source, translate)
        if _inherited(source, XML + "space") != "preserve":
            text.text = re.sub(r"(?<!\s)\s*\n\s*", " ", text.text)
        is_copy = untranslated and plain_text(target) == plain_text(source)
        wanted = text.has_prose or (translate[""] and text.text.strip())
        if wanted and name_of(unit) in _UNITS and (none_done or is_copy or _is_empty(target)):
            yield source, text


def _target(unit: Element, segmented: bool) -> Element:
    """The unit's own, or a new one. A `segmented` one gets a mark for each of the source's."""
    cut, target = child(unit, "seg-source"), child(unit, "target")
    source = child(unit, "source") if cut is None else cut
    assert source is not None
    if target is None:
        target = etree.Element(etree.QName(etree.QName(source).namespace, "target"))
        source.addnext(target)
        if source.get(XML + "space"):
            target.set(XML + "space", source.get(XML + "space"))
        before = source.getprevious()
        target.tail = source.tail
        source.tail = unit.text if before is None else before.tail
    done = _marked(target)
    if segmented and not _marked(source).keys() <= done.keys():
        target.text, target[:] = source.text, [copy.deepcopy(x) for x in source]
        for mid, mark in _marked(target).items():
            mark.text, mark[:] = (done[mid].text, list(done[mid])) if mid in done else (None, [])
    return target

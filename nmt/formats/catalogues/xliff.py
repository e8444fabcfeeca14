"""XLIFF 1.x and 2.x, as a corpus or as a document."""

import copy
import itertools
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, Self

from lxml import etree

from nmt.datatypes import Entry, Message, Translation
from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats.base import PairStream, Place, ReadOptions, Unit, Updatable, oriented
from nmt.formats.catalogues import xliff_merging as merging
from nmt.formats.catalogues import xliff_review as review
from nmt.formats.catalogues.inline_elements import InlineText, approved_pairs, plain_text
from nmt.formats.xml_parsing import XML, Element, child, discard, elements, name_of

_UNITS = ("trans-unit", "segment")
_UNTRANSLATED = ("new", "needs-translation", "initial")
_TRADOS_DRAFTS = ("Draft", "RejectedTranslation", "RejectedSignOff")


class _Segment(NamedTuple):
    source: Element
    target: Element | None


def _inherited(element: Element, *names: str) -> str | None:
    """The value of one of these attributes, on the element or on its nearest ancestor with one."""
    values = (e.get(name) for e in (element, *element.iterancestors()) for name in names)
    return next(filter(None, values), None)


def _languages(unit: Element) -> tuple[str | None, str | None]:
    source, target = ("source-language", "srcLang"), ("target-language", "trgLang")
    return _inherited(unit, *source), _inherited(unit, *target)


def _units(file: Input) -> Iterator[Element]:
    return (unit for unit in elements(file, ("xliff",), _UNITS) if name_of(unit) in _UNITS)


def _segment_marks(element: Element | None) -> dict[str | None, Element]:
    """The <mrk mtype="seg"> elements within a source or a target of XLIFF 1, by their ids."""
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _segments(unit: Element) -> list[_Segment]:
    """A unit's segments. There is one, unless both its sides are marked up as several."""
    source, segmented, target = (child(unit, name) for name in ("source", "seg-source", "target"))
    sources, targets = _segment_marks(segmented), _segment_marks(target)
    if sources and (targets or _is_empty(target) or _is_untranslated(unit)):
        return [_Segment(mark, targets.get(mid)) for mid, mark in sources.items()]
    source = segmented if source is None else source
    return [] if source is None else [_Segment(source, target)]


def _is_empty(target: Element | None) -> bool:
    """Is there no translation? A target that holds only a placeholder element is one."""
    inner = () if target is None else target.iterdescendants(etree.Element)
    return not plain_text(target).strip() and all(name_of(x) in ("mrk", "g", "pc") for x in inner)


def _states(unit: Element) -> list[str]:
    return [x.get("state", "") for x in (unit, child(unit, "target")) if x is not None]


def _is_untranslated(unit: Element) -> bool:
    """Does the unit's state say so? Whatever its target holds then is only filler."""
    return any(state in _UNTRANSLATED for state in _states(unit))


def _is_finished(unit: Element) -> bool:
    """Is the unit approved: not waiting for work, and not our own output still unreviewed?"""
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
        for_memory = approved_pairs(source, target, None)
        yield Entry(plain_text(source), plain_text(target), str(file), unit.sourceline, for_memory)


def read(file: Input, options: ReadOptions) -> PairStream:
    """Open XLIFF as a corpus. Each <file> has its own languages. Unfinished targets are empty."""

    def unit_streams() -> Iterator[PairStream]:
        nonlocal options
        for unit in _units(file):
            entries = iter(list(_entries(unit, file, options.drafts)))
            where = f"{file}, line {unit.sourceline}: the unit"
            stream = oriented(entries, *_languages(unit), options, where)
            options = options.with_direction(stream.direction)
            yield stream
            discard(unit)

    rest = unit_streams()
    first = next(rest, None)
    if first is None:
        raise DataError(f"{file} is empty: it has no translation units.")
    entries = (entry for stream in itertools.chain([first], rest) for entry in stream.entries)
    return PairStream(entries, first.source_lang, first.target_lang)


class XliffDocument(Updatable):
    shows_matches = True

    def __init__(self, file: Input, options: ReadOptions) -> None:
        *units, self._root = elements(file, ("xliff",), (*_UNITS, "ignorable"))
        self._file, self._language = file, options.target_lang
        self.languages = _languages(units[0]) if units else (None, None)
        self._todo: list[tuple[Element, list[tuple[Element, InlineText]]]] = []
        for _, group in itertools.groupby(units, _scope):
            siblings = list(group)
            translate = {"": _inherited(siblings[0], "translate") != "no"}
            self._todo += [
                (x, gaps) for x in siblings if (gaps := list(_untranslated_sources(x, translate)))
            ]
        needs_language = any(name_of(unit) == "segment" for unit, _ in self._todo)
        if needs_language and not (self.languages[1] or self._language):
            raise ConfigError(f"{file} has no trgLang, which it needs. Give --target-lang.")

    def units(self) -> dict[str, Unit]:
        units = {}
        for key, unit in merging.keyed_units(self._root).items():
            parts = [unit] if name_of(unit) == "trans-unit" else unit.iterchildren("{*}segment")
            has_text = any(
                not _is_empty(target) and not _is_untranslated(x)
                for x in parts
                for _, target in _segments(x)
            )
            sources = [x for x in unit.iter("{*}source") if name_of(x.getparent()) in _UNITS]
            units[key] = Unit(
                "".join(map(merging.content, sources)), merging.content(unit) * has_text
            )
        return units

    def merged(self, source: Self, ours: Container[str]) -> Input:
        if (self._root.get("version") or "1")[0] != (source._root.get("version") or "1")[0]:
            raise DataError(f"{self._file} is in another version of XLIFF than {source._file}.")
        new, own = source.units(), self.units()
        # An empty unit stays, with its notes, unless the source has more to say.
        stale = {
            x for x in own if x in ours or (not own[x].translation and own[x] != new.get(x, own[x]))
        }
        merging.merge(self._root, source._root, stale)
        return self._file.with_text(self._serialized().decode("utf-8-sig"))

    def segments(self) -> list[Message]:
        return [Message(text.text) for _, gaps in self._todo for _, text in gaps]

    def places(self) -> list[Place]:
        return [Place(x.sourceline, "p", y.markup()) for _, gaps in self._todo for x, y in gaps]

    def render(self, translations: Sequence[Translation]) -> bytes:
        remaining, ids = iter(translations), review.unused_ids(self._root)
        for unit, gaps in self._todo:
            results = list(itertools.islice(remaining, len(gaps)))
            before = plain_text(child(unit, "target"))
            target = _target(unit, segmented=name_of(gaps[0][0]) == "mrk")
            marks = _segment_marks(target)
            for (source, text), translation in zip(gaps, results, strict=True):
                element = marks[source.get("mid")] if name_of(source) == "mrk" else target
                text.fill(element, translation.text)
            weakest = min(results, key=lambda translation: translation.confidence)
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
        return self._serialized()

    def _serialized(self) -> bytes:
        body = etree.tostring(self._root.getroottree(), encoding="unicode")
        return self._file.with_same_line_ends(['<?xml version="1.0" encoding="UTF-8"?>', body])


def _scope(unit: Element) -> Element:
    """The element within which an annotation may run on: in XLIFF 2, over a unit's segments."""
    return unit if name_of(unit) == "trans-unit" else unit.getparent()


def _untranslated_sources(
    unit: Element, translate: dict[str, bool]
) -> Iterator[tuple[Element, InlineText]]:
    """The unit's sources that lack a translation. A half-finished unit keeps what it has."""
    segments = _segments(unit)
    untranslated = _is_untranslated(unit)
    locked = {x.get("id") for x in unit.iter("{*}seg") if x.get("locked") == "true"}  # In Trados.
    none_done = untranslated and not any(_is_empty(target) for _, target in segments)
    for source, target in segments:
        text = InlineText(source, translate, _inherited(source, XML + "space") == "preserve")
        is_copy = untranslated and plain_text(target) == plain_text(source)
        wanted = text.has_prose or (translate[""] and text.text.strip())
        wanted = wanted and source.get("mid", "") not in locked
        if wanted and name_of(unit) in _UNITS and (none_done or is_copy or _is_empty(target)):
            yield source, text


def _target(unit: Element, segmented: bool) -> Element:
    """The unit's <target>, made if need be. If `segmented`, it has each of the source's marks."""
    segmented_source, target = child(unit, "seg-source"), child(unit, "target")
    source = child(unit, "source") if segmented_source is None else segmented_source
    assert source is not None
    if target is None:
        target = etree.Element(etree.QName(etree.QName(source).namespace, "target"))
        source.addnext(target)
        if source.get(XML + "space"):
            target.set(XML + "space", source.get(XML + "space"))
        before = source.getprevious()
        target.tail = source.tail
        source.tail = unit.text if before is None else before.tail
    done = _segment_marks(target)
    if segmented and not _segment_marks(source).keys() <= done.keys():
        target.text, target[:] = source.text, [copy.deepcopy(x) for x in source]
        for mid, mark in _segment_marks(target).items():
            mark.text, mark[:] = (done[mid].text, list(done[mid])) if mid in done else (None, [])
    return target

"""`nmt learn`: decides which pairs of a corpus are corrections, and stores or takes back those."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nmt.alignment.drift import Drift, find_drift
from nmt.corpus.sources import CorpusSpec, read_for_directions, read_sources
from nmt.datatypes import ApprovedPair, Direction, Entry, Message
from nmt.errors import DataError
from nmt.events import Listener, Note
from nmt.formats import inline_codes
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.translated_files import FilePair
from nmt.inference import corrections
from nmt.inference.corrected_documents import corrections_in
from nmt.inference.decode_options import DecodeOptions, checked_lines
from nmt.inference.engine import Engine
from nmt.inference.language_detection import seems_reversed
from nmt.text.directions import choose_direction, matching_directions, require_directions


@dataclass(frozen=True)
class Learned:
    """How many corrections were `added` and `taken_back`.

    `replaced` has the earlier ones that now have another wording. Pairs were passed over if they
    were `empty`, `drafts` of ours that nobody has changed, or aligned by us and `unreviewed`.
    """

    added: int
    taken_back: int
    replaced: tuple[ApprovedPair, ...] = ()
    empty: int = 0
    drafts: int = 0
    unreviewed: int = 0

    def __iter__(self) -> Iterator[int]:
        """It unpacks as `added, taken_back`."""
        return iter((self.added, self.taken_back))


def learn(
    engines: Sequence[Engine],
    spec: CorpusSpec,
    options: ReadOptions,
    encoding: str,
    approve_all: bool,
) -> Learned:
    """All is read first, so a bad file changes nothing."""

    def read_documents(pairs: Sequence[FilePair], direction: Direction) -> Iterator[Entry]:
        for wanted in (direction, direction.reversed()):
            if found := [x for x in engines if matching_directions(wanted, [x.direction])]:
                engine = _engine_for(wanted, found)
                if wanted is direction:
                    return corrections_in(pairs, engine, approve_all, options.listener)
                turned = [FilePair(*pair[::-1]) for pair in pairs]
                entries = corrections_in(turned, engine, approve_all, options.listener)
                return map(Entry.reversed, entries)
        return iter(())

    added, empty, drafts, unreviewed = {}, 0, 0, 0
    reading = replace(options, read_documents=read_documents)
    for engine, stream in _streams(engines, spec, reading, encoding):
        entries = [x for x in _without_drift(stream.entries, options.listener) if x.source.strip()]
        if approve_all:
            entries = list(map(_approved, entries))
        unreviewed += sum(entry.confidence is not None for entry in entries)
        drafts += sum(entry.is_draft for entry in entries)
        checked_lines(text for entry in entries for text in entry[:2])
        empty += sum(not (entry.target.strip() or entry.is_draft) for entry in entries)
        filled = [entry for entry in entries if entry.target.strip()]
        if spec.names and not options.columns and seems_reversed(engine, filled):
            raise DataError(
                f"{spec} seems to have its translations first: the model translates "
                f"{engine.direction}, and the text reads the other way round. Swap the two, or say "
                "which is which with --columns, as in --columns 2 1."
            )
        unmarked = [] if approve_all else [x for e in filled if e.unmarked for x in e.approved]
        ours = _own_drafts(engine, unmarked)
        added[engine] = [x for entry in filled for x in entry.approved if x not in ours]
        drafts += len(ours)
    if not any(added.values()):
        if drafts or unreviewed:
            return Learned(0, 0, (), empty, drafts, unreviewed)
        raise DataError(
            f"{spec} holds no approved translation. Entries that are fuzzy, or marked as needing "
            "review, don't count until that mark is taken off. An empty translation is passed "
            "over: --forget takes a correction back."
        )
    changes = corrections.change(engines, added, {})
    return Learned(changes.added, 0, tuple(changes.replaced), empty, drafts, unreviewed)


def _approved(entry: Entry) -> Entry:
    if entry.is_draft and entry.for_memory:
        return entry._replace(target=entry.for_memory[0].target, is_draft=False)
    return entry if entry.is_unsure else entry._replace(confidence=None)


def _without_drift(entries: Iterable[Entry], listener: Listener) -> Iterator[Entry]:
    for (files, by_line), group in itertools.groupby(entries, lambda x: (x.file, x.by_line)):
        own = list(group)
        sizes = np.array([(len(x.source), len(x.target)) for x in own if by_line])
        stretches = find_drift(sizes, lambda rows: (own[i][:2] for i in rows)) if by_line else []  # noqa: B023
        if stretches:
            listener(Note(str(Drift(files, stretches)), warning=True))
        drifted = set(itertools.chain(*stretches))
        yield from (entry for row, entry in enumerate(own) if row not in drifted)


def _engine_for(wanted: Direction, engines: Sequence[Engine]) -> Engine:
    directions = [engine.direction for engine in engines]
    return engines[directions.index(choose_direction(wanted, directions))]


def forget(
    engines: Sequence[Engine], spec: CorpusSpec, options: ReadOptions, encoding: str
) -> Learned:
    """Only the sources count, so a list of those will do for a corpus."""
    if (lines := read_sources(spec, options, encoding)) is not None:
        engine = _engine_for(options.direction, engines)
        sources = {engine: [ApprovedPair(line, "") for line in lines]}
    else:
        streams = _streams(engines, spec, options, encoding)
        sources = {engine: [x for e in y.entries for x in _sources(e)] for engine, y in streams}
    checked_lines(pair.source for pairs in sources.values() for pair in pairs)
    return Learned(0, corrections.change(engines, {}, sources).taken_back)


def _sources(entry: Entry) -> tuple[ApprovedPair, ...]:
    return entry.approved or (ApprovedPair(entry.source, "", entry.context),)


def _streams(
    engines: Sequence[Engine], spec: CorpusSpec, options: ReadOptions, encoding: str
) -> list[tuple[Engine, PairStream]]:
    by_direction = {engine.direction: engine for engine in engines}
    directions = require_directions(options.direction, list(by_direction))
    streams = read_for_directions(directions, spec, options, encoding, "train")
    return [(by_direction[stream.direction], stream) for stream in streams]


def _own_drafts(engine: Engine, pairs: Sequence[ApprovedPair]) -> set[ApprovedPair]:
    """The pairs whose translation is what we write, or wrote before there were corrections."""
    messages, drafts = [Message(x.source, context=x.context) for x in pairs], set()
    for options in (DecodeOptions(), DecodeOptions(corrections=False)) if pairs else ():
        for pair, (draft,) in zip(pairs, engine.decode(messages, options, True), strict=True):
            if inline_codes.is_same(pair.target, draft.text):
                drafts.add(pair)
    return drafts

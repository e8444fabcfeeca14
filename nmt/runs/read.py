"""The read stage: opens the corpora and the held-out sets. Bad input is refused here."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

from nmt.corpus import huggingface, sources
from nmt.corpus.parallel_corpus import ParallelCorpus
from nmt.corpus.sources import CorpusSpec
from nmt.datatypes import Direction, Entry, Pair
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import Input
from nmt.formats.base import PairStream
from nmt.formats.plain_text import named_language
from nmt.formats.readers import corpus_reader, format_of
from nmt.output import writing
from nmt.runs.identity import as_flags, fingerprint
from nmt.runs.request import TranslatorRequest
from nmt.runs.splits import DirectionData, make_splits
from nmt.store.run_folder import Identity
from nmt.text import languages
from nmt.text.directions import (
    choose_direction,
    common_languages,
    matching_directions,
    same_direction,
)
from nmt.text.symbols import normalize


class ReadResult(NamedTuple):
    """The data of each direction, what to tell the user of it, and its part of the identity."""

    data: list[DirectionData]
    notes: list[Note]
    identity: Identity


def settings_identity(request: TranslatorRequest) -> Identity:
    """The part of a run's identity that is known before its data is read."""
    weights = request.init.weights if request.init else {}
    arrays = (weights[name].tobytes() for name in sorted(weights)) if weights else None
    return as_flags(request.budget, request.model, request.training) | {
        "--tokenized": request.tokenized,
        "--no-memory": not request.data.memory,
        "model given as --init": fingerprint(arrays),
    }


@contextmanager
def read_data(request: TranslatorRequest, listener: Listener) -> Iterator[ReadResult]:
    """Each corpus is read into a scratch file, which lasts as long as this context."""
    request = replace(request, listener=listener)
    with ExitStack() as scratch:

        def stored(entries: Iterator[Entry]) -> ParallelCorpus:
            with writing(request.out):
                corpus = ParallelCorpus.read(entries, request.out, request.machine.cores, listener)
                return scratch.enter_context(closing(corpus))

        try:
            streams = _training_streams(request)
            directions = [stream.direction for stream in streams]
            text_files = _monolingual_files(request, directions)
            valid = _named_sets(request, request.valid, "valid", directions)
            test = _named_sets(request, request.test, "test", directions)
            given = [
                DirectionData(key, stored(stream.entries), valid.get(key, []), test.get(key, []))
                for key, stream in zip(directions, streams, strict=True)
            ]
        finally:
            huggingface.forget()
        monolingual = {language: stored(_lines(files)) for language, files in text_files.items()}
        data, notes = make_splits(request, given, monolingual)
        yield ReadResult(data, notes, _data_identity(data))


def _training_streams(request: TranslatorRequest) -> list[PairStream]:
    """One stream for each direction that the user gave pairs for."""
    options = request.data
    streams = _multilingual_streams(request) if options.multilingual else [_single_stream(request)]
    if options.multilingual or options.both_ways:
        for direction in (stream.direction for stream in streams):
            is_own_reverse = options.both_ways and same_direction(direction, direction.reversed())
            if not all(direction) or is_own_reverse:
                raise ConfigError(
                    f"A corpus is {direction}, and a model with several directions must know both "
                    "languages of each. Name files as in x.es and x.gn, give a table a header, or "
                    "give --source-lang and --target-lang."
                )
    return streams


def _multilingual_streams(request: TranslatorRequest) -> list[PairStream]:
    """Corpora of one direction are joined. With --both-ways, so are those of opposite ones."""
    seen: list[Direction] = []

    def assign(stream: PairStream) -> PairStream:
        for candidate in (stream, stream.reversed()) if request.data.both_ways else (stream,):
            for direction in seen:
                if same_direction(candidate.direction, direction):
                    return PairStream(candidate.entries, *direction)
        seen.append(stream.direction)
        return stream

    options, encoding = request.read_options, request.data.encoding
    return sources.read_by_direction(request.train, options, encoding, "train", assign)


def _single_stream(request: TranslatorRequest) -> PairStream:
    """With --init, a language that the corpus doesn't name is that of the first model."""
    stream, known = _in_first_models_direction(request), request.init_directions
    matching = matching_directions(stream.direction, known)
    first = choose_direction(stream.direction, matching) if matching else common_languages(known)
    return PairStream(stream.entries, *stream.direction.filled_from(first))


def _in_first_models_direction(request: TranslatorRequest) -> PairStream:
    """Open the corpus. If it has the languages of --init in the other order, it is reversed."""
    options, known = request.read_options, request.init_directions

    def read(direction: Direction) -> PairStream:
        return sources.read_corpus(
            request.train, options.with_direction(direction), request.data.encoding
        )

    def sharing_a_language(found: Direction) -> list[Direction]:
        matching = matching_directions(found, known)
        return [x for x in matching if any(a and b for a, b in zip(found, x, strict=True))]

    if not known or any(options.direction) or options.columns:
        return read(options.direction)
    try:
        stream = read(Direction())
    except DataError:  # Such as a memory of three languages, which doesn't say which two to take.
        if len(known) > 1:
            raise
        return read(known[0])
    opposite = sharing_a_language(stream.direction.reversed())
    return read(opposite[0]) if opposite and not sharing_a_language(stream.direction) else stream


def _named_sets(
    request: TranslatorRequest, named: CorpusSpec | None, split: str, known: Sequence[Direction]
) -> dict[Direction, list[Entry]]:
    """The sets that the user named, or else those of a data set that has splits of its own."""
    data_sets = request.train.data_sets
    if named is None:
        names = tuple(name for name in data_sets if huggingface.find_split(name, split))
        if not names:
            return {}
        named = CorpusSpec(names)
    for name in named.data_sets:
        if name in data_sets and not huggingface.find_split(name, split):
            raise DataError(f"{name} has no {split} split beside its training pairs. Name another.")
    options = request.read_options.with_direction(common_languages(known))
    streams = sources.read_for_directions(known, named, options, request.data.encoding, split)
    return {stream.direction: sources.held_out(stream, named) for stream in streams}


def _monolingual_files(
    request: TranslatorRequest, given: Sequence[Direction]
) -> dict[str | None, list[Input]]:
    """The files of --monolingual, by the target language that each is in."""
    directions = [*given, *(x.reversed() for x in given if request.data.both_ways)]
    targets = list(dict.fromkeys(direction.target for direction in directions))
    listed = ", ".join(code or "another language" for code in targets)
    files: dict[str | None, list[Input]] = {}
    for name in request.data.monolingual:
        file = Input(sources.locate(name), request.data.encoding)
        if corpus_reader(file) or file.suffix == ".zip" or format_of(file) != "text":
            raise DataError(f"--monolingual takes plain text, and {file} is not. Convert it.")
        language = _language_of(file, [code for direction in given for code in direction])
        matching = matching_directions(Direction(None, language), directions)
        is_source = languages.is_among(language, (direction.source for direction in given))
        if not matching or (is_source and targets == [None]):
            raise DataError(
                f"{file} is named as {language}, but the model will translate into {listed}. "
                "Back-translation needs text in a target language; --both-ways makes each one so."
            )
        if len({direction.target for direction in matching}) > 1:
            raise DataError(
                f"The model will translate into {listed}. Say which of those {file} is in by its "
                f"ending, as in {file.name.stem}.{targets[0]}."
            )
        files.setdefault(matching[0].target, []).append(file)
    return files


def _language_of(file: Input, known: list[str | None]) -> str | None:
    """Most short words are some language's code, so big.txt names none, though x.big does."""
    named, is_ending = named_language(file), "." in file.name.name.lower().removesuffix(".txt")
    is_meant = named and (named.certain or is_ending or languages.is_among(named.code, known))
    return named.code if named and is_meant else None


def _lines(files: list[Input]) -> Iterator[Entry]:
    """Each line as a pair with itself, so that the text can be cleaned and stored as a corpus."""
    for file in files:
        number = 0
        for number, line in ((n, x) for n, x in enumerate(file.lines(), 1) if x.strip()):
            yield Entry(line, line, str(file), number)
        if not number:
            raise DataError(f"{file} is empty. Give a file with one sentence on each line.")


def _data_identity(data: list[DirectionData]) -> Identity:
    """Unfinished runs hold these fingerprints, so how they are computed must not change."""

    def pairs(sets: Iterable[list[Entry]]) -> list[Pair]:
        return [(normalize(x.source), normalize(x.target)) for entries in sets for x in entries]

    first = data[0]
    training: str | None = first.corpus.fingerprint
    if len(data) > 1 or first.monolingual:
        texts = [(x.corpus.fingerprint, x.monolingual and x.monolingual.fingerprint) for x in data]
        training = fingerprint([*texts, *(part.direction for part in data[1:])])
    return {
        "--source-lang": first.direction.source,
        "--target-lang": first.direction.target,
        "training data": training,
        "validation data": fingerprint(pairs(part.all_valid for part in data)),
        "test data": fingerprint(pairs(part.all_test for part in data) or None),
    }

"""The first stage of training a translator. Whatever can be refused is refused here."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from nmt.corpus import hub, sources
from nmt.corpus.cleaning import ParallelCorpus
from nmt.corpus.sources import CorpusSpec
from nmt.errors import ConfigError, DataError
from nmt.events import Note
from nmt.files import Input
from nmt.formats.base import Entry, Reading
from nmt.formats.documents import corpus_reader, format_of
from nmt.formats.plain import named_language
from nmt.output import writing
from nmt.runs import splitting
from nmt.runs.identity import Identity, as_flags, fingerprint
from nmt.runs.request import TrainRequest
from nmt.runs.splitting import Splits
from nmt.text import directions, languages
from nmt.text.directions import Direction
from nmt.text.symbols import normalize


@dataclass(frozen=True)
class Data:
    """Each direction that the model will have, and what was found in reading them."""

    splits: list[Splits]
    notes: list[Note]
    identity: Identity


def settings_identity(request: TrainRequest) -> Identity:
    """The part of a run's identity that is known before its data is read."""
    weights = request.init[0].weights if request.init else {}
    arrays = (weights[name].tobytes() for name in sorted(weights)) if weights else None
    return as_flags(request.budget, request.model, request.training) | {
        "--tokenized": request.tokenized,
        "--no-memory": not request.memory,
        "model given as --init": fingerprint(arrays),
    }


@contextmanager
def read_data(request: TrainRequest) -> Iterator[Data]:
    """Each corpus has a scratch file, which lasts as long as this context."""
    with ExitStack() as scratch:

        def kept(entries: Iterator[Entry]) -> ParallelCorpus:
            with writing(request.out):
                return scratch.enter_context(closing(ParallelCorpus(entries, request.out)))

        try:
            readings = _training_pairs(request)
            given = [reading.direction for reading in readings]
            texts = _monolingual_files(request, given)
            valid = _named_sets(request, request.valid, "valid", given)
            test = _named_sets(request, request.test, "test", given)
            splits = [
                Splits(own, kept(x.entries), valid.get(own, []), test.get(own, []))
                for own, x in zip(given, readings, strict=True)
            ]
        finally:
            hub.forget()
        monolingual = {language: kept(_lines(files)) for language, files in texts.items()}
        splits, notes = splitting.split(request, splits, monolingual)
        yield Data(splits, notes, _identity(splits))


def _training_pairs(request: TrainRequest) -> list[Reading]:
    if request.multilingual:
        readings = _several_pairs(request)
    else:
        reading = _one_pair(request)
        # What the corpus doesn't say of its languages is as in the model that is trained further.
        known = [model.direction for model in request.init]
        alike = directions.fitting(reading.direction, known)
        first = directions.chosen(reading.direction, alike) if alike else directions.common(known)
        readings = [Reading(reading.entries, *reading.direction.filled_from(first))]
    for direction in (x.direction for x in readings if request.multilingual or request.both_ways):
        if not all(direction) or (request.both_ways and _is_same(direction, direction.turned())):
            raise ConfigError(
                f"A corpus is {direction}, and a model with several directions must know both "
                "languages of each. Name files as in x.es and x.gn, give a table a header, or give "
                "--source-lang and --target-lang."
            )
    return readings


def _is_same(first: Direction, second: Direction) -> bool:
    """de is deu and de-DE too, but pt-BR is not pt-PT."""

    def same(a: str | None, b: str | None) -> bool:
        if not (a and b):
            return a == b
        regions = [languages.tag(code).partition("-")[2] for code in (a, b)]
        return bool(languages.matching(a, [b])) and (not all(regions) or len({*regions}) == 1)

    return all(map(same, first, second))


def _several_pairs(request: TrainRequest) -> list[Reading]:
    """With --both-ways, a corpus joins an earlier one of the reverse direction."""
    seen: list[Direction] = []

    def place(reading: Reading) -> Reading:
        for own in (reading, *([reading.turned()] if request.both_ways else [])):
            for direction in seen:
                if _is_same(own.direction, direction):
                    return Reading(own.entries, *direction)
        seen.append(reading.direction)
        return reading

    given = (request.train, request.choices, request.encoding)
    return sources.read_by_direction(*given, "train", place)


def _one_pair(request: TrainRequest) -> Reading:
    """With --init, a corpus that has the model's languages is read in the model's direction."""
    choices, known = request.choices, [model.direction for model in request.init]

    def read(direction: Direction) -> Reading:
        return sources.read_corpus(request.train, choices.towards(direction), request.encoding)

    def named_by(found: Direction) -> list[Direction]:
        alike = directions.fitting(found, known)
        return [x for x in alike if any(a and b for a, b in zip(found, x, strict=True))]

    if not known or any(choices.direction) or choices.columns:
        return read(choices.direction)
    try:
        reading = read(Direction())
    except DataError:  # Such as a memory of three languages, which doesn't say which two to take.
        if len(known) > 1:
            raise
        return read(known[0])
    turned = named_by(reading.direction.turned())
    return read(turned[0]) if turned and not named_by(reading.direction) else reading


def _named_sets(
    request: TrainRequest, named: CorpusSpec | None, split: str, known: Sequence[Direction]
) -> dict[Direction, list[Entry]]:
    """The sets that the user named, or else those of a data set with splits of its own."""
    if named is None:
        names = tuple(name for name in request.train.data_sets if hub.find_split(name, split))
        named = CorpusSpec(names) if names else None
    if named is None:
        return {}
    for name in named.data_sets:
        if name in request.train.data_sets and not hub.find_split(name, split):
            raise DataError(f"{name} has no {split} split beside its training pairs. Name another.")
    choices = request.choices.towards(directions.common(known))
    return {
        known[0] if len(known) == 1 else reading.direction: sources.held_out(reading, named)
        for reading in sources.read_for(known, named, choices, request.encoding, split)
    }


def _monolingual_files(
    request: TrainRequest, given: Sequence[Direction]
) -> dict[str | None, list[Input]]:
    """By the target language that each is in."""
    every = [*given, *(x.turned() for x in given if request.both_ways)]
    targets, found = list(dict.fromkeys(x.target for x in every)), dict[str | None, list[Input]]()
    listed = ", ".join(code or "another language" for code in targets)
    for name in request.monolingual:
        file = Input(sources.locate(name), request.encoding)
        if corpus_reader(file) or file.suffix == ".zip" or format_of(file) != "text":
            raise DataError(f"--monolingual takes plain text, and {file} is not. Convert it.")
        language = _language_of(file, [code for direction in given for code in direction if code])
        fits = directions.fitting(Direction(None, language), every)
        is_source = language and languages.matching(language, [x.source or "?" for x in given])
        if not fits or (is_source and targets == [None]):
            raise DataError(
                f"{file} is named as {language}, but the model will translate into {listed}. "
                "Back-translation needs text in a target language; --both-ways makes each one so."
            )
        if len({x.target for x in fits}) > 1:
            raise DataError(
                f"The model will translate into {listed}. Say which of those {file} is in by its "
                f"ending, as in {file.name.stem}.{targets[0]}."
            )
        found.setdefault(fits[0].target, []).append(file)
    return found


def _language_of(file: Input, known: list[str]) -> str | None:
    """Most short words are some language's code, so big.txt names none, though x.big does."""
    named, is_ending = named_language(file), "." in file.name.name.lower().removesuffix(".txt")
    is_meant = named and (named.sure or is_ending or languages.matching(named.code, known))
    return named.code if named and is_meant else None


def _lines(files: list[Input]) -> Iterator[Entry]:
    """Each line as a pair with itself, so that the text is cleaned and kept as a corpus is."""
    for file in files:
        number = 0
        for number, line in ((n, x) for n, x in enumerate(file.lines(), 1) if x.strip()):
            yield Entry(line, line, str(file), number)
        if not number:
            raise DataError(f"{file} is empty. Give a file with one sentence on each line.")


def _identity(splits: list[Splits]) -> Identity:
    def pairs(sets: Iterator[list[Entry]]) -> list[tuple[str, str]]:
        return [(normalize(x.source), normalize(x.target)) for entries in sets for x in entries]

    first = splits[0]
    texts = [(x.corpus.fingerprint, x.monolingual and x.monolingual.fingerprint) for x in splits]
    is_plain = len(splits) == 1 and not first.monolingual
    every = [*texts, *(x.direction for x in splits[1:])]
    return {
        "--source-lang": first.direction.source,
        "--target-lang": first.direction.target,
        "training data": first.corpus.fingerprint if is_plain else fingerprint(every),
        "validation data": fingerprint(pairs(x.all_valid for x in splits)),
        "test data": fingerprint(pairs(x.all_test for x in splits) or None),
    }

"""From what the user names (files, folders, archives, data sets) to one stream of pairs."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from nmt.corpus import catalogue, hub
from nmt.errors import ConfigError, DataError
from nmt.files import Input, PathLike, read_lines
from nmt.formats import archive, folders, keyed, plain, records, tables
from nmt.formats.base import Choices, Entry, Pair, Reading
from nmt.formats.documents import corpus_reader
from nmt.text.directions import Direction, chosen, common, fitting, listed
from nmt.text.symbols import normalize

# One name, or any number of names and (in Python) of (source, target) pairs of text.
Corpus = PathLike | Iterable[PathLike | Pair]
# A file, or (in Python) its lines.
Text = PathLike | Iterable[str]
_Opener = Callable[[Choices], Reading]


@dataclass(frozen=True)
class CorpusSpec:
    """What a corpus consists of: files and data sets by name, and pairs that came from Python."""

    names: tuple[str, ...] = ()
    pairs: tuple[Pair, ...] = ()

    @classmethod
    def of(cls, corpus: Corpus | None) -> Self | None:
        """An iterator is read to its end, so that the corpus can be read more than once."""
        if corpus is None:
            return None
        if not isinstance(corpus, Iterable | os.PathLike):
            raise DataError(f"A corpus is a file's name or a list of pairs, not {corpus!r}.")
        names, pairs = [], []
        items = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
        for number, item in enumerate(items, 1):
            if isinstance(item, str | os.PathLike):
                names.append(os.fspath(item))
                continue
            sides = (
                list(item) if isinstance(item, Iterable) and not isinstance(item, Mapping) else []
            )
            if len(sides) != 2 or not all(isinstance(side, str) for side in sides):
                raise DataError(
                    f"Item {number} of the corpus is not a (source, target) pair of text."
                )
            pairs.append((sides[0], sides[1]))
        return cls(tuple(names), tuple(pairs))

    def __str__(self) -> str:
        return " ".join(self.names) or "The list"

    @property
    def data_sets(self) -> list[str]:
        return [name for name in self.names if hub.is_data_set(name)]


@dataclass(frozen=True)
class TextSpec:
    """A text in one language: a file by its name, or lines that came from Python."""

    name: str | None = None
    lines: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: Text | None) -> Self | None:
        if text is None:
            return None
        if isinstance(text, str | os.PathLike):
            return cls(os.fspath(text))
        lines = tuple(text)
        if not all(isinstance(line, str) for line in lines):
            raise DataError("A text must be the name of one file, or a list of lines.")
        return cls(None, lines)

    def read(self, encoding: str) -> list[str]:
        """The lines that are not blank, in normal form."""
        given = self.lines if self.name is None else read_lines(locate(self.name), encoding)
        if not (lines := list(filter(None, map(normalize, given)))):
            raise DataError("The text is empty. Give at least one sentence.")
        return lines


def locate(name: PathLike) -> Path:
    """A path, or a public file named as data:PATH."""
    text = os.fspath(name)
    return catalogue.fetch(text.removeprefix("data:")) if text.startswith("data:") else Path(name)


def read_corpus(spec: CorpusSpec, choices: Choices, encoding: str, split: str = "train") -> Reading:
    """Later parts are read in the languages of the first."""
    parts, given = [], choices
    for opener in _parts(spec, choices, encoding, split):
        try:
            reading = opener(choices)
        except DataError:
            if choices == given or not all(other := opener(given).direction):
                raise
            raise DataError(
                f"{spec}: one corpus is {choices.direction}, and another {other}. To train one "
                "model for several pairs of languages, give --multilingual."
            ) from None
        parts.append(reading.entries)
        choices = choices.towards(reading.direction)
    return Reading(itertools.chain(*parts), *choices.direction)


def read_by_direction(
    spec: CorpusSpec,
    choices: Choices,
    encoding: str,
    split: str,
    place: Callable[[Reading], Reading],
) -> list[Reading]:
    """One reading for each direction. `place` gives a part the direction that it belongs to."""
    choices = replace(choices, multilingual=True)
    parts: dict[Direction, list[Iterator[Entry]]] = {}
    for opener in _parts(spec, choices, encoding, split):
        reading = place(opener(choices))
        parts.setdefault(reading.direction, []).append(reading.entries)
    return [Reading(itertools.chain(*own), *direction) for direction, own in parts.items()]


def read_for(
    known: Sequence[Direction], spec: CorpusSpec, choices: Choices, encoding: str, split: str
) -> list[Reading]:
    """Pairs for a model with these directions. A corpus is turned round if only that fits."""

    def place(reading: Reading) -> Reading:
        if not fitting(reading.direction, known):
            if not fitting(reading.direction.turned(), known):
                raise DataError(
                    f"{spec}: a corpus is {reading.direction}, but the model translates "
                    f"{listed(known)}. Check the files, --source-lang and --target-lang."
                )
            reading = reading.turned()
        return Reading(reading.entries, *chosen(reading.direction, known))

    choices = choices.towards(choices.direction.filled_from(common(known)))
    if len(known) == 1:
        return [read_corpus(spec, choices, encoding, split)]
    return read_by_direction(spec, choices, encoding, split, place)


def _parts(spec: CorpusSpec, choices: Choices, encoding: str, split: str) -> list[_Opener]:
    data_sets = spec.data_sets
    paths = [locate(name) for name in spec.names if name not in data_sets]
    openers = list[_Opener]()
    for are_folders, group in itertools.groupby(paths, Path.is_dir):
        if are_folders:
            for folder in group:
                openers += _openers(folders.corpus_files(folder, choices, encoding), choices)
        else:
            openers += _openers([Input(path, encoding) for path in group], choices)
    openers += [partial(hub.read, name, split) for name in data_sets]
    given = (Entry(*pair, "the list", number) for number, pair in enumerate(spec.pairs, 1))
    return openers + [lambda choices: Reading(given, *choices.direction)] * bool(spec.pairs)


def read_held_out(spec: CorpusSpec, choices: Choices, encoding: str, split: str) -> list[Entry]:
    return held_out(read_corpus(spec, choices, encoding, split), spec)


def held_out(reading: Reading, spec: CorpusSpec) -> list[Entry]:
    """A validation or test set, as it is. Only rows that are blank on both sides are no pairs."""
    entries = [entry for entry in reading.entries if entry.source.strip() or entry.target.strip()]
    if not any(entry.source.strip() and entry.target.strip() for entry in finished(entries)):
        raise DataError(f"{spec} holds no pair of sentences with a finished translation.")
    return entries


def finished(entries: Iterable[Entry]) -> list[Entry]:
    """What a catalogue or a memory has not translated yet is no reference."""
    return [entry for entry in entries if entry.approved]


def read_terms(
    path: PathLike, source_lang: str | None, target_lang: str | None, encoding: str
) -> dict[str, str]:
    """A glossary, in any format that a corpus may have."""
    terms: dict[str, str] = {}
    for pair in read_corpus(
        CorpusSpec((os.fspath(path),)), Choices(source_lang, target_lang), encoding
    ).pairs:
        source, target = map(normalize, pair)
        if source and target and terms.setdefault(source, target) != target:
            raise DataError(
                f"{path} gives both {terms[source]!r} and {target!r} for {source!r}. Keep one."
            )
    if not terms:
        raise DataError(f"{path} has no terms. Give a source and a target term on each row.")
    return terms


def _openers(files: list[Input], choices: Choices) -> Iterator[_Opener]:
    """Plain text and an app's strings go in twos. A text file that stands alone is a table."""

    def pairing(file: Input) -> Callable[[Input, Input, Choices], Reading] | None:
        if keyed.holds_strings(file, choices):
            return keyed.read
        return plain.read if _is_plain(file) else None

    for read_two, group in itertools.groupby(files, pairing):
        run = list(group)
        if read_two is None:
            for file in run:
                reader = corpus_reader(file)
                yield from [partial(reader, file)] if reader else _archive_openers(file, choices)
        elif len(run) % 2 == 0:
            yield from (partial(read_two, *two) for two in zip(run[::2], run[1::2], strict=True))
        elif len(run) == 1 and read_two is plain.read:
            yield partial(tables.read, run[0])
        elif len(run) == 1 and run[0].suffix == ".json" and not keyed.has_many_lines(run[0]):
            yield partial(records.read, run[0])
        else:
            kind = "text files" if read_two is plain.read else "files of keys and strings"
            raise ConfigError(
                f"{', '.join(map(str, run))}: {kind} go in twos, each source file and then its "
                f"translation, and here are {len(run)}."
            )


def _is_plain(file: Input) -> bool:
    return file.suffix != ".zip" and corpus_reader(file) is None


def _archive_openers(file: Input, choices: Choices) -> Iterator[_Opener]:
    """Inside an archive, text files go together if their names differ only in the language."""

    def stem(member: Input) -> str:
        name = (member.member or "").lower().removesuffix(".txt")
        paired = _is_plain(member) and plain.file_language(member)
        return name[: len(name) - len(name.replace("/", ".").split(".")[-1])] if paired else name

    members = sorted((m for m in archive.members(file) if m.suffix != ".xml"), key=stem)
    if not members:
        raise DataError(f"{file} holds no corpus in a format that can be read.")
    for _, group in itertools.groupby(members, stem):
        yield from _openers(list(group), choices)

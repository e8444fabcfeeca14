"""From what the user names (files, folders, archives, data sets) to one stream of pairs."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from nmt.corpus import huggingface, public_data
from nmt.corpus.openers import Opener, is_plain, openers_for
from nmt.datatypes import AlignedPair, Direction, Entry, Pair
from nmt.errors import DataError
from nmt.files import Input, PathLike, read_lines
from nmt.formats.base import PairStream, ReadOptions
from nmt.text.directions import (
    choose_direction,
    common_languages,
    describe_directions,
    matching_directions,
)
from nmt.text.symbols import normalize

# One name, or any number of names and (in Python) of (source, target) pairs of text.
Corpus = PathLike | Iterable[PathLike | Pair | AlignedPair]
# A file, or (in Python) its lines.
Text = PathLike | Iterable[str]


@dataclass(frozen=True)
class CorpusSpec:
    """What a corpus consists of: files and data sets by name, and pairs that came from Python."""

    names: tuple[str, ...] = ()
    pairs: tuple[Pair | AlignedPair, ...] = ()

    @classmethod
    def of(cls, corpus: Corpus | None) -> Self | None:
        """An iterator is read to its end, so that the corpus can be read more than once."""
        if corpus is None:
            return None
        if not isinstance(corpus, Iterable | os.PathLike):
            raise DataError(f"A corpus is a file's name or a list of pairs, not {corpus!r}.")
        names, pairs = [], list[Pair | AlignedPair]()
        items = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
        for number, item in enumerate(items, 1):
            if isinstance(item, str | os.PathLike):
                names.append(os.fspath(item))
                continue
            if isinstance(item, AlignedPair):
                pairs.append(item)
                continue
            sides = (
                list(item) if isinstance(item, Iterable) and not isinstance(item, Mapping) else []
            )
            if len(sides) != 2 or not all(isinstance(side, str) for side in sides):
                raise DataError(
                    f"Item {number} of the corpus is not a (source, target) pair of text."
                )
            pairs.append((sides[0], sides[1]))
        return cls(tuple(public_data.with_data_sets(names)), tuple(pairs))

    def __str__(self) -> str:
        return " ".join(self.names) or "The list"

    @property
    def data_sets(self) -> list[str]:
        return [name for name in self.names if huggingface.is_data_set(name)]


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
    return public_data.fetch(text.removeprefix("data:")) if text.startswith("data:") else Path(name)


def read_corpus(
    spec: CorpusSpec, options: ReadOptions, encoding: str, split: str = "train"
) -> PairStream:
    """Open all parts of a corpus as one stream. Later parts take the languages of the first."""
    parts, given = [], options
    for opener in _parts(spec, options, encoding, split):
        try:
            stream = opener(options)
        except DataError:
            if options == given or not all(other := opener(given).direction):
                raise
            raise DataError(
                f"{spec}: one corpus is {options.direction}, and another {other}. To train one "
                "model for several pairs of languages, give --multilingual."
            ) from None
        parts.append(stream.entries)
        options = options.with_direction(stream.direction)
    return PairStream(itertools.chain(*parts), *options.direction)


def read_by_direction(
    spec: CorpusSpec,
    options: ReadOptions,
    encoding: str,
    split: str,
    assign: Callable[[PairStream], PairStream],
) -> list[PairStream]:
    """One stream for each direction. `assign` gives a part the direction that it belongs to."""
    options = replace(options, multilingual=True)
    parts: dict[Direction, list[Iterator[Entry]]] = {}
    for opener in _parts(spec, options, encoding, split):
        stream = assign(opener(options))
        parts.setdefault(stream.direction, []).append(stream.entries)
    return [
        PairStream(itertools.chain(*entries), *direction) for direction, entries in parts.items()
    ]


def read_for_directions(
    known: Sequence[Direction], spec: CorpusSpec, options: ReadOptions, encoding: str, split: str
) -> list[PairStream]:
    """A stream for each of a model's `known` directions that the corpus has pairs for.

    A part of the corpus is reversed if the model has only the opposite direction.
    """

    def assign(stream: PairStream) -> PairStream:
        if not matching_directions(stream.direction, known):
            if not matching_directions(stream.direction.reversed(), known):
                raise DataError(
                    f"{spec}: a corpus is {stream.direction}, but the model translates "
                    f"{describe_directions(known)}. Check the files, --source-lang and "
                    "--target-lang."
                )
            stream = stream.reversed()
        return PairStream(stream.entries, *choose_direction(stream.direction, known))

    options = options.with_direction(options.direction.filled_from(common_languages(known)))
    if len(known) == 1:
        return [PairStream(read_corpus(spec, options, encoding, split).entries, *known[0])]
    return read_by_direction(spec, options, encoding, split, assign)


def _parts(spec: CorpusSpec, options: ReadOptions, encoding: str, split: str) -> list[Opener]:
    data_sets = spec.data_sets
    paths = [locate(name) for name in spec.names if name not in data_sets]
    openers = openers_for(paths, options, encoding)
    openers += [partial(huggingface.read, name, split) for name in data_sets]
    if spec.pairs:
        given = (
            Entry(*pair[:2], "the list", number, confidence=getattr(pair, "confidence", None))
            for number, pair in enumerate(spec.pairs, 1)
        )
        openers.append(lambda options: PairStream(given, *options.direction))
    return openers


def held_out(stream: PairStream, spec: CorpusSpec) -> list[Entry]:
    """A validation or test set. It is not cleaned: only rows that are blank on both sides go."""
    entries = [entry for entry in stream.entries if entry.source.strip() or entry.target.strip()]
    if not any(entry.source.strip() and entry.target.strip() for entry in finished(entries)):
        raise DataError(f"{spec} holds no pair of sentences with a finished translation.")
    return entries


def finished(entries: Iterable[Entry]) -> list[Entry]:
    """Leave out what is not translated yet, or not surely aligned, since that is no reference."""
    return [x for x in entries if (x.approved if x.confidence is None else not x.is_unsure)]


def read_sources(spec: CorpusSpec, options: ReadOptions, encoding: str) -> list[str] | None:
    """The lines of a file that has nothing but sources. None for any other corpus."""
    if len(spec.names) != 1 or spec.pairs or spec.data_sets or options.separator or options.columns:
        return None
    file = Input(locate(spec.names[0]), encoding)
    if (
        file.path.is_dir()
        or not (is_plain(file) or file.suffix == ".tsv")
        or not file.is_rereadable
    ):
        return None
    lines = [line for line in file.lines() if line.strip()]
    return None if any("\t" in line for line in lines) else lines

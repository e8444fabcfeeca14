"""From what the user names (files, archives, data sets) to one stream of pairs."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from nmt.corpus import catalogue, hub
from nmt.errors import ConfigError, DataError
from nmt.files import Input, PathLike, read_lines
from nmt.formats import archive, plain, tables
from nmt.formats.base import Choices, Pair, Reading
from nmt.formats.documents import corpus_reader
from nmt.text.symbols import normalize

# One name, several names, or (in Python) a list of (source, target) pairs of text.
Corpus = PathLike | Sequence[PathLike] | Sequence[Pair]
# A file, or (in Python) its lines.
Text = PathLike | Sequence[str]
_Opener = Callable[[Choices], Reading]


def names(corpus: Corpus | None) -> list[str]:
    """The files and data sets that a corpus consists of; none, if it is a list of pairs."""
    items = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus or ())
    return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]


def locate(name: PathLike) -> Path:
    """A path, or a public file named as data:PATH."""
    text = os.fspath(name)
    return catalogue.fetch(text.removeprefix("data:")) if text.startswith("data:") else Path(name)


def read_corpus(corpus: Corpus, choices: Choices, encoding: str, split: str = "train") -> Reading:
    """Later parts are read in the languages of the first."""
    given = names(corpus)
    if not given:
        pairs = _checked(cast(Iterable[Pair], corpus))
        return Reading(pairs, choices.source_lang, choices.target_lang)
    files = [Input(locate(name), encoding) for name in given if not name.startswith("hf:")]
    openers = list(_openers(files))
    openers += [partial(hub.read, name, split) for name in given if name.startswith("hf:")]
    readings = []
    for opener in openers:
        readings.append(reading := opener(choices))
        choices = replace(choices, source_lang=reading.source_lang, target_lang=reading.target_lang)
    pairs = itertools.chain.from_iterable(reading.pairs for reading in readings)
    return Reading(pairs, choices.source_lang, choices.target_lang)


def read_held_out(corpus: Corpus, choices: Choices, encoding: str, split: str) -> list[Pair]:
    """A validation or test set, as it is. Only rows that are blank on both sides are no pairs."""
    reading = read_corpus(corpus, choices, encoding, split)
    pairs = [pair for pair in reading.pairs if pair[0].strip() or pair[1].strip()]
    if not any(source.strip() and target.strip() for source, target in pairs):
        raise DataError(f"{' '.join(names(corpus)) or 'The list'} holds no pair of sentences.")
    return pairs


def read_text(text: Text, encoding: str) -> list[str]:
    """The lines of one language that are not blank, in normal form."""
    lines = read_lines(locate(text), encoding) if isinstance(text, str | os.PathLike) else text
    if not all(isinstance(line, str) for line in lines):
        raise DataError("A text must be the name of one file, or a list of lines.")
    if not (lines := list(filter(None, map(normalize, lines)))):
        raise DataError("The text is empty. Give at least one sentence.")
    return lines


def read_terms(
    path: PathLike, source_lang: str | None, target_lang: str | None, encoding: str
) -> dict[str, str]:
    """A glossary, in any format that a corpus may have."""
    terms: dict[str, str] = {}
    for pair in read_corpus(path, Choices(source_lang, target_lang), encoding).pairs:
        source, target = map(normalize, pair)
        if source and target and terms.setdefault(source, target) != target:
            raise DataError(
                f"{path} gives both {terms[source]!r} and {target!r} for {source!r}. Keep one."
            )
    if not terms:
        raise DataError(f"{path} has no terms. Give a source and a target term on each row.")
    return terms


def _checked(pairs: Iterable[Pair]) -> Iterator[Pair]:
    for number, pair in enumerate(pairs, 1):
        if len(pair) != 2 or not all(isinstance(side, str) for side in pair):
            raise DataError(f"Item {number} of the corpus is not a (source, target) pair of text.")
        yield pair[0], pair[1]


def _openers(files: list[Input]) -> Iterator[_Opener]:
    """Plain text files go in twos. One that stands alone is a table."""
    for is_plain, group in itertools.groupby(files, _is_plain):
        run = list(group)
        if is_plain and len(run) == 1:
            yield partial(tables.read, run[0])
        elif is_plain and len(run) % 2:
            raise ConfigError(
                f"{', '.join(map(str, run))} are {len(run)} text files. Give them in twos: "
                "each source file, then its translation."
            )
        elif is_plain:
            yield from (partial(plain.read, *two) for two in zip(run[::2], run[1::2], strict=True))
        else:
            for file in run:
                reader = corpus_reader(file)
                yield from [partial(reader, file)] if reader else _archive_openers(file)


def _is_plain(file: Input) -> bool:
    return file.suffix != ".zip" and corpus_reader(file) is None


def _archive_openers(file: Input) -> Iterator[_Opener]:
    """Inside an archive, text files go together if their names differ only in the language."""

    def stem(member: Input) -> str:
        name = (member.member or "").lower().removesuffix(".txt")
        paired = _is_plain(member) and plain.file_language(member)
        return name[: len(name) - len(name.replace("/", ".").split(".")[-1])] if paired else name

    members = sorted((m for m in archive.members(file) if m.suffix != ".xml"), key=stem)
    if not members:
        raise DataError(f"{file} holds no corpus in a format that can be read.")
    for _, group in itertools.groupby(members, stem):
        yield from _openers(list(group))

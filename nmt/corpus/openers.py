"""Sorts the files, folders and archives that the user names into corpora, ready to be opened."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from nmt.corpus import documents
from nmt.errors import ConfigError, DataError
from nmt.events import Note
from nmt.files import Input
from nmt.formats import archive, folders, plain_text
from nmt.formats.app_strings import string_pairs
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.readers import PROSE, corpus_reader, format_of
from nmt.formats.tables import records, spreadsheets
from nmt.formats.translated_files import FilePair, languages_in_paths

Opener = Callable[[ReadOptions], PairStream]


def openers_for(paths: Sequence[Path], options: ReadOptions, encoding: str) -> list[Opener]:
    openers = list[Opener]()
    for are_folders, group in itertools.groupby(paths, Path.is_dir):
        if are_folders:
            openers += _of_folders(list(group), options, encoding)
        else:
            openers += _of_files([Input(path, encoding) for path in group], options)
    return openers


def is_plain(file: Input) -> bool:
    return file.suffix != ".zip" and corpus_reader(file) is None


def _of_folders(paths: list[Path], options: ReadOptions, encoding: str) -> Iterator[Opener]:
    """Two folders in a row are source and target, if most of what they hold pairs up that way."""
    own = [folders.corpus_files(folder, options, encoding) for folder in paths]
    at = 0
    while at < len(paths):
        if at + 1 < len(paths):
            pairs, alone = documents.in_two_folders(paths[at : at + 2], options, encoding)
            if len(pairs) > max(len(own[at]), len(own[at + 1])):
                documents.name_those_alone([*alone, *own[at], *own[at + 1]], options)
                yield from _of_prose(pairs, options)
                at += 2
                continue
        yield from _of_files(own[at], options)
        rest = set(documents.prose_in(paths[at], options, encoding)) - set(own[at])
        if rest or not own[at]:
            files = sorted(rest, key=lambda file: file.path)
            yield partial(documents.read_folder, paths[at], files, not own[at])
        at += 1


def _of_files(files: list[Input], options: ReadOptions) -> Iterator[Opener]:
    """An opener for each corpus among the files, in order.

    Documents, plain text and app strings are paired in the order given: (source, target), (source,
    target), … A text file that stands alone is read as a table.
    """

    def kind_of(file: Input) -> str | None:
        if string_pairs.holds_strings(file, options):
            return "files of keys and strings"
        return "text files and documents" if is_plain(file) else None

    for kind, group in itertools.groupby(files, kind_of):
        first, *others = neighbours = list(group)
        if kind is None:
            for file in neighbours:
                reader = corpus_reader(file)
                yield from [partial(reader, file)] if reader else _of_archive(file, options)
        elif len(neighbours) % 2 == 0:
            pairs = list(map(FilePair, neighbours[::2], neighbours[1::2]))
            if kind.startswith("text"):
                yield from _of_prose(pairs, options)
            else:
                yield from (partial(string_pairs.read, *pair) for pair in pairs)
        elif not others and kind.startswith("text") and format_of(first) not in PROSE:
            yield partial(spreadsheets.read, first)
        elif not others and first.suffix == ".json" and not string_pairs.has_many_lines(first):
            yield partial(records.read, first)
        else:
            raise ConfigError(
                f"{', '.join(map(str, neighbours))}: {kind} go in twos, each source file and then "
                f"its translation, and here are {len(neighbours)}."
            )


def _of_prose(pairs: Sequence[FilePair], options: ReadOptions) -> Iterator[Opener]:
    """Text files with as many lines go line for line. The rest are aligned, by their languages."""
    to_align: dict[frozenset[str | None], list[FilePair]] = {}
    for pair in pairs:
        if not any(format_of(file) in PROSE for file in pair):
            if plain_text.match_by_line(*pair):
                yield partial(plain_text.read, *pair)
                continue
            counts = [sum(map(len, file.blocks())) for file in pair]
            text = f"{pair.source} has {counts[0]} lines and {pair.target} has {counts[1]}"
            options.listener(Note(f"{text}, so they are aligned.", warning=True))
        to_align.setdefault(frozenset(languages_in_paths(pair, options)), []).append(pair)
    yield from (partial(documents.read, group) for group in to_align.values())


def _of_archive(file: Input, options: ReadOptions) -> Iterator[Opener]:
    """Inside an archive, files go together if their paths differ only in the language."""

    def stem(member: Input) -> str:
        name = (member.member or "").lower().removesuffix(".txt")
        paired = is_plain(member) and plain_text.file_language(member)
        return name[: len(name) - len(name.replace("/", ".").split(".")[-1])] if paired else name

    members = [member for member in archive.members(file) if member.suffix != ".xml"]
    prose = [member for member in members if format_of(member) in PROSE]
    unreadable = [member for member in members if member.suffix == ".pdf"]
    others = sorted((x for x in members if x not in prose and x not in unreadable), key=stem)
    if not others and not prose:
        raise DataError(f"{file} holds no corpus in a format that can be read.")
    for member in unreadable:
        options.listener(Note(f"{member} is a PDF, and is passed over.", warning=True))
    for _, group in itertools.groupby(others, stem):
        yield from _of_files(list(group), options)
    if prose:
        yield partial(documents.read_folder, file.path, prose, not others)

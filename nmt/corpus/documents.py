"""Documents and their translations as a corpus. They are aligned when their pairs are read."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt.alignment.documents import Aligned, AlignOptions, align_files
from nmt.datatypes import Direction, Entry
from nmt.errors import DataError
from nmt.events import Note
from nmt.files import Input
from nmt.formats import translated_files
from nmt.formats.base import PairStream, ReadOptions, orientation
from nmt.formats.folders import files_in
from nmt.formats.translated_files import FilePair, Paired

_ABOUT_A_PROJECT = re.compile(r"(?i)readme|licen[cs]e|copying|authors|changelog|requirements")


def prose_in(folder: Path, options: ReadOptions, encoding: str) -> list[Input]:
    files = (Input(path, encoding) for path in files_in(folder))
    return [file for file in files if translated_files.is_prose(file, options)]


def in_two_folders(folders: Sequence[Path], options: ReadOptions, encoding: str) -> Paired:
    files = [prose_in(folder, options, encoding) for folder in folders]
    return translated_files.pair_folders(folders, files, options)


def name_those_alone(files: Sequence[Input], options: ReadOptions) -> None:
    for file in files:
        options.listener(Note(f"{file} has no partner, and is passed over.", warning=True))


def in_one_direction(
    pairs: Sequence[FilePair], options: ReadOptions
) -> tuple[list[FilePair], Direction]:
    """Each pair with its source first, and their languages. Later pairs take those of the first."""
    turned = []
    for pair in pairs:
        found = translated_files.languages_of(pair, options)
        direction, is_reversed = orientation(found, options, f"{pair.source} with {pair.target}")
        options = options.with_direction(direction)
        turned.append(FilePair(*pair[::-1]) if is_reversed else pair)
    return turned, options.direction


def read(pairs: Sequence[FilePair], options: ReadOptions, required: bool = True) -> PairStream:
    turned, direction = in_one_direction(pairs, options)

    def entries() -> Iterator[Entry]:
        if options.read_documents:
            yield from options.read_documents(turned, direction)
            return
        aligned = align_files(turned, AlignOptions(direction, required=required), options.listener)
        yield from itertools.chain.from_iterable(map(entries_of, aligned))

    return PairStream(entries(), *direction)


def read_folder(
    folder: Path, files: Sequence[Input], required: bool, options: ReadOptions
) -> PairStream:
    """The documents of one folder. If it has another corpus, they are not `required`."""
    try:
        pairs, alone = translated_files.pair_within(folder, files, options)
    except DataError as error:
        if required:
            raise
        options.listener(Note(f"The documents in {folder} are passed over. {error}", warning=True))
        pairs, alone = [], []
    if required and not pairs:
        raise DataError(
            f"{folder} holds no corpus: no PO, MO, TMX, XLIFF, table or zip, and no two files "
            "whose paths differ only in their language, as a.de.md and a.en.md do."
        )
    name_those_alone(
        [x for x in alone if pairs or not _ABOUT_A_PROJECT.match(x.name.name)], options
    )
    return read(pairs, options, required) if pairs else PairStream(iter(()), *options.direction)


def entries_of(aligned: Aligned) -> Iterator[Entry]:
    source, target, links = aligned
    for link in links:
        texts = source.text(link.source), target.text(link.target)
        yield Entry(
            *texts, str(source.file), source.line(link.source.start), confidence=link.confidence
        )

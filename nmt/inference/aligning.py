"""`nmt align`: two documents, or two folders of them, as pairs of sentences."""

from dataclasses import replace
from pathlib import Path

from nmt.alignment.documents import AlignOptions, align_files
from nmt.corpus import documents
from nmt.datatypes import AlignedPair
from nmt.errors import ConfigError, DataError
from nmt.files import Input, PathLike
from nmt.formats.base import ReadOptions
from nmt.formats.pair_writer import PairWriter
from nmt.formats.readers import PROSE, corpus_reader, format_of, unsupported_kind
from nmt.formats.translated_files import FilePair
from nmt.inference.translator import Translator
from nmt.output import opened, refuse_overwrite
from nmt.text.directions import describe_directions, matching_directions


def align_paths(
    paths: tuple[Path, Path],
    output: PathLike | None,
    translator: Translator | None,
    as_is: bool,
    reading: ReadOptions,
    encoding: str,
) -> list[AlignedPair]:
    """An `output` of "-" is standard output, and with None nothing is written."""
    pairs, direction = documents.in_one_direction(_file_pairs(paths, reading, encoding), reading)
    options = AlignOptions(direction, as_is)
    if translator:
        options = _with_model(options, translator)
    if output is not None:
        name = None if output == "-" else output
        writer = PairWriter.for_output(name, options.direction)
        refuse_overwrite(name, [file.path for pair in pairs for file in pair])
    aligned = align_files(pairs, options, reading.listener)
    found = [files.pair(link) for files in aligned for link in files.links]
    if output is not None:
        with opened(name) as stream:
            writer.write_aligned(stream, found)
    return found


def _file_pairs(paths: tuple[Path, Path], options: ReadOptions, encoding: str) -> list[FilePair]:
    if all(path.is_dir() for path in paths):
        pairs, alone = documents.in_two_folders(paths, options, encoding)
        if not pairs:
            raise DataError(
                f"No document in {paths[0]} has a partner in {paths[1]}. Give each the path of "
                "its translation, or align two files at a time."
            )
        documents.name_those_alone(alone, options)
        return pairs
    if any(path.is_dir() for path in paths) and all(path.exists() for path in paths):
        raise ConfigError(f"{paths[0]} and {paths[1]} must be two files, or two folders.")
    return [FilePair(*(_document(Input(path, encoding)) for path in paths))]


def _document(file: Input) -> Input:
    if not file.is_rereadable:  # A pipe is read now, and a missing file refused.
        with file.open() as stream:
            file = replace(file, content=stream.read())
    listed = f"The formats to align are text, {', '.join(PROSE)}"
    if corpus_reader(file) or file.suffix == ".zip" or format_of(file) not in ("text", *PROSE):
        raise ConfigError(f"{file} needs no aligning, and nmt train takes it as it is. {listed}.")
    if format_of(file) == "text" and (kind := unsupported_kind(file)):
        raise ConfigError(f"{file} is {kind}, which cannot be aligned. {listed}. Convert it.")
    return file


def _with_model(options: AlignOptions, translator: Translator) -> AlignOptions:
    """A model of the opposite direction serves as well."""
    known = translator.directions
    for wanted in (options.direction, options.direction.reversed()):
        if matching_directions(wanted, known):
            engine = translator.engine(*wanted)
            own = engine.aligning(options)
            if wanted is options.direction:
                return own
            assert own.model
            direction = wanted.filled_from(engine.direction).reversed()
            return replace(options, direction=direction, model=own.model._replace(is_reversed=True))
    raise ConfigError(
        f"The documents are {options.direction}, but the model translates "
        f"{describe_directions(known)}. Check the files, --source-lang and --target-lang."
    )

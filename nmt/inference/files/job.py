"""Translates from a file, a folder or standard input, to a path or standard output.

What is already in the output is brought up to date, and a person's work stays. That holds for every
file of a folder, and for a single file of app strings, PO or XLIFF.
"""

import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from nmt.datatypes import Direction
from nmt.errors import ConfigError, DataError, NmtError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike, stream_blocks
from nmt.formats.base import ReadOptions, Site
from nmt.formats.readers import corpus_reader, format_of, in_format, unsupported_kind
from nmt.inference.engine import Engine, Terms
from nmt.inference.files import folders
from nmt.inference.files.content import (
    FileOptions,
    Source,
    declared_languages,
    is_document,
    translate_blocks,
)
from nmt.inference.files.record import Record
from nmt.inference.files.summary import Summary
from nmt.inference.files.updating import Updater
from nmt.inference.translator import Translator
from nmt.output import opened, refuse_overwrite
from nmt.text.directions import (
    choose_direction,
    common_languages,
    describe_directions,
    matching_directions,
    require_directions,
)

_UPDATED = ("json", "android", "po", "xliff")
_MOST_NAMED = 20


class Outputs(NamedTuple):
    """Where the translation and the review go. With `overwrite`, nothing that is there stays."""

    translation: PathLike | None
    review: PathLike | None = None
    overwrite: bool = False


def translate_path(
    translator: Translator,
    input: PathLike | None,
    outputs: Outputs,
    options: FileOptions,
    terms: Terms,
    listener: Listener,
) -> Summary:
    """Translate a file or a folder, and count what is left to check. None is a standard stream."""
    allowed = require_directions(options.reading.direction, translator.directions)
    engines = [translator.engine(*direction) for direction in allowed]
    engines[0].decode([], options.decoding)  # Refuse a wrong --device before waiting for input.
    output, review, overwrite = outputs
    summary = Summary(rows=None if review is None else [])
    job = _Job(translator, allowed, options, terms, listener, summary, overwrite)
    if review is not None:
        from nmt.inference.files.review import check_review, write_review

        refuse_overwrite(review, [input, *job.protected])
        if output is not None and Path(output).resolve() == Path(review).resolve():
            raise ConfigError(f"-o and --review both name {review}. Choose two files.")
        check_review(Path(review), engines)
    if warning := engines[0].kernel_warning:
        listener(Note(warning, warning=True))
    for note in translator.notes if options.decoding.memory else ():
        listener(Note(note))
    if len(allowed) == 1:
        job.options_for(engines[0])  # Likewise a bad glossary.
    failure = None
    if input is not None and Path(input).is_dir():
        failure = job.translate_folder(Path(input), output, review)
    else:
        job.translate_file(input, output)
    if review is not None:
        check_review(Path(review), engines)  # Someone may have saved an edit meanwhile.
        write_review(Path(review), summary.rows or [])
    if failure:
        listener(Note(str(summary)))
        raise DataError(failure)
    return summary


@dataclass(frozen=True)
class _Job:
    """One call of `translate_path`. `allowed` are the model's directions that match the flags."""

    translator: Translator
    allowed: list[Direction]
    options: FileOptions
    terms: Terms
    listener: Listener
    summary: Summary
    overwrite: bool
    _options_by_engine: dict[Engine, FileOptions] = field(default_factory=dict)

    @property
    def protected(self) -> list[PathLike]:
        """The inputs that are the same for every file."""
        terms = self.terms
        own = [terms] if isinstance(terms, str | os.PathLike) else getattr(terms, "files", ())
        return [*self.translator.files, *own]

    @property
    def _read_options(self) -> ReadOptions:
        """The user's flags, with the languages that all the allowed directions have."""
        reading = self.options.reading
        return reading.with_direction(reading.direction.filled_from(common_languages(self.allowed)))

    def options_for(self, engine: Engine) -> FileOptions:
        """When a direction is first used, its glossary is read and its warnings are given."""
        if engine not in self._options_by_engine:
            glossary = engine.glossary(self.terms, self.options.encoding)
            decoding = replace(self.options.decoding, glossary=glossary)
            self._options_by_engine[engine] = replace(self.options, decoding=decoding)
            for warning in engine.warnings:
                self.listener(Note(warning, warning=True))
        return self._options_by_engine[engine]

    def translate_file(self, input: PathLike | None, output: PathLike | None) -> None:
        """Plain text is translated as a stream, and a document as a whole."""
        refuse_overwrite(output, [input, *self.protected])
        # Standard input is not read through its `Input`, which only gives it a name for messages.
        standard_input = Input(Path("standard input"), self.options.encoding, content=b"")
        file = standard_input if input is None else Input(Path(input), self.options.encoding)
        file = in_format(file, self.options.format)
        if not is_document(file, self.translator.directions, self.options):
            self._translate_text(file, input is None, output)
            return
        _refuse_conversion(file, output)
        with nullcontext(sys.stdin.buffer) if input is None else file.open() as stream:
            file = replace(file, content=stream.read())
        settings = None if input is None else folders.site_settings(file.path.parent)
        site = Site(takes_ids=folders.takes_ids(settings))
        is_file = output is not None and (Path(output).is_file() or not Path(output).exists())
        if output is not None and is_file and format_of(file) in _UPDATED:
            with self._updater(Path(output).parent) as updater:
                updater.update_strings(self._source(file), Path(output))
        else:
            translated = self._source(file, site).translated(self.listener, self.summary)
            with opened(output) as stream:
                stream.write(translated)

    def _source(self, file: Input, site: Site = Site()) -> Source:
        engine = self._engine_for(file)
        options = self.options_for(engine)
        return Source.open(
            engine, file, replace(options, reading=replace(options.reading, site=site))
        )

    def _translate_text(self, file: Input, is_piped: bool, output: PathLike | None) -> None:
        engine = self._engine_for(file)
        options = self.options_for(engine)
        if is_piped:
            blocks, total = stream_blocks(sys.stdin.buffer, str(file), file.encoding), None
        else:
            blocks, total = file.blocks(), _count_lines(file)
        with opened(output) as stream:
            for lines in translate_blocks(
                engine, str(file), blocks, total, options, self.listener, self.summary
            ):
                stream.write(lines)
                stream.flush()

    def _engine_for(self, file: Input) -> Engine:
        """If the flags allow several directions, the languages that the file declares choose."""
        directions = self.allowed
        if len(directions) > 1:
            declared = declared_languages(file, self._read_options)
            if not (directions := matching_directions(declared, directions)):
                raise DataError(
                    f"{file} is {declared}, but this model translates "
                    f"{describe_directions(self.allowed)}. Choose with --source-lang and "
                    "--target-lang."
                )
        return self.translator.engine(*choose_direction(Direction(), directions))

    def translate_folder(
        self, folder: Path, output: PathLike | None, review: PathLike | None
    ) -> str | None:
        """A bad file doesn't stop the others. Returns what to say if there was one."""
        if output is None or Path(output).is_file():
            raise ConfigError(f"{folder} is a folder, so -o must name one for the translations.")
        options = replace(self.options, reading=self._read_options)
        tasks, skipped = folders.plan(folder, Path(output), options, self.allowed)
        tasks = [x for x in tasks if review is None or x.source.resolve() != Path(review).resolve()]
        if skipped:
            names = ", ".join(map(str, skipped[:_MOST_NAMED])) + (
                ", …" if skipped[_MOST_NAMED:] else "."
            )
            self.listener(
                Note(f"Skipped {len(skipped):,} files of other kinds or languages: {names}")
            )
        errors = []
        with self._updater(Path(output)) as updater:
            for task in tasks:
                try:
                    self._update(task, updater)
                except Exception as error:
                    cause = (
                        str(error)
                        if isinstance(error, NmtError)
                        else f"nmt failed on it ({error!r})."
                    )
                    errors.append(cause if str(task.source) in cause else f"{task.source}: {cause}")
                    self.listener(Note(errors[-1], warning=True))
        return (
            f"{len(errors):,} of {len(tasks):,} files were not translated. {errors[0]}"
            if errors
            else None
        )

    def _update(self, task: folders.Task, updater: Updater) -> None:
        refuse_overwrite(task.target, self.protected)
        if task.is_copied:
            updater.copy(task.source, task.target)
            return
        file = in_format(Input(task.source, self.options.encoding), self.options.format)
        is_text = not is_document(file, self.translator.directions, self.options)
        with file.open() as stream:
            file = replace(file, content=stream.read())

        def translated() -> bytes:
            if not is_text:
                return self._source(file, task.site).translated(self.listener, self.summary)
            engine = self._engine_for(file)
            lines = str(file), file.blocks(), _count_lines(file), self.options_for(engine)
            return b"".join(translate_blocks(engine, *lines, self.listener, self.summary))

        if format_of(file) in _UPDATED:
            updater.update_strings(self._source(file), task.target)
        else:
            updater.update_whole(file, task.target, translated)

    def _updater(self, folder: Path) -> Updater:
        return Updater(Record(folder), self.overwrite, self.listener, self.summary)


def _count_lines(file: Input) -> int | None:
    """None for a pipe. Counting also finds a file's faults before any of it is translated."""
    is_stream = file.path.exists() and not file.path.is_file()
    return None if is_stream else sum(map(len, file.blocks()))


def _refuse_conversion(file: Input, output: PathLike | None) -> None:
    """Refuse an output whose name promises another format than the document has."""
    format_name = format_of(file)
    if output is None:
        if format_name == "docx" and sys.stdout.isatty():
            raise ConfigError("A Word file cannot be shown on a terminal. Name a file with -o.")
        return
    target = Input(Path(output), content=b"")  # Only its name counts.
    if format_of(target) == "text":
        is_other = format_name == "docx" and target.suffix == ".txt"
        is_other |= bool(corpus_reader(target) or unsupported_kind(target))
    else:
        is_other = format_of(target) != format_name
    if is_other and target.name.suffix != file.name.suffix:
        raise ConfigError(
            f"A document keeps its format. Give -o a name that ends in {file.suffix}."
        )

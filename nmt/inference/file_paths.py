"""Translates from a file, a folder or standard input, to a path or standard output."""

import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from nmt.datatypes import Direction
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike, stream_blocks
from nmt.formats.app_strings.string_pairs import locale_of
from nmt.formats.base import ReadOptions
from nmt.formats.folders import catalogue_language, files_in, is_android_resource
from nmt.formats.plain_text import named_language
from nmt.formats.readers import corpus_reader, format_of, in_format, unsupported_kind
from nmt.inference.engine import Engine, Terms
from nmt.inference.file_content import (
    FileOptions,
    declared_languages,
    is_document,
    translate_blocks,
    translate_bytes,
)
from nmt.inference.summary import Summary
from nmt.inference.translator import Translator
from nmt.output import opened, refuse_overwrite
from nmt.text import languages
from nmt.text.directions import (
    choose_direction,
    common_languages,
    describe_directions,
    matching_directions,
    require_directions,
)


def translate_path(
    translator: Translator,
    input: PathLike | None,
    output: PathLike | None,
    options: FileOptions,
    terms: Terms,
    listener: Listener,
) -> Summary:
    """Translate a file or a folder, and count what is left to check. None is a standard stream."""
    allowed = require_directions(options.reading.direction, translator.directions)
    first = translator.engine(*allowed[0])
    first.decode([], options.decoding)  # Refuse a wrong --device before waiting for input.
    job = _Job(translator, allowed, options, terms, listener)
    if warning := first.kernel_warning:
        listener(Note(warning, warning=True))
    for note in translator.notes if options.decoding.memory else ():
        listener(Note(note))
    if len(allowed) == 1:
        job.options_for(first)  # Likewise a bad glossary.
    if input is not None and Path(input).is_dir():
        job.translate_folder(Path(input), output)
    else:
        job.translate_file(input, output)
    return job.summary


@dataclass(frozen=True)
class _Job:
    """One call of `translate_path`. `allowed` are the model's directions that match the flags."""

    translator: Translator
    allowed: list[Direction]
    options: FileOptions
    terms: Terms
    listener: Listener
    summary: Summary = field(default_factory=Summary)
    _options_by_engine: dict[Engine, FileOptions] = field(default_factory=dict)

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
        encoding, terms = self.options.encoding, self.terms
        term_files = (
            [terms] if isinstance(terms, str | os.PathLike) else getattr(terms, "files", ())
        )
        refuse_overwrite(output, [input, *self.translator.files, *term_files])
        # Standard input is not read through its `Input`, which only gives it a name for messages.
        standard_input = Input(Path("standard input"), encoding, content=b"")
        file = standard_input if input is None else Input(Path(input), encoding)
        file = in_format(file, self.options.format)
        if is_document(file, self.translator.directions, self.options):
            self._translate_document(file, input is None, output)
        else:
            self._translate_text(file, input is None, output)

    def _translate_document(self, file: Input, is_piped: bool, output: PathLike | None) -> None:
        _refuse_conversion(file, output)
        with nullcontext(sys.stdin.buffer) if is_piped else file.open() as source:
            content = source.read()
        engine = self._engine_for(replace(file, content=content))
        options = self.options_for(engine)
        translated = translate_bytes(
            engine, content, str(file), options, self.listener, self.summary
        )
        with opened(output) as stream:
            stream.write(translated)

    def _translate_text(self, file: Input, is_piped: bool, output: PathLike | None) -> None:
        engine = self._engine_for(file)
        options = self.options_for(engine)
        if is_piped:
            blocks, total = stream_blocks(sys.stdin.buffer, str(file), file.encoding), None
        else:
            blocks, total = file.blocks(), _count_lines(file)
        with opened(output) as stream:
            for lines in translate_blocks(
                engine, blocks, total, options, self.listener, self.summary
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

    def translate_folder(self, folder: Path, output: PathLike | None) -> None:
        """Each file goes to the same place under the output. A bad one doesn't stop the others."""
        if output is None or Path(output).is_file():
            raise ConfigError(f"{folder} is a folder, so -o must name one for the translations.")
        present, out = files_in(folder), Path(output).resolve()
        if folder.resolve() in out.parents:  # What an earlier run wrote there is no input.
            present = [path for path in present if out not in path.resolve().parents]
        files = [path for path in present if self._is_wanted(Input(path, self.options.encoding))]
        if not files:
            raise DataError(
                f"{folder} holds nothing for this model to translate: no document or .txt file in "
                "its languages."
            )
        targets = [Path(output, path.relative_to(folder)) for path in files]
        if {path.resolve() for path in targets} & {path.resolve() for path in present}:
            raise ConfigError(f"The output {output} is also an input. Choose another folder.")
        if skipped := sorted(set(present) - set(files)):
            text = f"Skipped {len(skipped):,} files of other kinds or languages"
            self.listener(Note(f"{text}, such as {skipped[0]}."))
        errors = []
        for path, target in zip(files, targets, strict=True):
            try:
                self.translate_file(path, target)
            except (DataError, ConfigError) as error:
                self.listener(Note(str(error), warning=True))
                errors.append(error)
        if errors:
            self.listener(Note(str(self.summary)))
            raise DataError(
                f"{len(errors):,} of {len(files):,} files were not translated. {errors[0]}"
            )

    def _is_wanted(self, file: Input) -> bool:
        """Should this file of a folder be translated? With --format, every file is."""
        options, format_name = self._read_options, format_of(file)
        source_lang, target_lang = options.direction
        if self.options.format:
            return True
        if format_name == "po":
            declared = catalogue_language(file)
            return not (declared and target_lang) or languages.same_language(declared, target_lang)
        if format_name == "text":
            named = named_language(file)
            sources = [source_lang or direction.source for direction in self.allowed]
            if named and languages.is_among(named.code, sources):
                return True
            return file.suffix == ".txt" and not (named and named.certain and any(sources))
        in_path = locale_of(file, options).language
        is_source = languages.same_language(in_path, source_lang or in_path)
        if format_name == "android":
            return is_android_resource(file) and (is_source or in_path == "")
        if format_name == "json":  # Most JSON is not text for people.
            return is_source
        # A page that is named for the target language has been translated already.
        is_translated = languages.same_language(in_path, target_lang) and not is_source
        return format_name not in ("markdown", "html", "docx") or not is_translated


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

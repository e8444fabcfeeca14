"""Translating from a file, a folder or standard input, to a path or standard output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike, stream_blocks
from nmt.formats.documents import corpus_reader, format_of, in_format, unsupported_kind
from nmt.formats.folders import catalogue_language, files_in, is_android_resource
from nmt.formats.keyed import place_of
from nmt.formats.plain import named_language
from nmt.inference.documents import (
    FileOptions,
    declared_languages,
    is_document,
    translate_blocks,
    translate_bytes,
)
from nmt.inference.searches import why_slow
from nmt.inference.tally import Tally
from nmt.inference.translator import Terms, Translator
from nmt.output import refuse_overwrite, replacing, writing
from nmt.text import directions, languages
from nmt.text.directions import Direction


def translate_path(
    translator: Translator,
    input: PathLike | None,
    output: PathLike | None,
    options: FileOptions,
    terms: Terms,
    listener: Listener,
) -> Tally:
    """`input` may be a folder. Gives a count of what is left to check."""
    left = directions.narrowed(options.choices.direction, list(translator.each))
    first = translator.each[left[0]]
    first.decode([], options.decoding)  # A wrong device is refused before input is awaited.
    job = _Job(translator, left, options, terms, listener)
    if first.lacks_kernels:
        listener(Note(why_slow(), warning=True))
    if len(left) == 1:
        job.options_for(first)
    if input is not None and Path(input).is_dir():
        job.translate_folder(Path(input), output)
    else:
        job.translate_file(input, output)
    return job.tally


@dataclass(frozen=True)
class _Job:
    """`left` are the model's directions that the flags allow."""

    translator: Translator
    left: list[Direction]
    options: FileOptions
    terms: Terms
    listener: Listener
    tally: Tally = field(default_factory=Tally)
    _ready: dict[Translator, FileOptions] = field(default_factory=dict)

    def options_for(self, own: Translator) -> FileOptions:
        """When a direction is first used, its glossary is read and its warnings are given."""
        if own not in self._ready:
            glossary = own.glossary(self.terms, self.options.encoding)
            decoding = replace(self.options.decoding, glossary=glossary)
            self._ready[own] = replace(self.options, decoding=decoding)
            for warning in own.warnings:
                self.listener(Note(warning, warning=True))
        return self._ready[own]

    def translate_file(self, input: PathLike | None, output: PathLike | None) -> None:
        """Plain text goes through as a stream, and a document as a whole."""
        encoding, terms = self.options.encoding, self.terms
        named = [terms] if isinstance(terms, str | os.PathLike) else getattr(terms, "files", ())
        refuse_overwrite(output, [input, *self.translator.files, *named])
        given = Input(Path(input), encoding) if input is not None else _standard_input(encoding)
        file = in_format(given, self.options.format)
        if is_document(file, self.translator, self.options):
            _refuse_conversion(file, output)
            with file.open() if input is not None else nullcontext(sys.stdin.buffer) as source:
                content = source.read()
            own = self._translator_for(replace(file, content=content))
            rest = (self.options_for(own), self.listener, self.tally)
            translated = translate_bytes(own, content, str(file), *rest)
            with _opened(output) as stream:
                stream.write(translated)
            return
        own = self._translator_for(file)
        rest = (self.options_for(own), self.listener, self.tally)
        if input is None:
            blocks, total = stream_blocks(sys.stdin.buffer, str(file), encoding), None
        else:
            blocks, total = file.blocks(), _count_lines(file)
        with _opened(output) as stream:
            for lines in translate_blocks(own, blocks, total, *rest):
                stream.write(lines)
                stream.flush()

    def _translator_for(self, file: Input) -> Translator:
        """Where the flags leave a choice, the languages that the file declares make it."""
        left, choices = self.left, self.translator.choices(self.options.choices)
        if len(left) > 1:
            declared = declared_languages(file, choices)
            if not (left := directions.fitting(declared, left)):
                raise DataError(
                    f"{file} is {declared}, but this model translates "
                    f"{directions.listed(self.left)}. Choose with --source-lang and --target-lang."
                )
        return self.translator.each[directions.chosen(Direction(), left)]

    def translate_folder(self, folder: Path, output: PathLike | None) -> None:
        """Each file gets the same place in the output. A bad one doesn't stop the others."""
        if output is None or Path(output).is_file():
            raise ConfigError(f"{folder} is a folder, so -o must name one for the translations.")
        inside, out = folder.resolve(), Path(output).resolve()
        every = files_in(folder)
        if inside in out.parents:  # What an earlier run wrote there is no input.
            every = [path for path in every if out not in path.resolve().parents]
        files = [path for path in every if self._is_wanted(Input(path, self.options.encoding))]
        if not files:
            raise DataError(
                f"{folder} holds nothing for this model to translate: no document or .txt file in "
                "its languages."
            )
        targets = [Path(output, path.relative_to(folder)) for path in files]
        if {x.resolve() for x in targets} & {x.resolve() for x in every}:
            raise ConfigError(f"The output {output} is also an input. Choose another folder.")
        if passed := sorted(set(every) - set(files)):
            text = f"Passed over {len(passed):,} files of other kinds or languages"
            self.listener(Note(f"{text}, such as {passed[0]}."))
        faults = []
        for path, target in zip(files, targets, strict=True):
            try:
                self.translate_file(path, target)
            except (DataError, ConfigError) as fault:
                self.listener(Note(str(fault), warning=True))
                faults.append(fault)
        if faults:
            self.listener(Note(str(self.tally)))
            raise DataError(
                f"{len(faults):,} of {len(files):,} files were not translated. {faults[0]}"
            )

    def _is_wanted(self, file: Input) -> bool:
        """A document, or text that ends in .txt or in the source language. With --format, any."""
        choices, name = self.translator.choices(self.options.choices), format_of(file)
        if self.options.format:
            return True
        if name == "po":
            own, wanted = catalogue_language(file), choices.target_lang
            return not (own and wanted) or bool(languages.matching(own, [wanted]))
        if name != "text":
            own = place_of(file, choices).language
            is_source = languages.matching(own or "?", [choices.source_lang or own or ""])
            if name == "android":
                return is_android_resource(file) and bool(is_source or own == "")
            if name == "json":  # Most JSON is no text for people.
                return bool(is_source)
            # A page that is named for the target language has been translated already.
            is_done = languages.matching(own or "?", [choices.target_lang or ""]) and not is_source
            return name not in ("markdown", "html", "docx") or not is_done
        named = named_language(file)
        sources = [choices.source_lang or source for source, _ in self.left]
        if named and languages.matching(named.code, list(filter(None, sources))):
            return True
        return file.suffix == ".txt" and not (named and named.sure and any(sources))


def _standard_input(encoding: str) -> Input:
    """Just its name, for messages."""
    return Input(Path("standard input"), encoding, content=b"")


def _count_lines(file: Input) -> int | None:
    """Reading the file through finds its faults before any work is done. A pipe has no total."""
    is_stream = file.path.exists() and not file.path.is_file()
    return None if is_stream else sum(map(len, file.blocks()))


@contextmanager
def _opened(output: PathLike | None) -> Iterator[IO[bytes]]:
    if output is None:
        with writing("Standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with replacing(output) as stream:
            yield stream


def _refuse_conversion(file: Input, output: PathLike | None) -> None:
    name = format_of(file)
    if output is None:
        if name == "docx" and sys.stdout.isatty():
            raise ConfigError("A Word file is no text for a terminal. Name one with -o.")
        return
    target = Input(Path(output), content=b"")  # Only its name counts.
    if format_of(target) == "text":
        is_other = name == "docx" and target.suffix == ".txt"
        is_other |= bool(corpus_reader(target) or unsupported_kind(target))
    else:
        is_other = format_of(target) != name
    if is_other and target.name.suffix != file.name.suffix:
        raise ConfigError(
            f"A document keeps its format. Give -o a name that ends in {file.suffix}."
        )

"""Translates a file's content, from bytes to bytes. Nothing here touches a disk."""

import json
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.datatypes import SUSPECT, Direction, Message, Translation
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note, Translated, ignore
from nmt.files import Input
from nmt.formats.app_strings.strings_document import StringsDocument
from nmt.formats.base import Document, ReadOptions, Updatable, is_valid_translation
from nmt.formats.plain_text import LinesDocument, named_language
from nmt.formats.readers import FORMATS, corpus_reader, document_reader, in_format, unsupported_kind
from nmt.formats.review.rows import ReviewRow
from nmt.inference.decode_options import DecodeOptions, checked_lines
from nmt.inference.engine import Engine
from nmt.inference.files.summary import Summary
from nmt.text import languages

_LINES_AT_ONCE = 1024


@dataclass(frozen=True)
class FileOptions:
    """How a file is read, translated and written. `format` overrides its ending.

    `list_alternatives` and `json_lines` change the form of plain text's output.
    """

    decoding: DecodeOptions = DecodeOptions()
    reading: ReadOptions = ReadOptions()
    encoding: str = "utf-8"
    format: str | None = None
    list_alternatives: bool = False
    json_lines: bool = False


def is_document(file: Input, directions: Sequence[Direction], options: FileOptions) -> bool:
    """Is the file a document, as opposed to plain text? One that is neither is refused."""
    if document_reader(file):
        if options.list_alternatives or options.json_lines:
            raise ConfigError(
                f"--nbest and --json are for plain text, and {file} is a document. To read it "
                "line by line, give --format text."
            )
        return True
    listed = f"The formats are {', '.join(FORMATS)}"
    if corpus_reader(file) or file.suffix == ".zip":
        raise ConfigError(f"{file} can be trained on, but not translated. {listed}.")
    # Some endings of unsupported formats, such as .ts, are also the codes of languages.
    names_source = languages.is_among(file.suffix[1:], (source for source, _ in directions))
    if not options.format and not names_source and (kind := unsupported_kind(file)):
        raise ConfigError(
            f"{file} is {kind}, which cannot be translated. {listed}. Convert it, or give "
            "--format text to translate each of its lines, markup and all."
        )
    if options.reading.columns:
        raise ConfigError("--columns is for a file that ends in .csv or .tsv.")
    return False


def declared_languages(file: Input, reading: ReadOptions) -> Direction:
    """The languages that a file declares. Plain text does so by its ending, as in notes.es."""
    if reader := document_reader(file):
        return Direction(*reader(file, reading).languages)
    named = named_language(file)
    return Direction(named.code if named else None)


@dataclass(frozen=True)
class Source:
    """A document, ready to be translated. `new_forms` are the keys of plurals that we added."""

    engine: Engine
    file: Input
    options: FileOptions
    document: Document
    new_forms: Container[str] = ()
    place: Input | None = None  # The file that the document's lines are in, if that is another.

    @classmethod
    def open(cls, engine: Engine, file: Input, options: FileOptions) -> "Source":
        flags = options.reading.direction
        reading = options.reading.with_direction(flags.filled_from(engine.direction))
        source = cls(
            engine, file, replace(options, reading=reading), document := _read(file, reading)
        )
        # A source language that the user names overrules the file's, which is often a template's.
        _check_languages(
            file,
            document.languages,
            Direction(None if flags.source else reading.source_lang, reading.target_lang),
        )
        if completed := document.with_plural_forms():
            return replace(source, document=_read(completed[0], reading), new_forms=completed[1])
        return source

    def earlier(self, file: Input) -> Updatable:
        """An earlier translation of this document."""
        try:
            document = _read(file, self.options.reading)
        except DataError as error:
            raise DataError(f"{error} To replace that file, give --overwrite.") from None
        assert isinstance(document, Updatable)
        source, target = document.languages
        declared = (None, source) if isinstance(document, StringsDocument) else (None, target)
        _check_languages(file, declared, self.options.reading.direction)
        return document

    def within(self, earlier: Updatable, ours: Container[str], kept: Container[str]) -> "Source":
        """What is to be translated, in its places within an earlier translation."""
        assert isinstance(self.document, Updatable)
        merged = earlier.merged(self.document, ours)
        document = self.earlier(merged)
        document.leave_alone(kept)
        return replace(self, document=document, place=merged)

    def translate(
        self, listener: Listener, with_nearest: bool = False, some: list[Message] | None = None
    ) -> list[Translation]:
        """A translation for each of the document's segments, or for `some` of them."""
        messages = self.document.segments() if some is None else some
        decoding = replace(
            self.options.decoding, nearest=self.document.shows_matches or with_nearest
        )
        done = _translate_messages(self.engine, messages, decoding, listener)
        new = [message for message in done if message.context in self.new_forms]
        with self.engine.memory.open(bool(new)) as stores:
            for message in new:
                if not any(x.in_context(message.text, message.context or "") for x in stores.all):
                    # It is a translation of the form `other`, so its endings may be wrong.
                    confidence = SUSPECT * done[message].confidence
                    done[message] = replace(done[message], origin="model", confidence=confidence)
        if count := sum(done[message].origin != "memory" for message in new):
            text = f"{self.file}: {count:,} strings have plural forms that need checking."
            listener(Note(text, warning=True))
        return [done[message] for message in messages]

    def rows(self, translations: Sequence[Translation]) -> list[ReviewRow]:
        both = zip(self.document.segments(), self.document.places(), translations, strict=True)
        name, direction = self.place or self.file, self.options.reading.direction
        return [
            ReviewRow(f"{name}:{place.number}", x.text, y, direction, x.context, place.markup)
            for x, place, y in both
        ]

    def translated(self, listener: Listener, summary: Summary) -> bytes:
        """The translated file, in UTF-8."""
        translations = self.translate(listener, summary.rows is not None)
        if not translations and not self.place:
            listener(Note(f"Nothing in {self.file} lacks a translation.", warning=True))
        summary.add(translations)
        if summary.rows is not None:
            summary.rows += self.rows(translations)
        content = self.document.render(translations)
        for warning in self.document.warnings:
            listener(Note(warning, warning=True))
        return content


def _read(file: Input, options: ReadOptions) -> Document:
    return (document_reader(file) or LinesDocument)(file, options)


def translate_bytes(
    engine: Engine,
    content: bytes,
    name: str,
    options: FileOptions = FileOptions(),
    listener: Listener = ignore,
    summary: Summary | None = None,
) -> bytes:
    """The translated file, in UTF-8. Its `name` gives its format, and is used in messages."""
    file = in_format(Input(Path(name), options.encoding, content=content), options.format)
    summary = summary or Summary()
    if is_document(file, [engine.direction], options):
        return Source.open(engine, file, options).translated(listener, summary)
    return b"".join(translate_blocks(engine, name, file.blocks(), None, options, listener, summary))


def translate_blocks(
    engine: Engine,
    name: str,
    blocks: Iterable[list[str]],
    total: int | None,
    options: FileOptions,
    listener: Listener,
    summary: Summary,
) -> Iterator[bytes]:
    """Translate plain text, and yield the output for each block of lines as soon as it is ready."""
    done, direction = 0, options.reading.direction.filled_from(engine.direction)
    decoding = replace(options.decoding, nearest=options.json_lines or summary.rows is not None)
    for block in blocks:
        results = engine.decode_lines(block, decoding)
        summary.add(found[0] for found in results)
        if summary.rows is not None:
            lines = enumerate(zip(block, results, strict=True), done + 1)
            summary.rows += (
                ReviewRow(f"{name}:{n}", x, y[0], direction) for n, (x, y) in lines if x.strip()
            )
        yield "".join(_output_line(found, options) + "\n" for found in results).encode()
        listener(Translated(done := done + len(block), total))


def _output_line(found: list[Translation], options: FileOptions) -> str:
    if not options.json_lines and not options.list_alternatives:
        return found[0].text
    if not options.json_lines:  # Tabs stand between the alternatives, and so not within them.
        return "\t".join(translation.text.replace("\t", " ") for translation in found)
    records = [
        {"translation": x.text, "score": x.score, "origin": x.origin, "confidence": x.confidence}
        | ({} if x.calibrated else {"calibrated": False})
        | ({} if x.nearest is None else {"nearest": x.nearest._asdict()})
        | ({} if x.alignment is None else {"alignment": x.alignment})
        for x in found
    ]
    more = {"nbest": records} if options.list_alternatives else {}
    return json.dumps(records[0] | more, ensure_ascii=False)


def _check_languages(file: Input, declared: tuple[str | None, str | None], own: Direction) -> None:
    way_out = "If it is wrong, give --source-lang.", "Correct the file, or take another model."
    for side, said, expected, advice in zip(own._fields, declared, own, way_out, strict=True):
        if (
            said
            and expected
            and languages.named_by(said)
            and not languages.same_language(said, expected)
        ):
            raise DataError(
                f"{file} says that its {side} language is {said}, and the model's is "
                f"{expected}. {advice}"
            )


def _translate_messages(
    engine: Engine, messages: list[Message], options: DecodeOptions, listener: Listener
) -> dict[Message, Translation]:
    """Translate each distinct message once, in batches of those with the same formats.

    If a translation would make the document invalid, the source is used in its place.
    """
    checked_lines(message.text for message in messages)
    by_formats: dict[tuple[str, ...], list[Message]] = {}
    for message in (different := dict.fromkeys(messages)):
        by_formats.setdefault(message.formats, []).append(message)
    done: dict[Message, Translation] = {}
    for group in by_formats.values():
        for at in range(0, len(group), _LINES_AT_ONCE):
            block = group[at : at + _LINES_AT_ONCE]
            results = engine.decode(block, options, document=True)
            for message, (best, *_) in zip(block, results, strict=True):
                valid = is_valid_translation(message, best.text)
                done[message] = best if valid else Translation(message.text, origin="copied")
            listener(Translated(len(done), len(different)))
    return done

"""Translates a file's content, from bytes to bytes. Nothing here touches a disk."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.datatypes import Direction, Message, Translation
from nmt.errors import ConfigError
from nmt.events import Listener, Note, Translated, ignore
from nmt.files import Input
from nmt.formats.base import Document, ReadOptions, is_valid_translation
from nmt.formats.plain_text import named_language
from nmt.formats.readers import FORMATS, corpus_reader, document_reader, in_format, unsupported_kind
from nmt.inference.decode_options import DecodeOptions, checked_lines
from nmt.inference.engine import Engine
from nmt.inference.summary import Summary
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


def translate_bytes(
    engine: Engine,
    content: bytes,
    name: str,
    options: FileOptions = FileOptions(),
    listener: Listener = ignore,
    summary: Summary | None = None,
) -> bytes:
    """The translated file, in UTF-8. Its `name` gives its format, and is used in messages."""
    direction = options.reading.direction.filled_from(engine.direction)
    reading, summary = options.reading.with_direction(direction), summary or Summary()
    file = in_format(Input(Path(name), options.encoding, content=content), options.format)
    reader = document_reader(file) if is_document(file, [engine.direction], options) else None
    if reader is None:
        return b"".join(translate_blocks(engine, file.blocks(), None, options, listener, summary))
    document = reader(file, reading)
    _warn_of_languages(document, name, engine, listener)
    messages = document.segments()
    decoding = replace(options.decoding, nearest=document.shows_matches)
    done = _translate_messages(engine, messages, decoding, listener)
    if not messages:
        listener(Note(f"Nothing in {file} lacks a translation.", warning=True))
    translations = [done[message] for message in messages]
    summary.add(translations)
    translated = document.render(translations)
    for warning in document.warnings:
        listener(Note(warning, warning=True))
    return translated


def translate_blocks(
    engine: Engine,
    blocks: Iterable[list[str]],
    total: int | None,
    options: FileOptions,
    listener: Listener,
    summary: Summary,
) -> Iterator[bytes]:
    """Translate plain text, and yield the output for each block of lines as soon as it is ready."""
    done, decoding = 0, replace(options.decoding, nearest=options.json_lines)
    for block in blocks:
        results = engine.decode_lines(block, decoding)
        summary.add(found[0] for found in results)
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


def _warn_of_languages(document: Document, name: str, engine: Engine, listener: Listener) -> None:
    sides = zip(("source", "target"), document.languages, engine.direction, strict=True)
    for side, declared, expected in sides:
        if declared and expected and not languages.same_language(declared, expected):
            text = f"The {side} language of {name} is {declared}, and the model's is {expected}."
            listener(Note(text, warning=True))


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

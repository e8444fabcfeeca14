"""Translating a file's content, from bytes to bytes. Nothing here touches a disk."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.errors import ConfigError
from nmt.events import Listener, Note, Translated, ignore
from nmt.files import Input
from nmt.formats.base import Choices, Document, Message
from nmt.formats.documents import (
    FORMATS,
    corpus_reader,
    document_reader,
    in_format,
    unsupported_kind,
)
from nmt.formats.plain import named_language
from nmt.inference.options import DecodeOptions, checked_lines
from nmt.inference.remembering import matches_to_show
from nmt.inference.tally import Tally
from nmt.inference.translator import Translator
from nmt.text import languages
from nmt.text.directions import Direction
from nmt.text.syntax import Syntax
from nmt.text.translation import Translation

_LINES_AT_ONCE = 1024


@dataclass(frozen=True)
class FileOptions:
    """How a file is read and written. `format` overrides its ending.

    The last two give plain text's output another form.
    """

    decoding: DecodeOptions = DecodeOptions()
    choices: Choices = Choices()
    encoding: str = "utf-8"
    format: str | None = None
    list_alternatives: bool = False
    json_lines: bool = False


def is_document(file: Input, translator: Translator, options: FileOptions) -> bool:
    """A file's ending says whether it is a document or plain text. What is neither is refused."""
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
    # Some of those endings are also the codes of languages.
    is_named_so = languages.matching(file.suffix[1:], [x or "?" for x, _ in translator.directions])
    if not options.format and not is_named_so and (kind := unsupported_kind(file)):
        raise ConfigError(
            f"{file} is {kind}, which cannot be translated. {listed}. Convert it, or give "
            "--format text to translate each of its lines, markup and all."
        )
    if options.choices.columns:
        raise ConfigError("--columns is for a file that ends in .csv or .tsv.")
    return False


def declared_languages(file: Input, choices: Choices) -> Direction:
    """Plain text declares its language by its ending, as in notes.es."""
    if reader := document_reader(file):
        return Direction(*reader(file, choices).languages)
    named = named_language(file)
    return Direction(named.code if named else None)


def translate_bytes(
    translator: Translator,
    content: bytes,
    name: str,
    options: FileOptions = FileOptions(),
    listener: Listener = ignore,
    tally: Tally | None = None,
) -> bytes:
    """The translated file in UTF-8. `name` gives the format, and is what messages call the file."""
    choices, tally = translator.choices(options.choices), tally or Tally()
    file = in_format(Input(Path(name), options.encoding, content=content), options.format)
    reader = document_reader(file) if is_document(file, translator, options) else None
    if reader is None:
        return b"".join(translate_blocks(translator, file.blocks(), None, options, listener, tally))
    document = reader(file, choices)
    _warn_of_languages(document, name, translator, listener)
    messages = document.segments()
    done = _translate_messages(translator, messages, options.decoding, listener)
    if options.decoding.memory and document.shows_matches:
        doubtful = [message for message, translation in done.items() if translation.doubtful]
        matches = matches_to_show(translator.memory, [message.text for message in doubtful])
        for message, match in zip(doubtful, matches, strict=True):
            done[message] = replace(done[message], nearest=match)
    if not messages:
        listener(Note(f"Nothing in {file} lacks a translation.", warning=True))
    translations = [done[message] for message in messages]
    tally.add(translations)
    translated = document.render(translations)
    for warning in document.warnings:
        listener(Note(warning, warning=True))
    return translated


def translate_blocks(
    translator: Translator,
    blocks: Iterable[list[str]],
    total: int | None,
    options: FileOptions,
    listener: Listener,
    tally: Tally,
) -> Iterator[bytes]:
    """Plain text: the output for each block of lines, as soon as that has been read."""
    done = 0
    for block in blocks:
        results = translator.decode(list(map(Message, checked_lines(block))), options.decoding)
        tally.add(found[0] for found in results)
        yield "".join(_output_line(found, options) + "\n" for found in results).encode()
        listener(Translated(done := done + len(block), total))


def _output_line(found: list[Translation], options: FileOptions) -> str:
    if not options.json_lines and not options.list_alternatives:
        return found[0].text
    if not options.json_lines:  # Tabs stand between the alternatives, and so not within them.
        return "\t".join(translation.text.replace("\t", " ") for translation in found)
    records = [
        {"translation": x.text, "score": x.score, "origin": x.origin, "confidence": x.confidence}
        for x in found
    ]
    more = {"nbest": records} if options.list_alternatives else {}
    return json.dumps(records[0] | more, ensure_ascii=False)


def _warn_of_languages(
    document: Document, name: str, translator: Translator, listener: Listener
) -> None:
    ours = (translator.source_lang, translator.target_lang)
    for side, theirs, mine in zip(("source", "target"), document.languages, ours, strict=True):
        if theirs and mine and not languages.matching(theirs, [mine]):
            text = f"The {side} language of {name} is {theirs}, and the model's is {mine}."
            listener(Note(text, warning=True))


def _translate_messages(
    translator: Translator, messages: list[Message], options: DecodeOptions, listener: Listener
) -> dict[Message, Translation]:
    """Each different message is translated once, together with others of its syntax.

    What would make the document invalid is never written: the source stands in for it.
    """
    checked_lines(message.text for message in messages)
    by_syntax: dict[Syntax, list[Message]] = {}
    for message in (different := dict.fromkeys(messages)):
        by_syntax.setdefault(message.syntax, []).append(message)
    done: dict[Message, Translation] = {}
    for group in by_syntax.values():
        for at in range(0, len(group), _LINES_AT_ONCE):
            block = group[at : at + _LINES_AT_ONCE]
            results = translator.decode(block, options, document=True)
            for message, (best, *_) in zip(block, results, strict=True):
                valid = message.accepts(best.text)
                done[message] = best if valid else Translation(message.text, origin="copied")
            listener(Translated(len(done), len(different)))
    return done

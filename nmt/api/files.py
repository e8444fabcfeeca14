"""`nmt.translate_file`: plain text as a stream, and documents with only their text changed."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from nmt.api.translator import Terms, Translator
from nmt.errors import ConfigError
from nmt.events import Listener, Note, Translated, ignore
from nmt.files import (
    Input,
    PathLike,
    refuse_overwrite,
    replacing,
    stream_blocks,
    writing,
)
from nmt.formats.base import Choices, Document
from nmt.formats.documents import corpus_reader, document_reader
from nmt.search.pipeline import Translation
from nmt.text import languages

_Search = Callable[[Sequence[str]], list[list[Translation]]]
# A line of a document's text, without the white space around it.
_LINE = re.compile(r"(\S(?:[^\n]*\S)?)")
_LINES_AT_ONCE = 1024


def translate_file(
    translator: Translator,
    input: PathLike | None = None,
    output: PathLike | None = None,
    *,
    beam: int = 5,
    nbest: int | None = None,
    json_lines: bool = False,
    glossary: Terms = None,
    as_is: bool | None = None,
    encoding: str = "utf-8",
    target_lang: str | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    listener: Listener = ignore,
) -> None:
    """The input's ending says what kind of file it is. None is standard input or output.

    The output is UTF-8, and a file appears whole or not at all.
    """
    file = None if input is None else Input(Path(input), encoding)
    if output is not None:
        refuse_overwrite(output, [input, glossary if isinstance(glossary, str | Path) else None])
        refuse_overwrite(output, ["/dev/stdin"] if input is None else [])
    terms = translator.glossary(glossary, encoding)
    count = 1 if nbest is None else nbest
    search = partial(translator.nbest, count=count, beam=beam, glossary=terms, as_is=as_is)
    search([])  # Wrong settings are refused before any input is awaited.
    if translator._lacks_kernels:
        listener(Note("The fast decoder needs a C compiler, so this is slower.", warning=True))
    reader = file and document_reader(file)
    if file and reader:
        if nbest or json_lines:
            raise ConfigError(f"--nbest and --json are for plain text, and {file} is a document.")
        if output is not None:
            _refuse_conversion(file, Input(Path(output)))
        language = target_lang or translator.target_lang
        document = reader(
            file, Choices(translator.source_lang, language, columns, header, separator)
        )
        _check_languages(document, translator, listener)
        with _opened(output) as stream:
            translations = _translate_segments(document.segments(), search, listener)
            stream.write(document.render(translations).encode())
        if not translations:
            listener(Note(f"Nothing in {file} lacks a translation.", warning=True))
        return
    if file and (corpus_reader(file) or file.suffix == ".zip"):
        raise ConfigError(
            f"{file} can be trained on, but not translated. Give plain text, PO, XLIFF, SRT, "
            "VTT, CSV or TSV."
        )
    if columns:
        raise ConfigError("--columns is for a file that ends in .csv or .tsv.")
    total = _count_lines(file) if file and (file.path.is_file() or not file.path.exists()) else None
    blocks = file.blocks() if file else stream_blocks(sys.stdin.buffer, "standard input", encoding)
    done = 0
    with _opened(output) as stream:
        for block in blocks:
            lines = (
                _format(found, nbest is not None, json_lines) + "\n" for found in search(block)
            )
            stream.write("".join(lines).encode())
            stream.flush()
            listener(Translated(done := done + len(block), total))


def _count_lines(file: Input) -> int:
    """Reading the file through finds its faults before any work is done."""
    return sum(map(len, file.blocks()))


def _format(found: list[Translation], nbest: bool, json_lines: bool) -> str:
    if not json_lines:
        return "\t".join(translation.text for translation in found)
    records = [{"translation": x.text, "score": x.score} for x in found]
    return json.dumps(records[0] | ({"nbest": records} if nbest else {}), ensure_ascii=False)


@contextmanager
def _opened(output: PathLike | None) -> Iterator[IO[bytes]]:
    if output is None:
        with writing("Standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with replacing(output) as stream:
            yield stream


def _refuse_conversion(file: Input, output: Input) -> None:
    aliases = {".pot": ".po", ".xliff": ".xlf", ".tab": ".tsv"}
    before, after = (aliases.get(x.suffix, x.suffix) for x in (file, output))
    if before != after and (document_reader(output) or corpus_reader(output)):
        raise ConfigError(f"A document keeps its format. Give -o a name that ends in {before}.")


def _check_languages(document: Document, translator: Translator, listener: Listener) -> None:
    declared = getattr(document, "languages", (None, None))
    ours = (translator.source_lang, translator.target_lang)
    for side, theirs, mine in zip(("source", "target"), declared, ours, strict=True):
        if theirs and mine and not languages.matching(theirs, [mine]):
            text = f"The document's {side} language is {theirs}, and the model's is {mine}."
            listener(Note(text, warning=True))


def _translate_segments(segments: list[str], search: _Search, listener: Listener) -> list[str]:
    """Line breaks and the white space at their sides stay, as gettext's checks require."""
    parts = [_LINE.split(segment) for segment in segments]
    lines = list(dict.fromkeys(line for pieces in parts for line in pieces[1::2]))
    done: dict[str, str] = {}
    for at in range(0, len(lines), _LINES_AT_ONCE):
        block = lines[at : at + _LINES_AT_ONCE]
        done |= {line: found[0].text for line, found in zip(block, search(block), strict=True)}
        listener(Translated(len(done), len(lines)))
    return ["".join(done.get(piece, piece) for piece in pieces) for pieces in parts]

"""Translating from a path or standard input, to a path or standard output."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nmt.errors import ConfigError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike, stream_blocks
from nmt.formats.documents import corpus_reader, document_reader
from nmt.inference.documents import FileOptions, is_document, translate_blocks, translate_bytes
from nmt.inference.translator import Translator
from nmt.output import refuse_overwrite, replacing, writing


def translate_path(
    translator: Translator,
    input: PathLike | None,
    output: PathLike | None,
    options: FileOptions,
    listener: Listener,
) -> None:
    """Plain text goes through as a stream, and a document as a whole."""
    glossary = options.decoding.glossary
    refuse_overwrite(output, [input, *translator.files, *(glossary.files if glossary else ())])
    translator.check_languages(options.choices.source_lang, options.choices.target_lang)
    translator.decode([], options.decoding)  # A wrong device is refused before input is awaited.
    for warning in translator.warnings:
        listener(Note(warning, warning=True))
    if translator.lacks_kernels:
        listener(Note("The fast decoder needs a C compiler, so this is slower.", warning=True))
    file = None if input is None else Input(Path(input), options.encoding)
    if is_document(str(file or "standard input"), options) and file:
        if output is not None:
            _refuse_conversion(file, Input(Path(output)))
        with file.open() as source:
            content = source.read()
        with _opened(output) as stream:
            stream.write(translate_bytes(translator, content, str(file), options, listener))
        return
    if file is None:
        blocks, total = stream_blocks(sys.stdin.buffer, "standard input", options.encoding), None
    else:
        blocks, total = file.blocks(), _count_lines(file)
    with _opened(output) as stream:
        for lines in translate_blocks(translator, blocks, total, options, listener):
            stream.write(lines)
            stream.flush()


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


def _refuse_conversion(file: Input, output: Input) -> None:
    aliases = {".pot": ".po", ".xliff": ".xlf", ".tab": ".tsv"}
    before, after = (aliases.get(x.suffix, x.suffix) for x in (file, output))
    if before != after and (document_reader(output) or corpus_reader(output)):
        raise ConfigError(f"A document keeps its format. Give -o a name that ends in {before}.")

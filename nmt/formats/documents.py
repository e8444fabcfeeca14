"""Which reader a file's ending calls for. Each is imported only when it is needed."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from nmt.files import Input
from nmt.formats.base import Choices, Document, Reading

_CORPORA = {
    "tables:read": ".csv .tsv .tab",
    "tables:read_workbook": ".xlsx",
    "jsonl:read": ".jsonl .ndjson .json",
    "tmx:read": ".tmx",
    "xliff:read": ".xlf .xliff .sdlxliff .mxliff .mqxliff",
    "po:read": ".po .pot",
    "po:read_compiled": ".mo",
}
_DOCUMENTS = {
    "tables:TableDocument": _CORPORA["tables:read"],
    "xliff:XliffDocument": _CORPORA["xliff:read"],
    "po:PoDocument": _CORPORA["po:read"],
    "subtitles:SubtitleDocument": ".srt .vtt",
}
# Files with messages to translate, and their translations beside them.
BILINGUAL = " ".join(_CORPORA[x] for x in ("po:read", "po:read_compiled", "xliff:read")).split()


def _find(table: dict[str, str], file: Input) -> Any:
    for name, suffixes in table.items():
        if file.suffix in suffixes.split():
            module, _, member = name.partition(":")
            return getattr(import_module(f"nmt.formats.{module}"), member)
    return None


def corpus_reader(file: Input) -> Callable[[Input, Choices], Reading] | None:
    """None for plain text."""
    return _find(_CORPORA, file)


def document_reader(file: Input) -> Callable[[Input, Choices], Document] | None:
    """None for plain text, and for formats that can only be corpora."""
    return _find(_DOCUMENTS, file)

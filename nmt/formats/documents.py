"""Which reader a file's ending calls for. Each is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from nmt.config import suggestion
from nmt.errors import ConfigError
from nmt.files import Input
from nmt.formats.base import Choices, Document, Reading

# By the name that --format takes: the class that reads it, and its endings.
FORMATS = {
    "text": ("", ".txt"),
    "po": ("po_document:PoDocument", ".po .pot"),
    "xliff": ("xliff:XliffDocument", ".xlf .xliff .sdlxliff .mxliff .mqxliff"),
    "srt": ("subtitles:SubtitleDocument", ".srt"),
    "vtt": ("subtitles:SubtitleDocument", ".vtt"),
    "csv": ("tables:TableDocument", ".csv"),
    "tsv": ("tables:TableDocument", ".tsv .tab"),
    "markdown": ("markdown:MarkdownDocument", ".md .markdown .mdown"),
    "html": ("html:HtmlDocument", ".html .htm .xhtml"),
    "docx": ("word:WordDocument", ".docx"),
    "json": ("json_strings:JsonDocument", ".json .arb"),
    "android": ("android:AndroidDocument", ".xml"),
}
_CORPORA = {
    "tables:read": ".csv .tsv .tab",
    "tables:read_workbook": ".xlsx",
    "records:read": ".jsonl .ndjson .json",
    "records:read_parquet": ".parquet",
    "tmx:read": ".tmx",
    "xliff:read": FORMATS["xliff"][1],
    "po:read": FORMATS["po"][1],
    "po:read_compiled": ".mo",
}
# Translating these line by line would destroy them.
_UNSUPPORTED = {
    "a PDF": ".pdf",
    "YAML": ".yaml .yml",
    "XML": ".resx .resw .svg .plist .stringsdict .ts .dita .xaml .rss .ttml .sgm .sgml .fodt",
    "an office file": ".doc .docm .dot .dotx .odt .ods .odp .ott .ppt .pptx .xls .xlsm .rtf .pages",
    "an e-book": ".epub .mobi",
    "settings or strings": ".toml .ini .properties .strings .xcstrings .ftl .json5 .jsonc",
    "markup": ".rst .tex .adoc .mdx .ipynb",
    "subtitles": ".ass .ssa .sbv",
}
# Files with messages to translate, and their translations beside them.
BILINGUAL = " ".join(_CORPORA[x] for x in ("po:read", "po:read_compiled", "xliff:read")).split()


def _key_of(table: dict[str, str], file: Input) -> str | None:
    return next((key for key, endings in table.items() if file.suffix in endings.split()), None)


def _load(name: str) -> Any:
    module, _, member = name.partition(":")
    return getattr(import_module(f"nmt.formats.{module}"), member)


def in_format(file: Input, name: str | None) -> Input:
    """The file as if it had this format's ending."""
    if name is None:
        return file
    if (own := str(name).lower()) not in FORMATS:
        raise ConfigError(f"--format {name} is unknown. {suggestion(own, list(FORMATS))}")
    return replace(file, ending=FORMATS[own][1].split()[0])


def format_of(file: Input) -> str:
    """The one that a file's ending names, or else text."""
    # This is also the code of Standard Arabic.
    if file.suffix == ".arb" and file.is_at_hand and not file.begins_with("{"):
        return "text"
    return _key_of({name: endings for name, (_, endings) in FORMATS.items()}, file) or "text"


def unsupported_kind(file: Input) -> str | None:
    """What to call a structured file that has no reader here."""
    if kind := _key_of(_UNSUPPORTED, file):
        return kind
    return "XML" if file.is_at_hand and file.begins_with("<?xml ") else None


def corpus_reader(file: Input) -> Callable[[Input, Choices], Reading] | None:
    """None for plain text."""
    return _load(name) if (name := _key_of(_CORPORA, file)) else None


def document_reader(file: Input) -> Callable[[Input, Choices], Document] | None:
    """None for plain text, and for formats that can only be corpora."""
    return _load(name) if (name := FORMATS[format_of(file)][0]) else None

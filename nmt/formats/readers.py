"""Picks the reader for a file's ending. Each reader is imported only when it is needed."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from nmt.errors import ConfigError
from nmt.files import Input
from nmt.formats.base import Document, PairStream, ReadOptions
from nmt.settings import suggestion

# By the name that --format takes: the class that reads it, and its endings.
FORMATS = {
    "text": ("", ".txt"),
    "po": ("catalogues.po_document:PoDocument", ".po .pot"),
    "xliff": ("catalogues.xliff:XliffDocument", ".xlf .xliff .sdlxliff .mxliff .mqxliff"),
    "srt": ("prose.subtitles:SubtitleDocument", ".srt"),
    "vtt": ("prose.subtitles:SubtitleDocument", ".vtt"),
    "csv": ("tables.table_document:TableDocument", ".csv"),
    "tsv": ("tables.table_document:TableDocument", ".tsv .tab"),
    "markdown": ("prose.markdown:MarkdownDocument", ".md .markdown .mdown"),
    "mdx": ("prose.markdown:MarkdownDocument", ".mdx"),
    "html": ("prose.html:HtmlDocument", ".html .htm .xhtml"),
    "docx": ("prose.word:WordDocument", ".docx"),
    "json": ("app_strings.json_strings:JsonDocument", ".json .arb"),
    "android": ("app_strings.android:AndroidDocument", ".xml"),
}
# The formats that can be aligned, beside plain text.
PROSE = ("markdown", "mdx", "html", "docx", "srt", "vtt")
# The function that reads each kind of corpus, and its endings. A table or XLIFF may be a review.
_CORPORA = {
    "review.table:read": ".csv .tsv .tab",
    "review.table:read_workbook": ".xlsx",
    "tables.records:read": ".jsonl .ndjson .json",
    "tables.records:read_parquet": ".parquet",
    "catalogues.tmx:read": ".tmx",
    "catalogues.tbx:read": ".tbx",
    "review.xliff:read": FORMATS["xliff"][1],
    "catalogues.po:read": FORMATS["po"][1],
    "catalogues.po:read_compiled": ".mo",
}
# Translating these line by line would destroy them.
_UNSUPPORTED = {
    "a PDF": ".pdf",
    "YAML": ".yaml .yml",
    "XML": ".resx .resw .svg .plist .stringsdict .ts .dita .xaml .rss .ttml .sgm .sgml .fodt",
    "an office file": ".doc .docm .dot .dotx .odt .ods .odp .ott .ppt .pptx .xls .xlsm .rtf .pages",
    "an e-book": ".epub .mobi",
    "settings or strings": ".toml .ini .properties .strings .xcstrings .ftl .json5 .jsonc",
    "markup": ".rst .tex .adoc .asciidoc .ipynb .org .textile .wiki .typst .texi .rmd .qmd",
    "scripture with markers": ".usfm .sfm .usx .osis",
    "a template": ".php .erb .ejs .njk .jinja .jinja2 .j2 .hbs .twig .liquid .vue .svelte .astro",
    "a program": ".py .js .mjs .jsx .tsx .css .scss .java .sql",
    "subtitles": ".ass .ssa .sbv",
}
_UNSUPPORTED_STARTS = {"<?xml ": "XML", "\\id ": "scripture with markers", "{\\rtf": "RTF"}
# Files with messages to translate, and their translations beside them.
BILINGUAL = [".mo", *FORMATS["po"][1].split(), *FORMATS["xliff"][1].split()]


def _key_of(table: dict[str, str], file: Input) -> str | None:
    return next((key for key, endings in table.items() if file.suffix in endings.split()), None)


def _load(name: str) -> Any:
    module, _, member = name.partition(":")
    return getattr(import_module(f"nmt.formats.{module}"), member)


def in_format(file: Input, name: str | None) -> Input:
    """The file, to be read in the format that --format names whatever its ending is."""
    if name is None:
        return file
    if (wanted := str(name).lower()) not in FORMATS:
        raise ConfigError(f"--format {name} is unknown. {suggestion(wanted, list(FORMATS))}")
    return replace(file, ending=FORMATS[wanted][1].split()[0])


def format_of(file: Input) -> str:
    """The name of the format that a file's ending stands for. Any other ending is "text"."""
    # .arb is Flutter's format for strings, and also the code of Standard Arabic.
    if file.suffix == ".arb" and file.is_rereadable and not file.begins_with("{"):
        return "text"
    return _key_of({name: endings for name, (_, endings) in FORMATS.items()}, file) or "text"


def unsupported_kind(file: Input) -> str | None:
    """For a structured file that we cannot translate, what to call it in the refusal."""
    if kind := _key_of(_UNSUPPORTED, file):
        return kind
    starts = _UNSUPPORTED_STARTS.items() if file.is_rereadable else ()
    return next((kind for start, kind in starts if file.begins_with(start)), None)


def corpus_reader(file: Input) -> Callable[[Input, ReadOptions], PairStream] | None:
    """The function that reads this file as a corpus. None for plain text."""
    return _load(name) if (name := _key_of(_CORPORA, file)) else None


def document_reader(file: Input) -> Callable[[Input, ReadOptions], Document] | None:
    """The class that reads this file as a document. None for plain text and corpus-only formats."""
    return _load(name) if (name := FORMATS[format_of(file)][0]) else None

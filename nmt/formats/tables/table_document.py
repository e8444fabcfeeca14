"""A table as a document. Only its header, or the user, says which column is translated."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nmt.datatypes import Message, Translation
from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats.base import Document, Place, ReadOptions
from nmt.formats.columns import find_column, heading_languages, heading_side
from nmt.formats.tables.csv_dialect import as_text, find_dialect
from nmt.formats.tables.spreadsheets import Table
from nmt.text import languages

_NUMBER = re.compile(r"[\W\d]*\d[\W\d]*")


class TableDocument(Document):
    """Given two columns, it fills the second one's empty cells. Given one, it replaces its text."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self._file = file
        self._dialect = find_dialect(file, options.separator)
        self._rows = list(self._dialect.rows(file))
        table = Table(iter(self._rows), options, str(file))
        if options.header is None and not table.header and _has_words_over_numbers(table):
            table = Table(iter(self._rows), replace(options, header=True), str(file))
        choose = _named_by_the_user if options.columns else _named_by_the_header
        self._source, self._target, heading = choose(table, options)
        self._changed: dict[int, list[str]] = {}
        data = list(table.data())
        if self._target == table.width:
            if wide := next((row for row in data if len(row.cells) > table.width), None):
                raise DataError(f"{file}, line {wide.line}: this row has more cells than others.")
            self._changed = {row.line: [*row.cells, ""] for row in data}
            if table.header:
                self._changed[table.header.line] = [*table.header.cells, as_text(heading)]
        self._todo = [
            (row.line, cells)
            for row in data
            if (cells := self._changed.get(row.line, row.cells))[self._source].strip()
            and (self._target == self._source or not cells[self._target].strip())
        ]

    def segments(self) -> list[Message]:
        return [Message(cells[self._source]) for _, cells in self._todo]

    def places(self) -> list[Place]:
        return [Place(line, "td") for line, _ in self._todo]

    def render(self, translations: Sequence[Translation]) -> bytes:
        changed = dict(self._changed)
        for (line, cells), new in zip(self._todo, translations, strict=True):
            changed[line] = [*cells[: self._target], as_text(new.text), *cells[self._target + 1 :]]
        lines = [
            self._dialect.line(changed[row.line]) if row.line in changed else row.raw
            for row in self._rows
        ]
        return self._file.with_same_line_ends(lines)


def _has_words_over_numbers(table: Table) -> bool:
    """Does a column of numbers begin with a word? Then that row is the header."""
    columns = zip(*(row.cells for row in table.head if len(row.cells) == table.width), strict=True)
    return any(
        rest and any(map(str.isalpha, first)) and all(map(_NUMBER.fullmatch, rest))
        for first, *rest in columns
    )


def _named_by_the_user(table: Table, options: ReadOptions) -> tuple[int, int, str]:
    """The source column, the target column, and the heading for one that is added."""
    assert options.columns
    if len(options.columns) > 2:
        raise ConfigError("--columns takes the column to translate, and one to write into.")
    source = find_column(options.columns[0], table.headings, table.where)
    last = str(options.columns[-1])
    try:
        return source, find_column(last, table.headings, table.where), ""
    except ConfigError:
        if last.isdecimal() and int(last) != table.width + 1:
            raise
        return source, table.width, (options.target_lang or "") if last.isdecimal() else last


def _named_by_the_header(table: Table, options: ReadOptions) -> tuple[int, int, str]:
    """A side's column is named for its language, or else as the source or the translation."""
    codes = [code or "" for code in heading_languages(table.headings, options)]
    sources, targets = (
        languages.best_matches(language, codes)
        or [i for i, x in enumerate(table.headings) if heading_side(x) == side and not codes[i]]
        for side, language in enumerate(options.direction)
    )
    if len(sources) == 1 and len(targets) <= 1 and sources != targets:
        return sources[0], *(
            (targets[0], "") if targets else (table.width, options.target_lang or "translation")
        )
    first = ", ".join(x[:30] for x in (table.header or table.head[0]).cells[:12])
    raise ConfigError(
        f"{table.where} begins with {first}, which doesn't say what to translate. Give --columns A "
        "to replace column A, or --columns A B to fill B from it, by names or numbers."
    )

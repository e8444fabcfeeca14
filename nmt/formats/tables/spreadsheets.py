"""Tables (CSV, TSV and xlsx): finding the header and the columns, as a corpus or a document."""

import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from nmt.datatypes import ApprovedPair, Direction, Entry
from nmt.errors import ConfigError, DataError
from nmt.events import Note
from nmt.files import Input, reason
from nmt.formats import aligned_pairs, archive
from nmt.formats.base import PairStream, ReadOptions, of_one_direction, oriented
from nmt.formats.columns import (
    PickedColumns,
    looks_like_header,
    pick_columns,
)
from nmt.formats.tables.csv_dialect import Row, as_typed, find_dialect, is_declaration
from nmt.formats.translated_files import FilePair, languages_in_paths
from nmt.text import languages

_HEAD_ROWS = 200
_MOST_TITLES = 10
_CONTEXT = ("context", "msgctxt")
_NOT_TEXT = re.compile(r"[\W\d]*|\S*[\d_]\S*|https?://\S+|CC[- ]BY.*|CC0.*", re.DOTALL)


def _filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _is_word_list(rows: list[Row]) -> bool:
    """Is it mostly single words, any of which might look like a language's code?"""
    return 2 * sum(all(len(cell.split()) < 2 for cell in row.cells) for row in rows) > len(rows)


def _with_language_cells(rows: list[Row]) -> list[Row]:
    """The rows below any titles, if each has its two languages, as DeepL's do: Hund,dog,DE,EN."""

    def has_them(row: Row) -> bool:
        named = list(map(languages.named_by, row.cells[2:4]))
        return len(named) == 2 and all(x and x.certain for x in named)

    data = list(itertools.dropwhile(lambda row: not has_them(row), rows))
    is_enough = len(data) == len(rows) or (len(data) > 1 and len(rows) - len(data) <= _MOST_TITLES)
    return data if is_enough and all(map(has_them, data)) else []


class Table:
    """A table's rows, separated into titles (which are dropped), an optional header, and data."""

    def __init__(self, rows: Iterator[Row], options: ReadOptions, name: str) -> None:
        self.name, self._options = name, options
        rows = (row for row in rows if _filled_cells(row) and not is_declaration(row))
        head = list(itertools.islice(rows, _HEAD_ROWS))
        if not head:
            raise DataError(f"{name} is empty. Give a table with a column for each language.")
        self.width = Counter(len(row.cells) for row in reversed(head)).most_common(1)[0][0]
        full = min(self.width, max(2, Counter(map(_filled_cells, head)).most_common(1)[0][0]))
        self.header = None
        words = _is_word_list(head[1:])
        with_languages = [] if options.header else _with_language_cells(head)
        self._names_languages, head = bool(with_languages), with_languages or head
        may_have_header = options.header is not False and not self._names_languages
        for index, row in enumerate(head[:_MOST_TITLES] if may_have_header else []):
            if looks_like_header(row.cells, options, words) or (
                options.header and _filled_cells(row) >= full
            ):
                self.header, head = row, head[index + 1 :]
                self.width = len(row.cells)
                break
            if _filled_cells(row) >= full and len(row.cells) == self.width:
                break
        self.headings = [x.strip() for x in self.header.cells] if self.header else [""] * self.width
        self.where = f"{name}, line {(self.header or head[0]).line}: the table"
        self.head, self._rest = head, rows

    def text_columns(self) -> list[int]:
        """The columns that hold sentences, as opposed to ids, addresses, codes or licences."""
        columns = []
        for index in range(self.width):
            cells = [x for row in self.head if (x := "".join(row.cells[index : index + 1]).strip())]
            label = len(cells) > 3 and len(set(cells)) == 1
            if 2 * sum(not _NOT_TEXT.fullmatch(cell) for cell in cells) > len(cells) and not label:
                columns.append(index)
        return columns if self.width > 2 else list(range(self.width))

    def data(self) -> Iterator[Row]:
        """The rows of data, each padded to the table's width."""
        for row in itertools.chain(self.head, self._rest):
            if any(cell.strip() for cell in row.cells[self.width :]) and not self._options.columns:
                raise DataError(
                    f"{self.name}, line {row.line}: this row has {len(row.cells)} cells where "
                    f"others have {self.width}. Quote text that holds the separator, or pick "
                    "columns with --columns."
                )
            if self.header is None or row.cells != self.header.cells:
                yield row._replace(cells=row.cells + [""] * (self.width - len(row.cells)))

    def pair_stream(self) -> PairStream:
        """The table as a corpus."""
        if self.width < 2:
            raise DataError(
                f"{self.where} has one column. Give a file for each language, or one with both "
                "in columns; --separator names what stands between them."
            )
        if not self.head:
            raise DataError(f"{self.where} has a header, but no rows below it.")
        if self._names_languages and not self._options.columns:
            return self._pairs_by_language_cells()
        sides = pick_columns(self.headings, self._options, self.where, self.text_columns())
        if not self.header:
            self.head = list(itertools.dropwhile(lambda row: len(row.cells) == 1, self.head))
        named = (i for i, heading in enumerate(self.headings) if heading.casefold() in _CONTEXT)
        context = next((i for i in named if i not in (sides.source, sides.target)), None)

        if aligned := aligned_pairs.columns(self.headings):
            return self._aligned_pairs(sides, *aligned)

        def entry(row: Row) -> Entry:
            pair = row.cells[sides.source], row.cells[sides.target]
            row_context = None if context is None else as_typed(row.cells[context])
            approved = ApprovedPair(as_typed(pair[0]), as_typed(pair[1]), row_context)
            return Entry(
                *pair, self.name, row.line, None if approved == (*pair, None) else (approved,)
            )

        return PairStream(map(entry, self.data()), sides.source_lang, sides.target_lang)

    def _aligned_pairs(self, sides: PickedColumns, confidence: int, *places: int) -> PairStream:
        """A table that `nmt align` wrote. The paths in its first row may name its languages."""

        def entry(row: Row) -> Entry:
            source, target = (as_typed(row.cells[at]) for at in (sides.source, sides.target))
            chance = aligned_pairs.confidence_in(row.cells[confidence], self.name, row.line)
            return Entry(source, target, self.name, row.line, confidence=chance)

        found = Direction(sides.source_lang, sides.target_lang)
        if len(places) == 2 and self.headings[sides.source].casefold() == "source":
            names = (row.cells[at].rpartition(":")[0] for row in self.head[:1] for at in places)
            if len(files := [Input(Path(name)) for name in names if name]) == 2:
                named = languages_in_paths(FilePair(*files), self._options)
                found = named if any(named) else found
        return oriented(map(entry, self.data()), *found, self._options, self.where)

    def _pairs_by_language_cells(self) -> PairStream:
        """The rows of the one pair of languages that is wanted, or else the only one there."""
        groups: dict[Direction, list[Entry]] = {}
        for row in self.data():
            direction = Direction(*map(languages.tag, row.cells[2:4]))
            groups.setdefault(direction, []).append(
                Entry(row.cells[0], row.cells[1], self.name, row.line)
            )
        return of_one_direction(groups, self._options, self.where)


_Reader = Callable[[Table, ReadOptions], PairStream]


def _pairs_of(table: Table, _: ReadOptions) -> PairStream:
    return table.pair_stream()


def read(file: Input, options: ReadOptions, pairs_of: _Reader = _pairs_of) -> PairStream:
    rows = find_dialect(file, options.separator).rows(file)
    return pairs_of(Table(rows, options, str(file)), options)


def read_workbook(file: Input, options: ReadOptions, pairs_of: _Reader) -> PairStream:
    """Open an xlsx file as a corpus: every sheet that has the same languages as its first table."""
    tables, problems, passed_over = [], [], list[str]()
    for title, rows in _sheets(file):
        try:
            table = Table(rows, options, f"{file}, sheet {title}")
            tables.append((table, pairs_of(table, options)))
        except (DataError, ConfigError) as problem:
            problems.append(problem)
            passed_over += [] if "is empty" in str(problem) else [str(problem)]
        else:
            if table.header:
                found = tables[-1][1]
                options = replace(
                    options, source_lang=found.source_lang, target_lang=found.target_lang
                )
    if not tables:
        raise problems[0]
    headed = [pair_stream for table, pair_stream in tables if table.header]
    if headed:
        passed_over += (
            f"{x.name} has no header, as other sheets do." for x, _ in tables if not x.header
        )
    for cause in passed_over:
        options.listener(Note(f"A sheet is passed over. {cause}", warning=True))
    headed = headed or [pair_stream for _, pair_stream in tables]
    entries = itertools.chain.from_iterable(pair_stream.entries for pair_stream in headed)
    return replace(headed[0], entries=entries)


def _cell_text(value: object) -> str:
    """A cell as text. Excel escapes some characters, such as a carriage return as _x000D_."""
    from openpyxl.utils.escape import unescape

    text = "" if value is None else unescape(str(value))
    return str(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _sheets(file: Input) -> list[tuple[str, Iterator[Row]]]:
    import openpyxl

    with file.open() as stream:
        data = io.BytesIO(stream.read())
    archive.check_limits(data, str(file))
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
            sheets = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs declare a size that is too small.
                values = [list(map(_cell_text, row)) for row in sheet.values]
                width = max(map(len, values), default=0)
                rows = (Row(n, x + [""] * (width - len(x))) for n, x in enumerate(values, 1))
                sheets.append((sheet.title, iter(list(rows))))
    except Exception as error:  # The library lets the errors of each of its parsers through.
        raise DataError(
            f"{file} is not a readable workbook ({reason(error).splitlines()[0]}). Save it again."
        ) from None
    return sheets

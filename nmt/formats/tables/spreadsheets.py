"""Tables (CSV, TSV and xlsx): finding the header and the columns, as a corpus or a document."""

import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nmt.datatypes import ApprovedPair, Direction, Entry, Message, Translation
from nmt.errors import ConfigError, DataError
from nmt.files import Input, reason
from nmt.formats import aligned_pairs, archive
from nmt.formats.base import Document, PairStream, Place, ReadOptions, oriented
from nmt.formats.columns import (
    PickedColumns,
    find_column,
    heading_languages,
    looks_like_header,
    pick_columns,
)
from nmt.formats.tables.csv_dialect import Row, as_text, as_typed, find_dialect, is_declaration
from nmt.formats.translated_files import FilePair, languages_in_paths
from nmt.text import languages
from nmt.text.directions import describe_directions, matching_directions

_HEAD_ROWS = 200
_MOST_TITLES = 10
_CONTEXT = ("context", "msgctxt")
_NOT_TEXT = re.compile(r"[\W\d]*|\S*[\d_]\S*|https?://\S+|CC[- ]BY.*|CC0.*", re.DOTALL)


def _filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _is_word_list(rows: list[Row]) -> bool:
    """Is it mostly single words, any of which might look like a language's code?"""
    return 2 * sum(all(len(cell.split()) < 2 for cell in row.cells) for row in rows) > len(rows)


def _has_language_cells(rows: list[Row]) -> bool:
    """Does each row end in its two languages, as in DeepL's glossaries: Hund,dog,DE,EN?"""
    return all(
        len(row.cells) == 4
        and all((x := languages.named_by(y)) and x.certain for y in row.cells[2:])
        for row in rows
    )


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
        self._names_languages = not options.header and _has_language_cells(head)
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
            chance = aligned_pairs.confidence_in(row.cells[confidence])
            return Entry(source, target, self.name, row.line, confidence=chance)

        found = Direction(sides.source_lang, sides.target_lang)
        if len(places) == 2 and (sides.source, sides.target) == (0, 1):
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
        wanted, present = self._options.direction, list(groups)
        found = matching_directions(wanted, present) or matching_directions(
            wanted.reversed(), present
        )
        if len(found) != 1:
            raise DataError(
                f"{self.where} has {describe_directions(present)}. Choose one with --source-lang "
                "and --target-lang."
            )
        return oriented(iter(groups[found[0]]), *found[0], self._options, self.where)


def read(file: Input, options: ReadOptions) -> PairStream:
    return Table(find_dialect(file, options.separator).rows(file), options, str(file)).pair_stream()


def read_workbook(file: Input, options: ReadOptions) -> PairStream:
    """Open an xlsx file as a corpus: every sheet that has the same languages as its first table."""
    tables, problems = [], []
    for title, rows in _sheets(file):
        try:
            table = Table(rows, options, f"{file}, sheet {title}")
            tables.append((table, table.pair_stream()))
        except (DataError, ConfigError) as problem:
            problems.append(problem)
        else:
            if table.header:
                found = tables[-1][1]
                options = replace(
                    options, source_lang=found.source_lang, target_lang=found.target_lang
                )
    if not tables:
        raise problems[0]
    headed = [pair_stream for table, pair_stream in tables if table.header] or [
        x for _, x in tables
    ]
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


class TableDocument(Document):
    """Given two columns, it fills the second one's empty cells. Given one, it replaces its text."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self._file = file
        self._dialect = find_dialect(file, options.separator)
        self._rows = list(self._dialect.rows(file))
        table = Table(iter(self._rows), options, str(file))
        self._source, self._target, heading = self._columns(table, options)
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

    @staticmethod
    def _columns(table: Table, options: ReadOptions) -> tuple[int, int, str]:
        """The source column, the target column, and the heading for one that is added."""
        if options.columns and len(options.columns) > 2:
            raise ConfigError("--columns takes the column to translate, and one to write into.")
        if options.columns:
            source = find_column(options.columns[0], table.headings, table.where)
            last = str(options.columns[-1])
            try:
                return source, find_column(last, table.headings, table.where), ""
            except ConfigError:
                if last.isdecimal() and int(last) != table.width + 1:
                    raise
                return (
                    source,
                    table.width,
                    (options.target_lang or "") if last.isdecimal() else last,
                )
        codes = [code or "" for code in heading_languages(table.headings, options)]
        sources = languages.best_matches(options.source_lang, codes)
        if len(sources) == 1 and not languages.is_among(options.target_lang, codes):
            return sources[0], table.width, options.target_lang or "translation"
        if len(texts := table.text_columns()) == 1 and not table.header:
            return texts[0], texts[0], ""
        sides = pick_columns(
            table.headings, options, table.where, texts if table.width == 2 else []
        )
        if table.width == 2 and all(all(map(str.strip, row.cells)) for row in table.head):
            raise ConfigError(f"{table.where} has no empty cell. Name a column with --columns.")
        return sides.source, sides.target, ""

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

"""CSV and TSV: detects a file's separator and quoting, and reads and writes its rows.

Each of tab, semicolon, comma and bar is tried on the first rows. For `de;en` above `Ja, gut;Fine`,
the semicolon gives every row two cells and the comma does not, so the semicolon wins. A tie is
refused. CleverCSV 0.8.5 did no better on files as people save them: it splits a one-column file at
its commas, and fails on a NUL.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

from nmt.errors import ConfigError, DataError
from nmt.files import MAX_LINE_CHARS, Input

MAX_COLUMNS = 2000

_SEPARATORS = "\t;,|"
_HEAD_ROWS = 200
_DECLARATION = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_QUOTED_WORD = re.compile(r"'[^\s']+'(?!\w)")
_NUMBER = re.compile(r"[-+][\d.,]*")


class Row(NamedTuple):
    line: int
    cells: list[str]
    # The lines that the row was read from, in a text file.
    raw: str = ""


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would take for a formula."""
    risky = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return "'" + cell if risky else cell


def as_typed(cell: str) -> str:
    """Undo `as_text`. An apostrophe that is closed at once, as in '-', is a quotation mark."""
    guarded = cell[:1] == "'" and as_text(cell[1:]) == cell and not _QUOTED_WORD.match(cell)
    return cell[1:] if guarded else cell


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True

    def rows(self, file: Input) -> Iterator[Row]:
        for row in self._rows(file):
            if len(row.cells) > MAX_COLUMNS:
                raise DataError(
                    f"{file}, line {row.line}: this row has {len(row.cells):,} cells, and the "
                    f"limit is {MAX_COLUMNS:,}. Keep only the columns with text."
                )
            yield row

    def _rows(self, file: Input) -> Iterator[Row]:
        if not self.quoted:
            for number, line in enumerate(file.lines(), 1):
                yield Row(number, line.split(self.separator), line)
            return
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in file.lines():
                taken.append(line)
                yield line.replace("\r", " ") + "\n"

        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
        reader = csv.reader(lines(), delimiter=self.separator, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                yield Row(reader.line_num - len(taken) + 1, cells, "\n".join(taken))
                taken.clear()
        except csv.Error as error:
            cause = f"a quoted cell is broken ({error})"
            if "limit" in str(error):
                cause = f"a quoted cell is over the limit of {MAX_LINE_CHARS:,} characters"
            raise DataError(
                f"{file}, line {reader.line_num - len(taken) + 1}: {cause}. Put each whole cell in "
                "quotes and double those inside it, or name another --separator."
            ) from None

    def line(self, cells: Sequence[str]) -> str:
        """A row without its line end."""
        if not self.quoted:
            return self.separator.join(cells)
        out = io.StringIO()
        csv.writer(out, delimiter=self.separator).writerow(cells)
        return out.getvalue().removesuffix("\r\n")


def find_dialect(file: Input, separator: str | None) -> Dialect:
    """Detect the dialect. Unless it is given or declared, the most regular separator wins."""
    first = next(file.lines(), "")
    if separator is None and (declared := _DECLARATION.fullmatch(first)):
        separator = declared[1]
    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ConfigError(f"--separator takes one character, or the word tab, not {separator!r}.")
    if separator is None:
        fits = {x: _regularity(Dialect(x), file) for x in _SEPARATORS}
        # Between tabs, a quotation mark may well be text.
        fits["\t"] = max(fits["\t"], _regularity(Dialect("\t", quoted=False), file))
        if max(fits.values()) == (0, 0, 0):  # If that is for too many columns, say so.
            for x in _SEPARATORS:
                next(Dialect(x, quoted=False).rows(file), None)
        usual = "," if file.suffix == ".csv" else "\t"
        best = [x for x, fit in fits.items() if fit == max(fits.values()) > (0.5, 0, 0)]
        # Sentences hold commas, but hardly ever tabs.
        best = ["\t"] if fits["\t"][0] > 0.5 else best or [usual]
        if len(best) > 1:
            raise DataError(
                f"{file}, line 1: its columns could be separated by {' or '.join(map(repr, best))}"
                ". Say which with --separator."
            )
        separator = best[0]
    return Dialect(separator, separator != "\t" or _tabs_are_quoted(file))


def _regularity(dialect: Dialect, file: Input) -> tuple[float, int, int]:
    """How well a dialect fits, as a key to sort by.

    The key is the share of rows that have the usual number of cells (0 if that is one), then
    whether all rows parse, and then minus the number of title rows.
    """
    widths, whole = [], 1
    try:
        for row in itertools.islice(dialect.rows(file), _HEAD_ROWS):
            if any(row.cells) and not is_declaration(row):
                widths.append(len(row.cells))
    except DataError:
        whole = 0
    # Titles above the table say nothing against a separator, unless most rows are like them.
    table = list(itertools.dropwhile(lambda width: width == 1, widths))
    if not table or len(widths) - len(table) > 3:
        return 0, 0, 0
    width, count = Counter(table).most_common(1)[0]
    return count / (len(table) + 1 - whole) if width > 1 else 0, whole, len(table) - len(widths)


def is_declaration(row: Row) -> bool:
    """Is this Excel's first line `sep=;`?"""
    return row.line == 1 and _DECLARATION.fullmatch(row.raw) is not None


def _tabs_are_quoted(file: Input) -> bool:
    """Are quotation marks in this TSV syntax? Only if it uses them as a spreadsheet does."""
    evidence = False
    try:
        for _, cells, raw in Dialect("\t").rows(file):
            if '"' not in raw:
                continue
            for cell in filter(None, cells):
                enclosed = '"' + cell.replace('"', '""') + '"' in raw
                if ('"' in cell and not enclosed) or ("\t" in cell and "\n" in cell):
                    return False
                evidence = evidence or (enclosed and any(mark in cell for mark in '"\t\n'))
        return evidence or all(
            cell.startswith('"') or not cell or _NUMBER.fullmatch("+" + cell)
            for row in itertools.islice(Dialect("\t", False).rows(file), _HEAD_ROWS)
            for cell in row.cells
        )
    except DataError:
        return False


def write_pairs(
    stream: IO[bytes], pairs: Iterable[Sequence[str | None]], headings: list[str]
) -> None:
    """Write a TSV that reads back unchanged, except that a cell of several lines loses its tabs."""
    rows = ([x or "" for x in pair[: len(headings)]] for pair in pairs)
    safe = ([x.replace("\t", " ") if "\n" in x else x for x in cells] for cells in rows)
    stream.writelines(line.encode() for line in tsv_lines(itertools.chain([headings], safe)))


def tsv_lines(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Rows as lines of TSV that are safe to open in a spreadsheet."""
    for cells in rows:
        yield Dialect("\t").line([as_text(cell) for cell in cells]) + "\n"

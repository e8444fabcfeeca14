"""The review file as a table. A row counts once its translation is edited, or it is approved."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from nmt.datatypes import Direction, Entry
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.aligned_pairs import NO, YES
from nmt.formats.base import PairStream, ReadOptions, of_one_direction
from nmt.formats.review.rows import ReviewRow, entry_of, fingerprint
from nmt.formats.tables import spreadsheets
from nmt.formats.tables.csv_dialect import as_text, as_typed

_HEADINGS = (
    "place source translation approved origin confidence nearest_source nearest_translation key "  # noqa: SIM905
    "languages draft".split()
)
_YES, _NO = YES | {"1"}, NO | {"", "0"}


def written(rows: Iterable[ReviewRow]) -> bytes:
    def cells(row: ReviewRow) -> list[str]:
        source, translation = row.tagged()
        about = ["", row.translation.origin, row.confidence, *row.nearest, row.context or ""]
        return [
            row.place,
            source,
            translation,
            *about,
            str(row.direction),
            fingerprint(translation),
        ]

    def cell(text: str) -> str:
        # A cell with both a tab and a line break would make the quoting ambiguous.
        text = as_text(
            text.replace("\r", "").replace("\t", " ") if "\n" in text else text.replace("\r", " ")
        )
        return '"' + text.replace('"', '""') + '"' if {*text} & {*'"\t\n'} else text

    lines = ("\t".join(map(cell, x)) + "\n" for x in itertools.chain([_HEADINGS], map(cells, rows)))
    return "".join(lines).encode(errors="backslashreplace")


def is_one(headings: Sequence[str]) -> bool:
    names = set(map(_name, headings))
    return {"source", "translation"} <= names and len(names & {*_HEADINGS[3:]}) >= 3


def _name(heading: str) -> str:
    return heading.strip().casefold().replace(" ", "_")


def read(file: Input, options: ReadOptions) -> PairStream:
    """Open a review file, or else any other table."""
    return spreadsheets.read(file, options, pairs_of)


def read_workbook(file: Input, options: ReadOptions) -> PairStream:
    return spreadsheets.read_workbook(file, options, pairs_of)


def pairs_of(table: spreadsheets.Table, options: ReadOptions) -> PairStream:
    if not is_one(table.headings) or not table.head:
        return table.pair_stream()
    names, file = list(map(_name, table.headings)), table.name
    if "draft" not in names:
        raise DataError(f"{file} lacks its column `draft`, which shows the rows that were edited.")
    groups: dict[Direction, list[Entry]] = {}
    for row in table.data():
        cells = defaultdict(str, zip(names, map(as_typed, row.cells), strict=False))
        mark, draft = (cells[name].strip().casefold() for name in ("approved", "draft"))
        if not draft and mark not in _YES:  # It is no row of ours, but a note or a sum.
            continue
        if mark not in _NO | _YES:
            raise DataError(
                f"{file}, line {row.line}: under `approved`, write x or nothing, not {mark!r}."
            )
        texts = cells["source"], cells["translation"], cells["key"]
        entry = entry_of(*texts, mark in _YES or fingerprint(texts[1]) != draft, file, row.line)
        codes = (x if x != "?" else None for x in cells["languages"].strip().partition(" to ")[::2])
        direction = Direction(*codes) if cells["languages"] else next(iter(groups), Direction())
        groups.setdefault(direction, []).append(entry)
    return of_one_direction(groups or {Direction(): []}, options, file)

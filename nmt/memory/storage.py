"""Writes a memory, from a corpus or from corrections, and reads its pairs back out."""

import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.datatypes import ApprovedPair, Pair
from nmt.memory import keys
from nmt.memory.database import IN_FORCE, INDEXES, Row, changing, reading, select, size

_PAGE = 500
_INSERT = "INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


class Learned(NamedTuple):
    """How many corrections were added, and how many earlier ones were taken back."""

    added: int
    taken_back: int


def _values(pair: ApprovedPair, count: int, learned: int, serial: int, held_out: int) -> tuple:
    texts = (unicodedata.normalize("NFC", text or "") for text in pair)
    filing = (keys.key(pair.source), *keys.head_and_tail(pair.source))
    return (*texts, count, learned, serial, held_out, *filing)


def store_corpus(
    path: Path, pairs: Iterable[tuple[ApprovedPair, int, bool]], earlier: Path | None
) -> tuple[int, int]:
    """Fill a memory from a corpus, after copying an `earlier` model's memory in if there is one.

    `pairs` has each pair with its count and whether it was held out. Corrections that were made
    while the model was training stay. Returns the numbers of pairs and of corrections.
    """
    with changing(path) as database:
        for name in INDEXES:  # Sorting once is far quicker than keeping them sorted.
            database.execute(f"DROP INDEX {name}")
        database.execute("DELETE FROM pairs WHERE NOT learned")
        serial = 1 + _copy_from(database, earlier) if earlier else 0
        rows = (_values(pair, count, False, serial, held_out) for pair, count, held_out in pairs)
        database.executemany(_INSERT, rows)
        for statement in INDEXES.values():
            database.execute(statement)
        database.execute(
            """DELETE FROM pairs WHERE NOT learned AND serial < :new AND EXISTS (
                SELECT 1 FROM pairs AS other WHERE other.key = pairs.key AND other.serial = :new
                AND NOT other.learned AND other.target = pairs.target
                AND other.context = pairs.context)""",
            {"new": serial},
        )
        counts = "SELECT count(*), (SELECT count(*) FROM pairs WHERE learned) FROM pairs"
        return database.execute(counts).fetchone()


def _copy_from(database: sqlite3.Connection, earlier: Path) -> int:
    """Copy another memory's rows in, and return their highest serial number."""
    corrected, highest = {row.key for row in select(database, "learned")}, 0
    for row in _rows_in_pages(earlier, "1"):
        if not (row.learned and row.key in corrected):
            pair = ApprovedPair(row.source, row.target, row.context)
            values = _values(pair, row.copies, row.learned, row.serial, row.held_out)
            database.execute(_INSERT, values)
            highest = max(highest, row.serial)
    return highest


def learn(path: Path, pairs: Iterable[ApprovedPair]) -> Learned:
    """Store corrections, all or none of them.

    Each replaces the earlier corrections of its source: those with its context if it has one, and
    else all. An empty translation only takes those back.
    """
    latest = {(keys.key(pair.source), pair.source, pair.context): pair for pair in pairs}
    added = [pair for pair in latest.values() if pair.target.strip()]
    with changing(path) as database:
        highest = "SELECT coalesce(max(serial), 0) FROM pairs WHERE learned"
        serial, taken_back = database.execute(highest).fetchone()[0] + 1, 0
        for (key, _, context), pair in latest.items():
            removed = database.execute(
                "DELETE FROM pairs INDEXED BY by_key "
                "WHERE key = ? AND learned AND context = coalesce(?, context)",
                (key, context and unicodedata.normalize("NFC", context)),
            )
            taken_back += removed.rowcount > 0 and not pair.target.strip()
        database.executemany(_INSERT, (_values(pair, 1, True, serial, False) for pair in added))
    return Learned(len(added), taken_back)


def survey(path: Path, only_learned: bool) -> tuple[int, bool]:
    """How many pairs `approved` would give, and whether any of them has a context."""
    count, contexts = 0, False
    for pair in approved(path, only_learned):
        count, contexts = count + 1, contexts or bool(pair.context)
    return count, contexts


def approved(path: Path, only_learned: bool) -> Iterator[ApprovedPair]:
    """The pairs that nothing has replaced, oldest first."""
    for row in _rows_in_pages(path, "learned" if only_learned else IN_FORCE):
        yield ApprovedPair(row.source, row.target, row.context or None)


def _rows_in_pages(path: Path, condition: str) -> Iterator[Row]:
    """Read a few rows at a time, so that a writer need not wait for the end."""
    with reading(path) as database:
        page, last = f"id > ? AND {condition} ORDER BY id LIMIT {_PAGE}", -1
        while database and (rows := select(database, page, last)):
            yield from rows
            last = rows[-1].id


def sample(path: Path | None, count: int, seed: int) -> list[Pair]:
    """Up to `count` random pairs, of those that were neither replaced nor held out."""
    found: list[Pair] = []
    with reading(path) as database:
        if database is None:
            return found
        total = size(database)
        ids = np.random.default_rng(seed).choice(total, min(total, 2 * count), replace=False)
        for number in (ids + 1).tolist():
            rows = select(database, f"id = ? AND NOT held_out AND {IN_FORCE}", number)
            found += [(keys.without_marks(x.source), keys.without_marks(x.target)) for x in rows]
            if len(found) == count:
                break
    return found

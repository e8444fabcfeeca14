"""Reads the pairs of one direction from an open memory."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from nmt.datatypes import ApprovedPair
from nmt.memory import keys
from nmt.memory.database import damaged, explained

# Of the entries for one source, so many of the commonest and newest are looked at.
_MOST_ENTRIES = 64
_PAGE = 500


class Row(NamedTuple):
    id: int
    source: str
    target: str
    context: str
    copies: int
    held_out: int

    @property
    def pair(self) -> ApprovedPair:
        return ApprovedPair(self.source, self.target, self.context or None)


def checksum(source: str, target: str, context: str) -> int:
    return zlib.crc32(f"{source}\0{target}\0{context}".encode())


class Store:
    """A row whose text has changed on the disk is an error."""

    # A stranger's file may hold a value of any type in any column.
    _COLUMNS = (
        "id, CAST(source AS TEXT), CAST(target AS TEXT), CAST(context AS TEXT), count + 0, "
        "held_out + 0"
    )

    def __init__(self, database: sqlite3.Connection, path: Path, direction: int) -> None:
        self.database, self.path, self.direction = database, path, direction
        self.scope = f"direction = {direction}"

    def query(self, statement: str, values: Any = ()) -> list[Any]:
        """Several files are open at once, so an error is given its file here."""
        try:
            return self.database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise explained(error, self.path) from None

    def select(self, condition: str, *values: object) -> list[Row]:
        statement = (
            f"SELECT {self._COLUMNS}, checksum FROM pairs WHERE {self.scope} AND {condition}"
        )
        rows = []
        for *columns, recorded in self.query(statement, values):
            rows.append(row := Row._make(columns))
            if checksum(row.source, row.target, row.context) != recorded:
                raise damaged(self.path, f"the checksum of its pair {row.id} is wrong")
        return rows

    def filed_with(self, text: str, key: int) -> list[Row]:
        """The entries that may be for this text, which has this key."""
        rows = self.select(f"key = ? LIMIT {_MOST_ENTRIES}", key)
        if len(rows) < _MOST_ENTRIES:  # Sorting would take as long again, even with no rows.
            return rows
        return self.select(f"key = ? ORDER BY count DESC, id DESC LIMIT {_MOST_ENTRIES}", key)

    def in_context(self, text: str, context: str) -> list[Row]:
        """As `filed_with`, for one context. A source may have thousands of those."""
        return self.select(
            f"key = ? AND context = ? LIMIT {_MOST_ENTRIES}", keys.key(text), context
        )

    def size(self) -> int:
        """At least how many pairs there are. Counting them exactly would read the whole file."""
        return int(self.query("SELECT coalesce(max(id), 0) FROM pairs")[0][0])

    def rows(self) -> Iterator[Row]:
        """All of them, oldest first. A few are read at a time, so that a writer need not wait."""
        page, last = f"SELECT id FROM pairs WHERE {self.scope} AND id > ? ORDER BY id LIMIT ?", -1
        while ids := self.query(page, (last, _PAGE)):
            yield from self.select("id > ? AND id <= ? ORDER BY id", last, ids[-1][0])
            last = ids[-1][0]

    def revision(self) -> tuple[object, str]:
        """What changes whenever the pairs do, and the weights that its guides were made with."""
        ((revision, weights),) = self.query("SELECT revision, weights FROM about LIMIT 1")
        return revision, weights


class Stores(NamedTuple):
    """What one direction of a model remembers. Newer `corrections` come first."""

    corrections: list[Store]
    corpus: Store | None

    @property
    def all(self) -> list[Store]:
        return [*self.corrections, self.corpus] if self.corpus else self.corrections

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Lock each file once for many lookups, which is far quicker. Writers wait meanwhile."""
        stores = {store.database: store for store in self.all}.values()
        for store in stores:
            store.query("BEGIN")
        yield
        for store in stores:
            store.query("COMMIT")

    def is_corrected(self, source: str) -> bool:
        """Then the corpus's pairs with this source are never used."""
        key = keys.key(source)
        rows = (row for store in self.corrections for row in store.filed_with(source, key))
        return any(keys.pattern(row.source) == keys.pattern(source) for row in rows)

    def in_force(self, only_corrections: bool = False) -> Iterator[Row]:
        """The pairs that nothing has replaced, oldest first."""
        if self.corpus and not only_corrections:
            yield from (row for row in self.corpus.rows() if not self.is_corrected(row.source))
        for store in reversed(self.corrections):
            yield from store.rows()

"""Reads a memory of version 1, as it is. One file has a direction's corpus and its corrections.

Its rows have no checksum, and its key tells texts with other placeholders apart. The pairs that a
later corpus replaced are still there, with a lower `serial`.
"""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from nmt.memory import keys
from nmt.memory.database import connected, damaged, transaction
from nmt.memory.store import Row, Store

SCHEMA = {
    "CREATE TABLE pairs (id INTEGER PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, "
    "context TEXT NOT NULL, count INTEGER NOT NULL, learned INTEGER NOT NULL, "
    "serial INTEGER NOT NULL, held_out INTEGER NOT NULL, "
    "key INTEGER NOT NULL, head BLOB NOT NULL, tail BLOB NOT NULL)",
    "CREATE INDEX by_key ON pairs (key)",
    "CREATE INDEX by_head ON pairs (head, learned)",
    "CREATE INDEX by_tail ON pairs (tail)",
    "CREATE INDEX corrections ON pairs (id) WHERE learned",
}
HAS_CORRECTIONS = "SELECT 1 FROM pairs INDEXED BY corrections WHERE learned LIMIT 1"
_MOST_WITH_OTHER_PLACEHOLDERS = 16


class Version1Store(Store):
    """The file's corrections if `learned`, and else its corpus."""

    def __init__(self, database: sqlite3.Connection, path: Path, learned: bool) -> None:
        super().__init__(database, path, 0)
        self._learned, self.scope = learned, "learned" if learned else "NOT learned"

    def select(self, condition: str, *values: object) -> list[Row]:
        statement = f"SELECT {self._COLUMNS}, key, serial FROM pairs WHERE {self.scope} AND "
        found = [(Row._make(x), key, n) for *x, key, n in self.query(statement + condition, values)]
        for row, key, _ in found:
            if keys.hashed(keys.plain(row.source)) != key:
                raise damaged(self.path, f"the key of its pair {row.id} is wrong")
        if self._learned or not found:
            return [row for row, _, _ in found]
        listed = ",".join({str(key) for _, key, _ in found})
        serials = self.query(
            "SELECT key, CAST(context AS TEXT), max(serial) FROM pairs "
            f"WHERE key IN ({listed}) AND NOT learned GROUP BY key, context"
        )
        latest = set(serials)
        return [row for row, key, serial in found if (key, row.context, serial) in latest]

    def filed_with(self, text: str, key: int) -> list[Row]:
        """Sources that differ only in their placeholders have the same head."""
        plain, pattern = keys.plain(text), keys.pattern(text)
        rows = self.select("key = ?", keys.hashed(plain))
        if pattern != plain and not rows:
            newest = f"head = ? ORDER BY id DESC LIMIT {_MOST_WITH_OTHER_PLACEHOLDERS}"
            return self.select(newest, keys.head_and_tail(pattern.replace("\ufdd0", "{}"))[0])
        return rows

    def in_context(self, text: str, context: str) -> list[Row]:
        return []  # `filed_with` has given them all.

    def size(self) -> int:
        if self._learned:
            return int(self.query("SELECT count(*) FROM pairs WHERE learned")[0][0])
        return super().size()

    def revision(self) -> tuple[object, str]:
        """It has no guides."""
        totals = "SELECT count(*), max(serial), total(key) FROM pairs WHERE learned"
        return self.query(totals)[0], ""


def remove(database: sqlite3.Connection, corrections: Iterable[Row]) -> None:
    """The one change that is ever made to such a file."""
    with transaction(database):
        removal = "DELETE FROM pairs WHERE learned AND id = ? AND CAST(target AS TEXT) = ?"
        database.executemany(removal, ((row.id, row.target) for row in corrections))


def remove_if_empty(path: Path) -> None:
    """A kill could leave such a file while it was first written."""
    with connected(path) as database:
        is_empty = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
    if is_empty:
        path.unlink()

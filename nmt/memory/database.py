"""The memory's SQLite file: its one table, and how it is opened.

SQLite's rollback journal makes each change all or nothing, whenever a process is killed, and leaves
a single file at rest. A reader holds its lock for one statement, so a writer never waits long.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from nmt.errors import ModelError, NmtError, OutputError

# Raise this only with a migration, and a stored memory of the new version in the tests.
VERSION = 1

# `key`, `head` and `tail` are those of keys.py. The corpus had the pair `count` times. `learned`
# marks a correction. `serial` is higher for each later training run, and each later `learn`.
_TABLE = (
    "CREATE TABLE pairs (id INTEGER PRIMARY KEY, source TEXT NOT NULL, target TEXT NOT NULL, "
    "context TEXT NOT NULL, count INTEGER NOT NULL, learned INTEGER NOT NULL, "
    "serial INTEGER NOT NULL, held_out INTEGER NOT NULL, "
    "key INTEGER NOT NULL, head BLOB NOT NULL, tail BLOB NOT NULL)"
)
INDEXES = {
    "by_key": "CREATE INDEX by_key ON pairs (key)",
    "by_head": "CREATE INDEX by_head ON pairs (head, learned)",
    "by_tail": "CREATE INDEX by_tail ON pairs (tail)",
    "corrections": "CREATE INDEX corrections ON pairs (id) WHERE learned",
}
# A stranger's file may hold a value of any type in any column.
COLUMNS = (
    "id, CAST(source AS TEXT), CAST(target AS TEXT), CAST(context AS TEXT), count + 0, "
    "learned + 0, serial + 0, held_out + 0, key"
)
# Neither a correction nor a later corpus has taken the pair's place.
IN_FORCE = """(learned OR NOT EXISTS (SELECT 1 FROM pairs AS other WHERE other.key = pairs.key AND
    (other.learned OR (other.serial > pairs.serial AND other.context = pairs.context))))"""

_PATIENCE_SECONDS = 60
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class Row(NamedTuple):
    id: int
    source: str
    target: str
    context: str
    copies: int
    learned: int
    serial: int
    held_out: int
    key: int


def select(database: sqlite3.Connection, condition: str, *values: object) -> list[Row]:
    found = database.execute(f"SELECT {COLUMNS} FROM pairs WHERE {condition}", values)
    return list(map(Row._make, found))


def size(database: sqlite3.Connection) -> int:
    """About how many pairs there are. Counting them exactly would read the whole file."""
    return database.execute("SELECT coalesce(max(id), 0) FROM pairs").fetchone()[0]


@contextmanager
def reading(path: Path | None) -> Iterator[sqlite3.Connection | None]:
    """A connection to read with, or None if there is no memory."""
    if path is None or not path.exists():
        yield None
        return
    # Not opened read-only, since the first reader after a kill rolls the unfinished change back.
    with _connected(path, "rw") as database:
        yield database if _has_table(database, path) else None


@contextmanager
def changing(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection within one transaction, which is on the disk when this context ends."""
    with _connected(path, "rwc") as database:
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA secure_delete = ON")  # What is taken back isn't shared later.
        database.execute("BEGIN IMMEDIATE")
        if not _has_table(database, path):
            for statement in (_TABLE, *INDEXES.values(), f"PRAGMA user_version = {VERSION}"):
                database.execute(statement)
        yield database
        database.execute("COMMIT")


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    try:
        database = sqlite3.connect(address, _PATIENCE_SECONDS, isolation_level=None, uri=True)
        with closing(database):
            database.execute("PRAGMA trusted_schema = OFF")
            yield database
    except sqlite3.Error as error:
        raise _explained(error, path, writing=mode == "rwc") from None


def _has_table(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file. Any schema but ours is refused: views and triggers are code."""
    schema = {sql for (sql,) in database.execute("SELECT sql FROM sqlite_master")}
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise ModelError(
            f"{path} has version {version}, and this release reads up to {VERSION}. Upgrade nmt."
        )
    if schema and schema != {_TABLE, *INDEXES.values()}:
        raise sqlite3.DatabaseError("it is not a memory that nmt wrote")
    return bool(schema)


def _explained(error: sqlite3.Error, path: Path, writing: bool) -> NmtError:
    """One of SQLite's errors as ours, with the likely cause and the way out."""
    name = getattr(error, "sqlite_errorname", _DAMAGE[0])
    if name.startswith("SQLITE_BUSY"):
        return ModelError(f"Another process is writing to {path}. Try again when it has ended.")
    if name.startswith(_DAMAGE):
        return ModelError(
            f"{path} is damaged ({error}). Copy it again, or move it away: the model works "
            "without it."
        )
    if writing:
        return OutputError(
            f"{path} cannot be written: {error}. It is as it was. Make room or allow writing to "
            "its folder, then run the command again."
        )
    return ModelError(f"{path} cannot be read: {error}. --no-memory does without it.")

"""A memory's SQLite file: its tables, and how it is opened. Corrections and corpus each have one.

SQLite's rollback journal makes each change all or nothing, whenever a process is killed, and leaves
a single file at rest. A reader holds its lock only to look texts up, so a writer never waits long.
"""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

from nmt.errors import ModelError, NmtError, OutputError

# Raise this only with a reader of the last one, and a stored memory of the new one in the tests.
VERSION = 2

_TABLES = (
    # One row. `revision` is new after each change. The guides were made with these `weights`.
    "CREATE TABLE about (model TEXT NOT NULL, languages TEXT NOT NULL, revision TEXT NOT NULL, "
    "weights TEXT NOT NULL)",
    # `direction` is an index into the model's. The corpus had the pair `count` times. `key`, `head`
    # and `tail` are those of keys.py.
    "CREATE TABLE pairs (id INTEGER PRIMARY KEY, direction INTEGER NOT NULL, source TEXT NOT NULL, "
    "target TEXT NOT NULL, context TEXT NOT NULL, count INTEGER NOT NULL, "
    "held_out INTEGER NOT NULL, checksum INTEGER NOT NULL, key INTEGER NOT NULL, "
    "head BLOB NOT NULL, tail BLOB NOT NULL)",
    # A row in each for each sentence of a correction: see guide_making.py. The first is read whole.
    "CREATE TABLE guides (id INTEGER PRIMARY KEY, pair INTEGER NOT NULL, "
    "direction INTEGER NOT NULL, words BLOB NOT NULL)",
    "CREATE TABLE states (id INTEGER PRIMARY KEY, wording INTEGER NOT NULL, "
    "loss REAL NOT NULL, numbers TEXT NOT NULL, steps BLOB NOT NULL)",
)
INDEXES = {
    "by_key": "CREATE INDEX by_key ON pairs (key, context)",
    "by_head": "CREATE INDEX by_head ON pairs (head)",
    "by_tail": "CREATE INDEX by_tail ON pairs (tail)",
    "by_pair": "CREATE INDEX by_pair ON guides (pair)",
}
SCHEMA = {*_TABLES, *INDEXES.values()}

_PATIENCE_SECONDS = 60
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class Owner(NamedTuple):
    """The model that a memory belongs to: its id, and its languages as a person would read them."""

    model: str
    languages: str


def create(database: sqlite3.Connection, owner: Owner) -> None:
    for statement in (*_TABLES, *INDEXES.values(), f"PRAGMA user_version = {VERSION}"):
        database.execute(statement)
    database.execute("INSERT INTO about VALUES (?, ?, '', '')", owner)


def address(path: PurePath) -> str:
    """A URI with an empty host, which is the only way that SQLite takes a Windows share."""
    location = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{location}" if location[0] == "/" else f"file:///{location}"


@contextmanager
def connected(path: Path, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """A connection to a file that exists. Any of SQLite's errors within it becomes ours."""
    # It is not opened read-only, since the first reader after a kill rolls the change back.
    location = f"{address(path.absolute())}?mode=rw"
    try:
        database = sqlite3.connect(location, _PATIENCE_SECONDS, isolation_level=None, uri=True)
        with closing(database):
            database.execute("PRAGMA trusted_schema = OFF")
            yield database
    except sqlite3.Error as error:
        raise explained(error, path, writing) from None


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """What is changed within it is on the disk when it ends."""
    database.execute("PRAGMA synchronous = EXTRA")
    database.execute(f"PRAGMA fullfsync = {sys.platform == 'darwin'}")  # Past the drive's cache.
    database.execute("PRAGMA secure_delete = ON")  # What is taken back isn't shared later.
    database.execute("BEGIN IMMEDIATE")
    yield
    database.execute("COMMIT")


def version_of(database: sqlite3.Connection, path: Path, schemas: dict[int, set[str]]) -> int:
    """Any schema but one of these is refused: views and triggers are code."""
    ours = "SELECT sql FROM sqlite_master WHERE NOT (type = 'table' AND name GLOB 'sqlite_stat?')"
    schema = {sql for (sql,) in database.execute(ours)}
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise ModelError(
            f"{path} has version {version}, and this release reads up to {VERSION}. Upgrade nmt."
        )
    if schema != schemas.get(version):
        raise damaged(path, "it is not a memory that nmt wrote" if schema else "it is empty")
    return int(version)


def check_owner(database: sqlite3.Connection, path: Path, owner: Owner) -> None:
    if (found := database.execute("SELECT model, languages FROM about").fetchone()) is None:
        raise damaged(path, "it names no model")
    if found[0] != owner.model:
        raise ModelError(
            f"{path} belongs to another model, of {found[1]}. Put it back there. To carry its "
            "pairs over, export them with nmt memory, and give that file to nmt learn."
        )


def damaged(path: Path, cause: object) -> ModelError:
    return ModelError(
        f"{path} is damaged ({cause}). Copy it again, or move it away: the model works without it."
    )


def explained(error: sqlite3.Error, path: Path, writing: bool = False) -> NmtError:
    """One of SQLite's errors as ours, with the likely cause and the way out."""
    name = getattr(error, "sqlite_errorname", None)
    if name is None:  # Python's own message would quote the text.
        return damaged(path, "some of its text cannot be decoded")
    if name.startswith("SQLITE_BUSY"):
        return ModelError(f"Another process is writing to {path}. Try again when it has ended.")
    if name.startswith(_DAMAGE):
        return damaged(path, error)
    if path.is_symlink() and not path.exists():
        return damaged(path, "it is a link that leads nowhere")
    if writing:
        return OutputError(
            f"{path} cannot be written: {error}. It is as it was. Make room or allow writing to "
            "its folder, then run the command again."
        )
    return ModelError(f"{path} cannot be read: {error}. --no-memory does without it.")

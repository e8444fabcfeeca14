"""Writes to an open memory, within its caller's transaction: a corpus, or corrections."""

import os
import sqlite3
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial

from nmt.datatypes import ApprovedPair
from nmt.events import Listener, Working, ignore
from nmt.memory import keys
from nmt.memory.database import INDEXES
from nmt.memory.guide_making import Guide
from nmt.memory.store import Row, Store, checksum
from nmt.processes import by_blocks

# A pair, how often the corpus has it, and whether it was held out of training.
CorpusPair = tuple[ApprovedPair, int, bool]

_INSERT = "INSERT INTO pairs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def _composed(text: str | None) -> str:
    return unicodedata.normalize("NFC", text or "")


def _values(direction: int, pair: ApprovedPair, count: int = 1, held_out: bool = False) -> tuple:
    texts = list(map(_composed, pair))
    filing = (keys.key(pair.source), *keys.head_and_tail(pair.source))
    return (direction, *texts, count, held_out, checksum(*texts), *filing)


def _all_values(direction: int, _: int, block: list[tuple]) -> list[tuple]:
    return [_values(direction, ApprovedPair(*row[:3]), *row[3:]) for row in block]


def add_corpus(
    store: Store,
    pairs: Iterable[CorpusPair],
    earlier: Iterable[Row] = (),
    cores: int = 1,
    listener: Listener = ignore,
) -> int:
    """Fill a new memory, and return its number of pairs.

    The `earlier` pairs of another model go in too, but for those with the source and the context of
    a new one.
    """
    database = store.database
    for name in INDEXES:  # Sorting once is far quicker than keeping them sorted.
        database.execute(f"DROP INDEX {name}")
    old = (_values(store.direction, row.pair, row.copies, bool(row.held_out)) for row in earlier)
    last_old = max(0, database.executemany(_INSERT, old).rowcount)
    rows, done = ((*pair, count, held_out) for pair, count, held_out in pairs), 0
    for block in by_blocks(partial(_all_values, store.direction), rows, cores):
        done += database.executemany(_INSERT, block).rowcount
        listener(Working(done, None, "pairs stored in the memory"))
    for statement in INDEXES.values():
        database.execute(statement)
    database.execute(
        """DELETE FROM pairs WHERE id <= :last AND EXISTS (SELECT 1 FROM pairs AS new
            WHERE new.key = pairs.key AND new.context = pairs.context AND new.id > :last)""",
        {"last": last_old},
    )
    stamp(database, weights="")
    return int(database.execute("SELECT count(*) FROM pairs").fetchone()[0])


def add_corrections(
    store: Store, pairs: Sequence[ApprovedPair], guides: Sequence[Sequence[Guide]]
) -> list[Row]:
    """Each takes the place of those with its source and its context, which are returned."""
    replaced = remove_corrections(store, (x._replace(context=x.context or "") for x in pairs))
    for pair, own_guides in zip(pairs, guides, strict=True):
        added = store.database.execute(_INSERT, _values(store.direction, pair))
        add_guides(store, added.lastrowid or 0, own_guides)
    return replaced


def remove_corrections(store: Store, pairs: Iterable[ApprovedPair]) -> list[Row]:
    """Remove those with these sources, in every context unless one is given, and return them."""
    database, removed = store.database, []
    for source, _, context in pairs:
        filed = ("key = ? AND context = ?", keys.key(source), _composed(context))
        rows = store.select("key = ?", filed[1]) if context is None else store.select(*filed)
        for row in (row for row in rows if keys.plain(row.source) == keys.plain(source)):
            own_guides = "SELECT id FROM guides WHERE pair = ?"
            database.execute(f"DELETE FROM states WHERE id IN ({own_guides})", (row.id,))
            database.execute("DELETE FROM guides WHERE pair = ?", (row.id,))
            database.execute("DELETE FROM pairs WHERE id = ?", (row.id,))
            removed.append(row)
    return removed


def add_guides(store: Store, pair: int, guides: Iterable[Guide]) -> None:
    for words, *states in guides:
        values = (pair, store.direction, words)
        added = store.database.execute("INSERT INTO guides VALUES (NULL, ?, ?, ?)", values)
        store.database.execute(
            "INSERT INTO states VALUES (?, ?, ?, ?, ?)", (added.lastrowid, *states)
        )


def remove_all_guides(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM states")
    database.execute("DELETE FROM guides")


def stamp(database: sqlite3.Connection, weights: str) -> None:
    """Record that the pairs have changed, and that all guides were made with these weights."""
    database.execute("UPDATE about SET revision = ?, weights = ?", (os.urandom(8).hex(), weights))

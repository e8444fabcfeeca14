"""Finds the approved pair whose source is most like a text, by their share of common characters."""

import sqlite3
from collections.abc import Sequence

from rapidfuzz import fuzz, process

from nmt.datatypes import Match
from nmt.memory import keys
from nmt.memory.database import select, size
from nmt.memory.lookup import ranked

# A larger memory is not searched whole, but only among the sources that begin or end like the text.
_MOST_SEARCHED = 50_000
_TEXTS_AT_ONCE, _LONGEST = 128, 1000
_SOURCE = f"key, substr(CAST(source AS TEXT), 1, {_LONGEST})"
_NEIGHBOURS = " UNION ALL ".join(
    f"SELECT * FROM (SELECT {_SOURCE} FROM pairs WHERE {column} {side} :{column} "
    f"AND held_out <= :held_out ORDER BY {column} {order} LIMIT :reach)"
    for column in ("head", "tail")
    for side, order in ((">=", "ASC"), ("<", "DESC"))
)


def nearest(
    database: sqlite3.Connection,
    texts: Sequence[str],
    *,
    least: int,
    reach: int,
    held_out: bool,
) -> list[Match | None]:
    """The best match for each text, or None if no source has the `least` similarity, in per cent.

    In a large memory, `reach` neighbours on each side of a text's head and tail are compared. Pairs
    that were held out of training count only with `held_out`.
    """
    wanted = [text[:_LONGEST].lower() for text in texts]
    if size(database) <= _MOST_SEARCHED:
        every = f"SELECT {_SOURCE} FROM pairs WHERE held_out <= ?"
        best = _best(wanted, database.execute(every, (held_out,)).fetchall(), least)
    else:
        best, values = [], {"reach": reach, "held_out": held_out}
        for text, lowered in zip(texts, wanted, strict=True):
            head, tail = keys.head_and_tail(text)
            rows = database.execute(_NEIGHBOURS, values | {"head": head, "tail": tail}).fetchall()
            best += _best([lowered], rows, least)
    return [
        found and _match(database, text, *found, held_out)
        for text, found in zip(texts, best, strict=True)
    ]


def _best(
    texts: list[str], rows: list[tuple[int, str]], least: int
) -> list[tuple[int, int] | None]:
    """For each text, the key of the most similar row, and its similarity."""
    if not rows:
        return [None] * len(texts)
    sources = [source.lower() for _, source in rows]
    found: list[tuple[int, int] | None] = []
    for at in range(0, len(texts), _TEXTS_AT_ONCE):
        block = texts[at : at + _TEXTS_AT_ONCE]
        for scores in process.cdist(block, sources, scorer=fuzz.ratio, score_cutoff=least):
            index = scores.argmax()
            found.append((rows[index][0], int(scores[index])) if scores[index] >= least else None)
    return found


def _match(
    database: sqlite3.Connection, text: str, key: int, similarity: int, held_out: bool
) -> Match | None:
    """The best entry under a key. The text's own entry wins over one in another letter case."""
    for candidate in (keys.key(text), key) if similarity == 100 else (key,):
        if rows := ranked(select(database, "key = ? AND held_out <= ?", candidate, held_out)):
            source, target = map(keys.without_marks, (rows[0].source, rows[0].target))
            return Match(source, target, min(similarity, 99 + (source == text)))
    return None

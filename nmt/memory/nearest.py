"""Finds the approved pair whose source is most like a text, by their share of common characters."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nmt.datatypes import Match
from nmt.memory import keys
from nmt.memory.lookup import ranked
from nmt.memory.store import Store, Stores

_TEXTS_AT_ONCE, _LONGEST = 128, 1000
_SOURCE = f"substr(CAST(source AS TEXT), 1, {_LONGEST}), id"


class Effort(NamedTuple):
    """How hard to look for a source with the `least` similarity, in per cent.

    A store of up to `most_scanned` pairs is searched whole. In a larger one, only sources that
    begin or end like the text are compared: `reach` neighbours on each side of its head and tail.
    Pairs that were held out of training count only with `held_out`.
    """

    least: int
    most_scanned: int
    reach: int
    held_out: bool = True


class _Found(NamedTuple):
    similarity: int
    id: int


class NearestFinder:
    """It keeps the sources of the stores that it has scanned, until those change."""

    def __init__(self) -> None:
        self._scanned: dict[tuple[Path, str, bool], tuple[object, list[str], list[int]]] = {}

    def find(self, stores: Stores, texts: Sequence[str], effort: Effort) -> list[Match | None]:
        """The best match for each text. Of two equally good ones, it is the correction."""
        matches: list[Match | None] = []
        for at in range(0, len(texts), _TEXTS_AT_ONCE):
            with stores.at_once():
                matches += self._find(stores, texts[at : at + _TEXTS_AT_ONCE], effort)
        return matches

    def _find(self, stores: Stores, texts: Sequence[str], effort: Effort) -> list[Match | None]:
        best: list[tuple[_Found, Store] | None] = [None] * len(texts)
        for store in stores.all:
            search = self._scan if store.size() <= effort.most_scanned else _among_neighbours
            for i, found in enumerate(search(store, texts, effort)):
                if found and ((other := best[i]) is None or found.similarity > other[0].similarity):
                    best[i] = (found, store)
        return [x and _match(stores, text, *x, effort) for text, x in zip(texts, best, strict=True)]

    def _scan(self, store: Store, texts: Sequence[str], effort: Effort) -> list[_Found | None]:
        from rapidfuzz import fuzz, process

        key, revision = (store.path, store.scope, effort.held_out), store.revision()
        if (scanned := self._scanned.get(key)) is None or scanned[0] != revision:
            every = f"SELECT {_SOURCE} FROM pairs WHERE {store.scope} AND held_out <= ?"
            rows = store.query(every, (effort.held_out,))
            scanned = (revision, [x.lower() for x, _ in rows], [x for _, x in rows])
            self._scanned[key] = scanned
        _, sources, ids = scanned
        wanted, found = [text[:_LONGEST].lower() for text in texts], list[_Found | None]()
        scores = process.cdist(wanted, sources, scorer=fuzz.ratio, score_cutoff=effort.least)
        for row in scores if sources else ():
            index = row.argmax()
            found.append(
                _Found(int(row[index]), ids[index]) if row[index] >= effort.least else None
            )
        return found


def _among_neighbours(store: Store, texts: Sequence[str], effort: Effort) -> list[_Found | None]:
    from rapidfuzz import fuzz, process

    neighbours = " UNION ALL ".join(
        f"SELECT * FROM (SELECT {_SOURCE} FROM pairs WHERE {column} {side} ?{number} AND "
        f"{store.scope} AND held_out <= {effort.held_out} ORDER BY {column} {order} "
        f"LIMIT {effort.reach})"
        for number, column in enumerate(("head", "tail"), 1)
        for side, order in ((">=", "ASC"), ("<", "DESC"))
    )
    found: list[_Found | None] = []
    for text in texts:
        rows = store.query(neighbours, keys.head_and_tail(text))
        sources = [source.lower() for source, _ in rows]
        best = process.extractOne(
            text[:_LONGEST].lower(), sources, scorer=fuzz.ratio, score_cutoff=effort.least
        )
        found.append(best and _Found(int(best[1]), rows[best[2]][1]))
    return found


def _match(stores: Stores, text: str, found: _Found, store: Store, effort: Effort) -> Match | None:
    """The best entry for the source that was found. The text's own wins over another case."""
    ((source,),) = store.query("SELECT CAST(source AS TEXT) FROM pairs WHERE id = ?", (found.id,))
    for candidate in (text, source) if found.similarity == 100 else (source,):
        key = keys.key(candidate)
        for holder in stores.all:
            rows = (x for x in holder.filed_with(candidate, key) if x.held_out <= effort.held_out)
            for row in ranked(rows, holder is not stores.corpus, candidate):
                source, target = map(keys.without_marks, (row.source, row.target))
                return Match(source, target, min(found.similarity, 99 + (source == text)))
    return None

"""Changes a model's corrections, in all directions at once or not at all."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt.datatypes import ApprovedPair
from nmt.errors import ModelError
from nmt.inference.engine import Engine
from nmt.memory import database, keys, storage, version_1
from nmt.memory.guide_making import Guide
from nmt.memory.store import Store
from nmt.store.model_memory import ModelMemory

# Some of a model's engines, each with pairs in its direction.
Pairs = Mapping[Engine, Sequence[ApprovedPair]]


class Changes(NamedTuple):
    """`replaced` has the earlier corrections that now have another wording."""

    added: int
    taken_back: int
    replaced: list[ApprovedPair]


def change(
    engines: Sequence[Engine], added: Pairs, taken_back: Pairs, quoting: Iterable[Path] = ()
) -> Changes:
    """`engines` are all of the model's. Of two pairs with one source and context, the last stays.

    If the pairs are `quoting` other files, a new file of corrections is no more open than those.
    """
    files = files_of(engines)
    latest, replaced = {}, list[ApprovedPair]()
    for engine, pairs in added.items():
        by_source = {(pair.source, pair.context or ""): pair for pair in pairs}
        latest[engine] = list(by_source.values())
        replaced += [x for x in pairs if x.target != by_source[x.source, x.context or ""].target]
    # This takes most of the time, so it is done before others are locked out.
    guides = {engine: guides_for(engine, pairs) for engine, pairs in latest.items()}

    move_older_corrections(engines)
    with files.changing(quoting) as stores:
        _renew_guides(engines, stores)
        removed = sum(
            len(storage.remove_corrections(stores[engine.memory.index], pairs))
            for engine, pairs in taken_back.items()
        )
        for engine, pairs in latest.items():
            earlier = storage.add_corrections(stores[engine.memory.index], pairs, guides[engine])
            wordings = {(keys.plain(pair.source), keys.plain(pair.target)) for pair in pairs}
            replaced += [
                x.pair
                for x in earlier
                if (keys.plain(x.source), keys.plain(x.target)) not in wordings
            ]
    return Changes(sum(map(len, latest.values())), removed, replaced)


def take_back(engines: Sequence[Engine], engine: Engine, pair: ApprovedPair) -> int:
    """Take back the correction of a source, or if there is none, those that are served for it."""
    with engine.memory.open() as stores:
        key, pattern = keys.key(pair.source), keys.pattern(pair.source)
        rows = [row for store in stores.corrections for row in store.filed_with(pair.source, key)]
    rows = [row for row in rows if keys.pattern(row.source) == pattern]
    rows = [row for row in rows if row.context == pair.context] or rows
    rows = [row for row in rows if keys.plain(row.source) == keys.plain(pair.source)] or rows
    served = [ApprovedPair(row.source, "", row.context) for row in rows]
    return change(engines, {}, {engine: served}).taken_back if served else 0


def files_of(engines: Sequence[Engine]) -> ModelMemory:
    if (files := engines[0].memory.files) is None:
        raise ModelError("This translator has no folder. Open one with Translator.load.")
    return files


def guides_for(engine: Engine, pairs: Sequence[ApprovedPair]) -> list[list[Guide]]:
    with engine.computing():
        return engine.pair_reader.guides([(pair.source, pair.target) for pair in pairs])


def _renew_guides(engines: Sequence[Engine], stores: Sequence[Store]) -> None:
    """Guides that other weights made, as in an unfinished run, are made again."""
    weights = engines[0].pair_reader.weights
    if stores[0].revision()[1] != weights:
        storage.remove_all_guides(stores[0].database)
        for engine, store in zip(engines, stores, strict=True):
            rows = list(store.rows())
            for row, guides in zip(rows, guides_for(engine, [x.pair for x in rows]), strict=True):
                storage.add_guides(store, row.id, guides)
    storage.stamp(stores[0].database, weights)


def move_older_corrections(engines: Sequence[Engine]) -> None:
    """Move those in a memory of version 1 to the file of corrections.

    They are removed only once they have been stored. After a kill in between they are in both
    files, which changes nothing, and the next call ends the move.
    """
    files = files_of(engines)
    for engine in engines:
        with engine.memory.open() as (corrections, _):
            for older in (x for x in corrections if isinstance(x, version_1.Version1Store)):
                with files.changing([older.path]) as stores:
                    _renew_guides(engines, stores)
                    rows = list(older.rows())  # Under the lock, so that none was just taken back.
                    pairs, store = [row.pair for row in rows], stores[engine.memory.index]
                    storage.add_corrections(store, pairs, guides_for(engine, pairs))
                with database.connected(older.path, writing=True) as connection:
                    version_1.remove(connection, rows)

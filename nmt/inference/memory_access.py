"""One direction's memory, as an engine uses it: for lookups, near matches, samples and exports."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from nmt.datatypes import ApprovedPair, Direction, Pair
from nmt.errors import DataError
from nmt.files import PathLike
from nmt.memory import keys
from nmt.memory.nearest import Effort, NearestFinder
from nmt.memory.store import Store, Stores
from nmt.output import allowed_mode, replacing
from nmt.store.model_memory import ModelMemory

# A match with a lower similarity, in per cent, is no help to a reviewer. Any translation is worth a
# glance at its neighbours, one that is to be checked a search, and a baseline may take its time.
GLANCE, SEARCH = Effort(55, 2000, 1), Effort(55, 50_000, 2)
_BASELINE = Effort(0, 50_000, 100, held_out=False)


@dataclass(frozen=True)
class DirectionMemory:
    """`index` is the direction's in its model. With no `files`, it has only what is `on_trial`.

    That is a store of corrections which count as the newest, and are not on the disk.
    """

    files: ModelMemory | None = None
    index: int = 0
    on_trial: Store | None = None

    @contextmanager
    def open(self, wanted: bool = True) -> Iterator[Stores]:
        on_trial = [self.on_trial] if self.on_trial and wanted else []
        if self.files is None or not wanted:
            yield Stores(on_trial, None)
            return
        with self.files.reading(self.index) as (corrections, corpus):
            yield Stores(on_trial + corrections, corpus)

    def nearest_targets(self, texts: Sequence[str]) -> list[str] | None:
        """A baseline: each text's nearest training pair's target. None if there is no memory."""
        with self.open() as stores:
            found = NearestFinder().find(stores, texts, _BASELINE)
        return [match.target if match else "" for match in found] if any(found) else None

    def search_corrections(
        self, words: str, first: int, most: int
    ) -> tuple[int, list[ApprovedPair]]:
        """How many corrections have all these words, and some of them, counted from the newest."""
        wanted = keys.plain(words).casefold().split()
        with self.open() as stores:
            found = [
                row.pair
                for row in stores.in_force(only_corrections=True)
                for text in [f"{row.source} {row.target} {row.context}".casefold()]
                if all(word in text for word in wanted)
            ]
        return len(found), found[::-1][first : first + most]

    def count_trained_on(self, pairs: Iterable[Pair]) -> int:
        """How many of these pairs the model's corpus has, other than as held out."""
        with self.open() as stores, stores.at_once():
            return sum(
                any(
                    not row.held_out and (keys.plain(row.source), keys.plain(row.target)) == pair
                    for row in stores.corpus.filed_with(pair[0], keys.key(pair[0]))
                )
                for pair in ((keys.plain(source), keys.plain(target)) for source, target in pairs)
                if stores.corpus
            )

    def sample(self, count: int, seed: int) -> list[Pair]:
        """Up to `count` random pairs, of those that were neither replaced nor held out."""
        found: list[Pair] = []
        with self.open() as stores:
            corrections = list(stores.in_force(only_corrections=True))
            total = len(corrections) + (stores.corpus.size() if stores.corpus else 0)
            for number in np.random.default_rng(seed).choice(total, min(total, 2 * count), False):
                if number < len(corrections):
                    rows = [corrections[number]]
                else:
                    assert stores.corpus
                    rows = stores.corpus.select("id = ?", int(number) - len(corrections) + 1)
                    rows = [x for x in rows if not (x.held_out or stores.is_corrected(x.source))]
                found += [
                    (keys.without_marks(x.source), keys.without_marks(x.target)) for x in rows
                ]
                if len(found) == count:
                    break
        return found

    def export(self, output: PathLike, only_learned: bool, direction: Direction) -> int:
        """Write the memory as TMX or TSV, by the output's ending. Returns the number of pairs."""
        from nmt.formats.pair_writer import PairWriter

        writer = PairWriter.for_output(output, direction)
        with self.open() as stores:
            count, has_contexts = 0, False
            for row in stores.in_force(only_learned):
                count, has_contexts = count + 1, has_contexts or bool(row.context)
            if not count:
                what = "corrections" if only_learned else "memory"
                raise DataError(f"This model has no {what} to export. nmt learn adds some.")
            with replacing(output, allowed_mode(store.path for store in stores.all)) as stream:
                pairs = (row.pair for row in stores.in_force(only_learned))
                writer.write_approved(stream, pairs, has_contexts)
        return count

"""`evaluate --replay`: what a model gains if each translation is corrected as it comes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from nmt.datatypes import ApprovedPair, Message
from nmt.errors import DataError
from nmt.inference.corrections import files_of, guides_for
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.engine import Engine
from nmt.memory import storage
from nmt.memory.lookup import MemoryLookup

if TYPE_CHECKING:
    from nmt.metrics.scores import Scores

BLOCK = 10


class Replayed(NamedTuple):
    """The `rows` of the test set that were new, and their translations."""

    rows: list[int]
    translations: list[str]


def replay(engine: Engine, pairs: Sequence[ApprovedPair], options: DecodeOptions) -> Replayed:
    """Translate each block, and then take its references as corrections. Nothing is stored."""
    replayed = Replayed([], [])
    with files_of([engine]).scratch(engine.memory.index) as store:
        learner = engine.with_memory(replace(engine.memory, on_trial=store))
        for at in range(0, len(pairs), BLOCK):
            block = pairs[at : at + BLOCK]
            with learner.memory.open() as stores:
                lookup = MemoryLookup(stores, None, document=False)
                new = [
                    i for i, x in enumerate(block, at) if not lookup.find_whole(Message(x.source))
                ]
            found = learner.decode_lines([pairs[i].source for i in new], options)
            replayed.rows.extend(new)
            replayed.translations.extend(best.text for best, *_ in found)
            corrections = [pair for pair in block if pair.source.strip() and pair.target.strip()]
            storage.add_corrections(store, corrections, guides_for(engine, corrections))
            storage.stamp(store.database, engine.pair_reader.weights)
    return replayed


def evaluate(
    engine: Engine,
    sources: Sequence[str],
    references: Sequence[Sequence[str]],
    options: DecodeOptions,
    tokenize: str | None,
) -> "Scores":
    """The scores with learning, and those without as the baseline `static`.

    The first references are the corrections.
    """
    if any(len(lines) != len(sources) for lines in references):
        raise DataError(f"There are {len(sources)} sources, and another number of references.")
    options = replace(options, memory=True)
    rows, translations = replay(engine, list(map(ApprovedPair, sources, references[0])), options)
    if not rows:
        raise DataError("The memory has every source already. Give text that is new to the model.")
    sources, references = [sources[i] for i in rows], [[x[i] for i in rows] for x in references]
    static = [best.text for best, *_ in engine.decode_lines(sources, options)]
    return engine.evaluate(sources, references, options, translations, tokenize, static)

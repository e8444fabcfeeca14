"""What is done with a direction's memory outside the pipeline: learning, exporting and matching."""

from collections.abc import Sequence
from pathlib import Path

from nmt.datatypes import Direction, Match, Message, Translation
from nmt.errors import ConfigError, DataError, ModelError
from nmt.files import Input, PathLike
from nmt.formats.base import PairStream
from nmt.memory import database, storage
from nmt.memory.lookup import MemoryLookup
from nmt.output import replacing
from nmt.text.glossary import Glossary

# A match with a lower similarity than this, in per cent, is no help to a reviewer.
_LEAST_SIMILARITY = 55
# How many neighbours of a text are compared in a large memory. A baseline may take its time.
_REACH_FOR_REVIEW, _REACH_FOR_BASELINE = 4, 100


def approved_translations(
    memory: Path | None, texts: Sequence[str], glossary: Glossary | None
) -> dict[str, Translation]:
    """The translations of those texts that the memory has whole, with their line breaks."""
    with database.reading(memory if texts else None) as connection:
        if connection is None:
            return {}
        lookup = MemoryLookup(connection, texts, glossary, document=True)
        return {text: found for text in texts if (found := lookup.find_whole(Message(text)))}


def matches_for_review(memory: Path | None, texts: Sequence[str]) -> list[Match | None]:
    """For each text, the approved pair to show beside its translation, if one is like it."""
    return _nearest(memory, texts, _LEAST_SIMILARITY, _REACH_FOR_REVIEW, held_out=True)


def nearest_targets(memory: Path | None, texts: Sequence[str]) -> list[str] | None:
    """A baseline: each text's nearest training pair's target. None if there is no memory."""
    found = _nearest(memory, texts, 0, _REACH_FOR_BASELINE, held_out=False)
    return [match.target if match else "" for match in found] if any(found) else None


def _nearest(
    memory: Path | None, texts: Sequence[str], least: int, reach: int, held_out: bool
) -> list[Match | None]:
    with database.reading(memory if texts else None) as connection:
        if connection is None:
            return [None] * len(texts)
        from nmt.memory.nearest import nearest

        return nearest(connection, texts, least=least, reach=reach, held_out=held_out)


def _required(memory: Path | None) -> Path:
    if memory is None:
        raise ModelError("This translator has no folder. Open one with Translator.load.")
    return memory


def learn(parts: Sequence[tuple[Path | None, PairStream]], name: str) -> storage.Learned:
    """Store each stream in its memory. All are read first, so a bad file changes nothing."""
    read = [
        (memory, [x for entry in stream.entries for x in entry.approved if x.source.strip()])
        for memory, stream in parts
    ]
    if not any(pairs for _, pairs in read):
        raise DataError(
            f"{name} holds no approved translation. Entries that are fuzzy, or marked as needing "
            "review, don't count until that mark is taken off."
        )
    counts = [storage.learn(_required(memory), pairs) for memory, pairs in read if pairs]
    return storage.Learned(*map(sum, zip(*counts, strict=True)))


def export(memory: Path | None, output: PathLike, only_learned: bool, direction: Direction) -> int:
    """Write the memory as TMX or TSV, by the output's ending. Returns the number of pairs."""
    from nmt.formats.catalogues import tmx
    from nmt.formats.tables import csv_dialect

    memory, (source, target) = _required(memory), direction
    suffix = Input(Path(output)).suffix
    if suffix not in (".tmx", ".tsv"):
        raise ConfigError(
            f"A memory is written as TMX or TSV, so {output} must end in one of those."
        )
    if suffix == ".tmx" and not (source and target):
        raise ConfigError(
            "TMX needs both languages, and this model doesn't know them. Give --source-lang and "
            "--target-lang."
        )
    count, has_contexts = storage.survey(memory, only_learned)
    if not count:
        what = "corrections" if only_learned else "memory"
        raise DataError(f"{memory.parent} has no {what} to export. nmt learn adds some.")
    with replacing(output) as stream:
        pairs = storage.approved(memory, only_learned)
        if suffix == ".tmx":
            tmx.write(stream, pairs, str(source), str(target))
        else:
            headings = [source, target] if source and target else ["source", "target"]
            csv_dialect.write_pairs(
                stream, pairs, [*headings, "context"] if has_contexts else headings
            )
    return count

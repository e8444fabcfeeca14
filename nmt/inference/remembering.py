"""A translator's use of its memory: before the search, after it, and to add or export pairs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nmt.errors import ConfigError, DataError, ModelError
from nmt.files import Input, PathLike
from nmt.formats.base import Choices, Message, Reading
from nmt.memory import database, keeping
from nmt.memory.recall import Recall
from nmt.output import replacing
from nmt.search.pipeline import Pipeline
from nmt.text.cutting import CutOptions
from nmt.text.glossary import Glossary
from nmt.text.segments import Recalled
from nmt.text.translation import Match, Translation

# A match that is less alike than this is no help to a reviewer.
_LEAST_SIMILARITY = 55


def translate(
    memory: Path | None,
    pipeline: Pipeline,
    messages: Sequence[Message],
    beam: int,
    nbest: int,
    options: CutOptions,
) -> list[list[Translation]]:
    """The memory is asked for each whole text, and then, as the rest are cut, for their parts.

    It is opened for each call, so a correction is used as soon as any process has made it.
    """
    texts = [message.text for message in messages]
    with database.reading(memory) as connection:
        if connection is None:
            return pipeline.run(texts, beam, nbest, options)
        recall = Recall(connection, texts, options.glossary, options.document)
        whole = [recall.whole(message) for message in messages]
        rest = [text for text, found in zip(texts, whole, strict=True) if not found]
        searched = iter(pipeline.run(rest, beam, nbest, replace(options, recall=recall.part)))
    results = [[_from_memory(found)] if found else next(searched) for found in whole]
    if nbest > 1:  # The model's own follow as alternatives.
        rows = [i for i, found in enumerate(results) if found[0].origin == "memory"]
        others = pipeline.run([texts[i] for i in rows], beam, nbest, options)
        for i, own in zip(rows, others, strict=True):
            results[i] += [x for x in own if x.text != results[i][0].text][: nbest - 1]
    return results


def approved(
    memory: Path | None, texts: Sequence[str], glossary: Glossary | None
) -> dict[str, Translation]:
    """Those of these texts that the memory has whole, with their line breaks."""
    with database.reading(memory if texts else None) as connection:
        if connection is None:
            return {}
        recall = Recall(connection, texts, glossary, document=True)
        found = {text: recall.whole(Message(text)) for text in texts}
    return {text: _from_memory(own) for text, own in found.items() if own}


def _from_memory(found: Recalled) -> Translation:
    return Translation(found.text, origin="memory", confidence=found.confidence)


def matches_to_show(memory: Path | None, texts: Sequence[str]) -> list[Match | None]:
    return _nearest(memory, texts, _LEAST_SIMILARITY, 4, held_out=True) or [None] * len(texts)


def nearest_targets(memory: Path | None, texts: Sequence[str]) -> list[str] | None:
    """What a memory with no model would give, from the pairs that a model could have learned."""
    found = _nearest(memory, texts, 0, 100, held_out=False)
    return [match.target if match else "" for match in found] if any(found) else None


def _nearest(
    memory: Path | None, texts: Sequence[str], least: int, reach: int, held_out: bool
) -> list[Match | None]:
    with database.reading(memory if texts else None) as connection:
        if connection is None:
            return []
        from nmt.memory.nearest import nearest

        return nearest(connection, texts, least=least, reach=reach, held_out=held_out)


def _in_a_folder(memory: Path | None) -> Path:
    if memory is None:
        raise ModelError("This translator has no folder. Open one with Translator.load.")
    return memory


def learn(parts: Sequence[tuple[Path | None, Reading]], name: str) -> keeping.Learned:
    """Each reading into its memory. All are read first, so a fault in one changes nothing."""
    read = [
        (memory, [x for entry in reading.entries for x in entry.approved if x.source.strip()])
        for memory, reading in parts
    ]
    if not any(pairs for _, pairs in read):
        raise DataError(
            f"{name} holds no approved translation. Entries that are fuzzy, or marked as needing "
            "review, don't count until that mark is taken off."
        )
    counts = [keeping.learn(_in_a_folder(memory), pairs) for memory, pairs in read if pairs]
    return keeping.Learned(*map(sum, zip(*counts, strict=True)))


def export(memory: Path | None, output: PathLike, only_learned: bool, languages: Choices) -> int:
    """Gives the number of pairs."""
    from nmt.formats import delimited, tmx

    memory = _in_a_folder(memory)
    source, target = languages.source_lang, languages.target_lang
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
    count, contexts = keeping.survey(memory, only_learned)
    if not count:
        what = "corrections" if only_learned else "memory"
        raise DataError(f"{memory.parent} has no {what} to export. nmt learn adds some.")
    with replacing(output) as stream:
        pairs = keeping.approved(memory, only_learned)
        if suffix == ".tmx":
            tmx.write(stream, pairs, str(source), str(target))
        else:
            headings = [source, target] if source and target else ["source", "target"]
            delimited.write_pairs(stream, pairs, [*headings, *["context"] * contexts])
    return count

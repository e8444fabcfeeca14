"""Gives a trained model its memory: its corpus, and what the model of --init remembered."""

from collections.abc import Sequence
from pathlib import Path

from nmt.datatypes import ApprovedPair
from nmt.events import Listener, Note
from nmt.inference import corrections
from nmt.inference.engine import Engine
from nmt.inference.memory_access import DirectionMemory
from nmt.inference.upgrade import remove_older_corpus
from nmt.memory import keys, storage
from nmt.runs.request import TranslatorRequest
from nmt.runs.splits import DirectionData

_SHOWN = 5


def store_memory(
    request: TranslatorRequest,
    data: Sequence[DirectionData],
    engines: Sequence[Engine],
    listener: Listener,
) -> list[int] | None:
    """Returns how many pairs of the corpus each direction has, unless none are kept."""
    files, first = corrections.files_of(engines), request.init_memory
    remove_older_corpus(engines)
    if first:
        first.require_in_place()
    quoted = first.files() if first else []
    inherited = {
        engine: _corrections(part.first_model.memory)
        for part, engine in zip(data, engines, strict=True)
        if part.first_model and request.data.memory
    }
    _tell_of_those_left_behind(request, sum(map(len, inherited.values())), listener)
    # Any that were made while it trained are newer. Their guides need the final weights.
    for engine, pairs in inherited.items():
        own = {_filing(pair) for pair in _corrections(engine.memory)}
        inherited[engine] = [pair for pair in pairs if _filing(pair) not in own]
    if any(inherited.values()) or files.corrections.exists():
        corrections.change(engines, inherited, {}, quoted)
    if not request.data.memory:
        return None

    sizes = [
        _store_corpus(part, engine, quoted, request.machine.cores, listener)
        for part, engine in zip(data, engines, strict=True)
    ]
    text = f"The memory has {sum(sizes):,} pairs. It is in {files.sibling.path}"
    listener(
        Note(f"{text}, with all else that quotes the corpus: leave that out to share the model.")
    )
    return sizes


def _filing(pair: ApprovedPair) -> tuple[str, str]:
    return keys.plain(pair.source), pair.context or ""


def _corrections(memory: DirectionMemory) -> list[ApprovedPair]:
    with memory.open() as stores:
        return [row.pair for row in stores.in_force(only_corrections=True)]


def _store_corpus(
    part: DirectionData, engine: Engine, quoted: Sequence[Path], cores: int, listener: Listener
) -> int:
    earlier = part.first_model.memory if part.first_model else DirectionMemory()
    files = corrections.files_of([engine])
    with earlier.open() as old, files.writing_corpus(engine.memory.index, quoted) as store:
        rows = old.corpus.rows() if old.corpus else ()
        return storage.add_corpus(store, part.corpus.for_memory(), rows, cores, listener)


def _tell_of_those_left_behind(request: TranslatorRequest, taken: int, listener: Listener) -> None:
    memories = (
        DirectionMemory(request.init_memory, i) for i in range(len(request.init_directions))
    )
    if (left := sum(len(_corrections(memory)) for memory in memories) - taken) > 0:
        cause = "has not their languages" if request.data.memory else "is trained with --no-memory"
        text = (
            f"{left:,} corrections of {request.init_path} are left behind, since the new model "
            f"{cause}. nmt memory --learned exports them, and nmt learn reads that file."
        )
        listener(Note(text, warning=True))


def tell_of_other_wordings(part: DirectionData, engine: Engine, listener: Listener) -> None:
    """A correction wins over the corpus, though the corpus may be the newer of the two."""
    wordings: dict[str, set[str]] = {}
    for pair in _corrections(engine.memory):
        wordings.setdefault(keys.pattern(pair.source), set()).add(keys.pattern(pair.target))
    differing = {
        source: target
        for (source, target, _), _, _ in (part.corpus.for_memory() if wordings else ())
        if (ours := wordings.get(keys.pattern(source))) and keys.pattern(target) not in ours
    }
    if differing:
        shown = "".join(
            f"\n  {a[:200]!r} → {b[:200]!r}" for a, b in list(differing.items())[:_SHOWN]
        )
        text = (
            f"For {len(differing):,} corrected sources, the new corpus has another wording. The "
            f"corrections win, until nmt learn --forget takes them back. The corpus has:{shown}"
        )
        listener(Note(text, warning=True))

"""The conclude stage: stores the memory, tunes the search, scores the model, writes the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from nmt.datatypes import Direction, Entry, Translation
from nmt.events import Event, Listener, Note
from nmt.inference import diagnostics
from nmt.inference.calibration import calibrated
from nmt.inference.engine import Engine
from nmt.inference.translator import Translator
from nmt.memory import storage
from nmt.runs.cost_tuning import with_tuned_costs
from nmt.runs.finetune import measure_forgetting
from nmt.runs.heuristics import without_harmful_heuristics
from nmt.runs.reports import report_run
from nmt.runs.request import TranslatorRequest
from nmt.runs.splits import DirectionData, titled
from nmt.store.raw_folder import MEMORY, OUTPUTS
from nmt.store.results import direction_record, run_results
from nmt.store.run_folder import RunFolder


def load_trained(request: TranslatorRequest) -> Translator:
    """Naming a GPU would ask for the slower search, so of --device only "cpu" is handed on."""
    device = "cpu" if request.machine.device == "cpu" else "auto"
    return Translator.load(request.out, device=device, threads=request.machine.threads)


def conclude(
    request: TranslatorRequest,
    run: RunFolder,
    data: Sequence[DirectionData],
    facts: dict[str, Any],
    listener: Listener,
) -> None:
    listener(Note(f"Saved the model in {run.path}, after {facts['seconds']:.0f} s. Scoring it."))
    engines = load_trained(request).engines
    memory_sizes = _store_corpora(data, engines, listener) if request.data.memory else None
    records = []
    for index, (part, engine) in enumerate(zip(data, engines, strict=True)):
        record: dict[str, Any] = {"pairs": len(part.corpus.rows())}
        if memory_sizes:
            record["memory"] = memory_sizes[index]
        tell = partial(_tell, listener, part.direction, data)
        record |= _tune_and_score(request, run, part, engine, tell)
        title = engine.runtime.model.title(run.path, engine.direction)
        for warning in diagnostics.unlearned_warnings(title, record, engine.profile.counts):
            listener(Note(warning, warning=True))
        records.append(direction_record(engine.direction, record))
    results = run_results(facts, records)
    report_run(run, results)
    run.finish(results)


def _tell(
    listener: Listener, direction: Direction, data: Sequence[DirectionData], event: Event
) -> None:
    listener(titled(event, direction, data) if isinstance(event, Note) else event)


def _store_corpora(
    data: Sequence[DirectionData], engines: Sequence[Engine], listener: Listener
) -> list[int]:
    """Fill each direction's memory, and return how many pairs each has."""
    counts = []
    for part, engine in zip(data, engines, strict=True):
        assert engine.memory
        earlier = part.first_model.memory if part.first_model else None
        counts.append(storage.store_corpus(engine.memory, part.corpus.for_memory(), earlier))
    pairs, corrections = map(sum, zip(*counts, strict=True))
    among = f", {corrections:,} of them corrections" if corrections else ""
    files = MEMORY if len(data) == 1 else MEMORY.replace(".", ".*.")
    warning = f"Sharing the folder now shares the corpus, unless you first delete its {files}"
    listener(Note(f"The memory has {pairs:,} pairs{among}. {warning} or train with --no-memory."))
    return [count for count, _ in counts]


def _tune_and_score(
    request: TranslatorRequest,
    run: RunFolder,
    part: DirectionData,
    engine: Engine,
    listener: Listener,
) -> dict[str, Any]:
    """Fit all that validation decides for one direction, and score it without its memory."""
    if part.validates_on_first_models_set:  # What the first model fitted on that set stays.
        outputs = engine.translate_alone(entry.source for entry in part.valid)
    else:
        engine = with_tuned_costs(engine, part.valid, listener)
        engine, outputs = without_harmful_heuristics(engine, part.valid, listener)
        engine = _calibrated(engine, part, outputs)
        engine.runtime.model.write_fitted(engine.profile, run)
    scores = {"valid": _score(engine, part.valid, outputs, run, "valid")}
    if part.test:
        test_outputs = engine.translate_alone(entry.source for entry in part.test)
        scores["test"] = _score(engine, part.test, test_outputs, run, "test")
    if part.first_model:
        texts = [x.text for x in outputs] if part.validates_on_first_models_set else None
        rehearsed = len(part.rehearsal.pairs)
        scores["init"] = measure_forgetting(
            engine, request, part.first_model, rehearsed, listener, texts
        )
    return scores


def _calibrated(engine: Engine, part: DirectionData, outputs: list[Translation]) -> Engine:
    """Fit the confidence, on the validation sources that training didn't see."""
    seen = part.corpus.has_sources(entry.source for entry in part.valid)
    rows = [row for row, is_seen in enumerate(seen) if not is_seen]
    unseen, references = [outputs[i] for i in rows], [part.valid[i].target for i in rows]
    calibration = calibrated(engine.profile.calibration, unseen, references)
    return replace(engine, profile=replace(engine.profile, calibration=calibration))


def _score(
    engine: Engine, entries: Sequence[Entry], outputs: list[Translation], run: RunFolder, split: str
) -> dict[str, Any]:
    """Write the outputs for one set to the folder, and return their scores."""
    sources, references = [x.source for x in entries], [x.target for x in entries]
    texts = [output.text for output in outputs]
    rows = zip(sources, references, texts, strict=True)
    records = [{"source": s, "reference": r, "translation": t} for s, r, t in rows]
    run.write_records(engine.runtime.model.file_name(OUTPUTS[split], engine.direction), records)
    return engine.evaluate(sources, [references], translations=texts).as_dict()

"""The conclude stage: stores the memory, tunes the search, scores the model, writes the report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from nmt.datatypes import Direction, Translation
from nmt.events import Event, Listener, Note
from nmt.inference import diagnostics
from nmt.inference.calibration import calibrated
from nmt.inference.engine import Engine
from nmt.inference.translator import Translator
from nmt.runs.cost_tuning import with_tuned_costs
from nmt.runs.finetune import measure_forgetting
from nmt.runs.heuristics import without_harmful_heuristics
from nmt.runs.memory_filling import store_memory, tell_of_other_wordings
from nmt.runs.reports import OutputRow, report_run
from nmt.runs.request import TranslatorRequest
from nmt.runs.splits import DirectionData, titled
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.raw_folder import OUTPUTS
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
    memory_sizes = store_memory(request, data, engines, listener)
    records, outputs = [], []
    for index, (part, engine) in enumerate(zip(data, engines, strict=True)):
        record: dict[str, Any] = {"pairs": len(part.corpus.rows())}
        if memory_sizes:
            record["memory"] = memory_sizes[index]
        tell = partial(_tell, listener, part.direction, data)
        tell_of_other_wordings(part, engine, tell)
        scores, rows = _tune_and_score(request, run, part, engine, tell)
        record |= scores
        outputs.append(rows)
        title = engine.runtime.model.title(run.path, engine.direction)
        for warning in diagnostics.unlearned_warnings(title, record, engine.profile.counts):
            listener(Note(warning, warning=True))
        records.append(direction_record(engine.direction, record))
    results = run_results(facts, records)
    report_run(run, results, outputs)
    run.finish(results)


def _tell(
    listener: Listener, direction: Direction, data: Sequence[DirectionData], event: Event
) -> None:
    listener(titled(event, direction, data) if isinstance(event, Note) else event)


def _tune_and_score(
    request: TranslatorRequest,
    run: RunFolder,
    part: DirectionData,
    engine: Engine,
    listener: Listener,
) -> tuple[dict[str, Any], list[OutputRow]]:
    """Fit all that validation decides for one direction, and score it without its memory.

    Also returns the outputs for the set that is reported.
    """
    if part.validates_on_first_models_set:  # What the first model fitted on that set stays.
        outputs = engine.translate_alone(entry.source for entry in part.valid)
    else:
        engine = with_tuned_costs(engine, part.valid, listener)
        engine, outputs = without_harmful_heuristics(engine, part.valid, listener)
        engine = _calibrated(engine, part, outputs)
        engine.runtime.model.write_fitted(engine.profile, run)
    sets = {"valid": (part.valid, outputs)}
    if part.test:
        sets["test"] = (part.test, engine.translate_alone(entry.source for entry in part.test))
    scores = {}
    for split, (entries, found) in sets.items():
        rows = [OutputRow(x.source, x.target, y.text) for x, y in zip(entries, found, strict=True)]
        sources, references, translations = zip(*rows, strict=True)
        scores[split] = engine.evaluate(sources, [references], translations=translations).as_dict()
        if request.data.memory:
            name = engine.runtime.model.file_name(OUTPUTS[split], engine.direction)
            CorpusFolder.of(run).write_records(name, map(OutputRow._asdict, rows))
    if part.first_model:
        texts = [x.text for x in outputs] if part.validates_on_first_models_set else None
        rehearsed = len(part.rehearsal.pairs)
        scores["init"] = measure_forgetting(
            engine, request, part.first_model, rehearsed, listener, texts
        )
    return scores, rows


def _calibrated(engine: Engine, part: DirectionData, outputs: list[Translation]) -> Engine:
    """Fit the confidence, on the validation sources that training didn't see."""
    seen = part.corpus.has_sources(entry.source for entry in part.valid)
    rows = [row for row, is_seen in enumerate(seen) if not is_seen]
    unseen, references = [outputs[i] for i in rows], [part.valid[i].target for i in rows]
    calibration = calibrated(engine.profile.calibration, unseen, references)
    return replace(engine, profile=replace(engine.profile, calibration=calibration))

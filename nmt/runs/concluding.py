"""The last stage: keep the corpus, score the best model alone, and write the report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nmt.events import Event, Listener, Note
from nmt.formats.base import Entry
from nmt.inference import health
from nmt.inference.translator import Translator
from nmt.memory import keeping
from nmt.metrics.scores import is_exact
from nmt.runs import tuning
from nmt.runs.guesses import without_harmful_guesses
from nmt.runs.lengths import with_fitted_lengths
from nmt.runs.reports import OUTPUTS, report_run
from nmt.runs.request import TrainRequest
from nmt.runs.splitting import Splits, titled
from nmt.store.folder import MEMORY
from nmt.store.run import Run
from nmt.text.directions import Direction
from nmt.text.translation import Translation


def load(request: TrainRequest) -> Translator:
    """Naming a GPU would ask for the slower search, so only a wish for the CPU is handed on."""
    device = "cpu" if request.machine.device == "cpu" else "auto"
    return Translator.load(request.out, device=device, threads=request.machine.threads)


def conclude(
    request: TrainRequest,
    run: Run,
    splits: Sequence[Splits],
    facts: dict[str, Any],
    listener: Listener,
) -> None:
    listener(Note(f"Saved the model in {run.path}, after {facts['seconds']:.0f} s. Scoring it."))
    each = list(zip(splits, load(request).each.values(), strict=True))
    kept = _keep_corpora(each, listener) if request.memory else [{}] * len(each)
    found = []
    for (own, translator), memory in zip(each, kept, strict=True):

        def tell(event: Event, direction: Direction = own.direction) -> None:
            listener(titled(event, direction, len(each) > 1) if isinstance(event, Note) else event)

        results = memory | _measure(request, run, own, translator, tell)
        stored = translator.stored
        for warning in health.unlearned(stored.title(run.path), results, stored.counts):
            listener(Note(warning, warning=True))
        languages = {"source_lang": stored.source_lang, "target_lang": stored.target_lang}
        found.append(languages | {"pairs": len(own.corpus.rows())} | results)
    results = facts | ({"directions": found} if len(found) > 1 else results)
    report_run(run, results)
    run.finish(results)


def _measure(
    request: TrainRequest, run: Run, splits: Splits, translator: Translator, listener: Listener
) -> dict[str, Any]:
    """Fit what validation decides for one direction, and score it."""
    if splits.validates_on_old:  # What was fitted on that set stays as the first model had it.
        valid = translator.translate([entry.source for entry in splits.valid], memory=False)
    else:
        translator = with_fitted_lengths(translator, splits.valid, listener)
        translator, outputs = without_harmful_guesses(translator, splits.valid, listener)
        translator, valid = _calibrated(translator, splits, outputs), [x.text for x in outputs]
        translator.stored.write_findings(run)
    results = {"valid": _score(translator, splits.valid, valid, run, "valid")}
    if splits.test:
        texts = translator.translate([entry.source for entry in splits.test], memory=False)
        results["test"] = _score(translator, splits.test, texts, run, "test")
    if splits.earlier:
        rehearsed, known = len(splits.rehearsal.pairs), valid if splits.validates_on_old else None
        results["init"] = tuning.before_and_after(
            translator, request, splits.earlier, rehearsed, listener, known
        )
    return results


def _keep_corpora(
    each: Sequence[tuple[Splits, Translator]], listener: Listener
) -> list[dict[str, Any]]:
    counts = []
    for own, translator in each:
        assert translator.memory
        earlier = own.earlier.memory if own.earlier else None
        counts.append(keeping.keep_corpus(translator.memory, own.corpus.approved(), earlier))
    pairs, corrections = map(sum, zip(*counts, strict=True))
    among = f", {corrections:,} of them corrections" if corrections else ""
    files = MEMORY if len(each) == 1 else MEMORY.replace(".", ".*.")
    warning = f"Sharing the folder now shares the corpus, unless you first delete its {files}"
    listener(Note(f"The memory has {pairs:,} pairs{among}. {warning} or train with --no-memory."))
    return [{"memory": count} for count, _ in counts]


def _calibrated(translator: Translator, splits: Splits, outputs: list[Translation]) -> Translator:
    """Only on sources that the model was not trained on, and that are no fault to begin with."""
    seen = splits.corpus.has_sources(entry.source for entry in splits.valid)
    new = [
        (output, is_exact(output.text, entry.target))
        for output, entry, is_seen in zip(outputs, splits.valid, seen, strict=True)
        if (output.log_prob or output.unknown) and output.confidence and not is_seen
    ]
    stored = translator.stored
    calibration = stored.calibration.fitted([x for x, _ in new], [exact for _, exact in new])
    return replace(translator, stored=replace(stored, calibration=calibration))


def _score(
    translator: Translator, entries: Sequence[Entry], outputs: list[str], run: Run, split: str
) -> dict[str, Any]:
    sources, references = [x.source for x in entries], [x.target for x in entries]
    rows = zip(sources, references, outputs, strict=True)
    records = [{"source": s, "reference": r, "translation": t} for s, r, t in rows]
    run.write_records(translator.stored.file(OUTPUTS.format(split)), records)
    return translator.evaluate(sources, references, translations=outputs).as_dict()

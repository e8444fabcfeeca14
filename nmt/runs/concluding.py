"""The last stage: keep the corpus, score the best model alone, and write the report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nmt.events import Listener, Note
from nmt.formats.base import Entry
from nmt.inference import health
from nmt.inference.translator import Translator
from nmt.memory import keeping
from nmt.metrics.scores import is_exact
from nmt.runs import tuning
from nmt.runs.guesses import without_harmful_guesses
from nmt.runs.lengths import with_fitted_ranking
from nmt.runs.reading import Splits
from nmt.runs.reports import OUTPUTS, report_run
from nmt.runs.request import TrainRequest
from nmt.store.folder import MEMORY
from nmt.store.run import Run
from nmt.text.translation import Translation


def load(request: TrainRequest) -> Translator:
    return Translator.load(request.out, threads=request.machine.threads)


def conclude(
    request: TrainRequest, run: Run, splits: Splits, facts: dict[str, Any], listener: Listener
) -> None:
    listener(Note(f"Saved the model in {run.path}, after {facts['seconds']:.0f} s. Scoring it."))
    results = dict(facts)
    if request.memory:
        results["memory"] = _keep_corpus(run, splits, listener)
    translator = load(request)
    if splits.validates_on_old:  # What was fitted on that set stays as the first model had it.
        valid = translator.translate([entry.source for entry in splits.valid], memory=False)
    else:
        translator = with_fitted_ranking(translator, splits.valid, listener)
        translator, outputs = without_harmful_guesses(translator, splits.valid, listener)
        translator, valid = _calibrated(translator, splits, outputs), [x.text for x in outputs]
        translator.stored.write_findings(run)
    results["valid"] = _score(translator, splits.valid, valid, run, "valid")
    if splits.test:
        texts = translator.translate([entry.source for entry in splits.test], memory=False)
        results["test"] = _score(translator, splits.test, texts, run, "test")
    if splits.earlier:
        old, rehearsed = splits.earlier.valid, len(splits.rehearsal.pairs)
        known = valid if splits.validates_on_old else None
        results["init"] = tuning.before_and_after(
            translator, request, old, rehearsed, listener, known
        )
    for warning in health.unlearned(run.path, results, translator.stored.counts):
        listener(Note(warning, warning=True))
    report_run(run, results)
    run.finish(results)


def _keep_corpus(run: Run, splits: Splits, listener: Listener) -> int:
    path, earlier = run.path / MEMORY, splits.earlier.memory if splits.earlier else None
    pairs, corrections = keeping.keep_corpus(path, splits.corpus.approved(), earlier)
    among = f", {corrections:,} of them corrections" if corrections else ""
    warning = f"Sharing the folder now shares the corpus, unless you first delete {path}"
    listener(Note(f"The memory has {pairs:,} pairs{among}. {warning} or train with --no-memory."))
    return pairs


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
    run.write_records(OUTPUTS.format(split), records)
    return translator.evaluate(sources, references, translations=outputs).as_dict()

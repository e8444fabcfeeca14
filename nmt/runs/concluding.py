"""The last stage: score the best model as a user would run it, and write the report."""

from typing import Any

from nmt.events import Listener, Note
from nmt.inference import health
from nmt.inference.translator import Translator
from nmt.runs.guesses import without_harmful_guesses
from nmt.runs.reading import Splits
from nmt.runs.reports import OUTPUTS, report_run
from nmt.runs.request import TrainRequest
from nmt.store.run import Run


def load(request: TrainRequest) -> Translator:
    return Translator.load(request.out, threads=request.machine.threads)


def conclude(
    request: TrainRequest, run: Run, splits: Splits, facts: dict[str, Any], listener: Listener
) -> None:
    listener(Note(f"Saved the model in {run.path}, after {facts['seconds']:.0f} s. Scoring it."))
    translator = without_harmful_guesses(load(request), splits.valid, listener)
    translator.stored.write_conventions(run)
    results = dict(facts)
    for split, entries in (("valid", splits.valid), ("test", splits.test)):
        if entries:
            sources, references = [x.source for x in entries], [x.target for x in entries]
            outputs = translator.translate(sources)
            scores = translator.evaluate(sources, references, translations=outputs)
            results[split] = scores.as_dict()
            rows = zip(sources, references, outputs, strict=True)
            records = [{"source": s, "reference": r, "translation": t} for s, r, t in rows]
            run.write_records(OUTPUTS.format(split), records)
    for warning in health.unlearned(run.path, results, translator.stored.counts):
        listener(Note(warning, warning=True))
    report_run(run, results)
    run.finish(results)

"""`nmt.train`: from sentence pairs to a saved, measured translator."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.api import recipes, runs
from nmt.api.intake import Intake, take_in
from nmt.api.reports import OUTPUTS, REPORT, begin_group, report_run, write_report
from nmt.api.translator import Translator
from nmt.config import Budget, ModelConfig, Settings, TrainingConfig, world_size
from nmt.corpus.sources import Corpus
from nmt.errors import ConfigError
from nmt.events import Listener, Note, ignore
from nmt.files import PathLike
from nmt.store.folder import Folder
from nmt.store.run import Run
from nmt.store.translation import TranslationModel


def train(
    train: Corpus | None = None,
    out: PathLike | None = None,
    *,
    valid: Corpus | None = None,
    test: Corpus | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    tokenized: bool | None = None,
    recipe: PathLike | None = None,
    variant: str | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    init: PathLike | None = None,
    seed: int | None = None,
    model: Mapping[str, Any] | ModelConfig | None = None,
    training: Mapping[str, Any] | TrainingConfig | None = None,
    device: str = "auto",
    threads: int | None = None,
    listener: Listener = ignore,
) -> Translator:
    """Train a translator into the folder `out`, or go on with the run that is there.

    The arguments are the flags of `nmt train`; `model` and `training` hold the settings with
    those prefixes. A corpus may also be a list of (source, target) pairs. `listener` is told
    of progress. The result's `results` has the final scores. A recipe with variants trains each
    into a folder of its own within `out`, and gives the last.
    """
    given = dict(locals())
    started = time.monotonic()
    arguments = dict(given)
    for key in ("out", "recipe", "variant", "device", "threads", "listener"):
        del given[key]
    values = recipes.apply(recipe, given, variant)
    runs.require(values | {"out": out}, "train", "out")
    assert out is not None
    if variant is None and (variants := recipes.variants(recipe)):
        return _train_variants(list(variants), Path(out), arguments)
    runs.check_threads(threads)
    budget = runs.settings(Budget, values)
    start = TranslationModel.read(Folder(values["init"])) if values["init"] else None
    config, settings = _model_config(values["model"], start), TrainingConfig.of(*values["training"])
    tokenized = bool(values["tokenized"] or (start and start.statistics.tokenized))
    asked = runs.as_flags(budget, config, settings) | {"--tokenized": tokenized}
    asked["model given as --init"] = runs.fingerprint(
        (start.weights[name].tobytes() for name in sorted(start.weights)) if start else None
    )
    details = runs.command("nmt train", {"recipe": recipe, "variant": variant, **given, "out": out})

    import torch

    from nmt.api.fitting import Job, fit_translator
    from nmt.fast.arithmetic import Arithmetic, pick_device, using_threads
    from nmt.training.distributed import process_group

    with process_group(pick_device(device)) as processes, Run(out) as run, using_threads(threads):
        listener = listener if processes.is_main else ignore
        arithmetic = Arithmetic.pick(processes.device, settings.precision, settings.kernels)
        processes.on_main(lambda: run.check(asked))
        intake = take_in(values, settings.max_length, run.path)
        with closing(intake.corpus), torch.random.fork_rng(devices=[]):
            asked |= {"--source-lang": intake.source_lang, "--target-lang": intake.target_lang}
            asked |= intake.fingerprints()
            processes.on_main(lambda: run.claim(asked))
            if processes.on_main(lambda: run.finished):
                listener(Note(f"{out} is finished already, and is left as it is."))
            else:
                for note in intake.notes:
                    listener(note)
                job = Job(
                    run, asked, details, budget, settings, arithmetic, processes, started, listener
                )
                facts = fit_translator(job, intake, config, start, tokenized)
                processes.on_main(lambda: _conclude(run, intake, facts, threads, listener))
        if processes.size > 1:  # Other hosts may not see the main one's disk.
            stored = processes.on_main(lambda: TranslationModel.read(run))
            if not processes.is_main:
                return Translator(stored, threads=threads)
    return Translator.load(out, threads=threads)


def _train_variants(names: list[str], out: Path, arguments: dict[str, Any]) -> Translator:
    if world_size() > 1:
        raise ConfigError("Under torchrun, train one --variant at a time.")
    begin_group(out, names)
    for name in names:
        arguments["listener"](Note(f"Variant {name}:"))
        arguments.update(out=out / name, variant=name)
        last = train(**arguments)
    write_report([out], out / REPORT)
    return last


def _model_config(layers: list[Any], start: TranslationModel | None) -> ModelConfig:
    if start is None:
        return ModelConfig.of(*layers)
    config = ModelConfig.of(start.config, *(x for x in layers if not isinstance(x, Settings)))
    config = replace(config, vocabulary=start.config.vocabulary)
    for name, value in config.as_dict().items():
        if value != getattr(start.config, name):
            raise ConfigError(
                f"{config.flag(name)} cannot change with --init, whose model has "
                f"{getattr(start.config, name)}. Leave it out."
            )
    return config


def _conclude(
    run: Run, intake: Intake, facts: dict[str, Any], threads: int | None, listener: Listener
) -> None:
    """Score the best model as a user would run it, and write the report."""
    listener(Note(f"Saved the model in {run.path}, after {facts['seconds']:.0f} s. Scoring it."))
    translator = Translator.load(run.path, threads=threads)
    for split, pairs in (("valid", intake.valid), ("test", intake.test)):
        if pairs:
            sources, references = ([pair[side] for pair in pairs] for side in (0, 1))
            outputs = translator.translate(sources)
            facts[split] = translator.evaluate(sources, references, translations=outputs).as_dict()
            rows = zip(sources, references, outputs, strict=True)
            records = [{"source": s, "reference": r, "translation": t} for s, r, t in rows]
            run.write_records(OUTPUTS.format(split), records)
    report_run(run, facts)
    run.finish(facts)

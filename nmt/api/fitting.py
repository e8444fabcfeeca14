"""Builds a model for a corpus and trains it. This part needs torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from nmt.api.intake import Intake
from nmt.api.runs import with_default_epochs
from nmt.config import Budget, ModelConfig, TrainingConfig
from nmt.corpus.preparing import Prepared, prepare
from nmt.corpus.store import Sentences
from nmt.events import Listener, Note
from nmt.fast.arithmetic import Arithmetic, keep_freed_memory, using_threads
from nmt.files import writing
from nmt.metrics.scores import tokenizer_for
from nmt.models.scoring import language_model, load_weights
from nmt.models.seq2seq import Seq2Seq
from nmt.store.folder import CARD
from nmt.store.language import StoredLanguageModel
from nmt.store.run import REQUEST, Run
from nmt.store.translation import CorpusStatistics, TranslationModel, read_subwords
from nmt.text.subwords import Subwords
from nmt.text.symbols import EOS
from nmt.training import language, translation
from nmt.training.distributed import ProcessGroup
from nmt.training.loop import Trainer
from nmt.training.schedule import Schedule
from nmt.training.step import Stepper
from nmt.training.task import Task


@dataclass(frozen=True)
class Job:
    """A run as it was asked for. `details` go into run.json."""

    run: Run
    asked: Mapping[str, Any]
    details: Mapping[str, Any]
    budget: Budget
    training: TrainingConfig
    arithmetic: Arithmetic
    processes: ProcessGroup
    started: float
    listener: Listener

    def settle(self, training: TrainingConfig, epochs: int) -> "Job":
        """Fill in what was left open. A resumed run keeps the choices of its first start."""
        budget = with_default_epochs(self.budget, epochs, self.listener)
        chosen = {"budget": budget.as_dict(), "training": training.as_dict()}
        machine = {"arithmetic": str(self.arithmetic), "threads": torch.get_num_threads()}

        def begin() -> tuple[Budget, TrainingConfig]:
            self.run.begin(self.asked, {**self.details, **machine, **chosen})
            with self.run.reading(REQUEST):
                first = self.run.read_json(REQUEST)
                saving = {"checkpoint_seconds": training.checkpoint_seconds}
                return Budget.of(first["budget"]), training.of(training, first["training"], saving)

        budget, training = self.processes.on_main(begin)
        return replace(self, budget=budget, training=training)

    def fit(self, task: Task) -> dict[str, Any]:
        """Train to the end of the budget, and say what that took."""
        keep_freed_memory()
        budget, accumulate = self.budget, self.training.accumulate
        steps = budget.epochs and math.ceil(budget.epochs * len(task) / accumulate)
        schedule = Schedule(steps, budget.minutes and 60 * budget.minutes, self.started)
        stepper = Stepper(task, self.training, self.arithmetic, self.processes, budget.seed)
        parameters = sum(weight.numel() for weight in task.model.parameters())
        span = f"{budget.epochs} epochs" if budget.epochs else f"{budget.minutes:g} minutes"
        self.listener(Note(f"Training {parameters:,} parameters for {span} ({self.arithmetic})."))
        if schedule.seconds and schedule.elapsed() > schedule.seconds:
            text = "Preparing took all of --minutes, so the model is hardly trained. Give more."
            self.listener(Note(text, warning=True))
        at = Trainer(stepper, schedule, self.run, self.listener).train()
        return {
            "parameters": parameters,
            "steps": at.step,
            "epochs": stepper.epoch(at.step),
            "seconds": schedule.elapsed(),
            "tokens_per_second": at.tokens / at.update_seconds,
        }


def fit_language_model(
    job: Job, stored: StoredLanguageModel, text: Sentences, valid: Sentences, threads: int | None
) -> dict[str, Any]:
    config, counts = stored.config, text.counts(len(stored.vocabulary))
    counts[EOS] = len(text)
    tokens = int(counts.sum())
    network = language.default_network(stored.network, config.kind == "window", tokens)
    if job.run.has(CARD):
        with job.run.reading(CARD):
            network = network.of(job.run.card("language")["model"])
    with using_threads(threads), torch.random.fork_rng(devices=[]):
        filled = language.fill_defaults(job.training, tokens, len(counts))
        job = job.settle(filled, language.default_epochs(tokens))
        replace(stored, network=network).write_all_but_weights(job.run)
        torch.manual_seed(job.budget.seed)
        model = language_model(config, network)
        model.embedding.start_from(counts)
        stream = config.kind == "rnn" and config.mode == "stream"
        parts = (text, valid, counts, stream, job.training, job.budget.seed)
        return job.fit(language.LanguageTask(model, *parts))


def fit_translator(
    job: Job, intake: Intake, config: ModelConfig, init: TranslationModel | None, tokenized: bool
) -> dict[str, Any]:
    run, training = job.run, job.training

    def begun() -> tuple[ModelConfig, bytes] | None:
        if not run.has(CARD):
            return None
        with run.reading(CARD):
            shape = ModelConfig.of(run.card("translation")["model"])
        return shape, read_subwords(run, shape.vocabulary).model

    subwords = init.subwords if init else None
    if earlier := job.processes.on_main(begun):
        config, subwords = earlier[0], Subwords(earlier[1])
    settings = (config.vocabulary, training.max_length, training.slot_rate, job.budget.seed)
    with writing(run.path):
        data = prepare(intake.corpus, run.path, subwords, *settings)
    size = -(-translation.default_size(len(data.source)) // (2 * config.heads)) * 2 * config.heads
    config = replace(config.filled(size=size), vocabulary=len(data.subwords))
    stored = _describe(data, intake, config, init, tokenized)
    tokens = int(data.target.lengths.sum()) + len(data.target)
    job.listener(
        Note(f"Training on {len(data.source):,} pairs, with {len(data.subwords):,} subwords.")
    )
    tuning, epochs = init is not None, job.budget.epochs
    filled = translation.fill_defaults(training, tokens, len(data.subwords), tuning, epochs)
    job = job.settle(filled, translation.default_epochs(tokens))

    def write() -> None:
        intake.report_left_out(run.path, job.listener)
        stored.write_all_but_weights(run)

    job.processes.on_main(write)
    torch.manual_seed(job.budget.seed)
    model = Seq2Seq(config)
    if init:
        load_weights(model, init.weights)
    else:
        model.embedding.start_from(stored.counts)
    references = [target for _, target in intake.valid]
    tokenize = "none" if tokenized else tokenizer_for(stored.target_lang, references)
    sides = (data.source, data.target)
    task = translation.TranslationTask(
        stored, model, sides, intake.valid, tokenize, job.training, job.budget.seed
    )
    return job.fit(task) | {"pairs": len(data.source), "left_out": intake.corpus.left_out()}


def _describe(
    data: Prepared,
    intake: Intake,
    config: ModelConfig,
    init: TranslationModel | None,
    tokenized: bool,
) -> TranslationModel:
    """All of the model but its weights. A fine-tuned model keeps what the first one knew."""
    counts = data.target.counts(len(data.subwords))
    counts[EOS] = len(data.target)
    # A model drops words from sentences that are longer than nearly all those that it has seen.
    longest = max(16, int(1.2 * np.quantile(data.source.lengths, 0.999)))
    ratio = float(data.target.lengths.sum() / data.source.lengths.sum())
    source, target, known, lexicon = (
        intake.source_lang,
        intake.target_lang,
        data.known,
        data.lexicon,
    )
    if init:
        source, target = source or init.source_lang, target or init.target_lang
        known, lexicon = init.known | known, init.lexicon | lexicon
        counts += init.counts * counts.sum() // init.counts.sum()
        longest = max(longest, init.statistics.longest)
    statistics = CorpusStatistics(longest, ratio, tokenized)
    return TranslationModel(
        config, statistics, source, target, data.subwords, known, lexicon, counts, {}
    )

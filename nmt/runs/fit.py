"""The fit stage: builds a network and trains it to the end of its budget. This needs torch."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from nmt.config import Budget, TrainingConfig
from nmt.corpus.mixture import default_join_rate, epoch_tokens
from nmt.corpus.parallel_corpus import ParallelCorpus
from nmt.datatypes import Sentences
from nmt.events import Listener, Note
from nmt.fast.arithmetic import Arithmetic, keep_freed_memory
from nmt.formats.tables.csv_dialect import tsv_lines
from nmt.metrics.scores import FEWEST_RELIABLE
from nmt.models.networks import language_model, load_weights
from nmt.models.seq2seq import Seq2Seq
from nmt.output import replacing
from nmt.runs.prepare import Prepared
from nmt.runs.request import Request, TranslatorRequest
from nmt.runs.sizing import batch_for_a_short_run
from nmt.runs.splits import titled
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.raw_folder import CARD, FORMAT, LEFT_OUT, REQUEST
from nmt.store.run_folder import Identity, RunFolder
from nmt.store.stored_lm import LanguageModelDefinition
from nmt.text.symbols import SPACE
from nmt.tokens import EOS
from nmt.training import lm_task, translation_task
from nmt.training.backtranslation import Monolingual
from nmt.training.distributed import ProcessGroup
from nmt.training.loop import Trainer
from nmt.training.schedule import Schedule
from nmt.training.step import Stepper
from nmt.training.task import Task
from nmt.training.validation import Validator


@dataclass(frozen=True)
class Fitter:
    """A run's claimed folder, and the hardware that trains into it."""

    request: Request
    run: RunFolder
    identity: Identity
    arithmetic: Arithmetic
    processes: ProcessGroup
    started: float
    listener: Listener

    def record_settings(
        self, training: TrainingConfig, default_epochs: int
    ) -> tuple[Budget, TrainingConfig]:
        """Write run.json, and return the settings to use. A resumed run keeps its first ones."""
        budget = self.request.budget
        if not budget.minutes and not budget.epochs:
            budget = budget.filled(epochs=default_epochs)
            text = f"No budget was given, so it trains for {default_epochs} epochs."
            self.listener(Note(f"{text} --minutes or --epochs sets another."))
        details = {
            "arithmetic": str(self.arithmetic),
            "threads": torch.get_num_threads(),
            "budget": budget.as_dict(),
            "training": training.as_dict(),
        }

        def begin() -> tuple[Budget, TrainingConfig]:
            self.run.begin(self.identity, self.request.provenance() | details)
            with self.run.reading(REQUEST):
                first = self.run.read_json(REQUEST)
                saving = {"checkpoint_seconds": training.checkpoint_seconds}
                return Budget.of(first["budget"]), training.of(training, first["training"], saving)

        return self.processes.on_main(begin)

    def train(self, task: Task, budget: Budget, training: TrainingConfig) -> dict[str, Any]:
        """Train to the end of the budget, and return the facts of the run for its results."""
        keep_freed_memory()
        batches = budget.epochs and budget.epochs * len(task)
        steps = batches and math.ceil(batches / training.accumulate)
        schedule = Schedule(steps, budget.minutes and 60 * budget.minutes, self.started)
        stepper = Stepper(task, training, self.arithmetic, self.processes, budget.seed, batches)
        parameters = sum(weight.numel() for weight in task.model.parameters())
        span = f"{budget.epochs} epochs" if budget.epochs else f"{budget.minutes:g} minutes"
        self.listener(Note(f"Training {parameters:,} parameters for {span} ({self.arithmetic})."))
        if cause := self.arithmetic.why_no_kernels:
            self.listener(Note(f"This is slower without the kernels: {cause}.", warning=True))
        if schedule.seconds and schedule.elapsed() > schedule.seconds:
            text = "Preparing took all of --minutes, so the model is hardly trained. Give more."
            self.listener(Note(text, warning=True))
        state = Trainer(stepper, schedule, self.run, self.listener).train()
        return {
            "parameters": parameters,
            "steps": state.step,
            "epochs": stepper.epoch(state.step),
            "seconds": schedule.elapsed(),
            "tokens_per_second": state.tokens / state.update_seconds,
        }


def fit_translator(
    fitter: Fitter, request: TranslatorRequest, prepared: Prepared
) -> dict[str, Any]:
    definition, data, examples = prepared.definition, prepared.data, prepared.examples
    corpora = [part.corpus for part in data if not part.is_reverse]
    pairs, vocabulary = sum(len(corpus.rows()) for corpus in corpora), len(definition.subwords)
    fitter.listener(Note(f"Training on {pairs:,} pairs, with {vocabulary:,} subwords."))
    for profile in () if request.tokenized else definition.profiles:
        fitter.listener(titled(Note(str(profile.conventions)), profile.direction, data))

    # A new direction has to be learned in full, so fine-tuning is gentle only if none is new.
    fine_tuning = all(part.first_model for part in data)
    rehearsing = all(part.rehearsal.pairs for part in data)
    training, tokens = request.training, epoch_tokens(examples)
    if rehearsing:
        training = training.filled(**data[0].rehearsal.training_defaults())
    batch = batch_for_a_short_run(pairs, request.budget.minutes, definition.config)
    training = training.filled(batch_tokens=batch, join_rate=default_join_rate(pairs))
    training = translation_task.fill_defaults(training, tokens, vocabulary, fine_tuning)
    epochs = translation_task.default_epochs(tokens, rehearsing)
    budget, training = fitter.record_settings(training, epochs)
    left_out = dict(sum((Counter(corpus.left_out()) for corpus in corpora), Counter()))
    run, on_main = fitter.run, fitter.processes.on_main
    # A run that has grown keeps what was fitted to its weights, since those are still in use.
    if not on_main(lambda: run.earlier() and run.read_json(CARD)["format"] == FORMAT):
        on_main(lambda: definition.write(run, run.id_for(fitter.identity)))
    on_main(lambda: _list_left_out(corpora, left_out, fitter))

    # Validating on old pairs, or on a handful, would choose weights that have learned little.
    keeps_last = fine_tuning and any(
        part.validates_on_first_models_set or len(part.valid) < FEWEST_RELIABLE for part in data
    )
    valid = [[(entry.source, entry.target) for entry in part.valid] for part in data]
    validator = Validator(definition, valid, keeps_last)
    texts = [
        Monolingual.of(text, real, profile, definition)
        for text, real, profile in zip(
            prepared.monolingual, examples, definition.profiles, strict=True
        )
        if text
    ]
    with torch.random.fork_rng(devices=[]):  # The caller's generator is left alone.
        torch.manual_seed(budget.seed)
        model = Seq2Seq(definition.config)
        task = translation_task.TranslationTask(
            model, definition, examples, texts, validator, training, budget.seed
        )
        if request.init:
            load_weights(model, request.init.weights_for_vocabulary(vocabulary))
        if not fine_tuning:
            model.embedding.start_from(task.counts)
        facts = fitter.train(task, budget, training)
    return facts | {"pairs": pairs, "left_out": left_out}


def _list_left_out(
    corpora: Sequence[ParallelCorpus], counts: dict[str, int], fitter: Fitter
) -> None:
    if not counts:
        return
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    if not fitter.request.data.memory:
        fitter.listener(Note(f"Left out: {reasons}."))
        return
    path = CorpusFolder.of(fitter.run).path / LEFT_OUT
    with replacing(path) as file:
        file.write(b"file\tline\treason\tsource\ttarget\n")
        for corpus in corpora:
            file.writelines(line.encode() for line in tsv_lines(corpus.left_out_rows()))
    fitter.listener(Note(f"Left out: {reasons}. They are listed in {path}."))


def fit_language_model(
    fitter: Fitter, definition: LanguageModelDefinition, text: Sentences, valid: Sentences
) -> dict[str, Any]:
    config, run, counts = definition.config, fitter.run, text.counts(len(definition.vocabulary))
    counts[EOS] = len(text)
    tokens = int(counts.sum())
    network = lm_task.default_network(definition.network, config.kind == "window", tokens)
    if run.has_progress:  # A resumed run keeps its shape, whatever today's defaults are.
        with run.reading(CARD):
            network = network.of(run.card("language")["model"])
    training = lm_task.fill_defaults(fitter.request.training, tokens, len(counts))
    budget, training = fitter.record_settings(training, lm_task.default_epochs(tokens))
    replace(definition, network=network).write(run)
    # For shared spelling, characters at the edge of a word differ from the same ones within it.
    edge = SPACE if config.units == "words" else ""
    pieces = [f"{edge}{piece}{edge}" for piece in definition.vocabulary.pieces]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(budget.seed)
        model = language_model(config, network)
        model.embedding.start_from(counts)
        stream = config.kind == "rnn" and config.mode == "stream"
        task = lm_task.LanguageModelTask(
            model, text, valid, pieces, counts, stream, training, budget.seed
        )
        return fitter.train(task, budget, training)

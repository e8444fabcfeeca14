"""The third stage: build a network and train it to the end of its budget. This needs torch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from nmt.config import Budget, TrainingConfig
from nmt.corpus.mixture import epoch_tokens
from nmt.corpus.store import Sentences
from nmt.events import Listener, Note
from nmt.fast.arithmetic import Arithmetic, keep_freed_memory
from nmt.metrics.scores import HANDFUL
from nmt.models.scoring import language_model, load_weights
from nmt.models.seq2seq import Seq2Seq
from nmt.runs.identity import Identity
from nmt.runs.preparing import Prepared, left_out, list_left_out
from nmt.runs.request import Request, TrainRequest
from nmt.runs.splitting import Splits, titled
from nmt.store.folder import CARD, REQUEST
from nmt.store.language import StoredLanguageModel
from nmt.store.run import Run
from nmt.store.translation import write_all_but_weights
from nmt.text.symbols import EOS, SPACE
from nmt.training import language, translation
from nmt.training.backtranslation import Monolingual
from nmt.training.distributed import ProcessGroup
from nmt.training.loop import Trainer
from nmt.training.schedule import Schedule
from nmt.training.step import Stepper
from nmt.training.task import Task
from nmt.training.validation import Validator


@dataclass(frozen=True)
class Fitter:
    """A folder that has been claimed, and the hardware that trains into it."""

    request: Request
    run: Run
    identity: Identity
    arithmetic: Arithmetic
    processes: ProcessGroup
    started: float
    listener: Listener

    def settle(self, training: TrainingConfig, epochs: int) -> tuple[Budget, TrainingConfig]:
        """Record the settings, all filled in. A resumed run keeps those of its first start."""
        budget = self.request.budget
        if not budget.minutes and not budget.epochs:
            budget = budget.filled(epochs=epochs)
            text = f"No budget was given, so: {epochs} epochs. --minutes or --epochs sets another."
            self.listener(Note(text))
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
                # An older release's run does not name this setting, and went without it.
                kept = {"share_spelling": False} | first["training"]
                return Budget.of(first["budget"]), training.of(training, kept, saving)

        return self.processes.on_main(begin)

    def train(self, task: Task, budget: Budget, training: TrainingConfig) -> dict[str, Any]:
        """Train to the end of the budget, and say what that took."""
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
    fitter: Fitter, request: TrainRequest, splits: Sequence[Splits], data: Sequence[Prepared]
) -> dict[str, Any]:
    models, examples = [own.model for own in data], [own.examples for own in data]
    corpora = [own.corpus for own in splits if not own.is_reverse]
    pairs, size = sum(len(corpus.rows()) for corpus in corpora), len(models[0].subwords)
    fitter.listener(Note(f"Training on {pairs:,} pairs, with {size:,} subwords."))
    for own in models if not request.tokenized else ():
        fitter.listener(titled(Note(str(own.conventions)), own.direction, len(models) > 1))
    tokens, rehearsals = epoch_tokens(examples), [x.rehearsal for x in splits if x.rehearsal.pairs]
    # A direction that is new has to be learned, however gently the others are to be treated.
    gentle = len(rehearsals) == len(splits)
    given = request.training.filled(**(rehearsals[0].defaults() if gentle else {}))
    tuning = bool(request.init) and all(own.earlier for own in splits)
    filled = translation.fill_defaults(given, tokens, size, tuning)
    budget, training = fitter.settle(filled, translation.default_epochs(tokens, gentle))

    def write() -> None:
        if text := list_left_out(corpora, fitter.run):
            fitter.listener(Note(text))
        write_all_but_weights(models, fitter.run)

    fitter.processes.on_main(write)
    # Old pairs, or a handful, would choose the weights that have learned least of the new ones.
    keeps_last = tuning and any(x.validates_on_old or len(x.valid) < HANDFUL for x in splits)
    validator = Validator(models, [[x[:2] for x in own.valid] for own in splits], keeps_last)
    texts = [
        Monolingual.of(x.monolingual, x.examples, x.model, models) for x in data if x.monolingual
    ]
    with torch.random.fork_rng(devices=[]):  # The caller's generator is left alone.
        torch.manual_seed(budget.seed)
        model = Seq2Seq(models[0].config)
        task = translation.TranslationTask(
            model, models, examples, texts, validator, training, budget.seed
        )
        if request.init:
            load_weights(model, request.init[0].extended(models[0].subwords).weights)
        if not tuning:
            model.embedding.start_from(task.counts)
        facts = fitter.train(task, budget, training)
    return facts | {"pairs": pairs, "left_out": left_out(corpora)}


def fit_language_model(
    fitter: Fitter, stored: StoredLanguageModel, text: Sentences, valid: Sentences
) -> dict[str, Any]:
    config, run, counts = stored.config, fitter.run, text.counts(len(stored.vocabulary))
    counts[EOS] = len(text)
    tokens = int(counts.sum())
    network = language.default_network(stored.network, config.kind == "window", tokens)
    if run.has_progress:
        with run.reading(CARD):
            network = network.of(run.card("language")["model"])
    filled = language.fill_defaults(fitter.request.training, tokens, len(counts))
    budget, training = fitter.settle(filled, language.default_epochs(tokens))
    replace(stored, network=network).write_all_but_weights(run)
    # A run of characters at the edge of a word is another than the same within one.
    edge = SPACE if config.units == "words" else ""
    pieces = [f"{edge}{piece}{edge}" for piece in stored.vocabulary.pieces]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(budget.seed)
        model = language_model(config, network)
        model.embedding.start_from(counts)
        stream = config.kind == "rnn" and config.mode == "stream"
        task = language.LanguageTask(
            model, text, valid, pieces, counts, stream, training, budget.seed
        )
        return fitter.train(task, budget, training)

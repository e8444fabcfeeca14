"""Training a translator: read, prepare, fit and conclude."""

import itertools
import time
from dataclasses import replace
from pathlib import Path

from nmt.config import ModelConfig
from nmt.errors import ConfigError
from nmt.events import Listener, Note, ignore
from nmt.inference.translator import Translator
from nmt.machine import Machine, needing_memory, torch_threads, world_size
from nmt.runs import concluding, reading, recipes
from nmt.runs.arguments import TrainArguments
from nmt.runs.preparing import leave_out_misaligned, prepare
from nmt.runs.reports import REPORT, begin_group, write_report
from nmt.runs.request import TrainRequest, required
from nmt.runs.vocabulary import choose_subwords
from nmt.store.folder import CARD, read_subwords
from nmt.store.run import Run
from nmt.store.translation import read_directions
from nmt.text.subwords import Subwords

USE_LESS = "Try a smaller --model.size, --model.vocabulary or --training.batch-tokens."


def train(given: TrainArguments, machine: Machine, listener: Listener) -> Translator:
    """One run, or one for each variant of a recipe. Gives the last one's model."""
    names = [] if given.variant is not None else list(recipes.variants(given.recipe))
    if not names:
        return carry_out(TrainRequest.of(given, machine), listener)
    if world_size() > 1:
        raise ConfigError("Under torchrun, train one --variant at a time.")
    out = Path(required(given.out, "out"))
    requests = [TrainRequest.of(replace(given, out=out / x, variant=x), machine) for x in names]
    begin_group(out, names)
    for name, request in zip(names, requests, strict=True):
        listener(Note(f"Variant {name}:"))
        last = carry_out(request, listener)
    write_report([out], out / REPORT)
    return last


def carry_out(request: TrainRequest, listener: Listener) -> Translator:
    """Every process reads and trains. Only the main one touches the folder."""
    started = time.monotonic()
    # Importing torch takes seconds, so a wrong request is refused before it.
    from nmt.fast.arithmetic import Arithmetic, pick_device
    from nmt.runs.fitting import Fitter, fit_translator
    from nmt.training.distributed import process_group

    with (
        needing_memory(USE_LESS),
        torch_threads(request.machine.threads),
        process_group(pick_device(request.machine.device)) as processes,
        Run(request.out, request.command) as run,
    ):
        listener, on_main = listener if processes.is_main else ignore, processes.on_main
        training, identity = request.training, reading.settings_identity(request)
        arithmetic = Arithmetic.pick(processes.device, training.precision, training.kernels)
        on_main(lambda: run.check(identity))
        with reading.read_data(request) as data:
            splits, identity = data.splits, identity | data.identity
            on_main(lambda: run.check(identity))
            if on_main(lambda: run.finished):
                listener(Note(f"{request.out} is finished already, and is left as it is."))
            else:
                shape, resumed = on_main(lambda: _begun(run)) or (request.model, None)
                subwords = choose_subwords(request, splits, resumed)
                on_main(lambda: run.claim(identity))
                found = leave_out_misaligned(splits, subwords) if training.check_alignment else ()
                for note in itertools.chain(data.notes, found):
                    listener(note)
                prepared = prepare(request, splits, subwords, shape)
                fitter = Fitter(request, run, identity, arithmetic, processes, started, listener)
                facts = fit_translator(fitter, request, splits, prepared)
                on_main(lambda: concluding.conclude(request, run, splits, facts, listener))
        if processes.size > 1:  # Other hosts may not see the main one's disk.
            models = on_main(lambda: read_directions(run))
            if not processes.is_main:
                each = tuple(
                    Translator(x, Machine(threads=request.machine.threads)) for x in models
                )
                return replace(each[0], branches=each if len(each) > 1 else ())
    return concluding.load(request)


def _begun(run: Run) -> tuple[ModelConfig, Subwords] | None:
    """A run that is resumed keeps its shape and its subwords, whatever today's defaults are."""
    if not run.has_progress:
        return None
    with run.reading(CARD):
        return ModelConfig.of(run.card("translation")["model"]), read_subwords(run)

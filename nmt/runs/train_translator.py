"""Trains a translator: read, prepare, fit and conclude, where each returns what the next needs."""

import time
from pathlib import Path

from nmt.config import ModelConfig
from nmt.errors import ConfigError
from nmt.events import Listener, Note, ignore
from nmt.inference.engine import Engine
from nmt.inference.runtime import Runtime
from nmt.inference.translator import Translator
from nmt.machine import Machine, needing_memory, torch_threads, world_size
from nmt.runs import recipes
from nmt.runs.arguments import Arguments
from nmt.runs.conclude import conclude, load_trained
from nmt.runs.prepare import prepare
from nmt.runs.read import read_data, settings_identity
from nmt.runs.reports import begin_group, write_report
from nmt.runs.request import TranslatorRequest, required
from nmt.runs.vocabulary import choose_subwords
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.raw_folder import CARD, REPORT
from nmt.store.run_folder import Identity, RunFolder
from nmt.store.translation_model import TranslationModel
from nmt.text.subwords import Subwords

_USE_LESS = "Try a smaller --model.size, --model.vocabulary or --training.batch-tokens."


def train_all_variants(given: Arguments, machine: Machine, listener: Listener) -> Translator:
    """Make one run, or one for each variant of a recipe. Returns the last one's model."""
    names = [] if "variant" in given else list(recipes.variants(given.get("recipe")))
    if not names:
        return train_translator(TranslatorRequest.of(given, machine), listener)
    if world_size() > 1:
        raise ConfigError("Under torchrun, train one --variant at a time.")
    out = Path(required(given, "out"))
    requests = [
        TranslatorRequest.of(given | {"out": out / name, "variant": name}, machine)
        for name in names
    ]
    begin_group(out, names)
    for name, request in zip(names, requests, strict=True):
        listener(Note(f"Variant {name}:"))
        last = train_translator(request, listener)
    write_report([out], out / REPORT)
    return last


def train_translator(request: TranslatorRequest, listener: Listener) -> Translator:
    """Under torchrun, every process reads and trains, and only the main one touches the folder."""
    started = time.monotonic()
    # Importing torch takes seconds, so it waits until the request has been checked.
    from nmt.fast.arithmetic import Arithmetic, pick_device
    from nmt.runs.fit import Fitter, fit_translator
    from nmt.training.distributed import process_group

    with (
        needing_memory(_USE_LESS),
        torch_threads(request.machine.threads),
        process_group(pick_device(request.machine.device)) as processes,
        RunFolder(request.out, request.command, may_grow=True) as run,
    ):
        listener, on_main = listener if processes.is_main else ignore, processes.on_main
        training, identity = request.training, settings_identity(request)
        arithmetic = Arithmetic.pick(processes.device, training.precision, training.kernels)
        on_main(lambda: run.check(identity))
        with read_data(request, listener) as read:
            identity |= read.identity
            on_main(lambda: run.check(identity))
            if on_main(lambda: run.finished and not run.grows(identity)):
                text = f"{request.out} is finished already, and is left as it is."
                listener(Note(f"{text} A larger --minutes or --epochs trains it further."))
            else:
                config, resumed = on_main(lambda: _resumed_model(run)) or (request.model, None)
                subwords = choose_subwords(request, read.data, resumed)
                on_main(lambda: _claim(request, run, identity))
                for note in read.notes:
                    listener(note)
                own = request.machine.cores * processes.size
                cores = on_main(lambda: own) if processes.device.type == "cpu" else None
                prepared = prepare(request, read.data, subwords, config, cores, listener)
                fitter = Fitter(request, run, identity, arithmetic, processes, started, listener)
                facts = fit_translator(fitter, request, prepared)
                on_main(lambda: conclude(request, run, prepared.data, facts, listener))
        if processes.size > 1:  # Other hosts may not see the main one's disk.
            model = on_main(lambda: TranslationModel.read(run))
            if not processes.is_main:
                runtime = Runtime(model, Machine(threads=request.machine.threads))
                return Translator(tuple(Engine(runtime, profile) for profile in model.profiles))
    return load_trained(request)


def _claim(request: TranslatorRequest, run: RunFolder, identity: Identity) -> None:
    """Take the folder and its sibling, or else neither."""
    sibling = CorpusFolder(run.path, run.id_for(identity))
    if request.data.memory:
        sibling.check_free()
    run.claim(identity)
    if not run.has_progress:
        sibling.discard()
    if request.data.memory:
        sibling.claim(request.init_memory.files() if request.init_memory else ())


def _resumed_model(run: RunFolder) -> tuple[ModelConfig, Subwords] | None:
    """A run that is resumed keeps its shape and its subwords, whatever today's defaults are."""
    if not run.has_progress:
        return None
    with run.reading(CARD):
        return ModelConfig.of(run.card("translation")["model"]), run.read_subwords()

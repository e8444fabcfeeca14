"""Trains a language model, in a translator's four stages: read, prepare, fit, conclude."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nmt.config import LanguageModelConfig
from nmt.corpus.scratch import SentenceWriter
from nmt.datatypes import Sentences
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.inference.language_model import LanguageModel
from nmt.machine import needing_memory, torch_threads
from nmt.ngram.smoothing import estimate
from nmt.output import writing
from nmt.runs.identity import as_flags, fingerprint
from nmt.runs.request import LanguageModelRequest
from nmt.store.folder import Folder
from nmt.store.raw_folder import WEIGHTS
from nmt.store.run_folder import Identity, RunFolder
from nmt.store.stored_lm import LanguageModelDefinition, Vocabulary, ngram_arrays, read_vocabulary
from nmt.text.subwords import Subwords, vocabulary_size
from nmt.text.word_vocabulary import WordVocabulary
from nmt.tokens import EOS

if TYPE_CHECKING:
    from nmt.fast.arithmetic import Arithmetic

MOST_NEURAL_WORDS = 50_000
_MOST_HELD_OUT, _SAMPLE_LINES, _BLOCK = 3000, 400_000, 4096
_USE_LESS = "Try a smaller --model.size, --model.vocabulary or --order, or less text."


@dataclass(frozen=True)
class _ReadResult:
    """What the read stage found. An n-gram model needs no `arithmetic`."""

    model: LanguageModelDefinition
    train: list[str]
    held_out: dict[str, list[str]]
    identity: Identity
    arithmetic: "Arithmetic | None"


def train_language_model(request: LanguageModelRequest, listener: Listener) -> LanguageModel:
    started = time.monotonic()
    with needing_memory(_USE_LESS), RunFolder(request.out, request.command) as run:
        texts = _read(request, run, listener)
        run.claim(texts.identity)
        if run.finished:
            listener(Note(f"{request.out} is finished already, and is left as it is."))
            return _load(request)
        tokens = _prepare(texts, run, listener)
        facts = _fit(request, run, texts, tokens, started, listener)
        return _conclude(request, run, texts, facts)


def _read(request: LanguageModelRequest, run: RunFolder, listener: Listener) -> _ReadResult:
    """Read the texts and learn the vocabulary. Bad input is refused here, before the folder is
    made.
    """
    borrowed = read_vocabulary(Folder(request.tokenizer)) if request.tokenizer else None
    config, arithmetic = _with_units(request.config, borrowed), None
    identity = as_flags(config, request.network)
    identity["vocabulary of --tokenizer"] = fingerprint(borrowed.pieces if borrowed else None)
    if request.neural:
        from nmt.fast.arithmetic import Arithmetic, pick_device

        identity |= as_flags(request.budget, request.training)
        device, training = pick_device(request.machine.device), request.training
        with torch_threads(request.machine.threads):
            arithmetic = Arithmetic.pick(device, training.precision, training.kernels)
    run.check(identity)

    specs = {"training": request.train, "validation": request.valid, "test": request.test}
    read = {
        title: spec.read(request.data.encoding) if spec else [] for title, spec in specs.items()
    }
    for title, text in read.items():
        identity[f"{title} text"] = fingerprint(line.encode() + b"\n" for line in text)
    train, valid, test = read.values()
    vocabulary = borrowed or _learn_vocabulary(train, config, request.network.vocabulary)
    if request.neural and not valid:
        if len(train) < 2:
            raise DataError("One line cannot both train and validate. Give more, or --valid.")
        count = min(_MOST_HELD_OUT, max(1, len(train) // 20))
        train, valid = train[:-count], train[-count:]
        listener(Note(f"Held out the last {count:,} lines as the validation set."))
    network = replace(request.network, vocabulary=len(vocabulary))
    held_out = {split: lines for split, lines in (("valid", valid), ("test", test)) if lines}
    model = LanguageModelDefinition(config, network, vocabulary)
    return _ReadResult(model, train, held_out, identity, arithmetic)


def _prepare(texts: _ReadResult, run: RunFolder, listener: Listener) -> Sentences:
    """Tokenise the training text into a scratch file, and free its lines."""
    lines, vocabulary = texts.train, texts.model.vocabulary
    with writing(run.path):
        writer = SentenceWriter(run.path, len(vocabulary))
        for at in range(0, len(lines), _BLOCK):
            writer.extend(Sentences.of(vocabulary.encode_all(lines[at : at + _BLOCK])))
        text = writer.finish()
    kinds = len(vocabulary) - EOS - 1
    found = f"{len(text.tokens):,} {texts.model.config.units}, of {kinds:,} types"
    listener(Note(f"Read {len(lines):,} lines with {found}."))
    lines.clear()
    return text


def _fit(
    request: LanguageModelRequest,
    run: RunFolder,
    texts: _ReadResult,
    tokens: Sentences,
    started: float,
    listener: Listener,
) -> dict[str, Any]:
    model, arithmetic = texts.model, texts.arithmetic
    if arithmetic is None:
        run.begin(texts.identity, request.provenance())
        model.write(run)
        run.write_arrays(
            WEIGHTS, ngram_arrays(estimate(tokens, len(model.vocabulary), model.config))
        )
        return {"seconds": time.monotonic() - started}
    from nmt.runs.fit import Fitter, fit_language_model
    from nmt.training.distributed import ProcessGroup

    alone = ProcessGroup(arithmetic.device)
    fitter = Fitter(request, run, texts.identity, arithmetic, alone, started, listener)
    valid = Sentences.of(model.vocabulary.encode_all(texts.held_out["valid"]))
    with torch_threads(request.machine.threads):
        return fit_language_model(fitter, model, tokens, valid)


def _conclude(
    request: LanguageModelRequest, run: RunFolder, texts: _ReadResult, facts: dict[str, Any]
) -> LanguageModel:
    model = _load(request)
    scores = {split: model.evaluate(lines).as_dict() for split, lines in texts.held_out.items()}
    results = facts | model.describe() | scores
    if request.neural:
        from nmt.runs.reports import report_run

        report_run(run, results)
    run.finish(results)
    return replace(model, results=results, warnings=())


def _load(request: LanguageModelRequest) -> LanguageModel:
    machine = request.machine
    return LanguageModel.load(request.out, device=machine.device, threads=machine.threads)


def _with_units(config: LanguageModelConfig, borrowed: Vocabulary | None) -> LanguageModelConfig:
    if borrowed is None:
        return config.filled(units="words")
    units = "subwords" if isinstance(borrowed, Subwords) else "chars" if borrowed.chars else "words"
    if config.units not in (None, units):
        raise ConfigError(f"--tokenizer has {units}, not {config.units}. Leave --units out.")
    return config.filled(units=units)


def _learn_vocabulary(
    lines: list[str], config: LanguageModelConfig, most: int | None
) -> Vocabulary:
    if config.units == "subwords":
        size = most or vocabulary_size(sum(map(len, lines)))
        return Subwords.learn(lines[:: 1 + len(lines) // _SAMPLE_LINES], size, strict=bool(most))
    most = most or (None if config.kind == "ngram" else MOST_NEURAL_WORDS)
    return WordVocabulary.learn(lines, config.units == "chars", most)

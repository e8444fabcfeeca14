"""Training a language model: read, prepare, fit and conclude."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from nmt.config import LanguageModelConfig
from nmt.corpus.store import Sentences, SentenceWriter
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.inference.language_model import LanguageModel
from nmt.machine import needing_memory, torch_threads
from nmt.ngram.smoothing import estimate
from nmt.output import writing
from nmt.runs.identity import Identity, as_flags, fingerprint
from nmt.runs.request import LanguageRequest
from nmt.store.folder import Folder
from nmt.store.language import StoredLanguageModel, Vocabulary, ngram_arrays, read_vocabulary
from nmt.store.run import Run
from nmt.text.subwords import Subwords, vocabulary_size
from nmt.text.symbols import EOS
from nmt.text.units import Tokens

if TYPE_CHECKING:
    from nmt.fast.arithmetic import Arithmetic

MOST_NEURAL_WORDS = 50_000
_MOST_HELD_OUT, _SAMPLE_LINES, _BLOCK = 3000, 400_000, 4096
_USE_LESS = "Try a smaller --model.size, --model.vocabulary or --order, or less text."


@dataclass(frozen=True)
class _Texts:
    """What the first stage found. `model` has no weights, and an n-gram model no `arithmetic`."""

    model: StoredLanguageModel
    train: list[str]
    held_out: dict[str, list[str]]
    identity: Identity
    arithmetic: "Arithmetic | None"


def carry_out(request: LanguageRequest, listener: Listener) -> LanguageModel:
    started = time.monotonic()
    with needing_memory(_USE_LESS), Run(request.out, request.command) as run:
        texts = _read(request, run, listener)
        run.claim(texts.identity)
        if run.finished:
            listener(Note(f"{request.out} is finished already, and is left as it is."))
            return _load(request)
        tokens = _prepare(texts, run, listener)
        facts = _fit(request, run, texts, tokens, started, listener)
        return _conclude(request, run, texts, facts)


def _read(request: LanguageRequest, run: Run, listener: Listener) -> _Texts:
    """Whatever can be refused is refused here, before the folder is touched."""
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
    read = {title: spec.read(request.encoding) if spec else [] for title, spec in specs.items()}
    for title, text in read.items():
        identity[f"{title} text"] = fingerprint(line.encode() + b"\n" for line in text)
    train, valid, test = read.values()
    vocabulary = borrowed or _learn(train, config, request.network.vocabulary)
    if request.neural and not valid:
        if len(train) < 2:
            raise DataError("One line cannot both train and validate. Give more, or --valid.")
        cut = -min(_MOST_HELD_OUT, max(1, len(train) // 20))
        train, valid = train[:cut], train[cut:]
        listener(Note(f"Held out the last {-cut:,} lines as the validation set."))
    network = replace(request.network, vocabulary=len(vocabulary))
    held_out = {split: lines for split, lines in (("valid", valid), ("test", test)) if lines}
    model = StoredLanguageModel(config, network, vocabulary, {})
    return _Texts(model, train, held_out, identity, arithmetic)


def _prepare(texts: _Texts, run: Run, listener: Listener) -> Sentences:
    """The training text as tokens. Its lines are let go."""
    lines, vocabulary = texts.train, texts.model.vocabulary
    with writing(run.path):
        writer = SentenceWriter(run.path, len(vocabulary))
        for at in range(0, len(lines), _BLOCK):
            writer.extend(vocabulary.encode_all(lines[at : at + _BLOCK]))
        text = writer.finish()
    kinds = len(vocabulary) - EOS - 1
    found = f"{len(text.tokens):,} {texts.model.config.units}, of {kinds:,} kinds"
    listener(Note(f"Read {len(lines):,} lines with {found}."))
    lines.clear()
    return text


def _fit(
    request: LanguageRequest,
    run: Run,
    texts: _Texts,
    tokens: Sentences,
    started: float,
    listener: Listener,
) -> dict[str, Any]:
    model, arithmetic = texts.model, texts.arithmetic
    if arithmetic is None:
        run.begin(texts.identity, request.provenance())
        model.write_all_but_weights(run)
        run.write_weights(ngram_arrays(estimate(tokens, len(model.vocabulary), model.config)))
        return {"seconds": time.monotonic() - started}
    from nmt.runs.fitting import Fitter, fit_language_model
    from nmt.training.distributed import ProcessGroup

    alone = ProcessGroup(arithmetic.device)
    fitter = Fitter(request, run, texts.identity, arithmetic, alone, started, listener)
    valid = Sentences.of(model.vocabulary.encode_all(texts.held_out["valid"]))
    with torch_threads(request.machine.threads):
        return fit_language_model(fitter, model, tokens, valid)


def _conclude(
    request: LanguageRequest, run: Run, texts: _Texts, facts: dict[str, Any]
) -> LanguageModel:
    model = _load(request)
    scores = {split: model.evaluate(lines).as_dict() for split, lines in texts.held_out.items()}
    results = facts | model.describe() | scores
    if request.neural:
        from nmt.runs.reports import report_run

        report_run(run, results)
    run.finish(results)
    return replace(model, results=results, warnings=())


def _load(request: LanguageRequest) -> LanguageModel:
    machine = request.machine
    return LanguageModel.load(request.out, device=machine.device, threads=machine.threads)


def _with_units(config: LanguageModelConfig, borrowed: Vocabulary | None) -> LanguageModelConfig:
    if borrowed is None:
        return config.filled(units="words")
    units = "subwords" if isinstance(borrowed, Subwords) else "chars" if borrowed.chars else "words"
    if config.units not in (None, units):
        raise ConfigError(f"--tokenizer has {units}, not {config.units}. Leave --units out.")
    return config.filled(units=units)


def _learn(lines: list[str], config: LanguageModelConfig, most: int | None) -> Vocabulary:
    if config.units == "subwords":
        size = most or vocabulary_size(sum(map(len, lines)))
        return Subwords.learn(lines[:: 1 + len(lines) // _SAMPLE_LINES], size, strict=bool(most))
    most = most or (None if config.kind == "ngram" else MOST_NEURAL_WORDS)
    return Tokens.learn(lines, config.units == "chars", most)

"""`nmt.train_lm`: from a text to a saved, measured language model."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.api import recipes, runs
from nmt.api.language_model import LanguageModel
from nmt.config import Budget, LanguageModelConfig, NetworkConfig, TrainingConfig, world_size
from nmt.corpus.sources import Text, read_text
from nmt.corpus.store import Sentences, SentenceWriter
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note, ignore
from nmt.files import PathLike, writing
from nmt.ngram.smoothing import estimate
from nmt.store.folder import Folder
from nmt.store.language import StoredLanguageModel, Vocabulary, ngram_arrays, read_vocabulary
from nmt.store.run import Run
from nmt.text.subwords import Subwords, vocabulary_size
from nmt.text.symbols import EOS
from nmt.text.units import Tokens

MOST_NEURAL_WORDS = 50_000
_SPLITS = {"train": "training", "valid": "validation", "test": "test"}
_MOST_HELD_OUT, _SAMPLE_LINES, _BLOCK = 3000, 400_000, 4096


def train_lm(
    train: Text | None = None,
    out: PathLike | None = None,
    *,
    kind: str | None = None,
    valid: Text | None = None,
    test: Text | None = None,
    order: int | None = None,
    smoothing: str | None = None,
    delta: float | None = None,
    units: str | None = None,
    mode: str | None = None,
    cache: int | None = None,
    cache_weight: float | None = None,
    cache_sharpness: float | None = None,
    tokenizer: PathLike | None = None,
    encoding: str | None = None,
    recipe: PathLike | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    model: Mapping[str, Any] | NetworkConfig | None = None,
    training: Mapping[str, Any] | TrainingConfig | None = None,
    device: str = "auto",
    threads: int | None = None,
    listener: Listener = ignore,
) -> LanguageModel:
    """Train a language model into the folder `out`, or go on with the run that is there.

    The arguments are the flags of `nmt lm train`. A text is a file, or a list of lines.
    """
    given = dict(locals())
    started = time.monotonic()
    for key in ("out", "recipe", "device", "threads", "listener"):
        del given[key]
    values = recipes.apply(recipe, given)
    runs.require(values | {"out": out}, "kind", "train", "out")
    assert out is not None
    runs.check_threads(threads)
    if world_size() > 1:
        raise ConfigError("A language model trains in one process. Run it without torchrun.")
    config, budget = runs.settings(LanguageModelConfig, values), runs.settings(Budget, values)
    network, settings = NetworkConfig.of(*values["model"]), TrainingConfig.of(*values["training"])
    borrowed = read_vocabulary(Folder(values["tokenizer"])) if values["tokenizer"] else None
    config = _completed(config, borrowed)
    neural = config.kind != "ngram"
    asked = runs.as_flags(config, network, *([budget, settings] if neural else []))
    asked["vocabulary of --tokenizer"] = runs.fingerprint(borrowed.pieces if borrowed else None)
    listed = {key: "LINES_FROM_PYTHON" for key in _SPLITS if isinstance(given[key], list | tuple)}
    details = runs.command("nmt lm train", {"recipe": recipe, **given, **listed, "out": out})

    with Run(out) as run:
        run.check(asked)
        texts = {
            split: read_text(values[split], values["encoding"] or "utf-8")
            for split in _SPLITS
            if values[split] is not None
        }
        for split, title in _SPLITS.items():
            asked[f"{title} text"] = runs.fingerprint(
                x.encode() + b"\n" for x in texts.get(split, ())
            )
        lines = texts.pop("train")
        vocabulary = borrowed or _learn(lines, config, network.vocabulary)
        if neural and "valid" not in texts:
            if len(lines) < 2:
                raise DataError("One line cannot both train and validate. Give more, or --valid.")
            cut = -min(_MOST_HELD_OUT, max(1, len(lines) // 20))
            lines, texts["valid"] = lines[:cut], lines[cut:]
            listener(Note(f"Held out the last {-cut:,} lines as the validation set."))
        network = replace(network, vocabulary=len(vocabulary))
        stored = StoredLanguageModel(config, network, vocabulary, {})
        if neural:
            from nmt.fast.arithmetic import Arithmetic, pick_device

            arithmetic = Arithmetic.pick(pick_device(device), settings.precision, settings.kernels)
        run.claim(asked)
        if run.finished:
            listener(Note(f"{out} is finished already, and is left as it is."))
            return LanguageModel.load(out, device=device, threads=threads)
        text = _encode(lines, vocabulary, run.path)
        found = f"{len(text.tokens):,} {config.units}, of {len(vocabulary) - EOS - 1:,} kinds"
        listener(Note(f"Read {len(lines):,} lines with {found}."))
        del lines
        if neural:
            from nmt.api.fitting import Job, fit_language_model
            from nmt.training.distributed import ProcessGroup

            processes = ProcessGroup(arithmetic.device)
            job = Job(
                run, asked, details, budget, settings, arithmetic, processes, started, listener
            )
            held_out = Sentences.of(vocabulary.encode_all(texts["valid"]))
            facts = fit_language_model(job, stored, text, held_out, threads)
        else:
            run.begin(asked, details)
            stored.write_all_but_weights(run)
            run.write_weights(ngram_arrays(estimate(text, len(vocabulary), config)))
            facts = {"seconds": time.monotonic() - started}
        result = LanguageModel.load(out, device=device, threads=threads)
        facts |= result.describe()
        result.results = facts | {k: result.evaluate(v).as_dict() for k, v in texts.items()}
        if neural:
            from nmt.api.reports import report_run

            report_run(run, result.results)
        run.finish(result.results)
    return result


def _completed(config: LanguageModelConfig, borrowed: Vocabulary | None) -> LanguageModelConfig:
    if config.kind == "window" and config.order < 2:
        raise ConfigError("A window model needs context. Give an --order of at least 2.")
    if config.cache and (config.kind, config.mode) != ("rnn", "stream"):
        raise ConfigError("--cache needs --kind rnn and --mode stream.")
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


def _encode(lines: list[str], vocabulary: Vocabulary, near: Path) -> Sentences:
    with writing(near):
        writer = SentenceWriter(near, len(vocabulary))
        for at in range(0, len(lines), _BLOCK):
            writer.extend(vocabulary.encode_all(lines[at : at + _BLOCK]))
        return writer.finish()

"""The functions that `import nmt` offers. Each only hands its arguments on."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.config import ModelConfig, NetworkConfig, TrainingConfig
from nmt.corpus.sources import Corpus, CorpusSpec, Text, TextSpec
from nmt.datatypes import AlignedPair
from nmt.errors import ConfigError
from nmt.events import Listener, Note, ignore
from nmt.files import PathLike
from nmt.formats.base import ReadOptions
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.engine import Terms
from nmt.inference.files.content import FileOptions
from nmt.inference.files.job import Outputs, translate_path
from nmt.inference.language_model import LanguageModel
from nmt.inference.translator import Translator
from nmt.machine import Machine, needing_packages
from nmt.runs.arguments import given_arguments

if TYPE_CHECKING:  # What only some commands need is imported when they run.
    from nmt.metrics.scores import References, Scores
    from nmt.runs.lm_comparison import Comparison


@needing_packages()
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
    memory: bool | None = None,
    multilingual: bool | None = None,
    both_ways: bool | None = None,
    monolingual: PathLike | Iterable[PathLike] | None = None,
    model: Mapping[str, Any] | ModelConfig | None = None,
    training: Mapping[str, Any] | TrainingConfig | None = None,
    device: str = "auto",
    threads: int | None = None,
    listener: Listener = ignore,
) -> Translator:
    """Train a translator into the folder `out`, or resume the run that is there.

    The arguments are the flags of `nmt train`. `model` and `training` hold the settings with those
    prefixes, and a corpus may also be (source, target) pairs. `listener` is told of progress.
    Unless `memory` is False, a folder beside it keeps the corpus, under its name and `.corpus`.

    The result's `results["directions"]` has each direction's final scores. If there is one
    direction, they are also `results["valid"]` and `results["test"]`. A recipe with variants trains
    each into a folder within `out`, and returns the last.
    """
    arguments = given_arguments(locals(), CorpusSpec.of)
    from nmt.runs.train_translator import train_all_variants

    return train_all_variants(arguments, Machine(device, threads), listener)


@needing_packages()
def align(
    source: PathLike,
    target: PathLike,
    output: PathLike | None = None,
    *,
    as_is: bool = False,
    model: PathLike | Translator | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    encoding: str = "utf-8",
    listener: Listener = ignore,
) -> list[AlignedPair]:
    """The sentence pairs of two documents, or of two folders of them. `output` gets them too.

    Each has its `source`, `target`, `confidence`, `source_place` and `target_place`. The list can
    be given to `train`, which takes the sure ones and doesn't count them as approved.
    """
    from nmt.inference.aligning import align_paths

    translator = model if model is None or isinstance(model, Translator) else Translator.load(model)
    reading = ReadOptions(source_lang, target_lang, listener=listener)
    return align_paths((Path(source), Path(target)), output, translator, as_is, reading, encoding)


@needing_packages()
def translate_file(
    translator: Translator,
    input: PathLike | None = None,
    output: PathLike | None = None,
    *,
    beam: int = 5,
    nbest: int | None = None,
    json_lines: bool = False,
    alignments: bool = False,
    review: PathLike | None = None,
    overwrite: bool = False,
    glossary: Terms = None,
    as_is: bool | None = None,
    memory: bool = True,
    encoding: str = "utf-8",
    format: str | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    separator: str | None = None,
    listener: Listener = ignore,
    summary: bool = False,
) -> None:
    """Translate a file or a folder. None stands for standard input or output.

    The input's ending, or else `format`, gives its format. The output is UTF-8, and a file appears
    whole or not at all. With `summary`, the listener is finally told how much is left to check.
    In a folder, and in a file of app strings, PO or XLIFF, what a person has written stays, unless
    `overwrite`. `review` names a file for each passage with its origin and confidence.
    """
    if alignments and not json_lines:
        raise ConfigError("--alignments adds to the lines of --json. Give that too.")
    options = FileOptions(
        DecodeOptions(beam, 1 if nbest is None else nbest, as_is, None, memory, alignments),
        ReadOptions(source_lang, target_lang, columns, header, separator),
        encoding,
        format,
        list_alternatives=nbest is not None,
        json_lines=json_lines,
    )
    outputs = Outputs(output, review, overwrite)
    counts = translate_path(translator, input, outputs, options, glossary, listener)
    if summary:
        listener(Note(str(counts)))


@needing_packages()
def score(
    translations: Iterable[str],
    references: "References",
    *,
    target_lang: str | None = None,
    tokenize: str | None = None,
) -> "Scores":
    """BLEU and chrF. `references` is one translation of all the lines, or a list of such."""
    from nmt.metrics import scores

    return scores.score(translations, references, target_lang, tokenize)


@needing_packages()
def write_report(paths: Sequence[PathLike], output: PathLike) -> None:
    """One self-contained HTML page for these runs, or folders of runs."""
    from nmt.runs import reports

    reports.write_report(paths, output)


@needing_packages()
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
    """Train a language model into the folder `out`, or resume the run that is there.

    The arguments are the flags of `nmt lm train`. A text is a file, or a list of lines.
    """
    arguments = given_arguments(locals(), TextSpec.of)
    from nmt.runs.request import LanguageModelRequest
    from nmt.runs.train_lm import train_language_model

    request = LanguageModelRequest.of(arguments, Machine(device, threads))
    return train_language_model(request, listener)


@needing_packages()
def compare_lms(
    train: Text | None = None,
    out: PathLike | None = None,
    *,
    valid: Text | None = None,
    test: Text | None = None,
    units: str | None = None,
    encoding: str | None = None,
    recipe: PathLike | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    model: Mapping[str, Any] | NetworkConfig | None = None,
    training: Mapping[str, Any] | TrainingConfig | None = None,
    words: Sequence[str] = (),
    device: str = "auto",
    threads: int | None = None,
    listener: Listener = ignore,
) -> "Comparison":
    """Train n-grams, a window model and an RNN, each into a folder of its own in `out`.

    The budget is each neural model's. `words` are those whose nearest neighbours are wanted.
    """
    arguments = given_arguments(locals(), TextSpec.of, without="words")
    from nmt.runs.lm_comparison import compare

    return compare(arguments, words, Machine(device, threads), listener)

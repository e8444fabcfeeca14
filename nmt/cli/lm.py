"""nmt lm train, evaluate, generate, export and compare"""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nmt.cli.display import Display, cell, show, show_json, show_table, warn
from nmt.cli.parsing import MACHINE, Commands, flag, switch, take
from nmt.cli.train import SPLITS
from nmt.config import Budget, LanguageModelConfig, NetworkConfig, Sampling, TrainingConfig
from nmt.files import Input
from nmt.output import refuse_overwrite
from nmt.settings import check_number

if TYPE_CHECKING:
    from nmt.runs.lm_comparison import Comparison

_LM = "a model folder or an ARPA file"
_COLUMNS = {
    "label": ("kind", ""),
    "mode": ("mode", ""),
    "perplexity": ("perplexity", ".2f"),
    "word_perplexity": ("per word", ".2f"),
    "bits_per_byte": ("bits/byte", ".3f"),
    "tokens": ("tokens", ","),
    "oov": ("unknown", ","),
    "unseen": ("unseen\nn-grams", ".1%"),
    "parameters": ("parameters\nor n-grams", ","),
    "megabytes": ("MB", ".1f"),
    "tokens_per_second": ("tokens/s", ",.0f"),
}


def register(commands: Commands) -> None:
    commands = commands.add("lm", None, "n-gram, window and RNN language models").commands()
    training = commands.add("train", train, "train a language model, or resume its training")
    comparing = commands.add("compare", compare, "train every kind on one text, and compare them")
    for parser in (training, comparing):
        parser.add_argument(
            "--train", **flag("one sentence a line", "the recipe's; else required", "FILE")
        )
        parser.add_argument("--valid", **flag("text to pick the best model on", "held out", "FILE"))
        parser.add_argument("--test", **flag("text to score at the end", "none", "FILE"))
        parser.shared("out", "recipe", *MACHINE, "json")
        for group in (Budget, NetworkConfig, TrainingConfig):
            parser.settings(group, for_lm=True)
    training.add_argument("--tokenizer", **flag("use this model's vocabulary", "none", "MODEL"))
    training.settings(LanguageModelConfig, for_lm=True)
    comparing.add_argument("--units", **flag("what a token is", "words", "words|subwords|chars"))
    comparing.add_argument(
        "--words",
        **flag("show their nearest neighbours", "a few frequent words", "WORD", nargs="+"),
    )

    parser = commands.add("evaluate", evaluate, "perplexity of one model or several")
    parser.add_argument("models", nargs="+", metavar="LM", help=_LM)
    parser.add_argument("--test", metavar="FILE", required=True, help="the text to score")
    modes = ["stream", "sentences"]
    parser.add_argument(
        "--mode", **flag("whether an RNN carries its state on", "as trained", choices=modes)
    )
    parser.add_argument("--per-line", **switch("each line's perplexity, then the line"))
    parser.shared(*MACHINE, "json")

    parser = commands.add("generate", generate, "sample sentences")
    parser.add_argument("model", metavar="LM", help=_LM)
    parser.add_argument("--prompt", **flag("how each sentence begins", "none", "TEXT"))
    parser.add_argument("--count", **flag("how many sentences", 1, "N", type=int))
    parser.add_argument("--seed", **flag("makes the result repeatable", "random", "N", type=int))
    parser.shared(*MACHINE, "json")
    parser.settings(Sampling)

    parser = commands.add("export", export, "write an n-gram model as ARPA")
    parser.add_argument("model", metavar="LM", help=_LM)
    parser.add_argument(
        "-o", "--output", metavar="FILE.arpa", required=True, help="the file to write"
    )
    parser.shared("encoding")


def _show_scores(rows: Sequence[Mapping[str, Any]], json: bool) -> None:
    table = []
    for row in rows:
        row = {**row, "megabytes": row["bytes"] / 1e6}
        table.append([row["model"], *(cell(row[key], form) for key, (_, form) in _COLUMNS.items())])
    if json:
        for row in rows:
            show_json(row)
            if row["note"]:
                warn(f"{row['model']}: {row['note']}")
    else:
        show_table(["model", *(title for title, _ in _COLUMNS.values())], table)
        for row in (row for row in rows if row["note"]):
            show(f"{row['model']}: {row['note']}")


def show_comparison(comparison: "Comparison", json: bool = False) -> None:
    nearest = comparison.neighbours
    _show_scores([row | {"neighbours": nearest.get(row["model"])} for row in comparison.rows], json)
    for name, words in {} if json else nearest.items():
        show(f"\nNearest neighbours in {name}:")
        for word, others in words.items():
            show(f"  {word}: {', '.join(others)}")


def train(json: bool = False, **options: Any) -> None:
    from nmt.api import train_lm

    with Display() as display:
        model = train_lm(**options, listener=display)
    results, facts = model.results, model.describe()
    splits = [split for split in SPLITS if split in results]
    if json:
        show_json({"model": options["out"], **results, **(results[splits[-1]] if splits else {})})
    elif splits:
        _show_scores([{"model": SPLITS[x], **facts, **results[x]} for x in splits], json)
    else:
        show(f"{options['out']}: {facts['label']}, with {facts['parameters']:,} n-grams")


def compare(json: bool = False, **options: Any) -> None:
    from nmt.api import compare_lms

    with Display() as display:
        comparison = compare_lms(**options, listener=display)
    show_comparison(comparison, json)


def evaluate(
    models: list[str],
    test: str,
    mode: str | None = None,
    per_line: bool = False,
    json: bool = False,
    **options: Any,
) -> None:
    from nmt.corpus.sources import TextSpec, locate
    from nmt.inference.language_model import LanguageModel, incomparable

    encoding = options.get("encoding", "utf-8")
    lines = [] if per_line else TextSpec(test).read(encoding)
    loaded = [LanguageModel.load(model, **options) for model in models]
    warn(incomparable(loaded), *(warning for lm in loaded for warning in lm.warnings))
    if not per_line:
        scored = zip(models, loaded, strict=True)
        rows = [{"model": x, **lm.describe(), **vars(lm.evaluate(lines, mode))} for x, lm in scored]
        _show_scores(rows, json)
        return
    refuse_overwrite(None, [locate(test)])
    for block in Input(locate(test), encoding).blocks():
        for line, *scores in zip(block, *(lm.score_lines(block) for lm in loaded), strict=True):
            if json:
                for name, score in zip(models, scores, strict=True):
                    show_json({"model": name, "text": line, **score})
            else:
                figures = (score["perplexity"] or score["score"] for score in scores)
                show("\t".join([*(f"{x:.3f}" for x in figures), line]))


def generate(model: str, count: int = 1, json: bool = False, **options: Any) -> None:
    from nmt.inference.language_model import LanguageModel

    check_number("--count", count, int, 1, 10**9)
    loaded = LanguageModel.load(model, **take(options, *MACHINE))
    warn(*loaded.warnings)
    if unknown := loaded.unknown_words(options.get("prompt", "")):
        warn(f"The model reads these as <unk>: {' '.join(unknown)}")
    for text in itertools.islice(loaded.samples(**options), count):
        if json:
            show_json({"text": text})
        else:
            show(text)


def export(model: str, output: str, **options: Any) -> None:
    from nmt.inference.language_model import LanguageModel

    LanguageModel.load(model, **options).export(output)

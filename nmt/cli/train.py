"""nmt train"""

import os
from typing import Any

from nmt.cli.display import Display, cell, say, show, show_json, show_table, warn
from nmt.cli.options import CORPUS, MACHINE, TABLE, Commands
from nmt.config import Budget, ModelConfig, TrainingConfig

SPLITS = {"valid": "Validation", "test": "Test"}


def register(commands: Commands) -> None:
    parser = commands.add("train", run, "train a translator, or resume its training")
    corpus: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "CORPUS"}
    parser.add_argument("--train", help=CORPUS, **corpus)
    parser.add_argument(
        "--valid", help="pairs to pick the best model on (default: held out)", **corpus
    )
    parser.add_argument("--test", help="pairs to score at the end", **corpus)
    parser.shared("out", "source-lang", "target-lang", "recipe")
    parser.add_argument("--variant", metavar="NAME", help="just one of a recipe's variants")
    parser.add_argument("--init", metavar="MODEL", help="fine-tune this model")
    parser.add_argument(
        "--tokenized",
        action="store_true",
        help="the text is tokenised: translate and score it as is",
    )
    parser.add_argument(
        "--no-memory",
        dest="memory",
        action="store_false",
        help="don't keep the pairs in the folder",
    )
    parser.add_argument(
        "--multilingual",
        action="store_true",
        help="one model for corpora in several language pairs",
    )
    parser.add_argument(
        "--both-ways", action="store_true", help="the model also translates each pair in reverse"
    )
    parser.add_argument(
        "--monolingual",
        help="text in a target language, one sentence on each line, to learn by back-translation",
        nargs="+",
        action="extend",
        metavar="FILE",
    )
    parser.shared(*TABLE, *MACHINE, "json")
    for group in (Budget, ModelConfig, TrainingConfig):
        parser.settings(group)


def run(json: bool = False, **options: Any) -> None:
    from nmt.api import train
    from nmt.runs import recipes

    with Display() as display:
        translator = train(**options, listener=display)
    if os.environ.get("RANK", "0") != "0":
        return
    every = [own.results for own in translator.each.values()]
    warn(*(results[split].get("note") for results in every for split in SPLITS if split in results))
    if recipes.variants(options.get("recipe")) and "variant" not in options:
        _show_variants(options["out"], json)
        return
    for direction, results in zip(translator.each, every, strict=True):
        if json:
            show_json({"model": options["out"], **results, **results.get("test", results["valid"])})
        else:
            _show_scores(results, f", {direction}" if len(every) > 1 else "")


def _show_scores(results: dict[str, Any], direction: str) -> None:
    from nmt.metrics.scores import Scores

    rows = Scores(**results.get("test", results["valid"])).beside_baselines()
    for title, (bleu, chrf, *_) in rows[1:]:
        say(f"For comparison{direction}, {title} scores BLEU {bleu:.2f} and chrF {chrf:.2f}.")
    for split in (split for split in SPLITS if split in results):
        show(f"{SPLITS[split]}{direction}: {Scores(**results[split])}")


def _show_variants(out: str, json: bool) -> None:
    from nmt.report.views import TranslationView
    from nmt.runs.reports import read_runs

    views = [view for view in read_runs([out]) if isinstance(view, TranslationView)]
    rows = []
    for view in views:
        assert view.scores
        facts = {"model": view.name, **view.measured, **view.scores.as_dict()}
        if json:
            show_json(facts | {"seconds": view.results["seconds"], "by_length": view.by_length})
        bleu = f"{view.scores.bleu:.2f} ± {view.scores.bleu_margin:.1f}"
        rest = [cell(facts["perplexity"]), cell(view.results["seconds"], ",.0f")]
        rows.append([view.name, bleu, *rest, *(cell(x, ".1f") for x in view.by_length.values())])
    if not json:
        bands = (f"length {band}" for band in views[0].by_length)
        show_table(["run", "BLEU", "perplexity", "seconds", *bands], rows)

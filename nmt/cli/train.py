"""nmt train"""

import os
from typing import Any

from nmt.cli.display import Display, cell, say, show, show_json, show_table, warn
from nmt.cli.parsing import CORPUS, Commands, flag
from nmt.config import Budget, DataConfig, ModelConfig, TrainingConfig

SPLITS = {"valid": "Validation", "test": "Test"}


def register(commands: Commands) -> None:
    parser = commands.add("train", run, "train a translator, or resume its training")
    corpus: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "CORPUS"}
    parser.add_argument("--train", **flag(CORPUS, "the recipe's; else required", **corpus))
    parser.add_argument("--valid", **flag("pairs to pick the best model on", "held out", **corpus))
    held_out = "held out from 20,000 pairs or more, unless --valid is given"
    parser.add_argument("--test", **flag("pairs to score at the end", held_out, **corpus))
    parser.shared("out", "recipe")
    parser.add_argument("--variant", **flag("train one of a recipe's variants", "all", "NAME"))
    parser.add_argument("--init", **flag("fine-tune this model", "none", "MODEL"))
    parser.shared("device", "threads", "json")
    for group in (DataConfig, Budget, ModelConfig, TrainingConfig):
        parser.settings(group)


def run(json: bool = False, **options: Any) -> None:
    from nmt.api import train
    from nmt.runs import recipes

    with Display() as display:
        translator = train(**options, listener=display)
    if os.environ.get("RANK", "0") != "0":
        return
    every = [engine.results for engine in translator.engines]
    warn(*(results[split].get("note") for results in every for split in SPLITS if split in results))
    if recipes.variants(options.get("recipe")) and "variant" not in options:
        _show_variants(options["out"], json)
        return
    for direction, results in zip(translator.directions, every, strict=True):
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
        margin = view.scores.bleu_margin
        bleu = f"{view.scores.bleu:.2f}" + ("" if margin is None else f" ± {margin:.1f}")
        rest = [cell(facts["perplexity"]), cell(view.results["seconds"], ",.0f")]
        rows.append([view.name, bleu, *rest, *(cell(x, ".1f") for x in view.by_length.values())])
    if not json:
        bands = (f"length {band}" for band in views[0].by_length)
        show_table(["run", "BLEU", "perplexity", "seconds", *bands], rows)

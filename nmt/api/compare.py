"""`nmt.compare_lms`: n-grams, the window model and the RNN on one text with one vocabulary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmt.api import recipes, runs
from nmt.api.language_model import LanguageModel
from nmt.api.lm_train import MOST_NEURAL_WORDS, train_lm
from nmt.api.reports import REPORT, begin_group, write_report
from nmt.config import Budget, NetworkConfig, TrainingConfig
from nmt.corpus.sources import Text
from nmt.errors import DataError
from nmt.events import Listener, Note, ignore
from nmt.files import PathLike

_ORDERS = range(1, 6)


@dataclass(frozen=True)
class Comparison:
    """A row of facts and test scores for each model, and each neural model's similar words."""

    rows: list[dict[str, Any]]
    neighbours: dict[str, dict[str, list[str]]]


def incomparable(models: Sequence[LanguageModel]) -> str | None:
    """Why these models' perplexities cannot be set side by side, if that is so."""
    if len({model.units for model in models}) > 1:
        return (
            "These models have different units, so their perplexities per token are not "
            "comparable. Where no word is unknown, bits per byte and perplexity per word are."
        )
    if len({frozenset(model._stored.vocabulary.pieces) for model in models}) > 1:
        return (
            "These models have different vocabularies, so their perplexities are not comparable: "
            "more unknown words make a text easier. --tokenizer trains on another model's."
        )
    return None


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
    model: Mapping[str, Any] | None = None,
    training: Mapping[str, Any] | None = None,
    words: Sequence[str] = (),
    device: str = "auto",
    threads: int | None = None,
    listener: Listener = ignore,
) -> Comparison:
    """Train each model into a folder of its own in `out`. The budget is each neural model's."""
    given = dict(locals())
    for key in ("out", "recipe", "words", "device", "threads", "listener"):
        del given[key]
    values = recipes.apply(recipe, given | {"kind": None})
    runs.require(values | {"out": out}, "train", "test", "out")
    assert out is not None
    runs.settings(Budget, values)
    TrainingConfig.of(*values["training"])
    most = NetworkConfig.of(*values["model"]).vocabulary
    if values["units"] != "subwords":
        given["model"] = {"vocabulary": most or MOST_NEURAL_WORDS, **(model or {})}
    plans: dict[str, dict[str, Any]] = {
        f"ngram-{n}": {"kind": "ngram", "order": n} for n in _ORDERS
    }
    plans |= {"window": {"kind": "window"}, "rnn": {"kind": "rnn"}}
    begin_group(out, list(plans))
    rows, neighbours = [], {}
    for name, plan in plans.items():
        listener(Note(f"Training {name}."))
        hears = ignore if plan["kind"] == "ngram" else listener
        options = {"recipe": recipe, "device": device, "threads": threads, "listener": hears}
        trained = train_lm(out=Path(out, name), **given, **plan, **options)  # type: ignore[arg-type]
        rows.append({"model": name, **trained.describe(), **trained.results["test"]})
        if trained.kind != "ngram":
            neighbours[name] = _neighbours(trained, words, listener)
    write_report([out], Path(out, REPORT))
    return Comparison(rows, neighbours)


def _neighbours(
    model: LanguageModel, words: Sequence[str], listener: Listener
) -> dict[str, list[str]]:
    found = {}
    for word in words or model._stored.example_words():
        try:
            found[word] = model.neighbours(word)
        except DataError as error:
            listener(Note(str(error), warning=True))
    return found

"""Compares n-grams, the window model and the RNN, trained on one text with one vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nmt.config import NetworkConfig
from nmt.errors import DataError
from nmt.events import Listener, Note, ignore
from nmt.inference.language_model import LanguageModel
from nmt.machine import Machine
from nmt.runs.arguments import Arguments
from nmt.runs.reports import begin_group, write_report
from nmt.runs.request import LanguageModelRequest, required
from nmt.runs.train_lm import MOST_NEURAL_WORDS, train_language_model
from nmt.store.raw_folder import REPORT

_ORDERS = range(1, 6)


@dataclass(frozen=True)
class Comparison:
    """A row of facts and test scores for each model, and each neural model's similar words."""

    rows: list[dict[str, Any]]
    neighbours: dict[str, dict[str, list[str]]]


def compare(
    given: Arguments, words: Sequence[str], machine: Machine, listener: Listener
) -> Comparison:
    first = LanguageModelRequest.of(given | {"kind": "rnn"}, machine)
    required(vars(first), "test")
    if first.config.units != "subwords":
        most = first.network.vocabulary or MOST_NEURAL_WORDS
        given = given | {"model": NetworkConfig.merged(given.get("model"), {"vocabulary": most})}
    plans = {f"ngram-{n}": given | {"kind": "ngram", "order": n} for n in _ORDERS}
    plans |= {kind: given | {"kind": kind} for kind in ("window", "rnn")}
    requests = {
        name: LanguageModelRequest.of(plan | {"out": first.out / name}, machine)
        for name, plan in plans.items()
    }
    begin_group(first.out, list(requests))
    rows, neighbours = [], {}
    for name, request in requests.items():
        listener(Note(f"Training {name}."))
        trained = train_language_model(request, listener if request.neural else ignore)
        rows.append({"model": name, **trained.describe(), **trained.results["test"]})
        if request.neural:
            neighbours[name] = _neighbours(trained, words, listener)
    write_report([first.out], first.out / REPORT)
    return Comparison(rows, neighbours)


def _neighbours(
    model: LanguageModel, words: Sequence[str], listener: Listener
) -> dict[str, list[str]]:
    found = {}
    for word in words or model.stored.example_words():
        try:
            found[word] = model.neighbours(word)
        except DataError as error:
            listener(Note(str(error), warning=True))
    return found

"""N-grams, the window model and the RNN on one text with one vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nmt.config import NetworkConfig
from nmt.errors import DataError
from nmt.events import Listener, Note, ignore
from nmt.inference.language_model import LanguageModel
from nmt.machine import Machine
from nmt.runs.arguments import LanguageArguments
from nmt.runs.language import MOST_NEURAL_WORDS, carry_out
from nmt.runs.reports import REPORT, begin_group, write_report
from nmt.runs.request import LanguageRequest, required

_ORDERS = range(1, 6)


@dataclass(frozen=True)
class Comparison:
    """A row of facts and test scores for each model, and each neural model's similar words."""

    rows: list[dict[str, Any]]
    neighbours: dict[str, dict[str, list[str]]]


def compare(
    given: LanguageArguments, words: Sequence[str], machine: Machine, listener: Listener
) -> Comparison:
    first = LanguageRequest.of(replace(given, kind="rnn"), machine)
    required(first.test, "test")
    if first.config.units != "subwords":
        most = first.network.vocabulary or MOST_NEURAL_WORDS
        given = replace(given, model=NetworkConfig.merged(given.model, {"vocabulary": most}))
    plans = {f"ngram-{n}": replace(given, kind="ngram", order=n) for n in _ORDERS}
    plans |= {kind: replace(given, kind=kind) for kind in ("window", "rnn")}
    requests = {
        name: LanguageRequest.of(replace(plan, out=first.out / name), machine)
        for name, plan in plans.items()
    }
    begin_group(first.out, list(requests))
    rows, neighbours = [], {}
    for name, request in requests.items():
        listener(Note(f"Training {name}."))
        trained = carry_out(request, listener if request.neural else ignore)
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

"""A finished run goes on when its command is repeated with a larger budget."""

import json
import shutil

import pytest
from helpers import GERMAN, PAIRS, records, same_weights, snapshot, write_pairs

import nmt
from nmt.events import Note, Progress
from nmt.training.task import ValidationResult
from nmt.training.translation_task import TranslationTask


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    files = write_pairs(folder / "train", PAIRS[:400])
    model = nmt.train(files, folder / "runs/run", epochs=2, model={"size": 16})
    model.learn([(GERMAN[0], "Mine")])
    return files, folder / "runs"


@pytest.fixture
def run(first, tmp_path):
    return shutil.copytree(first[1], tmp_path / "runs") / "run"


@pytest.fixture
def train(first, run):
    return lambda **given: nmt.train(first[0], run, model={"size": 16}, **given)


def test_it_learns_more_and_keeps_its_corrections(train, run):
    before = nmt.Translator.load(run).results
    model = train(epochs=4)
    assert (model.results["steps"], model.results["epochs"]) == (2 * before["steps"], 4)
    assert model.results["valid"]["perplexity"] < before["valid"]["perplexity"]
    assert model.results["memory"] == before["memory"]
    assert model.translate(GERMAN[0]) == "Mine"
    updates = records((run / "updates.jsonl").read_text())
    assert [x["step"] for x in updates] == list(range(1, 2 * before["steps"] + 1))
    assert updates[before["steps"]]["loss"] < 0.8 * updates[0]["loss"]

    done = snapshot(run)
    train(epochs=4)
    for other in ({"epochs": 3}, {"epochs": 6, "seed": 2}, {"minutes": 0.001}):
        with pytest.raises(nmt.NmtError, match="another run"):
            train(**other)
    assert snapshot(run) == done


def test_a_budget_of_epochs_can_grow_into_one_of_minutes(train, run):
    before = nmt.Translator.load(run).results
    after = train(minutes=(before["seconds"] + 1) / 60).results
    assert after["steps"] > before["steps"] and after["seconds"] > before["seconds"]


def test_the_old_weights_stay_until_new_ones_are_better(first, train, run, monkeypatch):
    merits = iter(range(0, -100, -1))
    monkeypatch.setattr(TranslationTask, "validate", lambda _: ValidationResult({}, next(merits)))
    monkeypatch.setattr("nmt.runs.conclude.report_run", lambda *_: None)
    assert train(epochs=3).results["epochs"] == 3
    assert same_weights(run, first[1] / "run")


@pytest.mark.parametrize("at", ["parameters for", "Going on", "an update"])
def test_it_can_be_stopped_and_works_meanwhile(first, train, run, tmp_path, at):
    def stop(event):
        text = event.text if isinstance(event, Note) else ""
        if at in text or (at == "an update" and isinstance(event, Progress)):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(epochs=4, listener=stop)
    assert nmt.Translator.load(run).translate(GERMAN[0]) == "Mine"
    assert (run / "search.json").read_bytes() == (first[1] / "run/search.json").read_bytes()
    if at == "parameters for":  # As if it was killed before it had removed these.
        shutil.copy(first[1] / "run/results.json", run)
    assert train(epochs=4).results["epochs"] == 4
    whole = shutil.copytree(first[1], tmp_path / "whole") / "run"
    nmt.train(first[0], whole, model={"size": 16}, epochs=4)
    assert same_weights(run, whole)
    assert json.loads((run / "run.json").read_bytes())["budget"]["epochs"] == 4

"""`--init` learns the new, and keeps the old or says that it did not."""

import pytest
from helpers import ENGLISH, GERMAN, PAIRS

import nmt
from nmt.datatypes import ApprovedPair
from nmt.memory import storage

CORRECTIONS = [(a, f"Indeed, {b}") for a, b in PAIRS[100:120]]


@pytest.fixture
def first(folder):
    """The model with the memory that its training would have kept."""
    rows = [(ApprovedPair(*pair), 1, False) for pair in PAIRS[100:]]
    storage.store_corpus(folder / "memory.sqlite", rows, None)
    return folder


def tune(pairs, out, init, **options):
    notes = []
    model = nmt.train(pairs, out, init=init, listener=notes.append, **options)
    texts = [(note.text, note.warning) for note in notes if isinstance(note, nmt.events.Note)]
    return model, " ".join(x for x, _ in texts), " ".join(x for x, warning in texts if warning)


def test_a_few_pairs_are_all_trained_on_beside_a_sample_of_old_ones(first, tmp_path):
    nmt.Translator.load(first).learn([("Bank", "bench")])
    model, said, _ = tune(CORRECTIONS, tmp_path / "tuned", first, epochs=1)
    facts = model.results["init"]
    assert model.results["pairs"] == len(CORRECTIONS)
    assert len(CORRECTIONS) < facts["rehearsed"] < len(PAIRS) / 3
    assert f"chrF {facts['before']['chrf']:.2f} before and {facts['after']['chrf']:.2f}" in said
    assert facts["before"]["chrf"] == nmt.Translator.load(first).results["valid"]["chrf"]
    found = model.nbest(["Bank", GERMAN[100], GERMAN[200]], 1)
    expected = ["bench", CORRECTIONS[0][1], ENGLISH[200]]
    assert [(best.text, best.origin) for (best,) in found] == [(x, "memory") for x in expected]
    assert model.export_memory(tmp_path / "x.tsv", learned=True) == 1


def test_rehearsing_keeps_what_training_without_it_forgets(first, model, tmp_path):
    pairs = [(a, "Quite another thing.") for a, _ in PAIRS[100:120]]
    options = {"training": {"learning_rate": 0.004}, "memory": False}
    kept, _, _ = tune(pairs, tmp_path / "a", first, epochs=1, **options)
    lost, _, warned = tune(pairs, tmp_path / "b", model, epochs=20, **options)
    assert "fell by" in warned and "no memory to rehearse" in warned
    assert "unreliable" in lost.results["valid"]["note"]
    assert kept.results["init"]["after"]["chrf"] > lost.results["init"]["after"]["chrf"] + 10
    assert not kept.engine().memory.exists()


def test_more_of_the_new_than_of_the_old_changes_a_habit(first, tmp_path):
    pairs = [(a, b.replace("dog", "horse")) for a, b in PAIRS[100:700]]
    model, _, _ = tune(pairs, tmp_path / "tuned", first, epochs=3)
    assert model.translate("Der Hund sieht eine Katze.", memory=False) == "The horse sees a cat."


def test_another_language_takes_no_memory_along(first, tmp_path):
    model, said, _ = tune(PAIRS[:30], tmp_path / "fr", first, target_lang="fr", epochs=1)
    assert "left behind" in said
    assert "init" not in model.results
    assert model.results["memory"] == 30

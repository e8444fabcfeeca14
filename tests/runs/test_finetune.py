"""`--init` learns the new, and keeps the old or says that it did not."""

import shutil
import stat
import sys

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, sibling, with_corpus

import nmt

CORRECTIONS = [(a, f"Indeed, {b}") for a, b in PAIRS[100:120]]


@pytest.fixture
def first(folder, model):
    """The model with the memory that its training would have kept."""
    shutil.copytree(sibling(model), sibling(folder))
    with_corpus(folder, *PAIRS[100:])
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
    assert not sibling(tmp_path / "a").exists()


def test_more_of_the_new_than_of_the_old_changes_a_habit(first, tmp_path):
    pairs = [(a, b.replace("dog", "horse")) for a, b in PAIRS[100:700]]
    model, _, _ = tune(pairs, tmp_path / "tuned", first, epochs=3)
    assert model.translate("Der Hund sieht eine Katze.", memory=False) == "The horse sees a cat."


def test_another_language_takes_no_memory_along(first, tmp_path):
    model, said, _ = tune(PAIRS[:30], tmp_path / "fr", first, target_lang="fr", epochs=1)
    assert "left behind" in said
    assert "init" not in model.results
    assert model.results["memory"] == 30


def test_a_correction_that_wins_or_is_left_behind_is_named(first, tmp_path):
    nmt.Translator.load(first).learn([(GERMAN[100], "Mine."), (GERMAN[101], CORRECTIONS[1][1])])
    model, _, warned = tune(CORRECTIONS, tmp_path / "a", first, epochs=1)
    assert "For 1 corrected sources" in warned and CORRECTIONS[0][1] in warned
    assert model.translate(GERMAN[100]) == "Mine."
    model.learn([(GERMAN[100], "")], forget=True)
    assert model.translate(GERMAN[100]) == CORRECTIONS[0][1]
    _, _, warned = tune(CORRECTIONS, tmp_path / "b", first, epochs=1, memory=False)
    assert "2 corrections" in warned and "--no-memory" in warned


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_private_memory_stays_private(first, tmp_path):
    nmt.Translator.load(first).learn([("Bank", "bench")])
    for path in (first / "corrections.sqlite", sibling(first) / "memory.sqlite"):
        path.chmod(0o600)
    model, _, _ = tune(CORRECTIONS, out := tmp_path / "tuned", first, epochs=1)
    model.export_memory(tmp_path / "x.tmx")
    for path in (
        out / "corrections.sqlite",
        sibling(out),
        sibling(out) / "memory.sqlite",
        tmp_path / "x.tmx",
    ):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_a_first_model_that_is_moved_meanwhile_is_an_error_and_loses_nothing(first, tmp_path):
    nmt.Translator.load(first).learn([("Bank", "bench")])

    def move(event):
        if isinstance(event, nmt.events.Progress) and first.exists():
            first.rename(tmp_path / "elsewhere")

    with pytest.raises(nmt.ModelError, match="Put it back"):
        nmt.train(CORRECTIONS, tmp_path / "tuned", init=first, epochs=1, listener=move)
    (tmp_path / "elsewhere").rename(first)
    assert tune(CORRECTIONS, tmp_path / "tuned", first, epochs=1)[0].translate("Bank") == "bench"

"""What a run is asked for is what it does, and what it must refuse is refused at the start."""

import json

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, same_weights, write_pairs

import nmt
from nmt.config import ModelConfig, TrainingConfig
from nmt.runs import fit

QUICK = {"epochs": 1, "model": TINY, "valid": PAIRS[-5:]}


def test_any_iterable_of_files_and_pairs_is_read_whole(tmp_path):
    nmt.train(PAIRS[:60], tmp_path / "list", **QUICK)
    nmt.train(zip(GERMAN[:60], ENGLISH[:60], strict=True), tmp_path / "zip", **QUICK)
    files = write_pairs(tmp_path / "x", PAIRS[:30])
    mixed = nmt.train([*files, *PAIRS[30:60]], tmp_path / "mixed", **QUICK)
    assert same_weights(tmp_path / "list", tmp_path / "zip")
    assert mixed.results["pairs"] == 60


def test_a_settings_object_overrides_only_what_it_was_given(tmp_path):
    settings = {"model": ModelConfig(size=8), "training": TrainingConfig(batch_tokens=64)}
    model = nmt.train(PAIRS[:40], tmp_path, recipe="classic", epochs=1, **settings)
    assert (
        model.engine().runtime.model.config.size,
        model.engine().runtime.model.config.attention,
    ) == (8, False)
    command = json.loads((tmp_path / "run.json").read_bytes())["command"]
    assert "--model.size 8 --training.batch-tokens 64" in command
    assert "attention" not in command


def test_fine_tuning_keeps_the_models_direction(model, tmp_path):
    units = "".join(
        f'<tu><tuv xml:lang="en"><seg>{en}</seg></tuv><tuv xml:lang="de"><seg>{de}</seg></tuv></tu>'
        for de, en in PAIRS[:40]
    )
    (tmp_path / "x.tmx").write_text(f'<tmx><header srclang="en"/><body>{units}</body></tmx>')
    tuned = nmt.train(tmp_path / "x.tmx", tmp_path / "run", init=model, epochs=1)
    assert (tuned.source_lang, tuned.target_lang) == ("de", "en")
    assert tuned.translate(GERMAN[50]) == ENGLISH[50]


def test_a_line_too_long_to_score_is_refused_before_training(cli, tmp_path):
    train = write_pairs(tmp_path / "x", PAIRS[:40])
    test = write_pairs(tmp_path / "t", [PAIRS[40], ("xyzzy " * 4500, "A dog.")])
    message = cli("train", "--train", *train, "--test", *test, "--out", tmp_path / "run", status=2)
    assert "t.de" in message
    assert "line 2" in message
    assert not (tmp_path / "run").exists()


def test_a_run_that_ran_out_of_memory_gives_way_to_a_smaller_one(monkeypatch, tmp_path):
    def too_large(config):
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    with monkeypatch.context() as patch, pytest.raises(nmt.NmtError, match=r"--model\.size"):
        patch.setattr(fit, "Seq2Seq", too_large)
        nmt.train(PAIRS[:40], tmp_path, epochs=1, model={"size": 4096})
    assert (
        nmt.train(PAIRS[:40], tmp_path, epochs=1, model=TINY).engine().runtime.model.config.size
        == 16
    )


def test_accumulating_more_than_an_epoch_trains_one_epoch(tmp_path):
    results = nmt.train(PAIRS[:190], tmp_path, training={"accumulate": 1024}, **QUICK).results
    assert (results["steps"], results["epochs"]) == (1, 1)


def test_a_budget_of_minutes_ends_on_a_finished_model(tmp_path):
    model = nmt.train(PAIRS[:40], tmp_path, minutes=0.05, model=TINY)
    budget = json.loads((tmp_path / "run.json").read_bytes())["budget"]
    assert (budget["minutes"], budget["epochs"]) == (0.05, None)
    assert model.results["steps"] >= 1


def test_left_out_pairs_name_their_own_file_and_line(tmp_path):
    first = write_pairs(tmp_path / "a", PAIRS[:20])
    second = write_pairs(tmp_path / "b", [*PAIRS[20:22], ("Hund", ""), *PAIRS[22:30]])
    nmt.train([*first, *second], tmp_path / "run", **QUICK)
    _, row = (tmp_path / "run.corpus/left-out.tsv").read_text("utf-8").splitlines()
    assert row.split("\t")[:3] == [f"{second[0]} with {second[1]}", "3", "empty"]

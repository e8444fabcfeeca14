"""Folders that released versions wrote. They are never made again: a new format adds its own."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import records, snapshot, write_lines

import nmt
from nmt.search.ranking import A_LITTLE_SHORT, FAR_TOO_SHORT
from nmt.training import checkpoint
from nmt.training.step import Stepper

STORED, SECOND, THIRD = (Path(__file__).with_name(f"format-{n}") for n in (1, 2, 3))
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
SOURCES, TARGETS = ((STORED / f"x.{x}").read_text("utf-8").splitlines()[:3] for x in ("de", "en"))
each_format = pytest.mark.parametrize("stored", [STORED, SECOND], ids=lambda path: path.name)


@pytest.mark.parametrize("stored", [STORED, SECOND, THIRD], ids=lambda path: path.name)
def test_a_translator(cli, tmp_path, stored):
    expected = json.loads((stored / "expected.json").read_bytes())
    fast, model = (nmt.Translator.load(stored / "translator", exact=x) for x in (False, True))
    assert model.translate(SOURCES, memory=False) == expected["translations"]
    # A model that is hardly trained has near ties, which each processor's rounding settles.
    scores = [[best.score for (best,) in x.nbest(SOURCES, 1, memory=False)] for x in (fast, model)]
    assert scores[0] == pytest.approx(scores[1], abs=0.1)
    assert model.score(SOURCES, TARGETS) == pytest.approx(expected["scores"], abs=1e-3)
    cli("report", stored / "translator", STORED / "rnn", "-o", tmp_path / "x.html")
    assert f"{model.results['valid']['bleu']:.2f} ±" in (tmp_path / "x.html").read_text("utf-8")


def test_format_1_gains_what_needs_no_training_and_is_not_changed(tmp_path):
    folder = shutil.copytree(STORED / "translator", tmp_path / "model")
    before, model = snapshot(folder), nmt.Translator.load(folder)
    source, output = SOURCES[0], EXPECTED["translations"][0]
    typed = [f"1. {source}", source.replace("e", "e\u00ad"), source.removesuffix(".")]
    assert model.translate(typed) == [f"1. {output}", output, output.removesuffix(".")]
    assert "$12" in model.translate("Der Hund sieht $12.")
    assert snapshot(folder) == before
    model.learn([(source, "Mine.")])
    assert nmt.Translator.load(folder).translate(source) == "Mine."


def test_the_memory_of_format_3(tmp_path):
    model = nmt.Translator.load(THIRD / "translator")
    assert model.translate([*SOURCES, "Seite %d von 東京"]) == [*TARGETS, "Page %d of Tokyo"]
    assert model.export_memory(tmp_path / "x.tsv", learned=True) == 3
    assert model.translate("Bank.") in ("Bank.", "Bench.")


def test_the_memory_and_the_confidence_of_format_2(tmp_path):
    before = snapshot(SECOND / "translator")
    model = nmt.Translator.load(SECOND / "translator", exact=True)
    more = {"Seite 9 von <b>{0}</b>": "Page 9 of <b>{0}</b>", "Grüße, 東京": "Greetings, Tokyo"}
    assert model.translate([*SOURCES, *more]) == [*TARGETS, *more.values()]
    assert model.export_memory(tmp_path / "x.tsv") == 124
    assert (
        (tmp_path / "x.tsv").read_text("utf-8").endswith("Bank\tbench\tpark\nBank\tbank\tmoney\n")
    )
    assert snapshot(SECOND / "translator") == before
    # Its fit was for exact matches, and it keeps too few pairs for a new one.
    assert not any(best.calibrated for (best,) in model.nbest(SOURCES, 1, memory=False))


@pytest.mark.parametrize(("parts", "typical"), [(None, A_LITTLE_SHORT), (8, FAR_TOO_SHORT)])
def test_a_ranking_or_parts_of_format_2_become_costs(tmp_path, parts, typical):
    folder = shutil.copytree(SECOND / "translator", tmp_path / "model")
    search = json.loads((folder / "search.json").read_bytes())
    ranking = {"per_character": 0.2, "coverage": 1.5, "repeated": 1.0}
    (folder / "search.json").write_text(json.dumps(search | {"ranking": ranking, "parts": parts}))
    write_lines(
        folder / "valid.jsonl", [json.dumps({"source": SOURCES[0], "reference": TARGETS[0]})]
    )
    engine = nmt.Translator.load(folder).engine()
    ratio = (len(TARGETS[0]) + 1) / len(engine.subwords.encode(SOURCES[0]))
    assert engine.profile.ranking == replace(typical, characters=typical.characters * ratio)


def test_several_directions_of_format_2():
    model = nmt.Translator.load(SECOND / "both-ways")
    assert model.directions == [("de", "en"), ("en", "de")]
    assert model.translate(TARGETS, source_lang="en") == SOURCES
    scores = model.score(SOURCES, TARGETS, target_lang="en")
    scores += model.score(TARGETS, SOURCES, target_lang="de")
    expected = json.loads((SECOND / "expected.json").read_bytes())["both-ways"]
    assert scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["ngram", "window", "rnn"])
def test_language_models_of_format_1(kind):
    perplexity = nmt.LanguageModel.load(STORED / kind).perplexity(TARGETS)
    assert perplexity == pytest.approx(EXPECTED[kind], rel=1e-4)


@each_format
def test_a_checkpoint_resumes(cli, tmp_path, stored, monkeypatch):
    """From its very weights, and it ends no worse than its own release would have."""
    out = shutil.copytree(stored / "unfinished", tmp_path / "run")
    saved = checkpoint.unpack((out / "checkpoint.safetensors").read_bytes())[1]["model"]
    update, seen = Stepper.update, []

    def noting(self, *arguments):
        seen.append({name: x.clone() for name, x in self.task.model.state_dict().items()})
        return update(self, *arguments)

    monkeypatch.setattr(Stepper, "update", noting)
    flags = ["--epochs", 2, "--model.size", 4, "--model.layers", 1, "--out", out, "--json"]
    (result,) = records(cli("train", "--train", STORED / "x.de", STORED / "x.en", *flags))
    assert "Resuming" in cli.errors
    expected = json.loads((stored / "expected.json").read_bytes())["resumed"]
    assert seen[0].keys() == saved.keys() and all(
        map(torch.equal, saved.values(), map(seen[0].get, saved))
    )
    assert result["perplexity"] < 1.02 * expected


def test_an_older_run_goes_on_under_its_own_command_though_files_now_read_otherwise(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "unfinished", "unfinished")
    for stem in "xy":
        for side in ("de", "en"):
            write_lines(
                f"{stem}.{side}", (STORED / f"x.{side}").read_text("utf-8").splitlines()[1:]
            )
    flags = ["--epochs", 2, "--model.size", 4, "--model.layers", 1, "--out", "unfinished"]
    assert "data differs" in cli("train", "--train", "y.de", "y.en", *flags, status=2)
    cli("train", "--train", "x.de", "x.en", *flags)
    assert "Resuming" in cli.errors


@pytest.mark.parametrize(
    "stored",
    [
        SECOND / "translator",
        SECOND / "both-ways",
        *(STORED / x for x in ("translator", "ngram", "rnn")),
    ],
)
def test_damage_to_any_file_is_named(tmp_path, stored):
    load = nmt.LanguageModel.load if stored.name in ("ngram", "rnn") else nmt.Translator.load
    folder = shutil.copytree(stored, tmp_path / "model")
    for path in folder.iterdir():
        if path.name.partition(".")[0] not in ("run", "log", "valid", "memory"):
            whole = path.read_bytes()
            flipped = [whole[:-1] + bytes([whole[-1] ^ 1])] * (path.suffix == ".safetensors")
            for damaged in (b"", whole[: len(whole) // 2], *flipped):
                path.write_bytes(damaged)
                with pytest.raises(nmt.ModelError, match=path.name):
                    load(folder)
            path.write_bytes(whole)


def test_a_newer_format_is_refused(cli, tmp_path):
    folder = shutil.copytree(STORED / "translator", tmp_path / "model")
    (folder / "model.json").write_text('{"format": 4}')
    assert "Upgrade" in cli("translate", folder, STORED / "x.de", status=2)

"""Folders that released versions wrote. They are never made again: a new format adds its own."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import records

import nmt

STORED = Path(__file__).with_name("format-1")
EXPECTED = json.loads((STORED / "expected.json").read_bytes())
SOURCES, TARGETS = ((STORED / f"x.{x}").read_text("utf-8").splitlines()[:3] for x in ("de", "en"))


def test_a_translator_of_format_1(cli, tmp_path):
    model = nmt.Translator.load(STORED / "translator", exact=True)
    assert model.score(SOURCES, TARGETS) == pytest.approx(EXPECTED["scores"], abs=1e-3)
    assert model.translate(SOURCES) == EXPECTED["translations"]
    assert nmt.Translator.load(STORED / "translator").translate(SOURCES) == EXPECTED["translations"]
    cli("report", STORED / "translator", STORED / "rnn", "-o", tmp_path / "x.html")
    assert f"{model.results['valid']['bleu']:.2f} ±" in (tmp_path / "x.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["ngram", "window", "rnn"])
def test_language_models_of_format_1(kind):
    perplexity = nmt.LanguageModel.load(STORED / kind).perplexity(TARGETS)
    assert perplexity == pytest.approx(EXPECTED[kind], rel=1e-4)


def test_a_checkpoint_of_format_1_resumes(cli, tmp_path):
    out = shutil.copytree(STORED / "unfinished", tmp_path / "run")
    flags = ["--epochs", 2, "--model.size", 4, "--model.no-layers", "--out", out, "--json"]
    (result,) = records(cli("train", "--train", STORED / "x.de", STORED / "x.en", *flags))
    assert "Resuming" in cli.errors
    assert result["perplexity"] == pytest.approx(EXPECTED["resumed"], rel=0.02)


@pytest.mark.parametrize("kind", ["translator", "ngram", "rnn"])
def test_damage_to_any_file_is_named(tmp_path, kind):
    load = nmt.Translator.load if kind == "translator" else nmt.LanguageModel.load
    folder = shutil.copytree(STORED / kind, tmp_path / "model")
    for path in folder.iterdir():
        if path.name not in ("run.json", "log.jsonl", "valid.jsonl"):
            whole = path.read_bytes()
            flipped = [whole[:-1] + bytes([whole[-1] ^ 1])] * (path.suffix == ".safetensors")
            for damaged in (b"", whole[: len(whole) // 2], *flipped):
                path.write_bytes(damaged)
                with pytest.raises(nmt.ModelError, match=path.name):
                    load(folder)
            path.write_bytes(whole)


def test_a_newer_format_is_refused(cli, tmp_path):
    folder = shutil.copytree(STORED / "translator", tmp_path / "model")
    (folder / "model.json").write_text('{"format": 3}')
    assert "Upgrade" in cli("translate", folder, STORED / "x.de", status=2)

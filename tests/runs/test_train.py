import gzip
import re
import unicodedata

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, records, same_weights, write_lines, write_pairs

import nmt
from nmt.config import ModelConfig, TrainingConfig
from nmt.corpus import public_data
from nmt.metrics.scores import score_systems
from nmt.runs import recipes


def test_it_learns_and_its_scores_are_those_of_evaluate(cli, model, translator):
    test = [model.parent / "test.en", model.parent / "test.de"]
    (found,) = records(cli("evaluate", model, "--test", *test, "--json"))
    assert found["bleu"] > 85
    for key in ("bleu", "chrf", "perplexity", "word_perplexity", "bits_per_byte", "tokens"):
        assert found[key] == pytest.approx(translator.results["test"][key])
    right, wrong = translator.score([GERMAN[0]] * 2, ENGLISH[:2])
    assert wrong < right - 10 < 0
    assert translator.evaluate(GERMAN[:9], [ENGLISH[9:18], ENGLISH[:9]]).bleu > 80


def test_a_hundred_pairs_need_no_settings_and_print_nothing(tmp_path, capfd):
    model = nmt.train(PAIRS[:100], tmp_path)
    words = set(model.translate(GERMAN[0]).rstrip(".").split())
    assert words & set(" ".join(ENGLISH).split())
    assert model.results["pairs"] == 95
    assert capfd.readouterr() == ("", "")


def test_the_default_budget_is_said(cli, tmp_path):
    files = write_pairs(tmp_path / "x", PAIRS[:12])
    switches = [
        "--model.layers",
        1,
        "--model.no-attention",
        "--model.cell",
        "gru",
        "--model.size",
        8,
    ]
    cli("train", "--train", *files, "--out", tmp_path / "run", *switches)
    assert "No budget was given" in cli.errors
    assert "greedy BLEU" in cli.errors
    assert nmt.Translator.load(tmp_path / "run").engine().runtime.model.config.layers == 1


def test_saved_forms_train_the_same_model(tmp_path):
    clean = write_pairs(tmp_path / "x", PAIRS[:60])
    german = unicodedata.normalize("NFD", "\r\n".join(GERMAN[:60]))
    (tmp_path / "y.de").write_bytes(german.encode("utf-16"))
    (tmp_path / "y.en.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + clean[1].read_bytes() + b"\n")
    )
    for name, files in (("a", clean), ("b", [tmp_path / "y.de", tmp_path / "y.en.gz"])):
        nmt.train(files, tmp_path / name, epochs=1, model=TINY)
    assert same_weights(tmp_path / "a", tmp_path / "b")


def test_fine_tuning_keeps_the_old_and_learns_the_new(model, translator, tmp_path):
    """The new pairs have no boats and no flowers, so only the first model's weights know those."""
    old = [
        pair for pair in PAIRS[:100] if re.search("boat|flower", pair[1]) and "dog" not in pair[1]
    ]
    new = [
        (a, b.replace("dog", "horse")) for a, b in PAIRS[100:900] if not re.search("boat|flower", b)
    ]
    tuned = nmt.train(new, tmp_path / "a", init=model, epochs=3, memory=False)
    assert translator.translate("Der Hund sieht eine Katze.") == "The dog sees a cat."
    assert tuned.translate("Der Hund sieht eine Katze.") == "The horse sees a cat."
    assert tuned.evaluate(*zip(*old, strict=True)).bleu > 70
    with pytest.raises(nmt.ConfigError, match="cannot change"):
        nmt.train(new, tmp_path / "b", init=model, model={"size": 32})


def test_words_alone_and_sentences_without_their_stop(translator):
    """The corpus has only whole sentences, so training has to add these."""
    words = ["Hund", "Katze", "Boot", "Hund:", "Katze…", "Pferde"]
    assert translator.translate(words) == ["Dog", "Cat", "Boat", "Dog:", "Cat…", "Horses"]
    found = translator.translate([line.rstrip(".") for line in GERMAN[:40]])
    assert sum(x + "." == y for x, y in zip(found, ENGLISH, strict=False)) >= 36


def test_a_model_learns_to_carry_slots(translator):
    """The corpus has no numbers or tags either."""
    lines = ["Der <b>Hund</b> sieht eine Katze.", "Der Hund sieht die {name}."]
    assert translator.translate(lines) == ["The <b>dog</b> sees a cat.", "The dog sees the {name}."]


def test_each_update_is_logged(model, translator):
    updates = records((model / "updates.jsonl").read_text("utf-8"))
    assert [x["step"] for x in updates] == list(range(1, translator.results["steps"] + 1))
    assert updates[-1]["loss"] < updates[0]["loss"] / 2
    assert len({x["gradient_norm"] for x in updates}) > len(updates) / 2
    last = records((model / "log.jsonl").read_text("utf-8"))[-1]
    assert last["loss"] == pytest.approx(sum(x["loss"] for x in updates[-50:]) / 50, abs=1e-3)


def test_bad_input_is_refused_before_a_folder_is_made(cli, tmp_path):
    de, en = write_pairs(tmp_path / "x", PAIRS[:40])
    short, empty = (
        write_lines(tmp_path / "s.en", ENGLISH[50:89]),
        write_lines(tmp_path / "e.en", []),
    )
    (tmp_path / "l.de").write_bytes("gut\nschön\n".encode("cp1252"))
    (tmp_path / "r.toml").write_text("epoch = 3")
    for arguments, parts in [
        ([de, short], ["40", "39"]),
        ([de, empty], ["e.en", "empty"]),
        ([de, tmp_path / "none"], ["does not exist"]),
        ([tmp_path / "l.de", en], ["line 2", "--encoding"]),
        ([de, en, "--test", de, short], ["40", "39"]),
        ([de, en, "--model.layres", 2], ["--model.layers"]),
        ([de, en, "--epochs", 1, "--minutes", 1], ["not both"]),
        ([de, en, "--minutes", "nan"], ["--minutes"]),
        ([de, en, "--device", "abacus"], ["--device"]),
        ([de, en, "--recipe", "clasic"], ["classic"]),
        ([de, en, "--recipe", tmp_path / "r.toml"], ["epochs"]),
    ]:
        message = cli("train", "--train", *arguments, "--out", tmp_path / "run", status=2)
        assert all(part in message for part in parts), message
        assert not (tmp_path / "run").exists()


def test_variants_are_trained_in_turn_and_flags_override_a_recipe(cli, tmp_path):
    write_pairs(tmp_path / "x", PAIRS[:80])
    recipe = 'train = ["x.de", "x.en"]\nminutes = 99\n[model]\nsize = 8\n'
    (tmp_path / "r.toml").write_text(recipe + "[variants.z]\nattention = false\n[variants.a]\n")
    command = ["train", "--recipe", tmp_path / "r.toml", "--epochs", 1, "--out", tmp_path / "runs"]
    first, second = records(cli(*command, "--json"))
    assert (first["model"], second["model"]) == ("z", "a")
    outputs = [
        records((tmp_path / f"runs/{x}.corpus/valid.jsonl").read_text("utf-8")) for x in "za"
    ]
    systems = [[record["translation"] for record in lines] for lines in outputs]
    expected = score_systems(systems, [[record["reference"] for record in outputs[0]]], "13a")[1]
    assert "p_value" not in first
    assert (second["p_value"], second["chrf_p_value"]) == (expected.p_value, expected.chrf_p_value)
    assert not nmt.Translator.load(tmp_path / "runs/z").engine().runtime.model.config.attention
    assert "±" in cli(*command)
    assert "--variant z" in (tmp_path / "runs/report.html").read_text("utf-8")


@pytest.mark.parametrize("name", recipes.built_in())
def test_built_in_recipes_name_known_files_and_settings(name):
    values = recipes.load(name)
    for split in values.keys() & {"train", "valid", "test"}:
        for file in values[split] if isinstance(values[split], list) else [values[split]]:
            assert file.removeprefix("data:") in public_data.entries()
    TrainingConfig.of(values.get("training"))
    for variant in [{}, *recipes.variants(name).values()]:
        ModelConfig.of(values.get("model"), variant)


def test_classic_is_the_five_extensions_without_attention():
    config = ModelConfig.of(recipes.load("classic")["model"])
    assert config.bidirectional and config.reverse_source and config.layers > 1
    assert config.feed_summary and config.separate_weights and not config.attention

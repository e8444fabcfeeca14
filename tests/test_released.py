"""What releases have offered keeps working. released.json has every name that their docs show.

A name leaves it only together with an upgrade step in CHANGELOG.md.
"""

import dataclasses
import inspect
import json
import operator
import shutil
from pathlib import Path

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, commands, records, write_lines, write_pairs

import nmt
import nmt.config
import nmt.events
from nmt.formats.readers import FORMATS
from nmt.runs import recipes

RELEASED = json.loads(Path(__file__).with_name("released.json").read_bytes())
# What follows each flag. One that is not here takes no value.
VALUES = {
    "--device": "cpu", "--threads": "1", "--encoding": "utf-8", "--separator": ",",
    "--source-lang": "de", "--target-lang": "en", "--columns": "1 2", "--tokenize": "char",
    "--minutes": "0.01", "--epochs": "1", "--seed": "3", "--variant": "a",
    "--model.cell": "gru", "--model.layers": "1", "--model.heads": "2", "--model.size": "8",
    "--model.vocabulary": "400", "--training.batch-tokens": "200", "--training.accumulate": "2",
    "--training.optimizer": "adamw", "--training.learning-rate": "0.01",
    "--training.weight-decay": "0.1", "--training.dropout": "0.1",
    "--training.dropout-limit": "0.1", "--training.label-smoothing": "0.1",
    "--training.softmax-sample": "50", "--training.r-drop": "1", "--training.average": "0.5",
    "--training.subword-dropout": "0.1", "--training.both-directions": "0.2",
    "--training.slot-rate": "0.1", "--training.max-length": "100",
    "--training.precision": "float32", "--training.checkpoint-seconds": "9",
    "--nbest": "2", "--beam": "2", "--batch-tokens": "99", "--lm-weight": "0.2",
    "--kind": "rnn", "--units": "subwords", "--order": "3", "--smoothing": "backoff",
    "--delta": "0.1", "--mode": "stream", "--cache": "9", "--cache-weight": "0.1",
    "--cache-sharpness": "5", "--words": "Hund", "--prompt": "The", "--count": "2",
    "--temperature": "0.5", "--top-k": "5", "--top-p": "0.9", "--max-tokens": "9",
    "--format": "text", "--monolingual": "x.en",
}  # fmt: skip


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_arguments_keep_their_names_places_and_defaults(name):
    function = operator.attrgetter(name.removeprefix("nmt."))(nmt)
    now = dict(inspect.signature(function).parameters)
    now.pop("self", None)
    positional, _, named = RELEASED["signatures"][name].partition("* ")
    names = [word.partition("=")[0].lstrip("*") for word in positional.split()]
    assert list(now)[: len(names)] == names
    assert all(now[key].kind != inspect.Parameter.KEYWORD_ONLY for key in names)
    for key, _, default in (word.partition("=") for word in f"{positional} {named}".split()):
        own = now.pop(key.lstrip("*")).default
        assert not default or default == getattr(own, "__name__", repr(own))
    assert all(new.default is not inspect.Parameter.empty for new in now.values())


def test_every_other_name_is_still_there(cli, model, tmp_path):
    for name, fields in RELEASED["fields"].items():
        now = dataclasses.fields(operator.attrgetter(name.removeprefix("nmt."))(nmt))
        assert [field.name for field in now][: len(fields.split())] == fields.split()
    assert set(RELEASED["recipes"].split()) <= set(recipes.built_in())
    assert set(RELEASED["formats"].split()) <= set(FORMATS)
    for command, flags in RELEASED["flags"].items():
        assert set(flags.split()) <= set(commands()[command].flags())

    pairs = [(f"{a} %s", f"{b} %s") for a, b in PAIRS[:40]]
    trained = nmt.train(pairs + pairs[:1], tmp_path / "x", test=pairs[:3], epochs=1, model=TINY)
    # The changelog tells of those that have moved to the sibling folder.
    assert set(RELEASED["files"].split()) <= {path.name for path in tmp_path.glob("x*/*")}
    assert (trained.directions, nmt.Translator.load(model).warnings) == ([(None, None)], ())
    de, en = write_pairs(tmp_path / "test", pairs)
    nmt.train_lm(en, tmp_path / "lm", kind="ngram")
    printed = cli("evaluate", model, "--test", de, en, "--json")
    printed += cli("translate", model, de, "--nbest", 2, "--json")
    printed += cli("score", en, de, "--ref", en, "--json")
    printed += cli("lm", "evaluate", tmp_path / "lm", "--test", en, "--json")
    assert set(RELEASED["json keys"].split()) <= {key for x in records(printed) for key in x}


def test_each_name_can_be_called(model, tmp_path):
    settings = nmt.config.ModelConfig(**TINY), nmt.config.TrainingConfig(batch_tokens=99)
    events, out = [], tmp_path / "run"
    trained = nmt.train(
        PAIRS[:30], out, epochs=1, model=settings[0], training=settings[1], listener=events.append
    )
    assert isinstance(trained, nmt.Translator)
    assert {type(x) for x in events} == {
        nmt.events.Note,
        nmt.events.Working,
        nmt.events.Progress,
        nmt.events.Validation,
    }
    assert {"bleu", "chrf", "signature", "perplexity"} <= trained.results["valid"].keys()

    translator = nmt.Translator.load(model)
    assert (translator.source_lang, translator.target_lang) == ("de", "en")
    assert (
        translator.translate(GERMAN[0], 2, glossary=translator.glossary({"x": "y"})) == ENGLISH[0]
    )
    ((best, second),) = translator.nbest(GERMAN[:1], 2)
    assert (best.text, best.log_prob < best.score, best.score > second.score) == (
        ENGLISH[0],
        True,
        True,
    )
    assert translator.score(GERMAN[:1], ENGLISH[:1]) == pytest.approx([best.log_prob], abs=0.5)
    assert translator.evaluate(GERMAN[:2], ENGLISH[:2]).bleu == nmt.score(ENGLISH, ENGLISH).bleu
    nmt.translate_file(
        translator,
        write_lines(tmp_path / "in", GERMAN[:1]),
        tmp_path / "out",
        listener=events.append,
    )
    assert events[-1] == nmt.events.Translated(1, 1)
    nmt.write_report([model], tmp_path / "x.html")
    assert "BLEU" in (tmp_path / "x.html").read_text("utf-8")

    found = nmt.compare_lms(
        GERMAN[:60], tmp_path / "lms", test=GERMAN[:5], epochs=1, model=TINY, words=["Hund"]
    )
    assert (len(found.rows), len(found.neighbours["rnn"]["Hund"])) == (7, 5)
    assert (
        nmt.LanguageModel.load(tmp_path / "lms/rnn").neighbours("Hund")
        == found.neighbours["rnn"]["Hund"]
    )
    lm = nmt.train_lm(GERMAN[:60], tmp_path / "lm", kind="ngram", model=nmt.config.NetworkConfig())
    assert (lm.kind, lm.units, lm.mode, lm.results["label"]) == (
        "ngram",
        "words",
        "sentences",
        lm.describe()["label"],
    )
    assert lm.perplexity(GERMAN[:1]) == lm.evaluate(GERMAN[:1]).perplexity
    assert lm.log_prob(GERMAN[0]) == lm.score_lines(GERMAN[:1])[0]["score"]
    assert lm.generate(seed=1) == next(lm.samples(seed=1))
    assert lm.unknown_words("Der Quark") == ["Quark"]
    lm.export(tmp_path / "x.arpa")
    assert nmt.LanguageModel.load(tmp_path / "x.arpa").units == "words"
    for error in (nmt.ConfigError, nmt.DataError, nmt.ModelError, nmt.OutputError):
        assert issubclass(error, nmt.NmtError)


@pytest.fixture
def place(model, tmp_path, monkeypatch):
    """A working folder with a file for each flag that names one, and those flags' values."""
    monkeypatch.chdir(tmp_path)
    write_pairs(Path("x"), PAIRS[:40])
    write_lines("x.csv", ["de,en", *(f'"{de}","{en}"' for de, en in PAIRS[:40])])
    write_lines("todo.csv", ["de,en", f"{GERMAN[0]},"])
    write_lines("r.toml", ["[variants.a]"])
    write_lines("empty.toml", [])
    nmt.train_lm("x.en", "lm", kind="ngram", tokenizer=model)
    files = {"--glossary": "x.csv", "--lm": "lm", "--ref": "x.en", "-o": "o", "--output": "o"}
    return VALUES | files | dict.fromkeys(["--init", "--ensemble", "--tokenizer"], str(model))


def test_each_flag_can_be_given(cli, model, place):
    """Flags that exclude each other go in different runs. Tests elsewhere run demo and serve."""
    used = {command: set() for command in RELEASED["flags"]}

    def run(command, *given, without="", only="", **values):
        values = place | {f"--{key}": value for key, value in values.items()}
        flags = only.split() or RELEASED["flags"][command].split()
        flags = [flag for flag in flags if not flag.startswith(tuple(without.split()))]
        used[command].update(flags)
        words = [word for flag in flags for word in (flag, *values.get(flag, "").split())]
        return cli(*command.split(), *given, *words)

    pairs = dict.fromkeys(["train", "valid", "test"], "x.csv") | {"recipe": "r.toml"}
    off, several = "--model.no- --training.no- --no-", "--multilingual --both-ways --monolingual"
    (found,) = records(run("train", without=f"--init --minutes {off} {several}", out="a", **pairs))
    assert found["epochs"] == 1
    on = "--model.bi --model.rev --model.feed --model.sep --model.att --model.layers"
    assert run("train", without=f"--init --epochs {on} --header {several}", out="b", **pairs)
    assert run("train", only=f"--train --out --epochs --model.size {several}", out="d", **pairs)
    assert run("train", only="--train --init --out --epochs", out="c", **pairs)
    table = "--columns --header --no-header --separator"
    run("translate", model, "x.de", without=table)
    assert len(records(Path("o").read_text("utf-8"))) == 40
    assert ENGLISH[0] in run("translate", model, "todo.csv", only=table)
    assert "tok:char" in run("evaluate", model, test="x.csv")
    assert records(run("score", "x.en"))[0]["bleu"] == pytest.approx(100)
    run("report", "a", "b")
    assert "BLEU" in Path("o").read_text("utf-8")

    texts = dict.fromkeys(["train", "valid", "test"], "x.en") | {"recipe": "empty.toml"}
    for command in ("lm train", "lm compare"):
        assert records(run(command, without="--minutes", out=command[3:], **texts))
        flags = "--train --test --out --minutes --model.size" + " --kind" * (command == "lm train")
        assert "perplexity" in run(command, only=flags, out=command[3:] + "2", **texts)
    assert len(records(run("lm evaluate", "train", test="x.en"))) == 40
    assert len(records(run("lm generate", "lm"))) == 2
    run("lm export", "lm")
    assert Path("o").read_text("utf-8").startswith("\\data\\")
    shutil.copytree(model, "copy")
    assert records(run("learn", "copy", "x.csv", without="--no-header"))[0]["added"] == 40
    run("learn", "copy", "todo.csv", only="--no-header")
    place |= dict.fromkeys(["-o", "--output"], "o.tsv")
    run("memory", "copy")
    assert ENGLISH[1] in Path("o.tsv").read_text("utf-8")
    del used["demo"], used["serve"]
    assert used == {command: set(RELEASED["flags"][command].split()) for command in used}

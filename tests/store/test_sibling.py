"""The model folder quotes no corpus, and a memory serves its own model only."""

import itertools
import os
import shutil
import sys
from pathlib import Path

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, sibling, snapshot, write_lines

import nmt
from nmt.cli.main import main

OLDER = Path(__file__).with_name("format-2")
OLDER_SOURCES = (OLDER.with_name("format-1") / "x.de").read_text("utf-8").splitlines()
QUICK = {"epochs": 1, "model": TINY, "source_lang": "de", "target_lang": "en"}
CORPUS = [*PAIRS[:60], PAIRS[0]]


def quoted(folder, sentences=GERMAN[:70] + ENGLISH[:70]):
    content = b"".join(path.read_bytes() for path in folder.iterdir())
    return [sentence for sentence in sentences if sentence.encode() in content]


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    nmt.train(CORPUS, folder / "a", test=PAIRS[60:70], **QUICK)
    nmt.train([(a, b.upper()) for a, b in CORPUS], folder / "b", **QUICK)
    return folder


@pytest.fixture
def models(two, tmp_path):
    shutil.copytree(two, tmp_path, dirs_exist_ok=True)
    return tmp_path / "a", tmp_path / "b"


def test_only_the_sibling_quotes_the_corpus(cli, models, tmp_path):
    model, _ = models
    cli("report", model, "-o", model / "report.html")
    assert not quoted(model) and len(quoted(sibling(model))) == 140
    assert "Worst" in (sibling(model) / "report.html").read_text("utf-8")
    assert "also an input" in cli(
        "translate", model, __file__, "-o", sibling(model) / "valid.jsonl", status=2
    )
    nmt.train(CORPUS, tmp_path / "c", memory=False, **QUICK)
    assert not quoted(tmp_path / "c") and not sibling(tmp_path / "c").exists()
    assert "±" in (tmp_path / "c/report.html").read_text("utf-8")


def test_a_missing_or_foreign_sibling_is_mentioned_once_and_not_read(cli, models, tmp_path):
    (model, other), source = models, write_lines(tmp_path / "x.txt", GERMAN[:3])
    assert cli("translate", model, source).splitlines() == ENGLISH[:3]
    assert ".corpus" not in cli.errors
    alone = cli("translate", model, source, "--no-memory")
    shutil.rmtree(sibling(model))
    assert cli("translate", model, source) == alone and cli.errors.count("a.corpus is missing") == 1
    sibling(other).rename(sibling(model))
    assert cli("translate", model, source) == alone and cli.errors.count("is not its own") == 1


def test_training_replaces_no_sibling_but_its_own(models, tmp_path):
    model, before = models[0], snapshot(sibling(models[0]))
    shutil.rmtree(model)
    with pytest.raises(nmt.ModelError, match=r"a\.corpus"):
        nmt.train(CORPUS[1:], model, **QUICK)
    assert not model.exists() and snapshot(sibling(model)) == before
    assert nmt.train(CORPUS, model, test=PAIRS[60:70], **QUICK).translate(GERMAN[0]) == ENGLISH[0]


@pytest.mark.parametrize("has_corrections", [False, True])
def test_another_model_at_its_path_lends_no_memory(models, tmp_path, has_corrections):
    model, other = models
    served = nmt.Translator.load(model)
    if has_corrections:
        served.learn([("Bank", "bench")])
    nmt.Translator.load(other).learn([(GERMAN[1], "Theirs.")])
    for folder in (lambda x: x, sibling):
        shutil.rmtree(folder(model))
        folder(other).rename(folder(model))
    before = snapshot(model)
    with pytest.raises(nmt.ModelError, match="moved or replaced"):
        served.learn([("Hund", "hound")])
    assert snapshot(model) == before
    if has_corrections:
        with pytest.raises(nmt.ModelError, match="moved or replaced"):
            served.translate("Bank")
    else:
        assert served.translate(GERMAN[:2]) == served.translate(GERMAN[:2], memory=False)


def test_learning_for_two_directions_is_all_or_nothing(cli, tmp_path):
    folder = shutil.copytree(OLDER / "both-ways", tmp_path / "model")
    files = [
        write_lines(tmp_path / "a.tsv", ["de\ten", "Bank\tbench"]),
        write_lines(tmp_path / "b.tsv", ["en\tde", "bench\tBank"]),
    ]
    (folder / "memory.en_de.sqlite").write_bytes(b"damage" * 999)
    assert "memory.en_de.sqlite is damaged" in cli("learn", folder, *files, status=2)
    (folder / "memory.en_de.sqlite").unlink()
    assert nmt.Translator.load(folder).nbest(["Bank"], 1, source_lang="de")[0][0].origin != "memory"
    assert "2 learned" in cli("learn", folder, *files)


def remembered(folder, tmp_path):
    model = nmt.Translator.load(folder, threads=1)
    model.export_memory(tmp_path / "all.tsv")
    model.export_memory(tmp_path / "own.tsv", learned=True)
    return [set((tmp_path / x).read_text("utf-8").splitlines()) for x in ("all.tsv", "own.tsv")]


@pytest.mark.parametrize(
    "stored",
    [OLDER / "translator", OLDER / "both-ways", OLDER.with_name("format-1") / "translator"],
)
def test_the_corpus_is_moved_out_of_an_older_folder(cli, tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "model")
    texts = [*OLDER_SOURCES[:3], "Bank", "1. Der Hund sieht 1.200 „Boote“"]
    before = nmt.Translator.load(folder).nbest(texts, 1, source_lang="de")
    assert quoted(folder, OLDER_SOURCES)
    cli("memory", folder, "--move-corpus")
    assert not quoted(folder, OLDER_SOURCES)
    assert nmt.Translator.load(folder).nbest(texts, 1, source_lang="de") == before


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("command", ["learn", "memory"])
def test_a_migration_that_is_killed_at_any_step_loses_nothing(tmp_path, command):
    expected = remembered(OLDER / "translator", tmp_path)
    table = write_lines(tmp_path / "x.tsv", ["Maus\tmouse"])
    for steps in itertools.count():
        folder = shutil.copytree(OLDER / "translator", tmp_path / f"model{steps}")
        arguments = [command, str(folder), str(table) if command == "learn" else "--move-corpus"]
        if not (child := os.fork()):
            left = iter(range(steps))
            watched = ("os.rename", "os.remove", "os.mkdir", "sqlite3.connect")
            sys.addaudithook(
                lambda x, _, left=left, watched=watched: (
                    x in watched and next(left, None) is None and os._exit(9)
                )
            )
            os._exit(main(arguments))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert [x - {"Maus\tmouse\t"} for x in remembered(folder, tmp_path)] == expected
        assert status in (0, 9) and main(arguments) == 0
        assert [x - {"Maus\tmouse\t"} for x in remembered(folder, tmp_path)] == expected
        if status == 0:
            break
    assert steps > 8

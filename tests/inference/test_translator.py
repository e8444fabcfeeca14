import dataclasses
import pickle
import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, translate_bytes, write_lines

import nmt
from nmt.text.subwords import Subwords

FORKING = """
import multiprocessing, sys, nmt
model, lines = nmt.Translator.load(sys.argv[1], threads=2), sys.argv[2:] * 40
before = model.translate(lines), model.score(lines, lines)
def score(_):
    return model.score(lines, lines)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(model.translate, lines) == before[0]
    assert all(abs(a - b) < 0.01 for a, b in zip(pool.map(score, [0])[0], before[1]))
"""


@pytest.mark.parametrize("exact", [False, True])
def test_threads_share_a_translator_and_keep_their_own_options(model, exact):
    shared = nmt.Translator.load(model, exact=exact)
    calls = [(GERMAN[i : i + 4], 1 + i % 3, {"Hund": f"hound{i}"}) for i in range(24)]

    def call(arguments):
        return shared.translate(*arguments[:2], glossary=arguments[2])

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, calls)) == list(map(call, calls))
    for name in ("target_lang", "exact"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(shared, name, None)


def test_a_used_translator_can_be_pickled(model, tmp_path):
    nmt.train_lm(ENGLISH[:50], tmp_path, kind="rnn", tokenizer=model, epochs=1, model=TINY)
    for options in ({}, {"lm": tmp_path, "ensemble": [model]}):
        used = nmt.Translator.load(model, **options)
        before = used.nbest(GERMAN[:3]), used.score(GERMAN[:3], ENGLISH[:3])
        copy = pickle.loads(pickle.dumps(used))
        assert (copy.nbest(GERMAN[:3]), copy.score(GERMAN[:3], ENGLISH[:3])) == before


def test_a_forked_process_translates_and_scores(model):
    subprocess.run([sys.executable, "-c", FORKING, model, *GERMAN[:5]], check=True, timeout=90)


def test_documents_go_from_bytes_to_bytes(translator):
    text = f"{GERMAN[0]}\r\n\r\n".encode("utf-16")
    assert translate_bytes(translator, text, "upload.txt") == f"{ENGLISH[0]}\n\n".encode()
    table = f"de,en\n{GERMAN[0]},\n"
    expected = f"de,en\n{GERMAN[0]},{ENGLISH[0]}\n"
    assert translate_bytes(translator, table.encode(), "upload.csv") == expected.encode()
    with pytest.raises(nmt.DataError, match=r"upload\.po, line 1"):
        translate_bytes(translator, b"nonsense", "upload.po")


def test_a_language_that_the_model_lacks_is_refused(cli, model):
    test = ["--test", model.parent / "test.de", model.parent / "test.en"]
    assert "de into en" in cli("evaluate", model, *test, "--source-lang", "en", status=2)
    assert cli("translate", model, test[1], "--target-lang", "en-GB").startswith(ENGLISH[0])


def test_unfinished_and_diverged_runs_are_warned_of(cli, model, tmp_path):
    text = write_lines(tmp_path / "in", GERMAN[:1])
    cli("translate", model, text)
    assert "Warning" not in cli.errors
    unfinished = shutil.copytree(model, tmp_path / "unfinished")
    (unfinished / "results.json").unlink()
    cli("translate", model, text, "--ensemble", unfinished)
    assert "unfinished" in cli.errors
    events, wild = [], {"learning_rate": 1, "optimizer": "adamw", "weight_decay": 10}
    nmt.train(
        PAIRS[:200], tmp_path / "x", epochs=1, training=wild, model=TINY, listener=events.append
    )
    assert any("diverged" in getattr(event, "text", "") for event in events)
    cli("translate", tmp_path / "x", text)
    assert "diverged" in cli.errors


def test_another_models_tokenizer_of_the_same_size_is_refused(model, translator, tmp_path):
    size = len(translator.engine().subwords)
    other = Subwords.learn([line[::-1] for line in GERMAN + ENGLISH], size, strict=True)
    assert len(other) == size
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "tokenizer.model").write_bytes(other.model)
    with pytest.raises(nmt.ModelError, match=r"tokenizer\.model.*another model"):
        nmt.Translator.load(folder)


def test_decomposed_references_are_composed_under_another_signature(translator):
    references = [line + " é" for line in ENGLISH[:5]]
    clean = translator.evaluate(GERMAN[:5], references, translations=references)
    decomposed = (unicodedata.normalize("NFD", line) for line in references)
    other = translator.evaluate(iter(GERMAN[:5]), decomposed, translations=references)
    assert (other.bleu, other.signature) == (clean.bleu, clean.signature + "|refs:nfc")
    assert "NFC" in other.note
    assert "Unicode" not in clean.note


@pytest.mark.parametrize("exact", [False, True])
def test_attention_tells_equal_words_apart(model, exact):
    translator = nmt.Translator.load(model, exact=exact)
    line = "Die Katze hat die <b>Katze</b> gesehen."
    ((best,),) = translator.nbest([line], 1, alignments=True)
    assert best.text == "The cat has seen the <b>cat</b>."
    assert {(1, 1), (4, 5), (5, 3)} <= set(best.alignment)

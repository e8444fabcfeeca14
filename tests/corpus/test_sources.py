import functools
import hashlib
import http.server
import json
import os
import threading

import numpy as np
import pytest
from helpers import PAIRS, TINY

import nmt
from nmt.batching import Batches
from nmt.corpus import public_data
from nmt.corpus.parallel_corpus import PairStatus, ParallelCorpus
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.corpus.stored_text import sentence_key
from nmt.corpus.tokenization import sample_of
from nmt.datatypes import Entry
from nmt.formats.base import ReadOptions


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves one corpus file, which the catalogue lists under a right and a wrong checksum."""
    (tmp_path / "x.txt").write_bytes(b"text\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        address, digest = (
            f"http://127.0.0.1:{running.server_port}",
            hashlib.sha256(b"text\n").hexdigest(),
        )
        entries = {
            "c/good": public_data.PublicFile(f"{address}/x.txt", digest),
            "c/changed": public_data.PublicFile(f"{address}/x.txt", "0" * 64),
            "c/gone": public_data.PublicFile(f"{address}/y.txt", digest),
        }
        monkeypatch.setattr(public_data, "entries", lambda: entries)
        monkeypatch.setattr(
            public_data.platformdirs, "user_cache_path", lambda _: tmp_path / "cache"
        )
        monkeypatch.setenv("NMT_DATA", str(tmp_path / "own"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        running.shutdown()


def test_a_download_is_checked_and_kept(server):
    for name, message in (("c/changed", "SHA-256"), ("c/gone", "404.*NMT_DATA")):
        with pytest.raises(nmt.DataError, match=message):
            public_data.fetch(name)
    assert not list(server.glob("cache/data/c/*"))
    assert public_data.fetch("c/good").read_bytes() == b"text\n"
    (server / "x.txt").unlink()
    assert public_data.fetch("c/good").read_bytes() == b"text\n"


def test_nmt_data_comes_first(server):
    (server / "own/c").mkdir(parents=True)
    (server / "own/c/gone").touch()
    assert public_data.fetch("c/gone") == server / "own/c/gone"


def test_the_catalogue_has_the_public_files_checksums(data):
    for name, entry in public_data.entries().items():
        if entry.sha256:
            assert entry.sha256 == hashlib.sha256((data / name).read_bytes()).hexdigest()


def test_without_our_copy_of_europarl_the_public_one_is_taken(tmp_path, monkeypatch):
    monkeypatch.setenv("NMT_DATA", str(tmp_path))
    names = ("data:europarl/train.en.xz", "data:europarl/train.fr.xz")
    assert CorpusSpec.of(names).names == ("hf:Helsinki-NLP/europarl:en-fr",)
    (tmp_path / "europarl").mkdir()
    for name in names:
        (tmp_path / name.removeprefix("data:")).touch()
    assert CorpusSpec.of(names).names == names


def test_a_data_set_brings_its_own_splits(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (tmp_path / "set").mkdir()
    for split, pairs in (
        ("train", PAIRS[:50]),
        ("validation", PAIRS[50:57]),
        ("test", PAIRS[57:60]),
    ):
        rows = (json.dumps({"translation": {"de": a, "en": b}}) for a, b in pairs)
        (tmp_path / f"set/{split}.jsonl").write_text("\n".join(rows))
    model = nmt.train(
        f"hf:{tmp_path}/set", tmp_path / "run", source_lang="en", epochs=1, model=TINY
    )
    assert (model.target_lang, model.results["pairs"]) == ("de", 50)
    assert (tmp_path / "run.corpus/test.jsonl").read_bytes().count(b"\n") == 3


def test_numbering_that_only_the_target_has_is_not_learned(tmp_path):
    pairs = {
        ("un oso", "( 2 ) ( b ) ojí"): "ojí",
        ("el agua", "(1) bawí"): "bawí",
        ("(a) el sol", "(a) rayénari"): "(a) rayénari",
        ("1. la luna", "(1) mechá"): "(1) mechá",
        ("mira (3)", "(3) ené"): "(3) ené",
        ("Step 3", "3. Schritt"): "3. Schritt",
    }
    corpus = ParallelCorpus.read((Entry(*pair, "x", 1) for pair in pairs), tmp_path)
    assert dict(sample_of(corpus, tokenized=False)) == {a: b for (a, _), b in pairs.items()}
    assert set(sample_of(corpus, tokenized=True)) == set(pairs)
    corpus.close()


def test_held_out_pairs_share_no_source_with_training(tmp_path):
    again = [(source.upper().rstrip("."), "Another " + target) for source, target in PAIRS[:300]]
    corpus = ParallelCorpus.read((Entry(*pair, "x", 1) for pair in PAIRS[:300] + again), tmp_path)
    held = []
    for status in (PairStatus.TEST, PairStatus.VALID):
        corpus, entries = corpus.holding_out(status, 20)
        held += entries
    keys = {sentence_key(source) for source, *_ in held}
    assert len(keys) == 40
    assert keys.isdisjoint(sentence_key(source) for source, _ in corpus.pairs(corpus.rows()))
    assert corpus.left_out() == {"source held out": 40}


def test_left_out_pairs_are_counted_and_listed(tmp_path):
    bad = [("", "=x"), PAIRS[0], ("Wort " * 900, "word " * 900), ("Ja.", "a long sentence " * 9)]
    notes = []
    options = {"valid": PAIRS[98:104], "epochs": 1, "model": TINY, "listener": notes.append}
    results = nmt.train(PAIRS[:100] + bad, tmp_path / "run", **options).results
    faults = {"empty": 1, "duplicate": 1, "overlong": 1, "mismatched": 1}
    assert results["left_out"] == faults | {"source held out": 2}
    listed = (tmp_path / "run.corpus/left-out.tsv").read_text("utf-8").splitlines()
    assert listed[3] == "the list\t101\tempty\t\t'=x"
    said = " ".join(getattr(note, "text", "") for note in notes)
    assert "Left out 2 training pairs that a validation or test set has too" in said
    assert PAIRS[0][1] in said


def test_an_epoch_has_each_row_once_in_an_order_set_by_seed_and_epoch():
    lengths = np.random.default_rng(0).integers(1, 40, 500)
    batches = Batches(lengths, 128, seed=1)
    assert sorted(np.concatenate(batches.epoch())) == list(range(500))
    assert all(len(rows) * (lengths[rows].max() + 1) <= 128 for rows in batches.epoch())
    later = len(batches) + 3
    assert list(batches[later]) == list(Batches(lengths, 128, seed=1)[later]) != list(batches[3])


def pipe(text):
    """As a shell's <(...) gives one."""
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    return f"/dev/fd/{reading}"


def test_two_pipes_are_a_corpus_and_a_piped_table_is_refused():
    sides = [pipe("Hund\nKatze\n"), pipe("dog\ncat\n")]
    assert list(read_corpus(CorpusSpec.of(sides), ReadOptions(), "utf-8").pairs) == [
        ("Hund", "dog"),
        ("Katze", "cat"),
    ]
    with pytest.raises(nmt.DataError, match="is a pipe"):
        read_corpus(CorpusSpec.of(pipe("Hund\tdog\nKatze\tcat\n")), ReadOptions(), "utf-8")

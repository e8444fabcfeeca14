"""Corrections stick, and can be taken out again."""

import contextlib
import re
import sqlite3
import subprocess
import sys

import pytest
from helpers import ENGLISH, GERMAN, NMT, records, write_lines
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lxml import etree

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.datatypes import ApprovedPair
from nmt.formats.base import ReadOptions
from nmt.memory import storage

XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="de" target-language="en" original="x" datatype="html"><body>
<trans-unit id="1"><source>Der <g id="a">Hund</g> sieht <x id="b"/>.</source>{}</trans-unit>
</body></file></xliff>"""
TARGET = '<x id="b"/> is seen by the <g id="a">hound</g>.'
KILLED = """
import os, sys, nmt
from nmt.memory import storage
model, values, left = nmt.Translator.load(sys.argv[1]), storage._values, iter(range(30_000))
model.learn([("Erst", "First")])
storage._values = lambda *x: values(*x) if next(left, None) is not None else os._exit(9)
model.learn([("Erst", "Second"), *((f"Wort {n} " * 9, "word " * 40) for n in range(40_000))])
"""


def test_a_correction_is_replaced_and_taken_back_and_changes_nothing_else(cli, folder, tmp_path):
    model = nmt.Translator.load(folder)
    storage.store_corpus(model.engine().memory, [(ApprovedPair("Bank", "bank"), 9, False)], None)
    before = model.translate(GERMAN[:50])
    for row, said, expected in [
        ("Bank\tbench", "1 learned, 0 taken", "bench"),
        ("Bank\tshoal", "1 learned, 0 taken", "shoal"),
        ("Bank\t", "0 learned, 1 taken", "bank"),
    ]:
        assert said in cli("learn", folder, write_lines(tmp_path / "x.tsv", [row]))
        assert model.translate(["Bank", *GERMAN[:50]]) == [expected, *before]


def test_what_is_unfinished_is_not_learned_and_takes_nothing_back(cli, folder, tmp_path):
    model = nmt.Translator.load(folder)
    model.learn([("Bank", "bench")])
    catalogue = write_lines(
        tmp_path / "x.po", ['msgid "Bank"', 'msgstr ""', 'msgid "Hund"', 'msgstr ""']
    )
    (tmp_path / "x.xlf").write_text(XLIFF.format(""))
    for name in ("x.po", "x.xlf"):
        cli("translate", folder, tmp_path / name, "-o", tmp_path / f"ours-{name}")
        for file in (name, f"ours-{name}"):
            assert "no approved" in cli("learn", folder, tmp_path / file, status=2)
    catalogue.write_text(catalogue.read_text()[:-2] + 'hound"\n')
    assert records(cli("learn", folder, catalogue, "--json"))[0]["added"] == 1
    assert model.translate(["Bank", "Hund"]) == ["bench", "hound"]


def test_a_bad_corpus_changes_nothing(cli, folder, tmp_path):
    rows = write_lines(tmp_path / "x.tsv", ["de\ten", "Bank\tbench", "Hund\tdog\tstray"])
    assert "line 3" in cli("learn", folder, rows, status=2)
    rows = write_lines(tmp_path / "x.tsv", ["de\tfr", "Bank\tbanc"])
    assert "de, fr" in cli("learn", folder, rows, status=2)
    assert "into en" in cli("learn", folder, rows, "--target-lang", "fr", status=2)
    assert "no memory" in cli("memory", folder, "-o", tmp_path / "x.tmx", status=2)
    assert "TMX or TSV" in cli("memory", folder, "-o", tmp_path / "x.po", status=2)
    assert not (folder / "memory.sqlite").exists()


def test_inline_codes_come_back_in_their_places_even_through_tmx(folder, tmp_path):
    model = nmt.Translator.load(folder)
    (tmp_path / "done.xlf").write_text(XLIFF.format(f"<target>{TARGET}</target>"))
    (tmp_path / "x.xlf").write_text(XLIFF.format(""))
    for corpus in ("done.xlf", "x.tmx"):
        model.engine().memory.unlink(missing_ok=True)
        model.learn(tmp_path / corpus)
        nmt.translate_file(model, tmp_path / "x.xlf", tmp_path / "y.xlf")
        assert f'"exact-match">{TARGET}</target>' in (tmp_path / "y.xlf").read_text()
        model.export_memory(tmp_path / "x.tmx")
    assert [x.tag for x in next(etree.parse(tmp_path / "x.tmx").iter("seg"))] == [
        "bpt",
        "ept",
        "ph",
    ]


WORDS = [
    "=1+1",
    "- a",
    '"',
    "it's",
    "'-' ",
    "<b>",
    "&amp;",
    "\n",
    "\t",
    ",",
    ";",
    "ü",
    "東",
    "%s",
    "a b",
]
TEXT = st.lists(st.sampled_from(WORDS), max_size=4).map("".join)


@pytest.mark.parametrize("suffix", ["tmx", "tsv", "tmx.gz"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(st.tuples(TEXT, TEXT, st.sampled_from([None, "menu"])), min_size=1, max_size=5))
@example(rows=[("", "\t,", None)])
def test_an_export_reads_back_as_it_was(folder, tmp_path, suffix, rows):
    model, output = nmt.Translator.load(folder), tmp_path / f"x.{suffix}"
    pairs = [ApprovedPair(f"{a}x{n}", f"{b}y", context) for n, (a, b, context) in enumerate(rows)]
    model.engine().memory.unlink(missing_ok=True)
    storage.learn(model.engine().memory, pairs)
    assert model.export_memory(output) == len(pairs)
    reading = read_corpus(CorpusSpec.of(output), ReadOptions("de", "en"), "utf-8")
    read = [pair for entry in reading.entries for pair in entry.approved]
    assert [[(x or "").split() for x in pair] for pair in read] == [
        [(x or "").split() for x in pair] for pair in pairs
    ]


def test_an_export_has_what_is_in_force(cli, folder, tmp_path):
    corpus = [(ApprovedPair("Bank", "bank"), 1, False), (ApprovedPair("Hund", "dog"), 1, True)]
    storage.store_corpus(folder / "memory.sqlite", corpus, None)
    nmt.Translator.load(folder).learn([("Bank", "bench")])
    cli("memory", folder, "-o", tmp_path / "all.tsv")
    cli("memory", folder, "-o", tmp_path / "own.tsv", "--learned")
    assert (tmp_path / "all.tsv").read_text() == "de\ten\nHund\tdog\nBank\tbench\n"
    assert (tmp_path / "own.tsv").read_text() == "de\ten\nBank\tbench\n"


def test_a_kill_loses_only_what_was_not_acknowledged(folder):
    assert subprocess.run([sys.executable, "-c", KILLED, folder]).returncode == 9
    assert (folder / "memory.sqlite-journal").exists()
    model = nmt.Translator.load(folder)
    assert model.translate("Erst") == "First"
    assert [pair.target for pair in storage.approved(model.engine().memory, False)] == ["First"]


def test_another_process_uses_a_correction_at_once(folder):
    command = [*NMT, "translate", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for is_corrected in (False, True):
            process.stdin.write(f"{GERMAN[0]}\n".encode())
            process.stdin.flush()
            assert (process.stdout.readline() == b"Corrected.\n") == is_corrected
            nmt.Translator.load(folder).learn([(GERMAN[0], "Corrected.")])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("CREATE TRIGGER t AFTER INSERT ON pairs BEGIN DELETE FROM pairs; END", "not a memory"),
        ("PRAGMA user_version = 2", "Upgrade"),
        (None, "damaged"),
    ],
)
def test_a_strange_file_is_refused_and_left_alone(folder, change, said):
    model = nmt.Translator.load(folder)
    model.learn([("Bank", "bench")])
    if change:
        with contextlib.closing(
            sqlite3.connect(model.engine().memory, isolation_level=None)
        ) as database:
            database.execute(change)
    else:
        model.engine().memory.write_bytes(model.engine().memory.read_bytes()[:5000])
    before = model.engine().memory.read_bytes()
    for call in (lambda: model.translate("Bank"), lambda: model.learn([("a", "b")])):
        with pytest.raises(nmt.ModelError, match=re.escape(said)):
            call()
    assert model.engine().memory.read_bytes() == before
    assert model.translate(GERMAN[0], memory=False) == ENGLISH[0]

"""Corrections stick, and can be taken out again."""

import contextlib
import json
import re
import sqlite3
import subprocess
import sys
from functools import partial
from pathlib import PureWindowsPath

import pytest
from helpers import CASES, ENGLISH, GERMAN, NMT, PAIRS, records, with_corpus, write_lines
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lxml import etree

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.datatypes import ApprovedPair
from nmt.formats.base import ReadOptions
from nmt.memory import database

XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="de" target-language="en" original="x" datatype="html"><body>
<trans-unit id="1"><source>Der <g id="a">Hund</g> sieht <x id="b"/>.</source>{}</trans-unit>
</body></file></xliff>"""
TARGET = '<x id="b"/> is seen by the <g id="a">hound</g>.'
KILLED = """
import os, sys, nmt
from nmt.memory import storage
model, values, left = nmt.Translator.load(sys.argv[1]), storage._values, iter(range(3000))
model.learn([("Erst", "First")])
storage._values = lambda *x: values(*x) if next(left, None) is not None else os._exit(9)
model.learn([("Erst", "Second"), *((f"Wort {n} " * 9, "word " * 200) for n in range(4000))])
"""


def test_a_correction_is_replaced_and_taken_back_and_none_silently(cli, folder, tmp_path):
    model = with_corpus(folder, ("Bank", "bank"))
    for rows, flags, said, expected in [
        (["Bank\tbench"], [], "1 learned, 0 taken", "bench"),
        (["Bank\tshoal"], [], "'Bank' → 'bench'", "shoal"),
        (["Bank\t", "Hund\thound"], [], "translation is empty: 1", "shoal"),
        (["Bank\tpew", "Bank\tshoal"], [], "'Bank' → 'pew'", "shoal"),
        (["Bank", "Maus"], ["--forget"], "0 learned, 1 taken", "bank"),
    ]:
        output = cli("learn", folder, write_lines(tmp_path / "x.tsv", rows), *flags)
        assert said in output + cli.errors
        assert model.translate("Bank") == expected
    assert "--forget" in cli("learn", folder, write_lines(tmp_path / "x.tsv", ["Hund\t"]), status=2)
    assert tuple(model.learn([("Hund", "anything")], forget=True)) == (0, 1)
    assert b"hound" not in (folder / "corrections.sqlite").read_bytes()


def test_corrections_in_other_contexts_stay(folder, tmp_path):
    model = nmt.Translator.load(folder)
    rows = ["de\ten\tcontext", "Bank\tbench\tpark", "Bank\tbank\tmoney"]
    model.learn(write_lines(tmp_path / "x.tsv", rows))
    assert not model.learn([("Bank", "shoal")]).replaced
    model.learn(write_lines(tmp_path / "x.tsv", rows[:2]))
    assert model.translate("Bank") == "shoal"
    assert model.learn(tmp_path / "x.tsv", forget=True).taken_back == 1
    model.export_memory(tmp_path / "y.tsv")
    assert (tmp_path / "y.tsv").read_text().splitlines()[1:] == [rows[2], "Bank\tshoal\t"]


def test_our_own_drafts_are_not_approved(cli, folder, tmp_path):
    source = write_lines(
        tmp_path / "de.json", [json.dumps(dict(zip("abc", GERMAN, strict=False)), indent=1)]
    )
    cli("translate", folder, source, "-o", target := tmp_path / "en.json")
    target.write_text(target.read_text().replace(ENGLISH[1], "Edited."))
    assert "1 learned" in cli("learn", folder, source, target)
    assert "unchanged: 2" in cli.errors
    found = nmt.Translator.load(folder).nbest(GERMAN[:3], 1)
    assert [best.origin for (best,) in found] == ["model", "memory", "model"]
    assert "3 learned" in cli("learn", folder, source, target, "--approve-all")


@pytest.mark.parametrize("count", [1, 20])
def test_columns_that_are_the_wrong_way_round_are_refused(cli, folder, tmp_path, count):
    table = write_lines(tmp_path / "x.tsv", [f"{b}\t{a}" for a, b in PAIRS[:count]])
    assert "--columns 2 1" in cli("learn", folder, table, status=2)
    assert f"{count} learned" in cli("learn", folder, table, "--columns", 2, 1)


def test_another_script_is_another_language(cli, folder, tmp_path):
    card = json.loads((folder / "model.json").read_bytes())
    for ours, theirs in (("zh-Hans", "zh_TW"), ("sr-Latn", "sr-Cyrl")):
        (folder / "model.json").write_text(json.dumps(card | {"target_lang": ours}))
        po = ['msgid ""', f'msgstr "Language: {theirs}\\n"', 'msgid "Hund"', 'msgstr "x"']
        tmx = [f'<tuv xml:lang="{x}"><seg>Hund</seg></tuv>' for x in ("de", theirs)]
        tmx = ["<tmx><body><tu>", *tmx, "</tu></body></tmx>"]
        cli("learn", folder, write_lines(tmp_path / "x.po", po), status=2)
        cli("learn", folder, write_lines(tmp_path / "x.tmx", tmx), status=2)
        cli("translate", folder, tmp_path / "x.po", "--target-lang", theirs, status=2)
        found = read_corpus(CorpusSpec.of(tmp_path / "x.tmx"), ReadOptions(), "utf-8").target_lang
        assert found == theirs.replace("_", "-")


def test_a_control_character_leaves_its_space_in_tmx(cli, folder, tmp_path):
    cli("learn", folder, CASES / "memory/tm-control.tsv")
    cli("memory", folder, "-o", tmp_path / "x.tmx")
    assert "A dog runs off." in (tmp_path / "x.tmx").read_text("utf-8")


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
    assert not (folder / "corrections.sqlite").exists()


def test_inline_codes_come_back_in_their_places_even_through_tmx(folder, tmp_path):
    (tmp_path / "done.xlf").write_text(XLIFF.format(f"<target>{TARGET}</target>"))
    (tmp_path / "x.xlf").write_text(XLIFF.format(""))
    for corpus in ("done.xlf", "x.tmx"):
        (folder / "corrections.sqlite").unlink(missing_ok=True)
        (model := nmt.Translator.load(folder)).learn(tmp_path / corpus)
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
    with_corpus(folder, *pairs)
    assert model.export_memory(output) == len(pairs)
    reading = read_corpus(CorpusSpec.of(output), ReadOptions("de", "en"), "utf-8")
    read = [pair for entry in reading.entries for pair in entry.approved]
    assert [[(x or "").split() for x in pair] for pair in read] == [
        [(x or "").split() for x in pair] for pair in pairs
    ]


def test_an_export_has_what_is_in_force(cli, folder, tmp_path):
    with_corpus(folder, ("Bank", "bank"), ("Hund", "dog"), held_out=[("Hund", "dog")])
    nmt.Translator.load(folder).learn([("Bank", "bench")])
    cli("memory", folder, "-o", tmp_path / "all.tsv")
    cli("memory", folder, "-o", tmp_path / "own.tsv", "--learned")
    assert (tmp_path / "all.tsv").read_text() == "de\ten\nHund\tdog\nBank\tbench\n"
    assert (tmp_path / "own.tsv").read_text() == "de\ten\nBank\tbench\n"


def test_a_kill_loses_only_what_was_not_acknowledged(folder, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, folder]).returncode == 9
    assert (folder / "corrections.sqlite-journal").exists()
    model = nmt.Translator.load(folder)
    assert model.translate("Erst") == "First"
    assert model.export_memory(tmp_path / "x.tsv") == 1


def test_another_process_uses_a_correction_at_once(folder):
    command = [*NMT, "translate", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for is_corrected in (False, True):
            process.stdin.write(f"{GERMAN[0]}\n".encode())
            process.stdin.flush()
            assert (process.stdout.readline() == b"Corrected.\n") == is_corrected
            nmt.Translator.load(folder).learn([(GERMAN[0], "Corrected.")])


def run_sql(statement, path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


def edit(change, path):
    path.write_bytes(change(path.read_bytes()))


def dangle(path):
    path.unlink()
    path.symlink_to("nowhere")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            partial(run_sql, "CREATE TRIGGER t AFTER INSERT ON pairs BEGIN DELETE FROM pairs; END"),
            "not a memory",
        ),
        (partial(run_sql, "PRAGMA user_version = 3"), "Upgrade"),
        (partial(run_sql, "UPDATE about SET model = 'x'"), "another model, of de into en"),
        (partial(edit, lambda data: data[:5000]), "damaged"),
        (partial(edit, lambda data: b""), "it is empty"),
        (partial(edit, lambda data: data.replace(b"bench", b"bunch")), "checksum"),
        (partial(edit, lambda data: data.replace(b"bench", b"benc\xff")), "cannot be decoded"),
        (dangle, "leads nowhere"),
    ],
)
def test_a_strange_file_is_refused_and_left_alone(folder, change, said):
    nmt.Translator.load(folder).learn([("Bank", "bench")])
    change(path := folder / "corrections.sqlite")
    model, before = nmt.Translator.load(folder), path.exists() and path.read_bytes()
    for call in (lambda: model.translate("Bank"), lambda: model.learn([("Bank", "b")])):
        with pytest.raises(nmt.ModelError, match=re.escape(said)) as refusal:
            call()
        assert "benc" not in str(refusal.value)
    assert (path.exists() and path.read_bytes()) == before
    assert model.translate(GERMAN[0], memory=False) == ENGLISH[0]


def test_statistics_and_odd_paths_do_no_harm(folder, tmp_path):
    moved = folder.rename(tmp_path / "a b#c%20ü")
    nmt.Translator.load(moved).learn([("Bank", "bench")])
    run_sql("ANALYZE", moved / "corrections.sqlite")
    assert nmt.Translator.load(moved).translate("Bank") == "bench"
    assert database.address(PureWindowsPath(r"\\host\share\m.sqlite")).startswith("file:////host/")
    assert database.address(PureWindowsPath(r"C:\m.sqlite")).startswith("file:///C:/m")

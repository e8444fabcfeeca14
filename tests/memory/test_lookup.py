"""What was approved comes back."""

import json
import re
import shutil
import time
import unicodedata
from functools import partial

import fake_model
import polib
import pytest
from helpers import (
    CASES,
    ENGLISH,
    GERMAN,
    PAIRS,
    TINY,
    check_with_gettext,
    echo,
    records,
    sibling,
    with_corpus,
    write_lines,
)

import nmt
from nmt.inference import engine
from nmt.memory.placeholders import renamed
from nmt.text.format_strings import Syntax

HEADER = (
    'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: en\\n"\n'
    '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
)


@pytest.fixture
def remembering(folder):
    """A translator whose corpus had these pairs."""
    return partial(with_corpus, folder)


def filled(translator, tmp_path, *entries):
    (tmp_path / "x.po").write_text(HEADER + "\n".join(map(str, entries)), "utf-8")
    nmt.translate_file(translator, tmp_path / "x.po", tmp_path / "y.po")
    check_with_gettext((tmp_path / "y.po").read_text("utf-8"), "--check-format")
    return polib.pofile(str(tmp_path / "y.po"))


def test_training_keeps_what_is_approved_and_measures_the_model_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(fake_model, "by_dictionary", lambda _: echo)
    out = tmp_path / "run"
    long = ("Wort " * 900 + "Ende", "word " * 900 + "end")
    left_out = [("Leer", ""), ("Ja.", "a long sentence " * 9)]
    twice = [("Bank", "bench"), ("Bank", "bank"), ("Bank", "bank")]
    notes, corpus = [], [*PAIRS[:100], long, *twice, *left_out]
    options = {"test": PAIRS[100:105], "epochs": 1, "model": TINY, "listener": notes.append}
    model = nmt.train(corpus, out, **options)
    assert "run.corpus" in " ".join(getattr(note, "text", "") for note in notes)
    assert model.translate([*GERMAN[:100], long[0], "Bank"]) == [*ENGLISH[:100], long[1], "bank"]
    absent = model.nbest(["Leer", "Ja.", *GERMAN[100:105]], 1)
    assert {best.origin for (best,) in absent} <= {"model", "copied"}

    valid = model.results["valid"]
    assert valid["exact"] == valid["baselines"]["nearest"]["exact"] == 0
    assert model.evaluate(GERMAN[:100], ENGLISH[:100]).exact == 0
    assert model.evaluate(GERMAN[:100], ENGLISH[:100], with_memory=True).exact == 1

    source = write_lines(tmp_path / "in", GERMAN[:3])
    alone = cli("translate", out, source, "--no-memory")
    assert alone.splitlines() == model.translate(GERMAN[:3], memory=False) != ENGLISH[:3]
    (sibling(out) / "memory.sqlite").unlink()
    assert cli("translate", out, source) == alone
    with pytest.raises(nmt.ModelError, match="--no-memory"):
        nmt.train(corpus, out, memory=False, **options)


def test_a_text_its_sentences_and_nothing_else(remembering):
    model = remembering(
        ("Guten Tag. Bis bald.", "Hello and goodbye."),
        ("Guten Tag.", "G'day."),
        ("Seite %(n)d von %(m)d", "Of %(m)d, page %(n)d"),
        ("Öffnen", "Open"),
    )
    for text, expected, origin, confidence in [
        ("Guten Tag. Bis bald.", "Hello and goodbye.", "memory", 1),
        ("  Guten  Tag.", "  G'day.", "memory", 1),
        (unicodedata.normalize("NFD", "Öff\u00adnen"), "Open", "memory", 1),
        ("1. Guten Tag.\t<b>Öffnen</b>", "1. G'day.\t<b>Open</b>", "memory", 1),
        ("&Öffnen", "&Open", "memory", 1),
        ("Seite {one} von {all}", "Of {all}, page {one}", "memory", 1),
        ("12:30", "12:30", "copied", 1),
    ]:
        ((found,),) = model.nbest([text], 1)
        assert (found.text, found.origin, found.confidence) == (expected, origin, confidence)
    ((mixed,),), ((own,),) = (model.nbest([x], 1) for x in (f"Guten Tag. {GERMAN[0]}", GERMAN[0]))
    assert (mixed.text, mixed.origin) == (f"G'day. {ENGLISH[0]}", "model")
    assert mixed.confidence == pytest.approx(own.confidence)
    model.learn([(GERMAN[0], "Mine.")])
    assert [x.text for x in model.nbest([GERMAN[0]], 2)[0]] == ["Mine.", ENGLISH[0]]


@pytest.mark.parametrize(
    ("wanted", "source", "target", "expected"),
    [
        ("{user} kam", "%(name)s kam", "%(name)s came", "{user} came"),
        ("%d und %s", "%s und %s", "%s and %s", "%d and %s"),
        ("{b} vor {a}", "{a} vor {b}", "{b} after {a}", "{a} after {b}"),
        ("{x} {x}", "{a} {a}", "{a}, {a}", "{x}, {x}"),
        ("%s ersetzt %d", "{a} ersetzt {b}", "{b} is replaced by {a}", None),
        ("{x} {y}", "{a} {a}", "{a}, {a}", None),
        ("{x} Schaf", "%d Schaf", "One sheep", None),
        ("{x} Schaf", "{a} Schaf", "{b} sheep", None),
        ("5 Tage", "%d Tage", "%d days", None),
        ("{x} Tage?", "{a} Tage", "{a} days", None),
        ('<a href="b">Da</a>', '<a href="a">Da</a>', '<a href="a">There</a>', None),
    ],
)
def test_only_the_names_of_placeholders_may_differ(wanted, source, target, expected):
    assert renamed(wanted, source, target, Syntax()) == expected


def test_another_number_is_not_approved_and_shows_its_match(cli, folder):
    cli("learn", folder, CASES / "memory/tm-number.tsv")
    found = records(cli("translate", folder, CASES / "memory/tm-number.de", "--json"))
    assert {x["origin"] for x in found} == {"model"} and "0 from memory" in cli.errors
    assert found[0]["nearest"]["target"] == "The dog weighs 5 kg (11 lb)."
    assert found[2]["confidence"] < 0.5


def test_weblates_placeholders_match(cli, folder):
    cli("learn", folder, CASES / "memory/standin.tsv")
    output = cli("translate", folder, CASES / "memory/standin.de")
    assert output == "With [X19X], a hound runs.\nA gent spots [X15X].\n"


def test_markup_on_other_words_is_placed_anew(folder, tmp_path):
    model = nmt.Translator.load(folder)
    unit = '<source>Der <g id="1">Hund</g> sieht die Katze.</source>'
    unit += '<target state="final">The <g id="1">dog</g> spots the cat.</target>'
    old = (CASES / "memory/marks.xlf").read_text("utf-8")
    model.learn(write_lines(tmp_path / "x.xlf", [re.sub("<source>.*</target>", unit, old)]))
    for noun, word, count in (("Katze", "cat", 0), ("Hund", "dog", 1)):
        page = "<p>Der Hund sieht die Katze.</p>".replace(noun, f"<a>{noun}</a>")
        notes = []
        source = write_lines(tmp_path / "x.html", [page])
        nmt.translate_file(model, source, tmp_path / "y.html", listener=notes.append, summary=True)
        expected = "<p>The dog spots the cat.</p>\n".replace(word, f"<a>{word}</a>")
        assert (tmp_path / "y.html").read_text() == expected
        assert f"{count} from memory" in notes[-1].text


def test_a_replaced_pair_is_never_used(cli, remembering, folder, tmp_path):
    model = remembering(("Der Hund sieht %s.", "The hound glimpses %s."))
    model.learn([("Der Hund sieht %s.", "The dog spots %s.")])
    source = write_lines(
        tmp_path / "in", ["Der Hund sieht %s.", "Der Hund sieht {x}.", "Der Hund sieht 5."]
    )
    terms = write_lines(tmp_path / "terms.tsv", ["Hund\thound"])
    found = records(cli("translate", folder, source, "--json", "--glossary", terms))
    assert [(x["origin"], x["nearest"]["target"]) for x in found] == [
        ("model", "The dog spots %s.")
    ] * 3
    assert all("glimpses" not in x["translation"] for x in found)
    assert "Corrections that were not used: 2." in cli.errors and found[0]["confidence"] < 0.5


def test_one_source_under_many_keys_takes_linear_time(folder, tmp_path):
    def seconds(count):
        model = nmt.Translator.load(shutil.copytree(folder, tmp_path / f"model{count}"))
        rows = ["de\ten\tcontext", *(f"Bank\tbench {i}\tkey{i}" for i in range(count))]
        strings = write_lines(
            tmp_path / "x.json", [json.dumps({f"key{i}": "Bank" for i in range(count)})]
        )
        started = time.process_time()
        model.learn(write_lines(tmp_path / "x.tsv", rows))
        nmt.translate_file(model, strings, output := tmp_path / f"{count}.json")
        assert model.export_memory(tmp_path / "y.tsv") == count
        assert list(json.loads(output.read_bytes()).values()) == [
            f"bench {i}" for i in range(count)
        ]
        return time.process_time() - started

    seconds(10)
    assert seconds(3000) < 25 * seconds(300)


def test_a_correction_wins_and_then_the_context_and_then_the_commonest(remembering, tmp_path):
    model = remembering(
        ("Mai", "May", "short"), ("Mai", "Maytime", "long"), ("Mai", "Maytime", "poem")
    )
    entries = [polib.POEntry(msgid="Mai", msgctxt=x) for x in ("short", "long", "other")]
    assert [x.msgstr for x in filled(model, tmp_path, *entries)] == ["May", "Maytime", "Maytime"]
    model.learn([("Mai", "Fifth month")])
    assert {x.msgstr for x in filled(model, tmp_path, *entries)} == {"Fifth month"}


def test_an_entry_gives_way_to_a_glossary(remembering):
    model = remembering(("Der Hund bellt.", "The dog barks."))
    assert model.translate("Der Hund bellt.", glossary={"Hund": "dog"}) == "The dog barks."
    assert "hound" in model.translate("Der Hund bellt.", glossary={"Hund": "hound"})


@pytest.mark.parametrize(
    ("source", "target", "flag", "valid"),
    [
        ("Hund %s und %d", "Dog %2$d and %1$s", "c-format", True),
        ("Hund {} und {}", "Dog {1} and {0}", "python-brace-format", True),
        ("Hund\tda\n", "Dog\n\there\n", None, True),
        ("Hund %s und %d", "Dog %2$d and %1$s", "python-format", False),
        ("Hund %(a)s", "Dog %(b)s", "python-format", False),
        ("Hund %s", "Dog %s 50%", "c-format", False),
        ("Hund %s", "Dog", "c-format", False),
    ],
)
def test_an_entry_gives_way_if_the_document_would_be_invalid(
    remembering, tmp_path, source, target, flag, valid
):
    entry = polib.POEntry(msgid=source, flags=[flag] if flag else [])
    (entry,) = filled(remembering((source, target)), tmp_path, entry)
    assert (entry.msgstr == target, entry.tcomment == "nmt: memory") == (valid, valid)


def test_every_form_of_a_plural_comes_back(folder, tmp_path):
    model, forms = nmt.Translator.load(folder), {0: "One sheep", 1: "%(n)d sheep"}
    texts = {"msgid": "%(n)d Schaf", "msgid_plural": "%(n)d Schaf", "flags": ["python-format"]}
    (tmp_path / "a.po").write_text(HEADER + str(polib.POEntry(msgstr_plural=forms, **texts)))
    model.learn(tmp_path / "a.po")
    (entry,) = filled(model, tmp_path, polib.POEntry(msgstr_plural={0: "", 1: ""}, **texts))
    assert entry.msgstr_plural == forms


def test_a_line_stays_one_line(remembering):
    assert remembering(("Oben\nunten", "Above\r\nbelow\n")).translate("Oben unten") == "Above below"


@pytest.mark.parametrize("searched_whole", [True, False])
def test_a_doubtful_entry_shows_the_nearest_match(
    remembering, tmp_path, monkeypatch, searched_whole
):
    if not searched_whole:
        monkeypatch.setattr(engine, "SEARCH", engine.SEARCH._replace(most_scanned=0))
    pairs = [("zähe öde quark\nsuppe jetzt", 'Tough "soup"\nnow'), *PAIRS[100:400]]
    texts = ("zähe öde quark suppe morgen", "dünne öde quark suppe jetzt", GERMAN[0])
    *doubtful, sure = filled(
        remembering(*pairs), tmp_path, *(polib.POEntry(msgid=x) for x in texts)
    )
    for entry in doubtful:
        remark, match = entry.tcomment.split("\n")
        assert remark.startswith("nmt: model, confidence 0.") and remark.endswith(", check")
        assert match.endswith('%: "zähe öde quark suppe jetzt" = "Tough "soup" now"')
    assert sure.fuzzy and "check" not in sure.tcomment and "nearest" in sure.tcomment


def test_json_has_origin_and_confidence_and_the_run_ends_with_a_count(cli, folder, tmp_path):
    with_corpus(folder, ("Guten Tag.", "G'day."))
    lines = ["Guten Tag.", GERMAN[0], "", "zähe öde quark suppe", "42", "Quark"]
    found = records(cli("translate", folder, write_lines(tmp_path / "in", lines), "--json"))
    assert [x["origin"] for x in found] == [
        "memory",
        "model",
        "copied",
        "model",
        "copied",
        "copied",
    ]
    assert found[0]["confidence"] == 1 > found[1]["confidence"] > 0.5 > found[3]["confidence"] >= 0
    doubtful = sum(x["confidence"] < 0.5 for x in found if x["translation"])
    count = f"Translated 5: 1 from memory, {4 - doubtful} confident, {doubtful} to check.\n"
    assert cli.errors.endswith(count)

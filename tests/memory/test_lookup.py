"""What was approved comes back."""

import unicodedata

import polib
import pytest
from helpers import ENGLISH, GERMAN, PAIRS, TINY, check_with_gettext, echo, records, write_lines

import nmt
from nmt.datatypes import ApprovedPair
from nmt.inference.runtime import Runtime
from nmt.memory import nearest, storage
from nmt.memory.value_substitution import adapt
from nmt.text.format_strings import Syntax

HEADER = (
    'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: en\\n"\n'
    '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
)


@pytest.fixture
def remembering(folder):
    """A translator whose corpus had these pairs."""

    def with_corpus(*pairs):
        rows = [(ApprovedPair(*pair), 1, False) for pair in pairs]
        storage.store_corpus(folder / "memory.sqlite", rows, None)
        return nmt.Translator.load(folder)

    return with_corpus


def filled(translator, tmp_path, *entries):
    (tmp_path / "x.po").write_text(HEADER + "\n".join(map(str, entries)), "utf-8")
    nmt.translate_file(translator, tmp_path / "x.po", tmp_path / "y.po")
    check_with_gettext((tmp_path / "y.po").read_text("utf-8"), "--check-format")
    return polib.pofile(str(tmp_path / "y.po"))


def test_training_keeps_what_is_approved_and_measures_the_model_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Runtime, "compiled_search", lambda *_: echo)
    long = ("Wort " * 900 + "Ende", "word " * 900 + "end")
    left_out = [("Leer", ""), ("Ja.", "a long sentence " * 9)]
    twice = [("Bank", "bench"), ("Bank", "bank"), ("Bank", "bank")]
    notes, corpus = [], [*PAIRS[:100], long, *twice, *left_out]
    options = {"test": PAIRS[100:105], "epochs": 1, "model": TINY, "listener": notes.append}
    model = nmt.train(corpus, tmp_path, **options)
    assert "shares the corpus" in " ".join(getattr(note, "text", "") for note in notes)
    assert model.translate([*GERMAN[:100], long[0], "Bank"]) == [*ENGLISH[:100], long[1], "bank"]
    absent = model.nbest(["Leer", "Ja.", *GERMAN[100:105]], 1)
    assert {best.origin for (best,) in absent} <= {"model", "copied"}

    valid = model.results["valid"]
    assert valid["exact"] == valid["baselines"]["nearest"]["exact"] == 0
    assert model.evaluate(GERMAN[:100], ENGLISH[:100]).exact == 0
    assert model.evaluate(GERMAN[:100], ENGLISH[:100], with_memory=True).exact == 1

    source = write_lines(tmp_path / "in", GERMAN[:3])
    alone = cli("translate", tmp_path, source, "--no-memory")
    assert alone.splitlines() == model.translate(GERMAN[:3], memory=False) != ENGLISH[:3]
    (tmp_path / "memory.sqlite").unlink()
    assert cli("translate", tmp_path, source) == alone
    with pytest.raises(nmt.ModelError, match="--no-memory"):
        nmt.train(corpus, tmp_path, memory=False, **options)


def test_without_a_memory_the_folder_has_none(model):
    assert not list(model.glob("*.sqlite*"))


def test_a_text_its_sentences_and_then_other_values(remembering):
    model = remembering(
        ("Guten Tag. Bis bald.", "Hello and goodbye."),
        ("Guten Tag.", "G'day."),
        ("Seite 3 von 12", "Of 12, page 3"),
        ("Öffnen", "Open"),
    )
    for text, expected, origin, confidence in [
        ("Guten Tag. Bis bald.", "Hello and goodbye.", "memory", 1),
        ("  Guten  Tag.", "  G'day.", "memory", 1),
        (unicodedata.normalize("NFD", "Öff\u00adnen"), "Open", "memory", 1),
        ("1. Guten Tag.\t<b>Öffnen</b>", "1. G'day.\t<b>Open</b>", "memory", 1),
        ("&Öffnen", "&Open", "memory", 1),
        ("Seite 40 von %(all)d", "Of %(all)d, page 40", "memory", 0.9),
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
        ("7 von 3", "3 von 7", "3 of 7", "7 of 3"),
        ("第7页", "第5页", "Page 5", "Page 7"),
        ("{user} kam", "%(name)s kam", "%(name)s came", "{user} came"),
        ("%d und %d", "%s und %s", "%s and %s", "%d and %d"),
        (
            '<a href="b">Da</a>',
            '<a href="a">Da</a>',
            '<a href="a">There</a>',
            '<a href="b">There</a>',
        ),
        ("1 Tag, 8 Uhr", "1 Tag, 5 Uhr", "a day, at 5", "a day, at 8"),
        ("3 Tage", "2 Tage", "two days", None),
        ("1.500 Tage", "1.000 Tage", "1,000 days", None),
        ("3 von 4", "5 von 5", "5 of 5", None),
        ("3 Tage?", "2 Tage", "2 days", None),
        ("sa4ta1", "sa3ta1", "sa3ta1", None),
        ("<i>Da</i>", "<b>Da</b>", "<b>There</b>", None),
    ],
)
def test_only_values_that_were_copied_are_replaced(wanted, source, target, expected):
    assert adapt(wanted, source, target, Syntax()) == expected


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
    monkeypatch.setattr(nearest, "_MOST_SEARCHED", 50_000 if searched_whole else 0)
    pairs = [("zähe öde quark\nsuppe jetzt", 'Tough "soup"\nnow'), *PAIRS[100:400]]
    texts = ("zähe öde quark suppe morgen", "dünne öde quark suppe jetzt", GERMAN[0])
    *doubtful, sure = filled(
        remembering(*pairs), tmp_path, *(polib.POEntry(msgid=x) for x in texts)
    )
    for entry in doubtful:
        remark, match = entry.tcomment.split("\n")
        assert remark.startswith("nmt: model, confidence 0.") and remark.endswith(", check")
        assert match.endswith('%: "zähe öde quark suppe jetzt" = "Tough "soup" now"')
    assert sure.fuzzy and "check" not in sure.tcomment and "nearest" not in sure.tcomment


def test_json_has_origin_and_confidence_and_the_run_ends_with_a_count(cli, remembering, tmp_path):
    folder = remembering(("Guten Tag.", "G'day.")).engine().memory.parent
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

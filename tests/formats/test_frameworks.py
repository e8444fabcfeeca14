"""App strings keep their framework's syntax, and get the plural forms of their language."""

import json
from dataclasses import replace

import pytest
from helpers import (
    CASES,
    opened,
    prose,
    rewritten,
    scrambler,
    translate_bytes,
    with_search,
    write_lines,
)
from lxml import etree

import nmt
from nmt.formats.app_strings.plurals import with_all_branches
from nmt.formats.app_strings.values import is_prose
from nmt.formats.base import ReadOptions
from nmt.inference.files.content import FileOptions
from nmt.inference.files.summary import Summary


@pytest.mark.parametrize(
    "form",
    [
        "{0}|{0} | {0} |||| {0}",
        "{{0}} {0}|[1,19] {0}|[20,*] :count {0}",
        "(1)[{0}];(2-inf)[{0}];",
        "@:(tiere.hund) {0} @:{{'tiere.hund'}} @.lower:tiere.hund {{'|'}}",
        ":Name {0} $$5 $1 $wer$ $t(hund, {{n: 1}})",
        "[{0}](/hilfe/bank) **{0}** `hund`",
    ],
)
def test_only_the_words_change(translator, form):
    text, expected = (json.dumps({"a": form.format(x)}) for x in ("Hund", "HUND"))
    assert rewritten("x.json", text) == expected
    model = with_search(translator, scrambler(translator.engine().subwords, 1))
    assert translate_bytes(model, text.encode(), "x.json").count(b"|") == text.count("|")


def test_values_and_notes_are_no_prose():
    values = "/a/b dd.MM.yyyy ltr #fff logo.png a_b.cd de-DE mailto:a@b.c HH:mm onClick".split()  # noqa: SIM905
    assert not any(map(is_prose, [*values, "EEEE, d. MMMM yyyy", "h:mm a", "MMM D, YYYY"]))
    assert all(
        map(is_prose, ["Add", "Mama", "Yes", "usw.", "E-Mail", "a.m.", "Ja/Nein", "iPhone", "z.B."])
    )
    assert prose("strings/ext-messages.json") == [
        "Ein Hund läuft mit _.",
        "Eine Katze schläft.",
        "Ein Mann läuft _.",
    ]
    assert opened("strings/formatjs.json").segments()[0].formats == ("icu",)


def test_android_keeps_its_breaks_and_compiles_with_per_cent_signs(translator):
    output = translate_bytes(
        translator, (CASES / "strings/android-newline.xml").read_bytes(), "x.xml"
    )
    assert rb"dog" in output and output.count(rb".\nA cat") == 1
    output = translate_bytes(
        translator, (CASES / "strings/android-escapes.xml").read_bytes(), "x.xml"
    )
    strings = {x.get("name"): "".join(x.itertext()) for x in etree.fromstring(output)}
    assert "%s.%nA cat" in strings["u"] and strings["l"] == "EEEE, d. MMMM yyyy"
    assert strings["vals"] == "hundkatze"
    for text, count in (("50% off", 0), ("50% off and 20% extra", 1)):
        assert (
            rewritten("strings/android-percent.xml", None, lambda _, x=text: x).count(
                'formatted="false"'
            )
            == count
        )


def test_angulars_pairs_and_line_breaks():
    assert prose("strings/one.xlf")[-3:] == [
        "Ein Mann (trägt einen Hund) im Park.",
        "Ein (Hund) läuft im Park.",
        "Ein Hund\nEine Katze",
    ]
    assert 'HUND<x id="1" ctype="lb"/>EINE' in rewritten("strings/one.xlf")


def test_sticky_flags_are_read():
    assert opened("strings/sticky.po").segments()[0].formats == ("c",)
    assert "#= c-format\n" in rewritten("strings/sticky.po")


def into(translator, language):
    engine = translator.engine()
    profile = replace(engine.profile, direction=engine.direction._replace(target=language))
    return replace(translator, engines=(replace(engine, profile=profile),))


def test_a_language_gets_its_plural_forms_marked_for_review(translator):
    strings = {"a_one": "Ein Hund", "a_other": "{{count}} Hunde", "why_other": "Katze"}
    text, summary = (
        json.dumps(strings | {"b": {"one": "{n} Hund", "other": "{n} Hunde"}}),
        Summary(rows=[]),
    )
    output = json.loads(
        translate_bytes(
            into(translator, "ru"), text.encode(), "x.json", FileOptions(), print, summary
        )
    )
    assert list(output) == ["a_one", "a_few", "a_many", "a_other", "why_other", "b"]
    assert list(output["b"]) == ["one", "few", "many", "other"] and "{{count}}" in output["a_one"]
    confidences = {row.context: row.translation.confidence for row in summary.rows}
    assert confidences["a_few"] < min(0.5, confidences["a_other"])

    items = '<item quantity="one">%d Hund</item><item quantity="other">%d Hunde</item>'
    text = f'<resources><plurals name="a">{items}</plurals></resources>'
    output = etree.fromstring(translate_bytes(into(translator, "ar"), text.encode(), "x.xml"))
    assert {x.get("quantity") for x in output[0]} == {"zero", "one", "two", "few", "many", "other"}
    assert translate_bytes(translator, text.encode(), "x.xml").count(b"<item") == 2


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "ru",
            "{n, plural, one{# a} other{# b}}",
            "{n, plural, one{# a} few{# b} many{# b} other{# b}}",
        ),
        (
            "ru",
            "{n,plural,one {a} other {#}}",
            "{n,plural,=1 {a} one {#} few {#} many {#} other {#}}",
        ),
        ("en", "{n, plural, =1{a} other{# b}}", "{n, plural, =1{a} other{# b}}"),
        (
            "en",
            "{s, select, other{{n, plural, other{#}}}}",
            "{s, select, other{{n, plural, one{#} other{#}}}}",
        ),
    ],
)
def test_icu_plurals(language, text, expected):
    assert with_all_branches(text, language) == expected


def test_a_files_languages_are_never_overruled_silently(translator):
    catalogue = (CASES / "strings/zh_TW.po").read_bytes()
    with pytest.raises(nmt.DataError, match="target language is zh_TW"):
        translate_bytes(into(translator, "zh-Hans"), catalogue, "x.po")
    with pytest.raises(nmt.DataError, match="--source-lang"):
        translate_bytes(translator, b'<html lang="fr">Hund', "x.html")
    told = FileOptions(reading=ReadOptions("de"))
    assert (
        translate_bytes(translator, b'<html lang="fr">Hund', "x.html", told)
        == b'<html lang="en">Dog'
    )


@pytest.mark.parametrize("name", ["notiz.csv", "bilder-luecke.csv", "key.csv", "products.csv"])
def test_a_column_is_never_guessed(cli, model, name):
    assert "--columns" in cli("translate", model, CASES / "tables" / name, status=2)


def test_a_header_is_not_translated_and_bad_tables_say_why(cli, model, tmp_path):
    assert cli("translate", model, CASES / "tables/key.csv", "--columns", 2).startswith(
        "id,description,"
    )
    wide = write_lines(tmp_path / "a.tsv", ["\t".join(['"a"'] * 32_000)] * 2)
    assert "limit is 2,000" in cli("learn", model, wide, status=2)
    assert "no rows below" in cli(
        "learn", model, write_lines(tmp_path / "b.tsv", ["de\ten"]), status=2
    )

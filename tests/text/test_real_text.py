import re

import pytest
from helpers import ENGLISH, GERMAN, hypothesis_of, with_search
from hypothesis import given
from hypothesis import strategies as st

import nmt

SPANS = [
    *["9315", "3.5.1", "10:45", "1.10.2020", "2019-2020", "A380", "Tanaka", "Nguyễn"],
    *["https://example.org/a_b?x=1&y=2", "www.example.org", "a.b+c@example.org"],
    *["%s", "%(name)s", "%1$d", "{0}", "{}", "{{ name }}", "%{name}", "${HOME}", "&nbsp;"],
    *["<br/>", '<a href="x y">', "👩‍👩‍👧", "🇩🇪", "👍🏽", "東京"],
]


@pytest.fixture(scope="module", params=[False, True], ids=["default", "exact"])
def either(request, model):
    return nmt.Translator.load(model, exact=request.param)


def test_each_span_comes_through_once(either):
    for form in ("Der Hund sieht den {}.", "{} sieht eine Katze", "Ein Kind malt {} und ein Boot."):
        outputs = either.translate([form.replace("{}", span) for span in SPANS])
        assert [text.count(span) for text, span in zip(outputs, SPANS, strict=True)] == [1] * len(
            SPANS
        )


@given(st.lists(st.sampled_from([*SPANS, "Hund", "die", "sieht", ",", "."]), max_size=40))
def test_any_number_of_spans_survives(translator, words):
    output = translator.translate(" ".join(words))
    for span in {*words} & {*SPANS}:
        assert output.count(span) == " ".join(words).count(span)


@given(st.text(max_size=60))
def test_one_line_out_and_blank_only_for_blank(translator, line):
    for as_is in (False, True):
        output = translator.translate(line, as_is=as_is)
        assert len(output.splitlines()) <= 1
        assert bool(output.strip()) == bool(line.strip())
        assert not {"⁇", "\ufffd"} & set(output) - set(line)


def test_tags_and_unnumbered_placeholders_keep_their_order(either):
    output = either.translate("Der <b>Hund</b> hat %s <i>die Katze</i> %d gesehen.")
    assert re.findall("<.*?>", output) == ["<b>", "</b>", "<i>", "</i>"]
    assert re.findall("%.", output) == ["%s", "%d"]


def test_a_paragraph_is_translated_whole(translator):
    assert translator.translate(" ".join(GERMAN[:3])) == " ".join(translator.translate(GERMAN[:3]))


@pytest.mark.parametrize("as_is", [False, True])
def test_a_long_line_is_not_cut_short(translator, as_is):
    line = ", ".join(["der Hund sieht die Katze"] * 200 + ["das Kind malt ein Boot"])
    assert len(translator.translate(line, as_is=as_is).split()) > 500

    def echo(sources, beam, nbest, *_):
        assert max(map(len, sources)) <= 200
        return [[hypothesis_of(list(source), -1.0)] for source in sources]

    assert with_search(translator, echo).translate(line, as_is=as_is) == line


def test_text_with_no_capitals_loses_no_sentence(translator):
    typed = "der hund sieht eine katze. die frau malt ein boot."
    assert translator.translate(typed).lower() == "the dog sees a cat. the woman paints a boat."


def test_capitals_give_capitals(translator):
    assert translator.translate(GERMAN[0].upper()) == ENGLISH[0].upper()


@pytest.mark.parametrize("line", ["...", "👍", "12:30", "</s>", "— ! —", "%s: %d"])
def test_a_line_with_no_words_is_copied(translator, line):
    assert translator.translate(line) == line


def test_decomposed_accents_are_composed(translator):
    assert translator.translate("Die Ma\u0308use sehen.") == translator.translate(
        "Die Mäuse sehen."
    )


def test_a_glossary(translator, tmp_path):
    (tmp_path / "terms.csv").write_text("EN;DE\nhound;Hund\nbig kitty;große Katze\n", "utf-8")
    lines = ["Der Hund sieht die große Katze.", "Die Hunde sehen ein Boot."]
    first, second = translator.translate(lines, glossary=tmp_path / "terms.csv")
    assert first.count("hound") == first.count("big kitty") == 1
    assert second == "The hounds see a boat."
    assert "hound" in translator.translate(lines[0], glossary={"hund": "hound"}, as_is=True)

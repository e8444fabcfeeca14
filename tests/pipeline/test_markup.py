"""Markup is placed after translating, and never changes the words."""

import re

import pytest
from helpers import (
    GERMAN,
    answering,
    records,
    scrambler,
    translate_bytes,
    with_search,
    write_lines,
)
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import nmt
from nmt.text.format_strings import Syntax
from nmt.text.marks import with_marks
from nmt.text.markup import take_markup

# The demo's grammar moves the verb: Der Hund hat die Katze gesehen. The dog has seen the cat.
MOVED = "The dog has seen the cat."


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Der <b>Hund</b> hat die Katze gesehen.", "The <b>dog</b> has seen the cat."),
        ("<i>Der Hund</i> hat die Katze gesehen.", "<i>The dog</i> has seen the cat."),
        ("Der Hund hat {a}die Katze{/a} gesehen.", "The dog has seen {a}the cat{/a}."),
        (
            "Der Hund hat die <i>Katze</i> <b>gesehen</b>.",
            "The dog has <b>seen</b> the <i>cat</i>.",
        ),
        (
            "Der Hund <b>hat die <i>Katze</i> gesehen.</b>",
            "The dog <b>has seen the <i>cat</i>.</b>",
        ),
        ("<p>Der Hund hat die Katze gesehen.</p>", "<p>The dog has seen the cat.</p>"),
        ("Der H<b>und</b> hat die Katze gesehen.", "The <b>dog</b> has seen the cat."),
        ("Der<b> Hund </b>hat die Katze gesehen.", "The <b>dog</b> has seen the cat."),
        ("Der Hund hat die Katze<sup>1</sup> gesehen.", "The dog has seen the cat<sup>1</sup>."),
        ("Der Hund<br>hat die Katze gesehen 🐈.", "The dog<br>has seen the cat 🐈."),
        ("Der Hund <br/> hat die Katze gesehen.", "The dog <br/> has seen the cat."),
    ],
)
def test_marks_follow_their_words(translator, source, expected):
    assert answering(translator, MOVED).translate(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Der Hund sieht <b>%(date)s</b>.", "The dog sees <b>%(date)s</b>."),
        ("Der Hund sieht '<b>%s</b>' hier.", "The dog sees '<b>%s</b>' here."),
        ("Der Hund sieht <b>20</b> km.", "The dog sees <b>20</b> km."),
        ("Der Hund sieht H<sub>2</sub>O.", "The dog sees H<sub>2</sub>O."),
        ("Der Hund sieht <img/> hier.", "The dog sees <img/> here."),
        ("Der <a>Hund sieht. Die Katze</a> malt.", "The <a>dog sees. The cat</a> paints."),
        ("Der Hund malt.<br>Die Katze malt.", "The dog paints.<br>The cat paints."),
        ("<li>Hund</li><li>Katze</li> <li>Maus</li>", "<li>Dog</li><li>Cat</li> <li>Mouse</li>"),
        ("<b>%s</b>: <i>%d</i>", "<b>%s</b>: <i>%d</i>"),
        ("Der Hund (die <b>Katze</b>) malt.", "The dog (the <b>cat</b>) paints."),
    ],
)
def test_marks_among_slots_sentences_and_brackets(translator, source, expected):
    assert translator.translate(source) == expected


@st.composite
def marked_up(draw):
    """One or two sentences, and the same with well-formed tags between their words."""
    plain = " ".join(draw(st.lists(st.sampled_from(GERMAN[:50]), min_size=1, max_size=2)))
    words = plain.split()

    def tagged(start, end, name):
        first, last = sorted(draw(st.lists(st.integers(start, end), min_size=2, max_size=2)))
        if first < last and len(name) < 3:
            tagged(first, last, name + "i")
            words[first] = f"<{name}>{words[first]}"
            words[last - 1] += f"</{name}>"
            tagged(last, end, name + "s")

    tagged(0, len(words), "x")
    return plain, " ".join(words)


@given(marked_up())
def test_markup_changes_no_word_and_stays_well_formed(translator, texts):
    plain, output = translator.translate(texts)
    root = etree.fromstring(f"<r>{output}</r>")
    assert "".join(root.itertext()) == plain
    assert sorted(re.findall("<.*?>", output)) == sorted(re.findall("<.*?>", texts[1]))
    assert all("".join(element.itertext()).strip() for element in root.iter())


@given(st.lists(st.sampled_from([*"aA .1🙂", "<b>", "</b>", "<br>", "<p>", "</p>", "<x/>", "%s"])))
def test_taking_markup_out_loses_nothing(parts):
    assert with_marks(*take_markup("".join(parts), Syntax())) == "".join(parts)


def test_pairs_and_placeholders_survive_any_model(translator):
    line = 'Der <b>Hund <i>sieht %s</i></b> <a href="%d">die Katze</a>,<br> %f <u>{x}</u> hier.'
    for seed in range(60):
        search = scrambler(translator.engine().subwords, seed)
        output = with_search(translator, search).translate(line)
        assert re.findall("%[sdf]", output) == ["%s", "%d", "%f"]
        assert re.search(r"<b>.*<i>.*</i>.*</b>", output)
        assert re.search(r'<a href="%d">.+</a>', output)
        assert [output.count(x) for x in ("{x}", "<u>", "</u>", "<br>", "<b>")] == [1] * 5


def test_markup_whose_words_are_not_found_is_to_be_checked(translator):
    ((best,),) = answering(translator, "Dog").nbest(["<b>Der</b> <a>Hund</a> <i>malt</i>"], 1)
    assert best.confidence == 0
    assert all(x.text for x in etree.fromstring(f"<r>{best.text}</r>"))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("x.md", "{}**{}**{}\n"),
        ("x.md", "{}[{}](https://example.org){}\n"),
        ("x.html", "<p>{}<em>{}</em>{}</p>"),
        ("x.srt", "1\n00:00:01,000 --> 00:00:03,000\n{}<i>{}</i>{}\n"),
        ("x.xml", '<resources><string name="a">{}<b>{}</b>{}</string></resources>'),
    ],
)
def test_every_format_places_its_markup(translator, name, form):
    source = form.format("Der Hund hat ", "die Katze", " gesehen.")
    output = translate_bytes(answering(translator, MOVED), source.encode(), name)
    assert output.decode() == form.format("The dog has seen ", "the cat", ".")


def test_an_approved_sentence_keeps_its_words_under_markup(folder):
    model = nmt.Translator.load(folder)
    model.learn([("Der Hund sieht %s hier.", "Here %s is seen by the dog.")])
    ((best,),) = model.nbest(["Der <b>Hund</b> sieht <i>%s</i> hier."], 1)
    assert (best.text, best.origin) == ("Here <i>%s</i> is seen by the <b>dog</b>.", "model")
    model.learn([("Die <b>Katze</b> malt.", "<b>Puss</b> is painting.")])
    output = model.translate("Die <b>Katze</b> malt. Der <i>Hund</i> malt.")
    assert output == "<b>Puss</b> is painting. The <i>dog</i> paints."


def test_alignments_count_words_at_white_space(cli, folder, tmp_path):
    lines = [
        "1.  Der <a href='x y'>Hund</a> sieht Akira Tanaka. Die Katze (die Maus) malt.",
        "Der Hund hat die Katze gesehen.",
        "",
    ]
    nmt.Translator.load(folder).learn([(lines[1], MOVED)])
    source = write_lines(tmp_path / "in", lines)
    first, second, blank = records(cli("translate", folder, source, "--json", "--alignments"))
    words = [lines[0].split(), first["translation"].split()]
    linked = {(words[0][i], words[1][j]) for i, j in first["alignment"]}
    assert linked == {
        *[("1.", "1."), ("Der", "The"), ("y'>Hund</a>", "y'>dog</a>"), ("sieht", "sees")],
        *[("Akira", "Akira"), ("Tanaka.", "Tanaka."), ("Die", "The"), ("Katze", "cat")],
        *[("(die", "(the"), ("Maus)", "mouse)"), ("malt.", "paints.")],
    }
    assert second["alignment"] == [[0, 0], [1, 1], [2, 2], [3, 4], [4, 5], [5, 3]]
    assert blank["alignment"] == []
    assert "alignment" not in records(cli("translate", folder, source, "--json"))[0]
    assert "--json" in cli("translate", folder, source, "--alignments", status=2)


@given(st.text(st.sampled_from([*'aA (."\u200b\t1🙂', "東"]), max_size=30))
def test_asking_for_alignments_changes_nothing_and_names_real_words(translator, text):
    line = f"Der <b>Hund</b> {text} sieht"
    ((plain,),), ((best,),) = (translator.nbest([line], 1, alignments=x) for x in (False, True))
    assert best.text == plain.text
    assert all(i < len(line.split()) and j < len(best.text.split()) for i, j in best.alignment)

"""Layout, numbers and syntax, through fake searches."""

import itertools
import re
import time

import pytest
from helpers import (
    CASES,
    ENGLISH,
    GERMAN,
    echo,
    run_pipeline,
    scrambler,
    translate_bytes,
    with_search,
)
from hypothesis import given
from hypothesis import strategies as st

from nmt.corpus.pair_encoding import slot_text
from nmt.text.blocks import SegmentOptions
from nmt.text.segments import segments_in
from nmt.text.sentence_splitter import sentence_starts
from nmt.text.symbols import SLOTS

MARKERS = ["1. ", "12) ", "(3) ", "a) ", "B. ", "iv. ", "1.2. ", "2.3 ", "- ", "• ", "* ", "> > "]
MARKERS += ["## ", "- [x] ", "[1] ", "    1. ", "\t", "  ", "①", "1.\t", "б) "]


@pytest.fixture(scope="module")
def segmented(translator):
    """What the model reads of a text, with _ for each slot, and what the slots stand for."""

    def read(text, **options):
        pieces = (
            translator.engine().pipeline.segmenter.segment(text, SegmentOptions(**options)).pieces
        )
        segments = list(segments_in(pieces))
        texts = [slot_text(x, translated=False) for y in segments for x in y.slots.values()]
        return [re.sub(f"[{SLOTS}]", "_", segment.source) for segment in segments], texts

    return read


@pytest.mark.parametrize("marker", MARKERS)
def test_a_marker_changes_nothing_else(translator, marker):
    plain = translator.translate(GERMAN[:20])
    assert translator.translate([marker + x for x in GERMAN[:20]]) == [marker + x for x in plain]


def test_items_and_cells_within_a_line(translator):
    for form in ("1. {} 2. {}", "{} b) {}", "\t{}\t\t{}\t", "<li>1. {}</li>\t{}"):
        assert translator.translate(form.format(*GERMAN)) == form.format(*ENGLISH)


@pytest.mark.parametrize("text", ["-5 Hunde", "z. B. ein Hund", "3 Hunde", "3.5 kg Hund"])
def test_what_is_no_marker(segmented, text):
    assert len(" ".join(segmented(text)[0]).split()) > 1


def test_invisible_characters_are_dropped_and_joiners_stay(translator, segmented):
    outputs = translator.translate((CASES / "shy.de").read_text("utf-8").splitlines())
    assert (outputs[0], {outputs[2]}) == (outputs[1], set(outputs[3:]))
    cue = f"WEBVTT\n\n00:01.000 --> 00:02.000\n&rlm;{GERMAN[0]}\n"
    assert translate_bytes(translator, cue.encode(), "x.vtt").endswith(f"\n{ENGLISH[0]}\n".encode())
    assert "می\u200cخواهم" in translator.translate("Der Hund sieht می\u200cخواهم.")


@pytest.mark.parametrize(
    "number",
    [
        *["$12", "20 $", "$4.50", "US$5", "€ 7", "-3,50 €", "50%", "80 %", "80\u202f%", "20 m²"],
        *["-5 °C", "±2", "3\u00a0000", "3 000 000", "1'000", "12 km/h", "5kg", "10:45", "§ 12"],
        *["٣٫٥", "2019–2020", "#12"],
    ],
)
def test_a_number_is_one_slot_with_its_sign_its_unit_and_its_groups(segmented, number):
    line = f"Der Hund sieht {number} Katzen."
    assert segmented(line) == (["Der Hund sieht _ Katzen."], [number])


def case(name):
    return (CASES / "text" / name).read_text("utf-8").splitlines()


def test_a_sentence_may_end_in_a_number(segmented):
    *twos, abbreviated = case("split.de")
    assert [len(segmented(line)[0]) for line in twos] == [2] * len(twos)
    (source,), _ = segmented(abbreviated)
    assert " B. " in source


@pytest.mark.parametrize(
    "text", ["Der Hund malt am 3. Mai.", "Der 2. Hund malt.", "Das Kind sieht den 21. Vogel."]
)
def test_an_ordinal_ends_no_sentence(segmented, text):
    assert len(segmented(text)[0]) == 1


@pytest.mark.parametrize("code", ["de", "de-DE", "de_AT", "DE", "deu", "German"])
def test_any_spelling_of_a_language_gets_its_rules(code):
    lines = ["Ein Hund bzw. Eine Katze.", "Das gilt ggf. Montag.", *case("region.de")]
    assert [sentence_starts(line, code) for line in lines] == [[]] * 4
    assert sentence_starts(lines[0], "en")


def test_a_speakers_label_is_not_part_of_the_sentence(translator, segmented):
    assert segmented("ANNA: Der Hund malt. Herr Weber: Die Katze malt.")[0] == [
        "Der Hund malt.",
        "Die Katze malt.",
    ]
    cue = "1\n00:00:01,000 --> 00:00:03,000\nANNA: {}\nPETER: {}\n"
    translated = translate_bytes(translator, cue.format(*GERMAN).encode(), "x.srt")
    assert translated.decode() == cue.format(*ENGLISH)


def test_a_placeholder_of_weblate_is_whole_beside_any_punctuation(translator):
    for line in case("standin.en"):
        (placeholder,) = re.findall(r"\[X\d+X\]", line)
        for seed in range(10):
            broken = with_search(translator, scrambler(translator.engine().subwords, seed))
            assert broken.translate(line).count(placeholder) == 1


@given(st.lists(st.sampled_from([*"-’ .,", "Anna", "Meyer", "1091", "84,5", "Hund", "é", "%s"])))
def test_protected_spans_never_overlap(translator, parts):
    text = "".join(parts)
    spans = translator.engine().pipeline.segmenter.finder.find(text)
    assert all(a.end <= b.start for a, b in itertools.pairwise(spans))


def test_every_number_is_whole_beside_characters_that_the_model_lacks(translator):
    first, second = translator.translate(case("overlap.de"))
    assert re.findall(r"\d[\d.]*", first) == ["1094", "1084.5", "1091"]
    assert "Anna-Lena Meyer-Schulz. 250 " in second


def test_what_only_looks_like_syntax(segmented):
    assert segmented("Ein Mann hat 50%ige Hunde.") == (["Ein Mann hat _ige Hunde."], ["50%"])
    for text in ("Ein Hund hat <5 und die Katze >3 Hunde.", "Ein Hund<Katze und die Maus>3."):
        assert "Katze" in segmented(text)[0][0]
    assert "die Katze" in segmented("Der Hund {sieht die Katze} hier.")[0][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Der Hund sieht\neine Katze.", ["Der Hund sieht eine Katze."]),
        (
            "Der Hund sieht eine\n  Katze, weil\ner malt.",
            ["Der Hund sieht eine Katze, weil er malt."],
        ),
        ("Der Hund malt.\nDie Katze malt.", ["Der Hund malt.", "Die Katze malt."]),
        ("Der Hund\nDie Katze malt.", ["Der Hund", "Die Katze malt."]),
        ("Der Hund malt\n\neine Katze.", ["Der Hund malt", "eine Katze."]),
        ("Der Hund malt\n- eine Katze.", ["Der Hund malt", "eine Katze."]),
        ("Hund\nKatze\nMaus", ["Hund", "Katze", "Maus"]),
    ],
)
def test_a_wrapped_sentence_is_one(segmented, text, expected):
    assert segmented(text, document=True)[0] == expected


def test_a_sentence_that_the_model_drops_is_translated_by_itself(translator):
    stop = translator.engine().subwords.pieces.index(".")

    def first_sentence(sources, beam, nbest, *_):
        return echo([x[: [*x, stop].index(stop) + 1] for x in sources], beam, nbest)

    line = "der Hund sieht die Katze. das Kind malt ein Boot. die Maus sieht den Ball."
    assert with_search(translator, first_sentence).translate(line) == line


@pytest.mark.parametrize(
    "unit",
    [
        *[
            "http://a(",
            "<x/>",
            "<b>a",
            "<b>a</b> ",
            "(a. ",
            '"a" ',
            "(Hund) ",
            "<b>",
            "<!--",
            "{",
            "{a,plural,b{",
            "{%",
            "%(",
            "1 000 ",
            "1.",
        ],
        *[
            "a@",
            "a.",
            "Ab ",
            "&a",
            "`",
            " \n",
            "\t",
            "- ",
            "Hund\n",
            "<a b ",
            "'",
            "\U000f5000",
            "é",
        ],
    ],
)
def test_time_is_linear(translator, unit):
    """Eight times the text may take eight times as long, and a square would take 64."""
    echoing = with_search(translator, echo)

    def seconds(size):
        text = "Hund " + unit * (size // len(unit)) + " Katze"
        started = time.process_time()
        run_pipeline(echoing.engine().pipeline, [text], document=True)
        return time.process_time() - started

    most = 30 * max(seconds(5000), 0.02)
    assert any(seconds(40_000) < most for _ in range(2))  # One may meet a garbage collection.


def test_a_lines_cost_does_not_grow_with_the_glossary(translator):
    terms = {f"Wort{i} Nummer{i % 7}": f"word{i}" for i in range(30_000)} | {"große Katze": "tiger"}
    large, small = translator.glossary(terms), translator.glossary({"große Katze": "tiger"})

    def seconds(glossary):
        list(glossary.find("Katze"))  # The first use builds its index.
        started = time.process_time()
        found = [list(glossary.find(line)) for line in GERMAN]
        return time.process_time() - started, found

    (slow, found), (fast, expected) = seconds(large), seconds(small)
    assert (found, any(found)) == (expected, True)
    assert slow < 10 * fast
    assert [x.targets for x in large.find("Ein WORT12  Nummer5, Wort12 Nummer6")] == [("word12",)]

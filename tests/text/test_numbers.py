"""A number keeps its value."""

from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from helpers import PAIRS, echoing, run_pipeline
from hypothesis import given
from hypothesis import strategies as st

from nmt.corpus.examples import ExampleMaker
from nmt.datatypes import Direction
from nmt.text.numbers import Notation, NumberWriter
from nmt.text.spans import Span
from nmt.text.symbols import SLOTS

LANGUAGES = ["de", "en", "fr", "pt-PT", "es-MX"]


@pytest.mark.parametrize(
    ("german", "english"),
    [
        *[("1.200", "1,200"), ("1.200,50 €", "1,200.50 €"), ("-3,5 °C", "-3.5 °C")],
        *[("1.200–1.500", "1,200–1,500"), ("3 000 000", "3,000,000"), ("0,125", "0.125")],
        *[
            (x, x)
            for x in ("3.10.2020", "10.30", "2.1", "10:45", "192.168.100.200", "1,2,3", "1984")
        ],
        *[(x, x) for x in ("v1.200", "§ 1.200", "0.125", "www.example.org/1.200")],
    ],
)
def test_german_numbers_in_english(translator, german, english):
    lines = [f"Der Hund sieht {german} Katzen.", german]
    assert translator.translate(lines) == [f"The dog sees {english} cats.", english]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[("it takes |2.5| hours", "2,5"), ("Python |2.5 GB|", "2,5 GB"), ("of |1,200|", "1.200")],
        *[("|3.142|", "3,142"), ("use version |2.5| instead", "2.5"), ("see |2.5|.", "2.5")],
        *[("needs Python |3.11| today", "3.11"), ("gtk |2.4| or later", "2.4")],
    ],
)
def test_a_point_changes_only_in_an_amount(text, expected):
    before, number, after = text.split("|")
    span = Span(len(before), len(before + number), number, "number")
    assert NumberWriter(Direction("en", "de")).write(before + number + after, span) == expected


@given(st.decimals(0, 10**9, places=2), *[st.sampled_from(LANGUAGES)] * 2)
def test_any_amount_between_any_languages(value, source, target):
    def written(language):
        return format_decimal(Decimal(value), "#,##0.00", language.replace("-", "_")) + " €"

    span = Span(0, len(written(source)), written(source), "number")
    assert NumberWriter(Direction(source, target)).write(span.text, span) == written(target)


def test_a_source_that_groups_by_spaces_still_reads_commas_and_times():
    writer = NumberWriter(Direction("en", "fr"), Notation(" ", "."), Notation(" ", ","))
    texts = [("1,200.50", " euros"), ("1 200", " euros"), ("10.30", " a.m.")]
    written = [writer.write(a + b, Span(0, len(a), a, "number")) for a, b in texts]
    assert written == ["1 200,50", "1 200", "10.30"]


def test_a_number_in_brackets_changes_too(translator):
    assert translator.translate("Der Hund (1.200) malt.") == "The dog (1,200) paints."


def test_with_an_unknown_language_a_number_is_copied():
    pipeline = echoing(PAIRS[:200], Direction("de", None))
    assert run_pipeline(pipeline, ["Der Hund sieht 1.200."]) == ["Der Hund sieht 1.200."]


@pytest.mark.parametrize("group", [",", "\u202f", "."])
def test_the_corpus_has_the_last_word_and_teaches_the_slot(group):
    pairs = [
        (f"Der Hund sieht {n}.500 Katzen.", f"The dog sees {n}{group}500 cats.")
        for n in range(1, 9)
    ]
    pipeline = echoing([*PAIRS[:200], *pairs], Direction("de", "en"))
    segmenter = pipeline.segmenter
    assert segmenter.conventions.source_notation == Notation(".", ",")
    assert run_pipeline(pipeline, ["Der Hund 12.500"]) == [f"Der Hund 12{group}500"]
    ((_, wanted),) = ExampleMaker(segmenter, 1, 0, 0).examples(*pairs[0])
    assert segmenter.subwords.decode(wanted) == f"The dog sees {SLOTS[0]} cats."


def test_a_corpus_of_versions_keeps_its_points():
    pairs = [(f"the dog needs {n}.5 today", f"der Hund braucht {n}.5 heute") for n in range(9)]
    for corpus, expected in ((pairs, "2.5"), ([], "2,5")):
        pipeline = echoing([*(x[::-1] for x in PAIRS[:200]), *corpus], Direction("en", "de"))
        assert run_pipeline(pipeline, ["the dog sees 2.5 cats"]) == [
            f"the dog sees {expected} cats"
        ]

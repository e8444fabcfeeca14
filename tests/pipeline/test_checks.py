"""A check may choose, search again or doubt. It never edits words."""

import pytest
from helpers import (
    CASES,
    ENGLISH,
    GERMAN,
    PAIRS,
    answering,
    echoing,
    hypothesis_of,
    run_pipeline,
    with_search,
)

from nmt.text.brackets import learn_quotes, pair_brackets
from nmt.text.symbols import SLOTS

A, B = SLOTS[:2]


@pytest.mark.parametrize(
    "output", ["little by little", "He had had a dog", "Wenn Sie sie sehen", "Dog and dogs"]
)
@pytest.mark.parametrize("source", ["nach und nach", "der Hund", "er hat einen Hund gesehen"])
def test_a_repeated_word_stays(translator, source, output):
    assert answering(translator, output, "something else").translate(source) == output


@pytest.mark.parametrize(
    ("source", "outputs", "expected"),
    [
        ("Der Hund malt.", ["The %s dog paints.", "A dog paints."], "A dog paints."),
        ("Der Hund malt.", [".", "A dog paints."], "A dog paints."),
        ("Der Hund malt.", ["The dog (paints.", "A dog paints."], "A dog paints."),
        ("Der Hund sieht %s.", ["The dog sees.", f"A dog sees {A}."], "A dog sees %s."),
        ("%s sieht %d.", [f"{B} is seen by {A}.", f"{A} sees {B}."], "%s sees %d."),
        ("{a} sieht {b}.", [f"{B} is seen by {A}.", f"{A} sees {B}."], "{b} is seen by {a}."),
    ],
)
def test_the_next_sound_hypothesis_is_chosen(translator, source, outputs, expected):
    ((best,),) = answering(translator, *outputs).nbest([source], 1)
    assert (best.text, best.confidence > 0) == (expected, True)


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("Der Hund malt.", "The %s dog paints.", "Der Hund malt."),
        ("Der Hund malt.", ".", "Der Hund malt."),
        ("%s sieht %d.", f"{B} is seen by {A}.", "%s sieht %d."),
        ("Der Hund sieht %s.", "The dog sees.", "The dog sees %s."),
        ("Der Hund sieht die große Katze und die kleine Maus.", "Dog.", "Dog."),
    ],
)
def test_with_no_sound_hypothesis_nothing_is_lost_or_trusted(translator, source, output, expected):
    ((best,),) = answering(translator, output).nbest([source], 1)
    assert (best.text, best.confidence) == (expected, 0)


def test_the_second_search_is_constrained(translator):
    subwords = translator.engine().subwords

    def search(sources, beam, nbest, ranking, constraint, guides):
        obeys = len(constraint.ordered_slots) == 2 and subwords.encode("%")[-1] in constraint.banned
        text = f"{A} sees {B}." if obeys else f"{B} is seen by {A}."
        return [[hypothesis_of(subwords.encode(text))]] * len(sources)

    assert with_search(translator, search).translate("%s sieht %d.") == "%s sees %d."


@pytest.mark.parametrize(
    "form",
    [
        "{} ({}) {}",
        "{} „{}“ {}",
        "«{} {}» {}",
        '{} "({})" {}',
        "[{}] [{}] {}",
        "„{} {} {}",
        "{} {} {}“",
    ],
)
def test_marks_around_sentences_lose_no_sentence(translator, form):
    assert translator.translate(form.format(*GERMAN)) == form.format(*ENGLISH)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Der Hund (eine Katze) malt.", "The dog (a cat) paints."),
        ("Der Hund [die (kleine) Katze] malt.", "The dog [the (small) cat] paints."),
        ("Der Hund malt (heute).", "The dog paints (today)."),
        ("Der Hund sieht „die Katze“ hier.", "The dog sees „the cat“ here."),
        ("Der Hund sieht « die Katze » hier.", "The dog sees « the cat » here."),
        ("„Der Hund malt“, sieht die Katze.", "„The dog paints“, sees the cat."),
        ("Der Hund malt“, sieht die Katze.", "The dog paints“, sees the cat."),
        ("Der Hund sieht (%s) und (a).", "The dog sees (%s) and (a)."),
    ],
)
def test_a_model_that_drops_brackets_gets_none(translator, source, expected):
    engine = translator.engine()
    dropped = set(engine.subwords.ids_with('()[]"„“«»'))

    def search(sources, *options):
        return engine.search([[x for x in ids if x not in dropped] for ids in sources], *options)

    assert with_search(translator, search).translate(source) == expected


def test_brackets_that_hold_other_words_are_a_fault(translator):
    model = answering(
        translator, "The dog (a cat paints a boat).", "The dog (a cat) paints a boat."
    )
    model.engine().pipeline.segmenter.hidden.clear()
    assert (
        model.translate("Der Hund (eine Katze) malt ein Boot.") == "The dog (a cat) paints a boat."
    )


def test_quotation_marks_that_we_place_are_the_targets():
    quoted = [(f"„{a}“", f"“{b}”") for a, b in PAIRS[:5]]
    pipeline = echoing([*PAIRS[:200], *quoted])
    assert run_pipeline(pipeline, ["«Der Hund ‚malt‘ die «Katze» hier.»"]) == [
        "“Der Hund ‘malt’ die “Katze” hier.”"
    ]


def test_the_cases_stay_balanced(translator):
    lines = (CASES / "text/brackets.de").read_text("utf-8").splitlines()
    for line, output in zip(lines, translator.translate(lines), strict=True):
        ((a, b, _),), ((c, d, _),) = (pair_brackets(x).pairs for x in (line, output))
        assert len(line[a:b].split()) == len(output[c:d].split())


@pytest.mark.parametrize("quotes", [("„", "“"), ("«\u00a0", "\u00a0»"), ('"', '"'), ("「", "」")])
def test_a_languages_quotation_marks_are_learned(quotes):
    assert learn_quotes([f"l'eau {quotes[0]}oui{quotes[1]}, (x)"] * 5) == quotes
    assert learn_quotes(["k'a lu' (x)"] * 5) is None

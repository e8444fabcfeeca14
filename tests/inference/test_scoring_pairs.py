"""A pair is scored as it would be translated."""

import math

import pytest
from helpers import ENGLISH, GERMAN, PAIRS, records, write_pairs

import nmt


@pytest.mark.parametrize(
    "line",
    [
        "Der Hund sieht 4711 Katzen.",
        "Kowalski sieht eine Katze.",
        "1. Der <b>Hund</b> sieht 1.200 Katzen.",
        "(Der Hund sieht eine Katze.) Die Frau malt %s.",
        "Der Hund sieht eine Katze:",
    ],
)
def test_a_translation_scores_what_the_search_gave_it(model, line):
    exact = nmt.Translator.load(model, exact=True)
    ((best,),) = exact.nbest([line], 1)
    own, unrelated = exact.score([line] * 2, [best.text, "A woman paints a boat."])
    assert own == pytest.approx(best.log_prob, abs=1e-3)
    assert own > unrelated + 5


def test_sentences_that_do_not_pair_up_are_scored_as_one(translator):
    source = "Der Hund sieht 12 Katzen. Die Frau malt 34 Boote."
    targets = ["The dog sees 12 cats, the woman paints 34 boats."]
    targets.append("The horse hides 12 hats, the child finds 34 books.")
    right, wrong = translator.score([source] * 2, targets)
    assert right > wrong


def test_per_line_finds_the_wrong_pairs(cli, model, translator, tmp_path):
    pairs = [*PAIRS[:10], (GERMAN[10], ENGLISH[11]), *PAIRS[12:20]]
    files = write_pairs(tmp_path / "x", pairs)
    rows = records(cli("evaluate", model, "--test", *files, "--per-line", "--json"))
    assert [(x["source"], x["target"], x["line"]) for x in rows] == [
        (*pair, line) for line, pair in enumerate(pairs, 1)
    ]
    assert max(rows, key=lambda row: row["perplexity"])["line"] == 11

    sources, targets = zip(*pairs, strict=True)
    assert [x["log_prob"] for x in rows] == pytest.approx(translator.score(sources, targets))
    whole = translator.evaluate(sources, targets)
    total = sum(x.log_prob for x in translator.evaluate(sources, targets, per_line=True))
    assert whole.perplexity == pytest.approx(math.exp(-total / whole.tokens))
    first = cli("evaluate", model, "--test", *files, "--per-line").splitlines()[0].split("\t")
    assert first == [f"{rows[0]['log_prob']:.3f}", f"{rows[0]['perplexity']:.3f}", *pairs[0]]

"""Corrections guide the search of a real model, and leave no trace when they are taken back."""

import pickle
import re

import numpy as np
import pytest
from helpers import ENGLISH, GERMAN, PAIRS, records, snapshot, with_corpus, write_pairs

import nmt
from nmt.memory import guide_making
from nmt.memory.guide_index import GuideIndex
from nmt.memory.guide_making import word_hashes

WITH_DOGS = [(a, b.replace("dog", "hound")) for a, b in PAIRS[:400] if "Hund " in a]


@pytest.mark.parametrize("exact", [False, True])
def test_other_sentences_follow_and_forgetting_is_exact(folder, exact):
    model = nmt.Translator.load(folder, exact=exact)
    sources, references = zip(*WITH_DOGS[10:30], strict=True)
    model.learn(WITH_DOGS[:1])
    before = model.nbest(sources, 2)
    model.learn(WITH_DOGS[1:10])
    found = [best for (best,) in pickle.loads(pickle.dumps(model)).nbest(sources, 1)]
    assert {x.origin for x in found} == {"model"}
    assert sum(x.text == y for x, y in zip(found, references, strict=True)) > len(found) / 2
    others = [pair for pair in PAIRS[:40] if "Hund" not in pair[0]]
    assert model.translate(a for a, _ in others) == [b for _, b in others]
    assert "hound" not in " ".join(model.translate(sources, memory=False))
    model.learn(WITH_DOGS[1:10], forget=True)
    assert model.nbest(sources, 2) == before


def test_the_same_words_get_the_corrections_wording_and_are_not_approved(folder):
    model = nmt.Translator.load(folder)
    first, second = "Behold a boat that we like.", "Nobody has seen anything here."
    model.learn(
        [(f"{GERMAN[0]} {GERMAN[1]}", f"{first} {second}"), (f"- {GERMAN[2]}", "- Mine alone.")]
    )
    for text, expected in {
        GERMAN[1]: second,
        f"{GERMAN[0]} {GERMAN[1]} {GERMAN[3]}": f"{first} {second} {ENGLISH[3]}",
        f"({GERMAN[0]})": f"({first})",
        GERMAN[0].upper(): first.upper(),
        GERMAN[0][:-1]: first[:-1],
        GERMAN[2]: "Mine alone.",
    }.items():
        ((best,),) = model.nbest([text], 1)
        assert (best.text, best.origin) == (expected, "model")


def test_a_free_translation_changes_no_sentence_for_its_short_words(folder):
    model, source = nmt.Translator.load(folder), "Die Mäuse malen ein Kind."
    others = [x for x in GERMAN[:100] if not re.search("Mäuse|malen|Kind", x)]
    before = model.translate(others)
    model.learn([(source, "Mine.")])
    assert model.translate(others) == before


def test_a_name_that_was_translated_is_a_word(folder):
    model = nmt.Translator.load(folder)
    assert "Tapir" in model.translate("Der Tapir sieht das Boot.")
    model.learn([("Der Tapir sieht eine Katze.", "The wallaby sees a cat.")])
    assert model.translate("Der Tapir sieht eine Katze!").startswith("The wallaby")
    assert "Tanaka" in model.translate("Der Tanaka sieht eine Katze.")


def test_a_name_is_still_copied_where_its_correction_is_not_followed(folder):
    model = nmt.Translator.load(folder)
    model.learn([("Der Tapir sieht eine Katze.", "The wallaby sees a cat.")])
    sources = [x.replace("Hund ", "Tapir ") for x, _ in WITH_DOGS]
    assert all(re.search("wallab|Tapir", x) for x in model.translate(sources))


def test_guides_for_one_sentence_change_no_other_of_its_batch(folder):
    """Words in the wrong order leave many hypotheses near the search's margin."""
    model = nmt.Translator.load(folder)
    sources = [" ".join(sorted(x.split())) for x in GERMAN[:300] if "Hund" not in x]
    before = model.translate(sources)
    model.learn([("Hund", "hound")])
    assert model.translate(["Ein Hund", *sources])[1:] == before


def test_no_number_comes_from_a_guide(folder):
    model = nmt.Translator.load(folder)
    model.learn([("Der Hund sieht 5 Katzen.", "The dog sees 5 cats (11 ears).")])
    output = model.translate("Der Hund sieht 40 Katzen.")
    assert "40" in output and "11" not in output


def test_guides_of_other_weights_are_made_again(folder, monkeypatch):
    nmt.Translator.load(folder).learn(WITH_DOGS[:10])
    sources = [source for source, _ in WITH_DOGS[10:20]]
    expected, before = nmt.Translator.load(folder).nbest(sources, 1), snapshot(folder)
    monkeypatch.setattr(guide_making, "VERSION", 0)
    assert nmt.Translator.load(folder).nbest(sources, 1) == expected
    assert snapshot(folder) == before
    nmt.Translator.load(folder).learn([("Nichts", "")], forget=True)
    monkeypatch.setattr(guide_making.PairReader, "guides", None)
    assert nmt.Translator.load(folder).nbest(sources, 1) == expected


def test_a_replay_gains_and_stores_nothing(cli, folder, tmp_path):
    with_corpus(folder, WITH_DOGS[0])
    before, pairs = snapshot(folder), list(dict(WITH_DOGS).items())[:40]
    files = write_pairs(tmp_path / "x", pairs + pairs[:20])
    (scores,) = records(cli("evaluate", folder, "--test", *files, "--replay", "--json"))
    model, (sources, references) = nmt.Translator.load(folder), zip(*pairs[1:], strict=True)
    assert scores["baselines"]["static"]["chrf"] == model.evaluate(sources, references).chrf
    assert 0.5 < scores["exact"] <= 30 / 39
    assert model.evaluate(*zip(*pairs, strict=True), replay=True).chrf == scores["chrf"]
    assert snapshot(folder) == before


def test_a_pair_of_the_corpus_that_has_slipped_is_to_be_checked(cli, folder, tmp_path):
    # The grammar has so few words that the next line is sometimes half a translation.
    words = [{word for word in line.split() if len(word) > 3} for line in ENGLISH[:200]]
    slipped = [i for i in range(120, 199) if len(words[i] & words[i + 1]) < 2][:20]
    model = with_corpus(folder, *PAIRS[100:120], *((GERMAN[i], ENGLISH[i + 1]) for i in slipped))
    found = [best for (best,) in model.nbest([*GERMAN[100:120], *(GERMAN[i] for i in slipped)], 1)]
    assert {x.origin for x in found} == {"memory"}
    assert [x.low_confidence for x in found] == [False] * 20 + [True] * 20
    assert model.nbest([f"{GERMAN[100]} {GERMAN[120]}"], 1)[0][0].low_confidence
    model.learn([(GERMAN[120], ENGLISH[121])])
    assert model.nbest([GERMAN[120]], 1)[0][0].confidence == 1


def test_the_index_ranks_by_rare_words_and_prefers_the_newest():
    texts = ["the dog", "the cat", "the hat sat", "the cat", "no more", "a hat"]
    index = GuideIndex([np.array(word_hashes(text), "<u4").tobytes() for text in texts])
    guides, similarities = index.choose(
        [word_hashes(x) for x in ("The CAT!", "", "zebra", "hat the")]
    )
    assert guides[0, :5].tolist() == [3, 1, 0, 2, -1]
    assert similarities[0, :2] == pytest.approx([1, 1])
    assert (guides[1:3] == -1).all() and set(guides[3, :2]) == {2, 5}

"""Apostrophes, and commas at spaces and quotation marks. The texts are model-written."""

import json

import pytest
from helpers import echoing, run_pipeline

from nmt.corpus.convention_learning import learn_from
from nmt.corpus.examples import ExampleMaker
from nmt.text.apostrophes import Apostrophes
from nmt.text.conventions import Conventions
from nmt.text.spacing import Spacing

FRENCH = ["C'est l'eau, il est là."] * 20 + ["C’est l’eau."] * 6 + ["C' est l' eau."] * 6
ENGLISH = ["The cat's bowl is Ann's."] * 20 + ["The cat' s bowl."] * 6 + ["A cat sleeps."] * 9
# A glottal stop may end a word, and the space after it is no slip.
GLOTTAL = ["ya'ik ya'on"] * 20 + ["ya' chi"] * 6 + ["ya' ik"]


@pytest.mark.parametrize(
    ("corpus", "given", "taught"),
    [
        (FRENCH, "C’est l’aube.", "C'est l'aube."),
        (FRENCH, "L' aube, c’ est tôt.", "L'aube, c'est tôt."),
        (FRENCH, "Le mot 'eau' est ‘court’.", "Le mot 'eau' est ‘court’."),
        ([x.translate({39: "’", 0x2019: "'"}) for x in FRENCH], "l' aube", "l’aube"),
        (["lorsqu'il dort"] * 7 + ["lorsqu' il dort"] * 8, "lorsqu' elle", "lorsqu'elle"),
        (ENGLISH, "The dog' s bowl.", "The dog's bowl."),
        (ENGLISH, "The 'cat' said the cats' food.", "The 'cat' said the cats' food."),
        (ENGLISH, "The dog’s bowl.", "The dog’s bowl."),
        (GLOTTAL, "ya' chi ya' ik", "ya' chi ya' ik"),
    ],
)
def test_a_target_gets_the_usual_apostrophe(corpus, given, taught):
    assert Apostrophes.learn(corpus).apply(given) == taught


def test_only_targets_are_respelled_and_only_in_real_text():
    pairs = [(line, line) for line in FRENCH]
    segmenter = echoing(pairs).segmenter
    ((given, wanted),) = ExampleMaker(segmenter, 1, 0, 0).examples("C’est l’eau.", "C’est l' eau.")
    assert list(map(segmenter.subwords.decode, (given, wanted))) == ["C’est l’eau.", "C'est l'eau."]
    conventions = segmenter.conventions
    assert Conventions.of(json.loads(json.dumps(conventions.as_dict()))) == conventions
    assert learn_from(pairs, "", as_is=True)[1].apostrophes == Apostrophes()


@pytest.mark.parametrize(
    ("corpus", "read"),
    [
        (['Say "no", he said.'], 'Say "no", he said.'),
        (['Say "no", he said.', 'Say "no," he said.'], 'Say "no," he said.'),
    ],
)
def test_a_comma_is_read_after_the_quotation_mark_if_the_corpus_never_has_it_before(corpus, read):
    pipeline = echoing([(line, line) for line in corpus * 300])
    assert run_pipeline(pipeline, ['Say "no," he said.']) == [read]


@pytest.mark.parametrize(
    ("slips", "source", "written"),
    [
        (2, "Yes, sir.", "Oui, monsieur."),
        (2, "Type , here.", "Oui , monsieur."),
        (20, "Yes, sir.", "Oui , monsieur."),
    ],
)
def test_a_space_before_a_comma_stays_only_if_the_corpus_or_the_source_has_it(
    slips, source, written
):
    spacing = Spacing.learn(["Non, merci."] * 10 + ["Non , merci."] * slips, Spacing())
    assert spacing.apply("Oui , monsieur.", source) == written

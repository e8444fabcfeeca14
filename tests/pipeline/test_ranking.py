"""A model that leaves words out gets another ranking, and one that doesn't is left alone."""

import itertools
from dataclasses import replace

from fake_model import by_dictionary
from helpers import ENGLISH, GERMAN, PAIRS, with_search

import nmt
from nmt.datatypes import Entry
from nmt.pipeline.reranking import Ranking, Reranked
from nmt.runs.length_tuning import with_tuned_lengths
from nmt.search.rules import Hypothesis
from nmt.store.folder import Folder
from nmt.store.translation_model import CorpusStatistics

VALID = [Entry(*pair, "x", 1) for pair in PAIRS[:200]]


def test_coverage_prefers_the_words_of_the_source(translator):
    subwords, lexicon = translator.engine().subwords, translator.engine().profile.lexicon
    texts = {"The dog sees a boat.": -1.0, "The dog sees a cat.": -1.3, "The dog sees.": -0.9}

    def best(ranking):
        found = [Hypothesis(subwords.encode(text), score) for text, score in texts.items()]
        search = Reranked(lambda *_: [found], ranking, subwords, lexicon)
        ((first,),) = search([subwords.encode("Der Hund sieht eine Katze.")], 3, 1)
        return subwords.decode(first.tokens)

    assert [best(Ranking(*x)) for x in ((0, 0), (0.2, 0), (0, 1.5))] == [
        "The dog sees.",
        "The dog sees a boat.",
        "The dog sees a cat.",
    ]


def tuned(translator, search, valid, notes):
    """The translator with this search, and with the lengths that validation chooses for it."""
    engine = with_tuned_lengths(with_search(translator, search).engine(), valid, notes.append)
    return with_search(replace(translator, engines=(engine,)), search)


def test_validation_chooses_the_ranking(translator):
    search, notes = by_dictionary(translator.engine().subwords), []
    assert tuned(translator, search, VALID, notes).engine().profile.ranking is None

    def hasty(sources, beam, nbest):
        firsts = (best for best, *_ in search(sources, 1, 1))
        return [[Hypothesis(x.tokens[:-2], -0.2), x._replace(log_prob=-1)][:nbest] for x in firsts]

    fitted = tuned(translator, hasty, VALID, notes)
    assert "of the references' length" in notes[0].text
    assert fitted.translate(GERMAN[:3]) == ENGLISH[:3]
    assert with_search(translator, hasty).translate(GERMAN[:3]) != ENGLISH[:3]
    assert [found[0].text for found in fitted.nbest(GERMAN[:3], 2)] == ENGLISH[:3]


def test_a_model_that_ends_early_is_given_parts(folder):
    model, notes = nmt.Translator.load(folder), []
    engine = model.engine()

    def early(sources, beam, nbest):
        return engine.search([source[:11] for source in sources], beam, nbest)

    sources, references = (
        [f"{a[:-1]}; {b}" for a, b in itertools.pairwise(side[:201])] for side in (GERMAN, ENGLISH)
    )
    valid = [Entry(*pair, "x", 1) for pair in zip(sources, references, strict=True)]
    profile = replace(engine.profile, statistics=CorpusStatistics(longest=99))
    before = with_search(replace(model, engines=(replace(engine, profile=profile),)), early)
    profile = tuned(before, early, valid, notes).engine().profile
    engine.runtime.model.write_fitted(profile, Folder(folder))
    assert "in parts of" in notes[0].text
    fitted = with_search(nmt.Translator.load(folder), early)
    assert fitted.engine().profile.part_length in (8, 11)
    assert fitted.evaluate(sources, references).chrf > before.evaluate(sources, references).chrf + 9


def test_a_repeat_costs_unless_the_source_has_one(translator):
    subwords, lexicon = translator.engine().subwords, translator.engine().profile.lexicon
    found = [Hypothesis(subwords.encode(x), -1.0) for x in ("the dog", "the dog the dog")]

    def best(source, repeated):
        search = Reranked(lambda *_: [found], Ranking(0.2, 0, repeated), subwords, lexicon)
        return found.index(search([subwords.encode(source)], 2, 1)[0][0])

    assert [best("der Hund", 1), best("der Hund", -1), best("der Hund der Hund", -1)] == [1, 0, 1]

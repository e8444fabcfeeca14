"""Each cost prefers what it should, and validation chooses among them."""

from dataclasses import replace

import numpy as np
import pytest
from fake_model import by_dictionary
from helpers import ENGLISH, GERMAN, PAIRS, hypothesis_of, network

from nmt.datatypes import Entry
from nmt.inference.engine import Engine
from nmt.inference.runtime import search_rules
from nmt.models.networks import TranslationNetwork
from nmt.runs.cost_tuning import with_tuned_costs
from nmt.search.beam import BeamSearch
from nmt.search.ranking import USUAL, Costs, CostTables, Ranking
from nmt.search.rules import Rules
from nmt.tokens import EOS

VALID = [Entry(*pair, "x", 1) for pair in PAIRS[:200]]


@pytest.fixture
def best(translator):
    subwords = translator.engine().subwords
    tables = search_rules(subwords, translator.engine().profile).tables

    def choose(ranking, source, log_probs):
        costs = Costs(ranking, tables, subwords.encode(source))
        return max(log_probs, key=lambda text: costs.score(subwords.encode(text), log_probs[text]))

    return choose


def test_omission_and_shortness(best):
    texts = {"The dog sees a boat.": -1.0, "The dog sees a cat.": -1.3, "The dog sees.": -0.5}
    rankings = [Ranking(), Ranking(4, 0.3), Ranking(omission=2)]
    assert [best(x, "Der Hund sieht eine Katze.", texts) for x in rankings] == [
        "The dog sees.",
        "The dog sees a boat.",
        "The dog sees a cat.",
    ]


def test_a_repeat_costs_unless_the_source_has_one(best):
    texts = {"dog": -1.0, "dog dog": -1.0}
    assert best(Ranking(), "Hund", texts) == "dog dog"
    assert best(Ranking(repetition=2), "Hund", texts) == "dog"
    assert best(Ranking(repetition=2), "Hund Hund", texts) == "dog dog"


def test_shortness_makes_a_hasty_model_go_on_to_the_full_length_and_no_further():
    model = network()
    model.embedding.bias.data[EOS] += 12
    tables = CostTables.of(np.zeros((300, 1), int), np.zeros((300, 1)), [5] * 300)
    search = BeamSearch(TranslationNetwork(model), Rules([0, 1, 2], tables=tables))
    found = [search([[280] * 4], 3, 1, x)[0][0] for x in (Ranking(), Ranking(10, 5))]
    assert [len(x.tokens) for x in found] == [1, 8]


def tuned(monkeypatch, translator, quick, careful, notes):
    """The engine that validation gives, if these are its searches on the shortlist and off it."""
    search = property(lambda self: quick if self.profile.trusts_shortlist else careful)
    monkeypatch.setattr(Engine, "search", search)
    return with_tuned_costs(translator.engine(), VALID, notes.append)


def hasty_version(search):
    def hasty(sources, beam, nbest, ranking, constraint, guides):
        """It leaves out two tokens, unless shortness costs a great deal."""
        end = None if ranking.shortness > 1 else -2
        return [[hypothesis_of(x.tokens[:end])] for x, *_ in search(sources, 1, 1)]

    return hasty


def test_validation_chooses_the_costs(translator, monkeypatch):
    search, notes = by_dictionary(translator.engine().subwords), []
    assert tuned(monkeypatch, translator, search, search, notes).profile.ranking == USUAL
    assert not notes
    hasty = hasty_version(search)
    engine = tuned(monkeypatch, translator, hasty, hasty, notes)
    assert "100% of the references' length" in notes[0].text
    assert replace(translator, engines=(engine,)).translate(GERMAN[:3]) == ENGLISH[:3]


def test_the_shortlist_is_trusted_unless_that_loses(translator, monkeypatch):
    sound = by_dictionary(translator.engine().subwords)
    for quick, trusted in ((sound, True), (hasty_version(sound), False)):
        assert tuned(monkeypatch, translator, quick, sound, []).profile.trusts_shortlist == trusted

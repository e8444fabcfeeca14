import itertools

import numpy as np
import pytest
from helpers import network

from nmt.config import Sampling
from nmt.datatypes import Sentences
from nmt.models.networks import TranslationNetwork
from nmt.search.beam import BeamSearch
from nmt.search.greedy import greedy_search
from nmt.search.rules import Rules, has_loop
from nmt.search.sampling import distribution
from nmt.tokens import EOS, FIRST_SLOT

WORDS = [280, 281, 282]
OTHERS = [token for token in range(300) if token not in (*WORDS, EOS, FIRST_SLOT)]
SOURCES = [[280, 290, 285], [291], [292, 293, 294, 295, 296, 297]]


@pytest.fixture(scope="module")
def scorer():
    return TranslationNetwork(network())


def forced(scorer, source, targets):
    return scorer.log_probs(Sentences.of([source] * len(targets)), Sentences.of(targets))


def test_a_wide_beam_equals_brute_force(scorer):
    rules = Rules(OTHERS, length_ratio=0, spare_length=3, stop_loops=False)
    (found,) = BeamSearch(scorer, rules)(SOURCES[:1], 60, 60)
    every = [list(x) for n in (1, 2, 3) for x in itertools.product(WORDS, repeat=n)]
    scores = forced(scorer, SOURCES[0], every) / [len(x) + 1 for x in every]
    assert [h.tokens for h in found] == [every[i] for i in np.argsort(-scores)]
    assert [h.score for h in found] == pytest.approx(sorted(scores)[::-1], abs=1e-4)


def test_batched_equals_one_at_a_time(scorer):
    search = BeamSearch(scorer, Rules([0, 1, 2]))
    for source, found in zip(SOURCES, search(SOURCES, 4, 4), strict=True):
        assert [h.tokens for h in found] == [h.tokens for h in search([source], 4, 4)[0]]
        truth = forced(scorer, source, [h.tokens for h in found])
        assert [h.log_prob for h in found] == pytest.approx(truth, abs=1e-3)


@pytest.mark.parametrize("favourites", [[], [280, FIRST_SLOT], [EOS]])
def test_a_beam_of_one_is_greedy_search(favourites):
    model, rules = network(), Rules([0, 1, 2])
    model.embedding.bias.data[favourites] += 25
    scorer, sources = TranslationNetwork(model), [*SOURCES, [285, FIRST_SLOT, 286]]
    for source, (found,) in zip(sources, BeamSearch(scorer, rules)(sources, 1, 1), strict=True):
        expected = greedy_search(scorer, source, rules)
        assert found.tokens == expected.tokens
        assert found.log_prob == pytest.approx(expected.log_prob, abs=1e-3)


def test_loops_are_stopped_and_slots_are_not_repeated():
    model = network()
    model.embedding.bias.data[[280, FIRST_SLOT]] = 30
    for stop in (True, False):
        search = BeamSearch(TranslationNetwork(model), Rules(OTHERS, stop_loops=stop))
        ((best,),) = search([[285, FIRST_SLOT, 286]], 3, 1)
        assert has_loop(best.tokens) != stop
        assert ("280, 280, 280" in str(best.tokens)) != stop
        assert best.tokens.count(FIRST_SLOT) == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0.2, 0.5, 0.3]),
        ({"temperature": 0}, [0, 1, 0]),
        ({"temperature": 0.5}, [4 / 38, 25 / 38, 9 / 38]),
        ({"top_k": 2}, [0, 5 / 8, 3 / 8]),
        ({"top_p": 0.6}, [0, 5 / 8, 3 / 8]),
        ({"top_p": 0.1}, [0, 1, 0]),
    ],
)
def test_sampling_distribution(settings, expected):
    assert distribution(np.log([0.2, 0.5, 0.3]), Sampling(**settings)) == pytest.approx(expected)

import math

import kernel_checks as checks
import numpy as np
import pytest
from helpers import ENGLISH, GERMAN, compiled, network, runnable

import nmt
from nmt.datatypes import Sentences
from nmt.fast import compiled_search, loader
from nmt.models.networks import TranslationNetwork
from nmt.search.rules import has_loop

SOURCES = [[280, 290, 285, 281], [291], list(range(275, 298))]


@pytest.fixture(scope="module")
def unrounded():
    return loader.library(checks.UNROUNDED_SEARCH)


@pytest.mark.kernels
@pytest.mark.compiler
@pytest.mark.parametrize("cell", checks.CELLS)
def test_it_equals_the_plain_search_under_every_switch(unrounded, cell):
    checks.check_every_switch(unrounded, cell)


@pytest.mark.kernels
@pytest.mark.compiler
@pytest.mark.parametrize(
    "check",
    [
        checks.check_rules,
        checks.check_costs,
        checks.check_guides,
        checks.check_forcing,
        checks.check_copying,
        checks.check_ensemble,
        checks.check_fusion_with_networks,
        checks.check_fusion_with_ngrams,
    ],
)
def test_it_equals_the_plain_search(unrounded, check):
    check(unrounded)


@pytest.mark.kernels
@pytest.mark.parametrize("size", [264, 268])
def test_every_8_bit_build_that_runs_here_is_close_to_the_plain_model(size):
    # It has more than one block of the summed axis, and no whole panels. Heads of 67 are odd.
    model = checks.perturbed(network(size=size))
    for build in runnable("search"):
        search = compiled(model, library=loader.library(build))
        for source, found in zip(SOURCES, search(SOURCES, 3, 3), strict=True):
            targets = Sentences.of([hypothesis.tokens for hypothesis in found])
            truth = TranslationNetwork(model).log_probs(Sentences.of([source] * 3), targets)
            assert [x.score for x in found] == pytest.approx(truth / (targets.lengths + 1), abs=0.1)


def test_ensembles_and_fusion_need_no_torch_search(model, tmp_path):
    nmt.train_lm(ENGLISH[:300], tmp_path, kind="ngram", tokenizer=model)
    options = {"ensemble": [model], "lm": tmp_path, "lm_weight": 0.3}
    fast, exact = (nmt.Translator.load(model, exact=x, **options) for x in (False, True))
    found, expected = (x.nbest(GERMAN[:30], 1) for x in (fast, exact))
    assert [x.text for (x,) in found] == [x.text for (x,) in expected]
    assert [x.score for (x,) in found] == pytest.approx([x.score for (x,) in expected], abs=0.06)
    assert fast.engine().kernel_warning or "network" not in vars(fast.engine().runtime)


@pytest.mark.kernels
@pytest.mark.parametrize("beam", [1, 5])
def test_a_token_that_the_shortlist_lacks_is_found(beam):
    model = network(vocabulary=700)
    model.embedding.bias.data[650] = 9
    trusting = compiled(model, shortcuts=compiled_search.Shortcuts(rescore_odds=math.inf))(
        SOURCES, beam, 1
    )
    assert not any(650 in best.tokens for (best,) in trusting)
    found = compiled(model, shortcuts=compiled_search.Shortcuts())(SOURCES, beam, 1)
    whole = compiled(model, shortcuts=compiled_search.Shortcuts(frequent=1.0))(SOURCES, beam, 1)
    assert all(best.tokens[0] == 650 and not has_loop(best.tokens) for (best,) in found)
    assert [best.tokens for (best,) in found] == [best.tokens for (best,) in whole]


@pytest.mark.kernels
@pytest.mark.parametrize(("beam", "nbest"), [(1, 1), (5, 1), (7, 3), (50, 2)])
def test_sentences_that_step_together_score_as_they_do_alone(beam, nbest):
    model = network(vocabulary=700, size=20)
    model.embedding.weight.data *= 4  # Sharp enough that only some steps are uncertain.
    random = np.random.default_rng(0)
    sources = [random.integers(4, 700, size).tolist() for size in random.integers(1, 12, 40)]
    search = compiled(model, shortcuts=compiled_search.Shortcuts(), threads=1)
    assert search(sources, beam, nbest) == [search([x], beam, nbest)[0] for x in sources]


def test_the_default_agrees_with_exact_and_ignores_batching(model, translator):
    lines = GERMAN[:60]
    found = translator.nbest(lines, 1)
    assert found == [translator.nbest([line], 1)[0] for line in lines]
    exact = nmt.Translator.load(model, exact=True).translate(lines)
    assert exact == nmt.Translator.load(model, exact=True, batch_tokens=1).translate(lines)
    assert sum(best.text == line for (best,), line in zip(found, exact, strict=True)) >= 58


def test_many_lines_on_several_threads_come_back_as_on_one(model):
    lines = [*GERMAN[:400], "", "12"]
    alone, shared = (nmt.Translator.load(model, threads=x).nbest(lines, 1) for x in (1, 3))
    assert shared == alone

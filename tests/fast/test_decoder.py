import itertools
import math
import os
import platform
import subprocess

import numpy as np
import pytest
from helpers import ENGLISH, GERMAN, NMT, SWITCHES, compiled, network

import nmt
from nmt.corpus.store import Sentences
from nmt.fast import decoder
from nmt.models.scoring import TranslationNetwork
from nmt.search.rules import has_loop

SOURCES = [[280, 290, 285, 281], [291], list(range(275, 298))]


@pytest.mark.kernels
@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_scores_follow_the_plain_model_under_every_switch(cell):
    for index, values in enumerate(itertools.product([False, True], repeat=len(SWITCHES))):
        switches = dict(zip(SWITCHES, values, strict=True))
        model = network(cell=cell, layers=1 + index % 3, size=(24, 40)[index % 2], **switches)
        model.embedding.bias.data[:3] = -20
        for source, found in zip(SOURCES, compiled(model)(SOURCES, 3, 3), strict=True):
            targets = Sentences.of([h.tokens for h in found])
            truth = TranslationNetwork(model).log_probs(Sentences.of([source] * 3), targets)
            assert [h.score for h in found] == pytest.approx(truth / (targets.lengths + 1), abs=0.1)
            assert not any(has_loop(h.tokens) for h in found)


@pytest.mark.kernels
@pytest.mark.parametrize("flag", ["-DPORTABLE", "-mno-avx512f"])
def test_the_code_for_other_processors_gives_the_same_translations(flag):
    if flag.startswith("-m") and platform.machine() != "x86_64":
        pytest.skip("this is no x86 processor")
    model = network(size=40)
    native, portable = (compiled(model, *flags)(SOURCES, 4, 1) for flags in ([], [flag]))
    assert [h.tokens for (h,) in native] == [h.tokens for (h,) in portable]


@pytest.mark.kernels
@pytest.mark.parametrize("beam", [1, 5])
def test_a_token_that_the_shortlist_lacks_is_found(beam):
    model = network(vocabulary=700)
    model.embedding.bias.data[650] = 9
    trusting = compiled(model, shortcuts=decoder.Shortcuts(doubt=math.inf))(SOURCES, beam, 1)
    assert not any(650 in best.tokens for (best,) in trusting)
    found = compiled(model, shortcuts=decoder.Shortcuts())(SOURCES, beam, 1)
    whole = compiled(model, shortcuts=decoder.Shortcuts(frequent=1.0))(SOURCES, beam, 1)
    assert all(best.tokens[0] == 650 and not has_loop(best.tokens) for (best,) in found)
    assert [best.tokens for (best,) in found] == [best.tokens for (best,) in whole]


@pytest.mark.kernels
@pytest.mark.parametrize(("beam", "nbest"), [(1, 1), (5, 1), (7, 3), (50, 2)])
def test_sentences_that_step_together_score_as_they_do_alone(beam, nbest):
    model = network(vocabulary=700, size=20)
    model.embedding.weight.data *= 4  # Sharp enough that only some steps are in doubt.
    random = np.random.default_rng(0)
    sources = [random.integers(4, 700, size).tolist() for size in random.integers(1, 12, 40)]
    search = compiled(model, shortcuts=decoder.Shortcuts(), threads=1)
    assert search(sources, beam, nbest) == [search([x], beam, nbest)[0] for x in sources]


def test_the_default_agrees_with_exact_and_ignores_batching(model, translator):
    lines = GERMAN[:60]
    found = translator.nbest(lines, 1)
    assert found == [translator.nbest([line], 1)[0] for line in lines]
    exact = nmt.Translator.load(model, exact=True).translate(lines)
    assert exact == nmt.Translator.load(model, exact=True, batch_tokens=1).translate(lines)
    assert sum(best.text == line for (best,), line in zip(found, exact, strict=True)) >= 58


def test_without_a_compiler_the_plain_search_serves(model):
    environment = os.environ | {"CC": "no-such-compiler"}
    output = subprocess.check_output(
        [*NMT, "translate", model], input=GERMAN[0].encode(), env=environment
    )
    assert output.decode() == ENGLISH[0] + "\n"

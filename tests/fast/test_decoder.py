import itertools
import math

import numpy as np
import pytest
from helpers import ENGLISH, GERMAN, SWITCHES, compiled, network, runnable, weights_of

import nmt
from nmt.config import LanguageModelConfig, NetworkConfig
from nmt.corpus.store import Sentences
from nmt.fast import decoder
from nmt.models.scoring import LanguageNetwork, TranslationNetwork, language_model
from nmt.search.rules import has_loop
from nmt.search.scorers import WeightedSum
from nmt.store.language import StoredLanguageModel
from nmt.text.symbols import BOS, EOS

SOURCES = [[280, 290, 285, 281], [291], list(range(275, 298))]


def assert_scores(search, members):
    """Each result has the score that the plain scorers give it, token by token."""
    scorer = WeightedSum(members)
    for source, found in zip(SOURCES, search(SOURCES, 3, 3), strict=True):
        assert len(found) == 3
        for hypothesis in found:
            state, total = scorer.start(Sentences.of([source]), 1), 0
            for previous, token in itertools.pairwise([BOS, *hypothesis.tokens, EOS]):
                log_probs, state = scorer.step(np.array([previous]), state)
                total += log_probs[0, token]
            assert hypothesis.score == pytest.approx(total / (len(hypothesis.tokens) + 1), abs=0.1)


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
def test_every_build_that_runs_here_follows_the_plain_model():
    model = network(size=264)  # More than one block of the summed axis, and no whole panels.
    model.embedding.bias.data[:3] = -20
    for build in runnable("search"):
        assert_scores(compiled(model, build=build), [(TranslationNetwork(model), 1.0)])


@pytest.mark.kernels
def test_an_ensemble_of_different_shapes_follows_the_plain_one():
    models = [network(size=24), network(size=40, cell="gru", layers=3, attention=False)]
    for model in models:
        model.embedding.bias.data[:3] = -20
    assert_scores(compiled(*models), [(TranslationNetwork(model), 0.5) for model in models])


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("kind", "more"),
    [("rnn", {"layers": 1}), ("rnn", {"layers": 2, "cell": "gru"}), ("window", {"layers": 2})],
)
def test_fusion_with_a_network_follows_the_plain_one(kind, more):
    model, config = network(), LanguageModelConfig.of({"kind": kind, "order": 4})
    shape = NetworkConfig.of({"size": 20, "vocabulary": 300}, more)
    lm = language_model(config, shape).eval()
    model.embedding.bias.data[:3] = lm.embedding.bias.data[:3] = -20
    stored = StoredLanguageModel(config, shape, None, weights_of(lm))
    members = [(TranslationNetwork(model), 1.0), (LanguageNetwork(lm), 0.7)]
    assert_scores(compiled(model, lm=stored, lm_weight=0.7), members)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("smoothing", "order"), [("kneser-ney", 4), ("stupid-backoff", 3), ("mle", 2), ("add-delta", 1)]
)
def test_fusion_with_ngrams_follows_the_plain_one(model, tmp_path, smoothing, order):
    options = {"kind": "ngram", "order": order, "smoothing": smoothing, "tokenizer": model}
    lm = nmt.train_lm(ENGLISH[:40], tmp_path, **options)
    size = len(lm.stored.vocabulary)
    translator = network(vocabulary=size)
    translator.embedding.bias.data[:3] = -20
    members = [(TranslationNetwork(translator), 1.0), (lm.predictor.scorer, 0.5)]
    assert_scores(compiled(translator, lm=lm.stored, lm_weight=0.5), members)


def test_ensembles_and_fusion_need_no_torch_search(model, tmp_path):
    nmt.train_lm(ENGLISH[:300], tmp_path, kind="ngram", tokenizer=model)
    options = {"ensemble": [model], "lm": tmp_path, "lm_weight": 0.3}
    fast, exact = (nmt.Translator.load(model, exact=x, **options) for x in (False, True))
    found, expected = (x.nbest(GERMAN[:30], 1) for x in (fast, exact))
    assert [x.text for (x,) in found] == [x.text for (x,) in expected]
    assert [x.score for (x,) in found] == pytest.approx([x.score for (x,) in expected], abs=0.06)
    assert fast.lacks_kernels or "network" not in vars(fast)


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


def test_many_lines_on_several_threads_come_back_as_on_one(model):
    lines = [*GERMAN[:400], "", "12"]
    alone, shared = (nmt.Translator.load(model, threads=x).nbest(lines, 1) for x in (1, 3))
    assert shared == alone

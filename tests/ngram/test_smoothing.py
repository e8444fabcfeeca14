import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nmt
from nmt.config import LanguageModelConfig
from nmt.datatypes import Sentences
from nmt.files import read_lines
from nmt.ngram.counting import sort_pairs
from nmt.ngram.plain import PlainNgramModel
from nmt.ngram.smoothing import estimate
from nmt.tokens import BOS, EOS, UNK

SIZE = 9
sentence = st.lists(st.sampled_from([UNK, *range(EOS + 1, SIZE)]), max_size=8)
DISTRIBUTIONS = ["mle", "add-delta", "backoff", "kneser-ney"]


def build(rows, order, smoothing, size=SIZE, **more):
    config = LanguageModelConfig(order=order, smoothing=smoothing, **more)
    return estimate(Sentences.of(rows), size, config)


def distributions(model, tokens):
    state = model.start(Sentences.of([[]]), 1)
    for token in (BOS, *tokens):
        scores, state = model.step(np.array([token]), state)
        yield scores[0]


@pytest.mark.parametrize("smoothing", [*DISTRIBUTIONS, "stupid-backoff"])
@given(st.lists(sentence, min_size=1, max_size=12), st.integers(1, 9), sentence, st.integers(1, 7))
def test_every_context_sums_to_one_and_steps_equal_scoring(smoothing, rows, copies, other, order):
    model = build(rows + rows[:1] * copies, order, smoothing)
    for tokens in (rows[0], other):
        steps = list(distributions(model, tokens))
        picked = [scores[token] for scores, token in zip(steps, (*tokens, EOS), strict=True)]
        assert model.token_log_probs(Sentences.of([tokens])) == pytest.approx(picked, abs=1e-4)
        if smoothing in DISTRIBUTIONS:
            assert np.exp(steps).sum(1) == pytest.approx(1, abs=1e-5)
        if smoothing != "mle":
            assert np.isfinite(picked).all()


@pytest.mark.parametrize("smoothing", ["backoff", "kneser-ney"])
def test_estimated_discounts_sum_to_one_too(smoothing):
    rows = (np.random.default_rng(0).zipf(1.3, (3000, 8)) % 2000 + EOS + 1).tolist()
    model = build(rows[5:], 3, smoothing, 2004)
    for tokens in rows[:10]:
        assert np.exp(list(distributions(model, tokens))).sum(1) == pytest.approx(1, abs=1e-5)


def assert_equals_plain(rows, others, size, **settings):
    config = LanguageModelConfig(**settings)
    fast, plain = estimate(Sentences.of(rows), size, config), PlainNgramModel(rows, size, config)
    expected = [x for tokens in others for x in plain.log_probs(tokens)]
    assert fast.token_log_probs(Sentences.of(others)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("smoothing", [*DISTRIBUTIONS, "stupid-backoff"])
@given(st.lists(sentence, min_size=1, max_size=12), st.integers(1, 9), sentence, st.integers(1, 5))
def test_the_arrays_equal_the_plain_model(smoothing, rows, copies, other, order):
    rows = rows + rows[:1] * copies
    assert_equals_plain(rows, [rows[0], other], SIZE, order=order, smoothing=smoothing)


@pytest.mark.parametrize("smoothing", ["backoff", "kneser-ney"])
def test_estimated_discounts_equal_the_plain_ones(smoothing):
    rows = (np.random.default_rng(0).zipf(1.3, (3000, 8)) % 2000 + EOS + 1).tolist()
    assert_equals_plain(rows[2:], rows[:3], 2004, order=3, smoothing=smoothing)


@pytest.mark.parametrize(
    ("smoothing", "expected"),
    [
        ("mle", [1, 2 / 3, 0, 1]),
        ("add-delta", [4 / 10, 3 / 10, 1 / 9, 2 / 8]),
        ("stupid-backoff", [1, 2 / 3, 0.4 / 9, 1]),
    ],
)
def test_figures_worked_out_on_paper(smoothing, expected):
    model = build([[4, 5], [4, 5], [4, 6]], 2, smoothing, delta=1)
    assert np.exp(model.token_log_probs(Sentences.of([[4, 5, 6]]))) == pytest.approx(expected)


def test_unseen_share():
    model = build([[4, 5], [4, 6]], 3, "kneser-ney")
    assert model.unseen_share(Sentences.of([[4, 5, 6]])) == pytest.approx(2 / 3)


@pytest.mark.parametrize(("order", "perplexity"), [(2, 185.705), (3, 148.281), (5, 141.186)])
def test_kenlms_figures_on_penn_treebank(data, tmp_path, order, perplexity):
    results = nmt.train_lm(out=tmp_path, recipe="ptb-ngram", order=order).results
    assert results["test"]["perplexity"] == pytest.approx(perplexity, abs=0.005)
    assert (results["test"]["tokens"], results["test"]["oov"]) == (82_430, 0)
    if order == 5:
        assert results["valid"]["perplexity"] == pytest.approx(148.007, abs=0.005)
        assert results["ngrams"][1:] == [264_990, 586_558, 717_733, 737_952]


def test_kenlms_figures_with_unknown_words(data, tmp_path):
    folder = data / "multi30k/tok"
    model = nmt.train_lm(folder / "train.lc.norm.tok.en", tmp_path, kind="ngram", order=4)
    scores = model.evaluate(read_lines(folder / "val.lc.norm.tok.en"))
    assert (scores.tokens, scores.oov) == (14_322, 168)
    assert math.isclose(scores.perplexity, 36.021, abs_tol=0.005)
    assert math.isclose(scores.perplexity_without_oov, 32.207, abs_tol=0.005)


@pytest.mark.parametrize("largest", [7, 2**61 - 1, 2**61, 2**63 - 1])
def test_keys_too_wide_to_pack_are_sorted_with_their_places_too(largest):
    keys, places = sort_pairs(np.array([5, largest, 0]), np.array([1, 2, 3]))
    assert (keys.tolist(), places.tolist()) == ([0, 5, largest], [3, 1, 2])

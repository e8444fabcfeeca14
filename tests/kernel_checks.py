"""Comparisons of the kernels with the plain code. Each takes the library to check.

The tests in fast/ run them on sound builds. mutations/ runs them on builds that are broken on
purpose, and there each fault must fail one.
"""

import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import SWITCHES, compiled, network, weights_of

from nmt.config import LanguageModelConfig, NetworkConfig, TrainingConfig
from nmt.datatypes import Sentences
from nmt.fast.arithmetic import Arithmetic
from nmt.fast.builds import Build
from nmt.fast.compiled_search import Shortcuts
from nmt.fast.kernel_modules import accelerate
from nmt.inference.runtime import ReferenceReader
from nmt.models.layers import set_dropout
from nmt.models.networks import LanguageNetwork, TranslationNetwork, language_model
from nmt.ngram.smoothing import estimate
from nmt.search.beam import BeamSearch
from nmt.search.greedy import greedy_search
from nmt.search.guides import Guides, Voting, as_states
from nmt.search.ranking import CostTables, Ranking
from nmt.search.rules import Constraint, Rules
from nmt.search.scorers import WeightedSum
from nmt.store.stored_lm import StoredLanguageModel
from nmt.tokens import EOS, FIRST_SLOT, PAD
from nmt.training.optimizer import Optimizer
from nmt.training.task import SoftmaxSampler

SOURCES = [list(range(275, 298)), [280, FIRST_SLOT, 285, FIRST_SLOT + 2], [291]]
RULES = Rules([0, 1, 2], length_ratio=0.3, spare_length=6)
# Rounding to 8 bits would hide small faults, so the search is also built with none.
UNROUNDED_SEARCH = Build("search", "PORTABLE", ("-UBITS", "-DBITS=32"))
CELLS = ("lstm", "gru", "rnn")


def perturbed(model):
    """A new network has gains of 1, biases of 0 and nearly even attention, which hide faults."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.dim() == 1:
                weight += 0.3 * torch.randn_like(weight)
            elif "attention" in name:
                weight *= 3
        model.embedding.bias[:3] = -30  # The compiled softmax leaves these out.
    return model


def error(actual, expected):
    return float((actual - expected).norm() / expected.norm().clamp(min=1e-3))


def assert_same_search(search, scorer, rules=RULES, options=()):
    """A beam finds what the plain one does, and a beam of 1 what greedy search does."""
    found = [*search(SOURCES, 3, 3, *options), *search(SOURCES, 1, 1, *options)]
    attends = isinstance(scorer, TranslationNetwork) and scorer.model.config.attention
    plain_search = BeamSearch(scorer, rules, attention=scorer.attention if attends else None)
    expected = plain_search(SOURCES, 3, 3, *options)
    expected += [[greedy_search(scorer, source, rules, *options)] for source in SOURCES]
    for ours, plain in zip(found, expected, strict=True):
        assert [x.tokens for x in ours] == [x.tokens for x in plain]
        assert [x.log_prob for x in ours] == pytest.approx([x.log_prob for x in plain], abs=2e-3)
        assert [x.score for x in ours] == pytest.approx([x.score for x in plain], abs=2e-3)
        for a, b in zip(ours, plain, strict=True):
            if b.weights is not None:
                assert a.weights == pytest.approx(b.weights, abs=1e-3)
                is_clear = b.weights[:, 0] > b.weights[:, 1] + 2e-3
                assert (a.positions[is_clear, 0] == b.positions[is_clear, 0]).all()
    fewer = search(SOURCES, 3, 2, *options)
    assert fewer == [hypotheses[:2] for hypotheses in found[: len(SOURCES)]]


def check_every_switch(library, cell):
    for index, values in enumerate(itertools.product([True, False], repeat=len(SWITCHES))):
        switches = dict(zip(SWITCHES, values, strict=True))
        shape = {"cell": cell, "layers": 3 - index % 3, "size": (24, 40)[index % 2]}
        if index % 8 < 2:  # The shape of formats 1 and 2.
            shape |= {"multi_step": False, "copying": False, "readout": "tanh"}
        model = perturbed(network(**shape, **switches))
        assert_same_search(compiled(model, library=library, rules=RULES), TranslationNetwork(model))


def check_rules(library):
    """One network that loves a word and the slots, and one that would end at once."""
    for favourites in ([280, FIRST_SLOT, FIRST_SLOT + 1], [EOS]):
        model = perturbed(network())
        model.embedding.bias.data[favourites] += 25
        assert_same_search(compiled(model, library=library, rules=RULES), TranslationNetwork(model))


def check_costs(library):
    """A network that loves a few words and the end, under each cost and under a constraint."""
    model, random = perturbed(network()), np.random.default_rng(0)
    model.embedding.bias.data[[EOS, FIRST_SLOT + 2, *range(280, 286)]] += 8
    model.embedding.bias.data[FIRST_SLOT + 2] += 4
    targets, chances = random.integers(280, 286, (300, 6)), -np.sort(-random.random((300, 6)))
    rules = replace(RULES, tables=CostTables.of(targets, chances, random.integers(1, 8, 300)))
    search, scorer = compiled(model, library=library, rules=rules), TranslationNetwork(model)
    for ranking in (
        Ranking(4, 0.5),
        Ranking(omission=2),
        Ranking(repetition=3),
        Ranking(9, 2, 1, 1),
    ):
        assert_same_search(search, scorer, rules, [ranking])
    for constraint in (
        Constraint(banned=(280, 281, 283)),
        Constraint((), (FIRST_SLOT, FIRST_SLOT + 2)),
    ):
        assert_same_search(search, scorer, rules, [Ranking(), constraint])


def guides_from(model, targets):
    """The states of these translations, for the first two sources. The third has none."""
    plain, tokens = TranslationNetwork(model), Sentences.of(targets * 2).with_end_tokens()
    readouts = plain.steps(
        Sentences.of([x for x in SOURCES[:2] for _ in targets]), Sentences.of(targets * 2)
    )
    rows = np.array([*range(len(tokens) // 2), *range(1, len(tokens))], np.int32)
    bounds = np.array([0, len(tokens) // 2, len(rows), len(rows)], np.int32)
    additions = 2 * np.random.default_rng(0).random((3, len(rows)), np.float32)
    states = as_states(np.concatenate([x for x, _ in readouts]))
    return Guides(tokens, states, bounds[:-1], bounds[1:], rows, *additions, Voting(offset=-8))


def check_guides(library):
    """Alone and in an ensemble, with tokens on the shortlist, off it, and never yet output."""
    models = [perturbed(network(size=size, vocabulary=340)) for size in (136, 24)]
    models[0].embedding.bias.data[300:] = models[1].embedding.bias.data[300:] = -30
    guides = guides_from(models[0], [[281, 330, 283, 281, 284], [330, 283, 286, 310]])
    for members, odds in ((models[:1], math.inf), (models, -math.inf)):
        shortcuts, counts = Shortcuts(0, math.inf, math.inf, odds), 1 * (np.arange(340) < 320)
        search = compiled(
            *members, library=library, rules=RULES, shortcuts=shortcuts, threads=1, counts=counts
        )
        scorer = WeightedSum([(TranslationNetwork(x), 1 / len(members)) for x in members])
        plain = BeamSearch(scorer, RULES, readouts=lambda x: TranslationNetwork.last_readouts(x[0]))
        found, expected = (
            x(SOURCES, 3, 3, Ranking(), Constraint(), guides) for x in (search, plain)
        )
        assert any(330 in x.tokens for x in found[0])
        for ours, theirs in zip(found, expected, strict=True):
            assert [x.tokens for x in ours] == [x.tokens for x in theirs]
            assert [x.score for x in ours] == pytest.approx([x.score for x in theirs], abs=2e-3)


def check_forcing(library):
    """More pairs than are read at once, of lengths in any order."""
    model, random = perturbed(network(size=24)), np.random.default_rng(0)
    sides = [
        Sentences.of([random.integers(275, 300, random.integers(1, 9)) for _ in range(60)])
        for _ in "st"
    ]
    ours, plain = (
        compiled(model, library=library, threads=1),
        ReferenceReader(TranslationNetwork(model)),
    )
    for (a, *steps), (b, *expected) in zip(ours.forced(*sides), plain.forced(*sides), strict=True):
        assert all(x == pytest.approx(y, abs=2e-3) for x, y in zip(steps, expected, strict=True))
        assert a.weights == pytest.approx(b.weights, abs=1e-3)
        is_clear = b.weights[:, 0] > b.weights[:, 1] + 2e-3
        assert (a.positions[is_clear, 0] == b.positions[is_clear, 0]).all()


def check_copying(library):
    """Tokens that were never output are copied: from the shortlist, and from the whole list."""
    model, counts = perturbed(network(vocabulary=340)), 1 * (np.arange(340) < 300)
    model.embedding.bias.data[300:] = -30
    model.embedding.bias.data[331] = 3
    model.decoder.pointer.query.weight.data *= 8
    sources = [[280, 330, 331, 330], [332, 331]]
    expected = BeamSearch(TranslationNetwork(model), RULES)(sources, 3, 3)
    assert any({330, 332} & {*x.tokens} for found in expected for x in found)
    for odds in (math.inf, -math.inf):
        shortcuts = Shortcuts(0, math.inf, math.inf, odds)
        search = compiled(model, library=library, rules=RULES, shortcuts=shortcuts, counts=counts)
        for ours, plain in zip(search(sources, 3, 3), expected, strict=True):
            assert [x.tokens for x in ours] == [x.tokens for x in plain]
            assert [x.score for x in ours] == pytest.approx([x.score for x in plain], abs=2e-3)


def check_ensemble(library):
    models = [network(size=24), network(size=40, cell="gru", layers=3, attention=False)]
    models = list(map(perturbed, models))
    scorer = WeightedSum([(TranslationNetwork(model), 0.5) for model in models])
    assert_same_search(compiled(*models, library=library, rules=RULES), scorer)


def check_fusion_with_networks(library):
    model = perturbed(network())
    for kind, more in [
        ("rnn", {"layers": 1}),
        ("rnn", {"layers": 2, "cell": "gru"}),
        ("window", {"layers": 2}),
    ]:
        config = LanguageModelConfig.of({"kind": kind, "order": 4})
        shape = NetworkConfig.of({"size": 20, "vocabulary": 300}, more)
        lm = perturbed(language_model(config, shape).eval())
        stored = StoredLanguageModel(config, shape, None, weights_of(lm))
        search = compiled(model, library=library, rules=RULES, lm=stored, lm_weight=0.7)
        scorer = WeightedSum([(TranslationNetwork(model), 1.0), (LanguageNetwork(lm), 0.7)])
        assert_same_search(search, scorer)


def check_fusion_with_ngrams(library):
    model, random = perturbed(network(copying=False)), np.random.default_rng(0)
    text = Sentences.of([random.integers(280, 288, size).tolist() for size in range(1, 20)])
    for smoothing, order in [
        ("kneser-ney", 4),
        ("stupid-backoff", 5),
        ("mle", 2),
        ("add-delta", 1),
    ]:
        config = LanguageModelConfig(kind="ngram", order=order, smoothing=smoothing)
        ngrams = estimate(text, 300, config)
        stored = SimpleNamespace(config=config, ngrams=lambda ngrams=ngrams: ngrams)
        search = compiled(model, library=library, rules=RULES, lm=stored, lm_weight=0.5)
        assert_same_search(search, WeightedSum([(TranslationNetwork(model), 1.0), (ngrams, 0.5)]))


def check_optimizer(arithmetic, tolerance):
    changes = []
    for each in (Arithmetic(arithmetic.device, "float32"), arithmetic):
        model = network(size=136, layers=1)  # Its matrices are split by rows, and by columns.
        optimizer = Optimizer(model, TrainingConfig(learning_rate=0.01), each)
        before = [weight.detach().clone() for weight in model.parameters()]
        for size in (1.0, 1e-3):  # The first is clipped, and the second is not.
            for weight in model.parameters():
                weight.grad = size * torch.randn_like(weight)
            optimizer.step(0.5, 0.3)
        changes.append([a.detach() - b for a, b in zip(model.parameters(), before, strict=True)])
    for expected, actual in zip(*changes, strict=True):
        assert error(actual, expected) < tolerance


# A model's settings, the weight of R-Drop, and whether the softmax is sampled.
TRAINING_CASES = [
    ({}, 0.0, False),
    ({"size": 40}, 2.0, True),
    ({"attention": False, "layers": 3}, 0.0, False),
    ({"separate_weights": False, "feed_summary": False}, 0.0, True),
    ({"cell": "gru"}, 0.0, False),
    ({"cell": "rnn"}, 0.0, False),
]


def check_gradients(arithmetic, tolerance, settings, r_drop, sampled):
    random = np.random.default_rng(0)
    source, previous, targets = (random.integers(4, 300, (5, n)) for n in (7, 6, 6))
    targets[:, ::2] = source[:, :3]  # These can be copied.
    source[1, 3:] = targets[2, 4:] = PAD
    sample = None
    if sampled:
        sample, targets = SoftmaxSampler(np.arange(300), 80).draw(targets, random)
    source, previous, targets = (
        torch.from_numpy(x).repeat(2, 1) for x in (source, previous, targets)
    )
    results = []
    for fast in (False, True):
        model = network(**settings).train()
        if arithmetic.precision == "float32":  # It would magnify the others' rounding.
            perturbed(model)
        set_dropout(model, 0.2)
        if fast:
            accelerate(model, arithmetic.kernels)
        loss = model.embedding.loss(model(source, previous), targets, 0.1, r_drop, sample)
        loss.backward()
        results.append([loss.detach(), *(p.grad for p in model.parameters() if p.grad is not None)])
    for expected, actual in zip(*results, strict=True):
        assert error(actual, expected) < tolerance

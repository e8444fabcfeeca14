import numpy as np
import pytest
import torch
from helpers import network

from nmt.datatypes import Sentences
from nmt.models.networks import TranslationNetwork
from nmt.tokens import BOS, EOS, PAD

SOURCES = Sentences.of([[280, 281, 280, 283], [284]])
TARGETS = Sentences.of([[280, 290, 283], [284, 284, 291]])


def test_each_step_has_a_distribution_and_agrees_with_teacher_forcing():
    model = network()
    model.decoder.pointer.query.weight.data *= 20
    scorer, totals = TranslationNetwork(model), np.zeros(4)
    state, previous = scorer.start(SOURCES, copies=2), np.full(4, BOS)
    for wanted in TARGETS.padded(last=EOS).repeat(2, 0).T:
        log_probs, state = scorer.step(previous, state)
        assert np.exp(log_probs).sum(1) == pytest.approx(1, abs=1e-5)
        totals, previous = totals + log_probs[np.arange(4), wanted], wanted
    assert totals == pytest.approx(scorer.log_probs(SOURCES, TARGETS).repeat(2), abs=1e-3)


def test_without_smoothing_the_loss_is_the_negative_log_probability():
    model, truth = network(), torch.from_numpy(TARGETS.padded(last=EOS))
    inputs = SOURCES.padded(last=EOS), TARGETS.padded(first=BOS)
    readout = model(*map(torch.from_numpy, inputs))
    assert not readout.copies.odds_of(torch.full_like(truth, PAD)).any()
    loss = model.embedding.loss(readout, truth).item()
    assert loss == pytest.approx(-TranslationNetwork(model).log_probs(SOURCES, TARGETS).sum())


@pytest.mark.parametrize(
    ("settings", "copies"), [({}, True), ({"copying": False}, False), ({"attention": False}, False)]
)
def test_a_token_that_the_softmax_rules_out_can_come_only_from_the_source(settings, copies):
    model = network(**settings)
    model.embedding.bias.data[280] = -50
    scorer = TranslationNetwork(model)
    log_probs, _ = scorer.step(np.full(2, BOS), scorer.start(SOURCES, copies=1))
    assert (log_probs[:, 280] > -10).tolist() == [copies, False]

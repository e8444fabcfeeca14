import pytest
import torch
from helpers import GERMAN, TINY

import nmt
from nmt.config import LanguageModelConfig
from nmt.models.cache import Cache

CONFIG = LanguageModelConfig(cache=5, cache_weight=0.3)


def test_it_is_a_distribution_that_sees_only_the_recent_past():
    torch.manual_seed(0)
    states, log_probs = torch.randn(12, 8), torch.randn(12, 4).log_softmax(1)
    targets = torch.tensor([3, 3, 3, 3, 3, 3, 0, 1, 2, 0, 1, 2])
    for time in range(1, 13):
        chances = []
        for word in range(4):
            tokens = torch.cat([targets[: time - 1], torch.tensor([word])])
            own = log_probs[range(time), tokens]
            chances.append(Cache(CONFIG).mix(states[:time], tokens, own)[-1].exp().item())
        assert sum(chances) == pytest.approx(1)
    assert chances[3] == pytest.approx(0.7 * log_probs[-1, 3].exp().item())
    cache, inputs = Cache(CONFIG), (states, targets, log_probs[range(12), targets])
    pieces = [cache.mix(*(x[at : at + 3] for x in inputs)) for at in range(0, 12, 3)]
    torch.testing.assert_close(torch.cat(pieces), Cache(CONFIG).mix(*inputs))


def test_it_helps_on_text_that_repeats_and_is_labelled(tmp_path):
    model = nmt.train_lm(GERMAN[:200], tmp_path, kind="rnn", cache=100, epochs=1, model=TINY)
    cached, plain = (model.evaluate(GERMAN[300:302] * 9, mode) for mode in (None, "stream"))
    assert (cached.mode, plain.mode) == ("stream+cache", "stream")
    assert cached.perplexity < plain.perplexity

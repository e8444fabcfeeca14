import itertools

import pytest
import torch
from helpers import SWITCHES, network

from nmt.config import ModelConfig
from nmt.errors import ConfigError
from nmt.store.weight_shapes import weight_shapes
from nmt.tokens import BOS, EOS, PAD

SOURCE = torch.tensor([[280, 281, 282, 283, EOS], [284, 285, EOS, PAD, PAD]])
PREVIOUS = torch.tensor([[BOS, 290, 291, 292], [BOS, 293, PAD, PAD]])


@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_every_combination_of_switches(cell, layers):
    for values in itertools.product([False, True], repeat=len(SWITCHES)):
        model = network(cell=cell, layers=layers, **dict(zip(SWITCHES, values, strict=True)))
        forced = model(SOURCE, PREVIOUS)
        alone = model(SOURCE[1:, :3], PREVIOUS[1:, :2])
        torch.testing.assert_close(forced.vectors[1:, :2], alone.vectors, atol=1e-4, rtol=0)
        state = model.encode(SOURCE)
        for t in range(PREVIOUS.size(1)):
            step, state = model.decode(PREVIOUS[:, t : t + 1], state)
            torch.testing.assert_close(step.vectors[:, 0], forced.vectors[:, t], atol=1e-4, rtol=0)
        model.embedding.loss(forced, PREVIOUS).backward()
        assert all(p.grad.any() for name, p in model.named_parameters() if "rnn" in name)
        shapes = {name: tuple(weight.shape) for name, weight in model.state_dict().items()}
        assert shapes == weight_shapes(model.config)


@pytest.mark.parametrize("feed", [True, False])
def test_the_summary_reaches_every_step_directly(feed):
    model = network(attention=False, feed_summary=feed)
    state, other = model.encode(SOURCE), model.encode(SOURCE.flip(0))
    for t in range(PREVIOUS.size(1)):
        _, swapped = model.decode(PREVIOUS[:, t : t + 1], state._replace(summary=other.summary))
        _, state = model.decode(PREVIOUS[:, t : t + 1], state)
        assert torch.equal(state.layers[0][0], swapped.layers[0][0]) != feed


def test_reversal_is_reading_the_reversed_source():
    turned = torch.tensor([[283, 282, 281, 280, EOS], [285, 284, EOS, PAD, PAD]])
    reversing, plain = (network(reverse_source=x, bidirectional=False) for x in (True, False))
    torch.testing.assert_close(reversing(SOURCE, PREVIOUS), plain(turned, PREVIOUS))
    assert not torch.allclose(reversing(SOURCE, PREVIOUS).vectors, plain(SOURCE, PREVIOUS).vectors)


@pytest.mark.parametrize("both", [True, False])
def test_only_a_bidirectional_encoder_sees_ahead(both):
    model = network(bidirectional=both, reverse_source=False)
    changed = SOURCE.clone()
    changed[0, 3] = 299
    first, second = (model.encode(x).memory.values[0, 0] for x in (SOURCE, changed))
    assert torch.equal(first, second) != both


@pytest.mark.parametrize("separate", [True, False])
def test_shared_weights_are_the_decoders(separate):
    model = network(separate_weights=separate)
    before = model.encode(SOURCE).summary
    model.decoder.layers[0].rnn.weight_hh_l0.data += 0.1
    assert torch.equal(before, model.encode(SOURCE).summary) == separate


def test_layers_stack_on_both_sides():
    model = network(layers=3)
    assert len(model.encoder.forwards) == len(model.encode(SOURCE).layers) == 3


def test_attention_sums_to_one_and_skips_padding():
    weights = network().attention_map(SOURCE, PREVIOUS)
    torch.testing.assert_close(weights.sum(2), torch.ones(2, 4))
    assert not weights[1, :, 3:].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": 15}, "even"),
        ({"size": 18}, "multiple"),
        ({"layres": 2}, "Did you mean --model.layers"),
        ({"cell": "lsmt"}, "Did you mean lstm"),
        ({"layers": 0}, "from 1 to 16"),
        ({"attention": "no"}, "true or false"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        ModelConfig.of(settings)

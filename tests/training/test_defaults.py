import pytest
from helpers import PAIRS, write_pairs

import nmt
from nmt.config import TrainingConfig
from nmt.training import step, translation


@pytest.mark.parametrize(
    ("training", "first", "last"),
    [({}, 0, 0.15), ({"dropout_limit": 0.02}, 0, 0.02), ({"dropout": 0.4}, 0.4, 0.4)],
)
def test_dropout_grows_to_its_limit_unless_it_is_fixed(
    monkeypatch, tmp_path, training, first, last
):
    rates = []
    monkeypatch.setattr(step, "set_dropout", lambda _, rate: rates.append(rate))
    files = write_pairs(tmp_path / "x", PAIRS[:60])
    nmt.train(files, tmp_path / "run", epochs=5, model={"size": 8}, training=training)
    assert rates == sorted(rates)
    assert (rates[0], rates[-1]) == (first, last)


@pytest.mark.parametrize(
    ("given", "epochs", "decay"), [(None, None, 0.1), (None, 15, 0.1), (None, 16, 0.2), (0, 16, 0)]
)
def test_a_long_run_decays_its_weights_faster(given, epochs, decay):
    config = TrainingConfig(batch_tokens=1000, weight_decay=given)
    assert translation.fill_defaults(config, 500_000, 4000, False, epochs).weight_decay == decay

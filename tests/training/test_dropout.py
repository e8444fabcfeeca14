import pytest
from helpers import PAIRS, write_pairs

import nmt
from nmt.training import step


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

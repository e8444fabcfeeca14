import pytest
import torch
from helpers import GERMAN, PAIRS

import nmt
from nmt.fast import arithmetic


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_autocast_trains_as_float32_does(tmp_path, monkeypatch, cell):
    """The path of GPUs and AMX processors. Without their instructions, torch emulates it."""
    monkeypatch.setattr(arithmetic, "_has_bfloat16", lambda _: True)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    for train, corpus, more in ((nmt.train, PAIRS, {}), (nmt.train_lm, GERMAN, {"kind": "rnn"})):
        found = []
        for precision in ("float32", "bfloat16"):
            options = {"training": {"precision": precision, "kernels": False}, **more}
            out = tmp_path / f"{train.__name__}-{precision}"
            model = train(corpus[:100], out, epochs=2, model={"size": 8, "cell": cell}, **options)
            found.append(model.results["valid"]["perplexity"])
        assert found[1] == pytest.approx(found[0], rel=0.05)
        assert found[1] != found[0]


def test_a_precision_that_the_device_lacks_is_refused(monkeypatch):
    monkeypatch.setattr(arithmetic, "_has_bfloat16", lambda _: False)
    with pytest.raises(nmt.ConfigError, match="float32"):
        arithmetic.Arithmetic.pick(torch.device("cpu"), "bfloat16", False)

"""Scores say when they flatter a model, or when it is of no use."""

from helpers import PAIRS, TINY, write_pairs

import nmt
from nmt.events import Note
from nmt.inference.diagnostics import worse_than_copying

DISTINCT = list(dict(PAIRS).items())


def trained(out, train, **more):
    events = []
    model = nmt.train(
        train,
        out,
        minutes=0.001,
        model=None if "init" in more else TINY,
        listener=events.append,
        **more,
    )
    return model, " ".join(x.text for x in events if isinstance(x, Note))


def test_pairs_that_a_model_trained_on_are_reported(cli, tmp_path):
    first, said = trained(tmp_path / "a", DISTINCT[:100], valid=DISTINCT[90:110])
    assert "Left out 10 training pairs" in said and first.results["pairs"] == 90
    assert "unusable" in said and "--init" in said
    cli("evaluate", tmp_path / "a", "--test", *write_pairs(tmp_path / "x", DISTINCT[83:103]))
    assert "trained on 7 of these 20 pairs" in cli.errors and "unusable" in cli.errors
    _, said = trained(tmp_path / "b", DISTINCT[200:300], init=tmp_path / "a", test=DISTINCT[:5])
    assert "--init was trained on 5 of the 5 test pairs" in said

    cli("report", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "x.html")
    assert "cannot be compared" in (tmp_path / "x.html").read_text("utf-8")
    assert "cannot be compared" not in (tmp_path / "a/report.html").read_text("utf-8")


def test_no_direction_trains_on_a_named_set(tmp_path):
    forward = write_pairs(tmp_path / "a", DISTINCT[:100])
    backward = write_pairs(tmp_path / "b", DISTINCT[100:200])[::-1]
    valid = write_pairs(tmp_path / "v", DISTINCT[100:120])
    model, _ = trained(tmp_path / "m", [*forward, *backward], valid=valid, multilingual=True)
    assert [x["pairs"] for x in model.results["directions"]] == [100, 76]


def test_overlap_that_cannot_be_removed_is_reported(tmp_path):
    model, said = trained(tmp_path / "a", DISTINCT[:50], valid=DISTINCT[:50])
    assert model.results["pairs"] == 50 and "flatters" in said


def test_a_model_is_unusable_below_copying():
    def scores(bleu, chrf):
        return {"bleu": bleu, "chrf": chrf, "baselines": {"copy": {"bleu": 2, "chrf": 20}}}

    assert worse_than_copying(scores(9, 19)) and worse_than_copying(scores(0.5, 30))
    assert not worse_than_copying(scores(1.5, 30))

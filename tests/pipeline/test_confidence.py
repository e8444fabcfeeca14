import json

import numpy as np
import pytest
from helpers import ENGLISH, GERMAN, snapshot, write_lines

import nmt
from nmt.datatypes import Translation
from nmt.pipeline.confidence import Calibration, Features


def outputs(count):
    """Outputs whose chrF depends on two features, with noise."""
    random = np.random.default_rng(0)
    rows = random.random((count, 2))
    found = [Translation("", features=Features(1, a, 2, 0, b, 0, 0, 0)) for a, b in rows]
    return found, 30 + rows @ [40, 30] + random.normal(0, 10, count)


def test_each_fifth_has_the_share_of_light_edits_that_it_promises():
    found, scores = outputs(30_000)
    fit = Calibration().fitted(found[:15_000], scores[:15_000])
    chances = np.array([fit.confidence(x.features) for x in found[15_000:]])
    fifths = np.array_split(chances.argsort(), 5)
    shares = [np.mean(scores[15_000:][rows] >= 70) for rows in fifths]
    assert shares == pytest.approx([chances[rows].mean() for rows in fifths], abs=0.05)
    assert shares[0] < 0.1 < 0.8 < shares[-1]


@pytest.mark.parametrize(("shift", "low", "high"), [(-70, 0, 0.05), (70, 0.95, 1)])
def test_a_model_that_is_never_or_always_right(shift, low, high):
    found, scores = outputs(300)
    fit = Calibration().fitted(found, np.clip(scores + shift, 0, 100))
    assert all(low <= fit.confidence(x.features) <= high for x in found)


def test_a_few_examples_change_nothing():
    assert Calibration().fitted(*outputs(20)) == Calibration()


@pytest.mark.parametrize(
    ("references", "count"), [(ENGLISH, "3 confident"), (GERMAN, "3 to check")]
)
def test_a_folder_with_no_fit_gets_one_from_its_pairs(cli, folder, tmp_path, references, count):
    source = write_lines(tmp_path / "in", GERMAN[:3])
    assert '"calibrated": false' in cli("translate", folder, source, "--json")
    assert "uncalibrated" in cli.errors

    rows = [{"source": a, "reference": b} for a, b in zip(GERMAN[:99], references, strict=False)]
    write_lines(folder / "valid.jsonl", map(json.dumps, rows))
    before = snapshot(folder)
    cli("translate", folder, source)
    assert count in cli.errors and "uncalibrated" not in cli.errors
    assert snapshot(folder) == before


def test_training_stores_the_fit(tmp_path):
    pairs = list(zip(GERMAN, ENGLISH, strict=True))
    nmt.train(
        pairs[:300], tmp_path, memory=False, valid=pairs[300:420], epochs=1, model={"size": 16}
    )
    ((best,),) = nmt.Translator.load(tmp_path).nbest(GERMAN[500:501], 1)
    assert best.calibrated and best.confidence > 0.9

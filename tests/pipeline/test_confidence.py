import numpy as np
import pytest

from nmt.datatypes import Translation
from nmt.pipeline.confidence import Calibration


def outputs(count):
    random = np.random.default_rng(0)
    scores, lengths = -random.exponential(0.4, count), random.integers(2, 12, count)
    return [Translation("", x, x * n) for x, n in zip(scores, lengths, strict=True)], random


def test_a_fit_recovers_the_true_chances():
    (found, random), truth = outputs(5000), Calibration(0.2, 1.5, 0.5)
    chances = [truth.confidence(x.log_prob, x.score) for x in found]
    fit = Calibration().fitted(found, random.random(len(found)) < chances)
    assert [fit.confidence(x.log_prob, x.score) for x in found] == pytest.approx(chances, abs=0.05)


def test_a_model_that_is_never_right_is_never_confident():
    found, _ = outputs(300)
    fit = Calibration().fitted(found, [False] * len(found))
    assert 0 <= fit.confidence(-1e6, -30) < fit.confidence(-0.3, -0.1) < 0.1


def test_no_examples_change_nothing():
    assert Calibration().fitted([], []) == Calibration()

import numpy as np
import pytest
import torch
from helpers import runnable
from kernel_checks import TRAINING_CASES, check_gradients, check_optimizer, error

from nmt.fast import loader
from nmt.fast.arithmetic import Arithmetic, training_kernels
from nmt.fast.autograd_functions import Kernels
from nmt.machine import torch_threads
from nmt.training.task import SoftmaxSampler

pytestmark = pytest.mark.kernels
TOLERANCE = {"float32": 1e-4, "int16": 2e-2, "bfloat16": 5e-2, "int8": 8e-2}


@pytest.fixture(params=list(TOLERANCE))
def arithmetic(request):
    if not runnable(request.param):
        pytest.skip(f"this processor has no kernels in {request.param}")
    kernels = training_kernels(request.param)
    assert isinstance(kernels, Kernels)
    return Arithmetic(torch.device("cpu"), request.param, kernels)


@pytest.mark.parametrize("threads", [1, 3])
def test_products_of_every_shape_and_layout(arithmetic, threads):
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    for m, n, k in [
        (1, 1, 1),
        (7, 33, 1100),
        (600, 530, 3),
        *random.integers(1, 200, (12, 3)).tolist(),
    ]:
        a = torch.randn(m, k) if random.random() < 0.5 else torch.randn(k, m).T
        b = torch.randn(k, n) if random.random() < 0.5 else torch.randn(n, k).T
        start = [None, torch.randn(n), torch.randn(m, n)][random.integers(3)]
        expected = a @ b + (0 if start is None else start)
        for build in runnable(arithmetic.precision):
            with torch_threads(threads):
                actual = Kernels(loader.library(build)).product(a, b, start)
            assert error(actual, expected) < TOLERANCE[arithmetic.precision] / 2


def test_the_largest_sums_do_not_overflow(arithmetic):
    """Each row meets itself and its opposite, with all its weight in any number of places."""
    places = torch.arange(600)
    rows = [places < n for n in range(1, 300)] + [(places < n) & (places % 4 < 2) for n in (8, 64)]
    x = torch.stack(rows).float()
    both = torch.cat([x, -x])
    for a in (both, both.T.contiguous().T):
        actual = arithmetic.kernels.product(a, a.T)
        assert torch.allclose(actual, a @ a.T, rtol=0.04)


def test_the_optimiser_equals_the_plain_one(arithmetic):
    check_optimizer(arithmetic, 1e-3 if arithmetic.precision == "float32" else 0.05)


@pytest.mark.parametrize("case", TRAINING_CASES)
def test_loss_and_gradients_equal_the_plain_path(arithmetic, case):
    check_gradients(arithmetic, TOLERANCE[arithmetic.precision], *case)


def test_the_sampled_denominator_is_unbiased():
    random = np.random.default_rng(0)
    sampler, masses = SoftmaxSampler(np.arange(200), 40), random.random(200)
    draws = (sampler.draw(np.array([[5, 7]]), random)[0] for _ in range(2000))
    sums = [(masses[tokens] / np.exp(logs.numpy())).sum() for tokens, logs in draws]
    assert np.mean(sums) == pytest.approx(masses.sum(), rel=0.02)

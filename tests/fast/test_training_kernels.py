import numpy as np
import pytest
import torch
from helpers import network, runnable

from nmt.config import TrainingConfig
from nmt.fast import native
from nmt.fast.arithmetic import Arithmetic, training_kernels
from nmt.fast.functions import Kernels
from nmt.fast.modules import accelerate
from nmt.machine import torch_threads
from nmt.models.layers import set_dropout
from nmt.text.symbols import PAD
from nmt.training.optimizer import Optimizer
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


def error(actual, expected):
    return float((actual - expected).norm() / expected.norm().clamp(min=1e-3))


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
                actual = Kernels(native.library(build)).product(a, b, start)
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
    changes = []
    for own in (Arithmetic(arithmetic.device, "float32"), arithmetic):
        model = network(size=136, layers=1)  # Its matrices are cut by rows, and by columns.
        optimizer = Optimizer(model, TrainingConfig(learning_rate=0.01), own)
        before = [weight.detach().clone() for weight in model.parameters()]
        for size in (1.0, 1e-4):  # The first is clipped, and the second is not.
            for weight in model.parameters():
                weight.grad = size * torch.randn_like(weight)
            optimizer.step(0.5, 0.3)
        changes.append([a.detach() - b for a, b in zip(model.parameters(), before, strict=True)])
    for expected, actual in zip(*changes, strict=True):
        assert error(actual, expected) < 0.05


@pytest.mark.parametrize(
    ("settings", "r_drop", "sampled"),
    [
        ({}, 0.0, False),
        ({"size": 40}, 2.0, True),
        ({"attention": False, "layers": 3}, 0.0, False),
        ({"separate_weights": False, "feed_summary": False}, 0.0, True),
        ({"cell": "gru"}, 0.0, False),
        ({"cell": "rnn"}, 0.0, False),
    ],
)
def test_loss_and_gradients_equal_the_plain_path(arithmetic, settings, r_drop, sampled):
    random = np.random.default_rng(0)
    source, previous, targets = (random.integers(4, 300, (5, n)) for n in (7, 6, 6))
    source[1, 3:] = targets[2, 4:] = PAD
    sample = None
    if sampled:
        sample, targets = SoftmaxSampler(np.arange(300), 80).draw(targets, random)
    source, previous, targets = (
        torch.from_numpy(x).repeat(2, 1) for x in (source, previous, targets)
    )
    results = []
    for fast in (False, True):
        model = network(**settings).train()
        set_dropout(model, 0.2)
        if fast:
            accelerate(model, arithmetic.kernels)
        loss = model.embedding.loss(model(source, previous), targets, 0.1, r_drop, sample)
        loss.backward()
        results.append([loss.detach(), *(p.grad for p in model.parameters() if p.grad is not None)])
    for expected, actual in zip(*results, strict=True):
        assert error(actual, expected) < TOLERANCE[arithmetic.precision]


def test_the_sampled_denominator_is_unbiased():
    random = np.random.default_rng(0)
    sampler, masses = SoftmaxSampler(np.arange(200), 40), random.random(200)
    draws = (sampler.draw(np.array([[5, 7]]), random)[0] for _ in range(2000))
    sums = [(masses[tokens] / np.exp(logs.numpy())).sum() for tokens, logs in draws]
    assert np.mean(sums) == pytest.approx(masses.sum(), rel=0.02)

import numpy as np
import pytest
import torch
from helpers import network

from nmt.fast.arithmetic import Arithmetic, training_kernels
from nmt.fast.functions import Kernels
from nmt.fast.modules import accelerate
from nmt.machine import torch_threads
from nmt.models.layers import set_dropout
from nmt.text.symbols import PAD
from nmt.training.task import SoftmaxSampler

pytestmark = pytest.mark.kernels
TOLERANCE = {"float32": 1e-4, "int16": 2e-2, "bfloat16": 5e-2}


@pytest.fixture(params=["float32", "int16", "bfloat16"])
def arithmetic(request):
    if request.param == "bfloat16" and not torch.cpu._is_avx512_bf16_supported():  # noqa: SLF001
        pytest.skip("this processor has no bfloat16")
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
        with torch_threads(threads):
            actual = arithmetic.kernels.product(a, b, start)
        assert (
            error(actual, a @ b + (0 if start is None else start)) < TOLERANCE[arithmetic.precision]
        )


@pytest.mark.parametrize(
    ("settings", "r_drop", "sampled"),
    [
        ({}, 0.0, False),
        ({"size": 40}, 2.0, True),
        ({"attention": False, "layers": 3}, 0.0, False),
        ({"separate_weights": False, "feed_summary": False}, 0.0, True),
        ({"cell": "gru"}, 0.0, False),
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

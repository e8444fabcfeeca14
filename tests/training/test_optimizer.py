import pytest
import torch

from nmt.config import TrainingConfig
from nmt.fast.arithmetic import Arithmetic
from nmt.training.optimizer import Optimizer
from nmt.training.schedule import Schedule, rate_share


@pytest.fixture(params=[False, True], ids=["torch", "kernels"])
def direction(request):
    """The way that a first step goes for a gradient, at the scale of an orthogonal matrix."""

    def step(gradient):
        model = torch.nn.Linear(*gradient.shape[::-1], bias=False)
        model.weight.data.zero_()
        model.weight.grad = gradient.contiguous().clone()
        arithmetic = Arithmetic.pick(torch.device("cpu"), "auto", request.param)
        Optimizer(model, TrainingConfig(learning_rate=1.0), arithmetic).step(1.0, 0.0)
        return -model.weight.data / (0.2 * max(gradient.shape) ** 0.5)

    return step


def test_singular_values_come_close_to_one_and_vectors_stay(direction):
    torch.manual_seed(0)
    wide = torch.randn(16, 60) * torch.logspace(0, -1, 16)[:, None]
    for x in (wide, wide.T):
        u, _, v = torch.linalg.svd(x, full_matrices=False)
        assert torch.linalg.matrix_norm(direction(x) - u @ v, 2) < 0.35
    assert not direction(torch.zeros(4, 4)).any()


def test_a_gradient_of_low_rank_does_not_blow_up(direction):
    torch.manual_seed(0)
    for rank in (1, 3):
        x = torch.randn(128, rank) @ torch.randn(rank, 1024)
        assert 0.6 < torch.linalg.matrix_norm(direction(x), 2) < 1.35
        assert 0.6 < torch.linalg.matrix_norm(direction(x.T), 2) < 1.35


def test_the_rate_warms_up_and_anneals():
    assert rate_share(0, 0, 3) < 0.01
    assert rate_share(300, 0.3, 3) == 1
    assert rate_share(700, 0.7, 3) == pytest.approx(0.5)


def test_a_long_run_has_a_longer_low_tail():
    assert rate_share(300, 0.3, 12) == pytest.approx(1)
    assert rate_share(475, 0.475, 12) == rate_share(475, 0.475, 40) == pytest.approx(0.5)
    assert rate_share(700, 0.7, 12) < rate_share(700, 0.7, 9) < rate_share(700, 0.7, 6)
    assert rate_share(1000, 1, 12) == 0


def test_on_the_clock_the_run_ends_in_time(monkeypatch):
    now, fraction, fractions = [10.0], 0.0, []
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    schedule = Schedule(None, 60, started=0, reserve=5)
    while fraction < 1:
        now[0] += 0.5
        fractions.append(fraction := schedule.advance(fraction, len(fractions), 0.5))
    assert 54 <= now[0] <= 55
    assert fractions[44] == pytest.approx(0.5)

import pytest
import torch

from nmt.fast.arithmetic import Arithmetic
from nmt.training.optimizer import orthogonalize
from nmt.training.schedule import Schedule, rate_share


@pytest.fixture(params=[False, True], ids=["torch", "kernels"])
def products(request):
    return Arithmetic.pick(torch.device("cpu"), "auto", request.param).batch_products()


def test_singular_values_come_close_to_one_and_vectors_stay(products):
    torch.manual_seed(0)
    x = torch.randn(3, 16, 60) * torch.logspace(0, -1, 16)[:, None]
    u, _, v = torch.linalg.svd(x, full_matrices=False)
    for layout in (x, x.mT.contiguous().mT):
        assert torch.linalg.matrix_norm(orthogonalize(layout, *products) - u @ v, 2).max() < 0.35
    assert not orthogonalize(torch.zeros(1, 4, 4), *products).any()


def test_a_gradient_of_low_rank_does_not_blow_up(products):
    torch.manual_seed(0)
    for rank in (1, 3):
        x = torch.randn(4, 128, rank) @ torch.randn(4, rank, 1024)
        assert torch.linalg.matrix_norm(orthogonalize(x, *products), 2).max() < 1.35


def test_the_rate_warms_up_and_anneals():
    assert rate_share(0, 0) < 0.01
    assert rate_share(300, 0.3) == 1
    assert rate_share(700, 0.7) == pytest.approx(0.5)


def test_on_the_clock_the_run_ends_in_time(monkeypatch):
    now, fraction, fractions = [10.0], 0.0, []
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    schedule = Schedule(None, 60, started=0, reserve=5)
    while fraction < 1:
        now[0] += 0.5
        fractions.append(fraction := schedule.advance(fraction, len(fractions), 0.5))
    assert 54 <= now[0] <= 55
    assert fractions[44] == pytest.approx(0.5)

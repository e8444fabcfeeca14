import pytest
import torch

from nmt.training.token_optimizer import TokenOptimizer

ONE = torch.tensor(1.0)


def test_a_sparse_gradient_gives_the_steps_of_a_dense_one():
    torch.manual_seed(0)
    dense, sparse = (TokenOptimizer(torch.ones(9, 4)) for _ in range(2))
    for _ in range(5):
        gradient = torch.randn(9, 4) * (torch.rand(9, 1) < 0.5)
        sparse.step(gradient.to_sparse(1), ONE / 2, 0.1)
        dense.step(gradient / 2, ONE, 0.1)
    assert (dense.weight != 1).any()
    torch.testing.assert_close(sparse.weight, dense.weight)


def test_a_rare_token_is_not_moved_far_by_tiny_gradients():
    optimizer = TokenOptimizer(torch.zeros(3, 2))
    optimizer.step(torch.tensor([[3.0, -1.0], [0, 0], [0, 0]]), ONE, 0.1)
    first = optimizer.weight[0].clone()
    assert first[0] == pytest.approx(-3 * first[1])
    assert first.square().mean().sqrt() == pytest.approx(0.1, rel=1e-3)
    for _ in range(500):
        optimizer.step(torch.tensor([[0, 1e-5], [0, 0], [0, 0]]), ONE, 0.1)
    assert (optimizer.weight[0] - first).norm() < 0.05 * first.norm()
    assert not optimizer.weight[1:].any()

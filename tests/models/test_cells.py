import pytest
import torch

from nmt.fast.arithmetic import training_kernels
from nmt.fast.kernel_modules import accelerate
from nmt.models.cells import Weights, lstm_step, unroll
from nmt.models.layers import Recurrent


@pytest.mark.parametrize("compiled", [False, pytest.param(True, marks=pytest.mark.kernels)])
@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_fused_layers_give_the_plain_steps_states_and_gradients(cell, compiled):
    torch.manual_seed(0)
    layer = Recurrent(cell, 5, 7)
    if compiled:
        accelerate(layer, training_kernels("float32"))
    x, probe = torch.randn(3, 9, 5, requires_grad=True), torch.randn(3, 9, 7)
    state = tuple(torch.randn(3, 7, requires_grad=True) for _ in layer.start(x))
    weights = Weights(*layer.rnn.parameters())
    results = []
    for outputs, last in (layer(x, state), unroll(cell, x, state, weights)):
        gradients = torch.autograd.grad((outputs * probe).sum(), [x, *state, *weights])
        results.append([outputs, *last, *gradients])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_an_lstm_that_neither_writes_nor_forgets_keeps_its_cell():
    gates = torch.tensor([-50.0, 50.0, 1.0, 50.0])
    weights = Weights(torch.zeros(4, 1), torch.zeros(4, 1), gates, torch.zeros(4))
    h, c = lstm_step(torch.ones(1, 1), (torch.ones(1, 1), torch.full((1, 1), 0.5)), weights)
    assert (c.item(), h.item()) == pytest.approx((0.5, 0.462117))

"""How much of a gradient survives backpropagation through time, in each kind of cell.

Each untrained cell reads 40 random vectors, and the loss depends on its last state alone. The table
gives the norm of the loss's gradient at earlier inputs, relative to that at the last one.
"""

import torch

from nmt.models.cells import Weights, unroll

SIZE, TIME, STEPS_BACK = 64, 41, (1, 5, 10, 20, 40)
GATES = {"rnn": 1, "gru": 3, "lstm": 4}


def surviving(cell, scale=1.0, keep=0.0):
    """`scale` multiplies W. `keep` is the bias of a GRU's update gate, or an LSTM's forget gate."""
    torch.manual_seed(0)
    U, W = torch.randn(2, GATES[cell] * SIZE, SIZE) / SIZE**0.5
    bias = torch.zeros(GATES[cell] * SIZE)
    bias[SIZE : 2 * SIZE] = keep
    x = torch.randn(32, TIME, SIZE, requires_grad=True)
    start = (torch.zeros(32, SIZE),) * (2 if cell == "lstm" else 1)
    outputs, _ = unroll(cell, x, start, Weights(U, scale * W, bias, torch.zeros_like(bias)))
    outputs[:, -1].sum().backward()
    norms = x.grad.norm(dim=(0, 2))
    return [float(norms[-1 - back] / norms[-1]) for back in STEPS_BACK]


if __name__ == "__main__":
    rows = {
        "plain RNN": surviving("rnn"),
        "plain RNN, W four times as large": surviving("rnn", scale=4),
        "GRU, update gate open": surviving("gru", keep=3),
        "LSTM, forget gate open": surviving("lstm", keep=3),
    }
    print(f"{'steps back':34}", *(f"{back:>8}" for back in STEPS_BACK))
    for title, shares in rows.items():
        print(f"{title:34}", *(f"{share:8.2g}" for share in shares))

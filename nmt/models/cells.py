"""One time step of each recurrent cell, as a lecture writes it.

x is the input, [batch, inputs], and h the hidden state, [batch, size]. σ is the logistic function
and ⊙ the elementwise product. Each gate has its own rows of U, W and the biases, in torch's order.

Models run fused versions of these steps over a whole sentence in one call: torch's own in
layers.py, and compiled ones in nmt/fast. Tests hold each of those to this file.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from nmt.config import Cell

# One layer's memory, each [batch, size]: (h,) for a GRU or a plain RNN, (h, c) for an LSTM.
State = tuple[Tensor, ...]


class Weights(NamedTuple):
    U: Tensor  # [gates · size, inputs], reads x
    W: Tensor  # [gates · size, size], reads h
    b_x: Tensor  # [gates · size]
    b_h: Tensor  # [gates · size]


def rnn_step(x: Tensor, state: State, weights: Weights) -> State:
    """h(t) = tanh(U x(t) + W h(t-1) + b)

    Every step multiplies the gradient by W again, so over many steps it vanishes or explodes.
    """
    (h,), (U, W, b_x, b_h) = state, weights
    return (torch.tanh(x @ U.T + b_x + h @ W.T + b_h),)


def gru_step(x: Tensor, state: State, weights: Weights) -> State:
    """The gated recurrent unit (Cho et al., 2014). Where z is near 1, h passes on unchanged.

    r = σ(U_r x(t) + W_r h(t-1) + b_r)                  reset: how much of the past to read
    z = σ(U_z x(t) + W_z h(t-1) + b_z)                  update: how much of the past to keep
    n = tanh(U_n x(t) + b_xn + r ⊙ (W_n h(t-1) + b_hn))   the candidate
    h(t) = z ⊙ h(t-1) + (1 - z) ⊙ n
    """
    (h,), (U, W, b_x, b_h) = state, weights
    x_reset, x_update, x_candidate = (x @ U.T + b_x).chunk(3, dim=1)
    h_reset, h_update, h_candidate = (h @ W.T + b_h).chunk(3, dim=1)
    reset = torch.sigmoid(x_reset + h_reset)
    update = torch.sigmoid(x_update + h_update)
    candidate = torch.tanh(x_candidate + reset * h_candidate)
    return (update * h + (1 - update) * candidate,)


def lstm_step(x: Tensor, state: State, weights: Weights) -> State:
    """Long short-term memory (Hochreiter and Schmidhuber, 1997). The cell c is only added to.

    i = σ(U_i x(t) + W_i h(t-1) + b_i)       input: how much to write
    f = σ(U_f x(t) + W_f h(t-1) + b_f)       forget: how much of the cell to keep
    g = tanh(U_g x(t) + W_g h(t-1) + b_g)    the candidate
    o = σ(U_o x(t) + W_o h(t-1) + b_o)       output: how much of the cell to show
    c(t) = f ⊙ c(t-1) + i ⊙ g
    h(t) = o ⊙ tanh(c(t))
    """
    (h, c), (U, W, b_x, b_h) = state, weights
    i, f, g, o = (x @ U.T + b_x + h @ W.T + b_h).chunk(4, dim=1)
    c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
    return torch.sigmoid(o) * torch.tanh(c), c


STEPS: dict[Cell, Callable[[Tensor, State, Weights], State]] = {
    "rnn": rnn_step,
    "gru": gru_step,
    "lstm": lstm_step,
}


def unroll(cell: Cell, x: Tensor, state: State, weights: Weights) -> tuple[Tensor, State]:
    """The same weights at every step of x: [batch, time, inputs].

    Gives every h(t) as [batch, time, size], and the state after the last step.
    """
    outputs = []
    for x_t in x.unbind(1):
        state = STEPS[cell](x_t, state, weights)
        outputs.append(state[0])
    return torch.stack(outputs, dim=1), state

"""The optimiser for the embedding: RMSProp with one step size for each token's whole vector.

A rare token has a real gradient once in thousands of updates, and a tiny one in between. AdamW has
forgotten the first by then, and blows the second up to a full step. Here a row's mean square is
remembered for far longer, and the row moves along its gradient, so only the rows that an update
has touched need any work.
"""

import torch
from torch import Tensor

# The mean square is of about the last thousand updates.
_FORGETTING = 0.001
# Each row's mean square has this multiple of their median added, which calms the rarest tokens.
_FLOOR = 1.0


class TokenOptimizer:
    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self.state = {
            "row_squares": weight.new_zeros(len(weight)),
            "row_steps": weight.new_zeros(()),
        }

    def step(self, gradient: Tensor, clip: Tensor, rate: float) -> None:
        """The gradient is multiplied by `clip`. It is used up, and coalesced if it is sparse."""
        squares, steps = self.state["row_squares"], self.state["row_steps"].add_(1)
        values = gradient.values() if gradient.is_sparse else gradient
        rows = gradient.indices()[0] if gradient.is_sparse else slice(None)
        lengths = torch.linalg.vector_norm(values, dim=1) * clip
        squares.mul_(1 - _FORGETTING)
        squares[rows] += _FORGETTING / values.size(1) * lengths.square()
        means = (squares[rows] + _FLOOR * squares.median()) / (1 - (1 - _FORGETTING) ** steps)
        factors = (-rate * clip / (means + 1e-20).sqrt())[:, None]
        if isinstance(rows, Tensor):
            self.weight.index_add_(0, rows, values.mul_(factors))
        else:
            self.weight.addcmul_(values, factors)

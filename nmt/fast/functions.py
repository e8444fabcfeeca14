"""The training kernels as differentiable torch functions on float32 CPU tensors."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from nmt.fast import native

_LOGITS_PER_CHUNK = 1 << 22


class Kernels:
    """One build of kernels/training.c."""

    def __init__(self, library: native.Library) -> None:
        self._library = library

    def run(self, name: str, *arguments: Any) -> None:
        self._library.call(name, torch.get_num_threads(), *arguments)

    def product(
        self, a: Tensor, b: Tensor, start: Tensor | None = None, out: Tensor | None = None
    ) -> Tensor:
        """start + a @ b, where `start` is a bias or a matrix and may be `out` itself."""
        a, b = (x if 1 in x.stride() else x.contiguous() for x in (a, b))
        (m, k), n = a.shape, b.size(1)
        out = a.new_empty(m, n) if out is None else out
        start_row = start.stride(0) if start is not None and start.dim() == 2 else 0
        operands = (a, *a.stride(), b, *b.stride(), start, start_row, out, out.stride(0))
        self.run("product", m, n, k, *operands)
        return out

    def bmm(self, a: Tensor, b: Tensor) -> Tensor:
        """a @ b for [count, m, k] and [count, k, n]."""
        a, b = (x if 1 in x.stride()[1:] else x.contiguous() for x in (a, b))
        out = a.new_empty(*a.shape[:2], b.size(2))
        self.run("products", *out.shape, a.size(2), a, *a.stride(), b, *b.stride(), out)
        return out


class Linear(Function):
    """x Wᵀ + b."""

    @staticmethod
    def forward(ctx: Any, kernels: Kernels, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        rows = x.flatten(0, -2)
        ctx.kernels = kernels
        ctx.save_for_backward(rows, weight)
        return kernels.product(rows, weight.T, bias).unflatten(0, x.shape[:-1])

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        rows, weight = ctx.saved_tensors
        d_rows = d_out.flatten(0, -2)
        d_x = ctx.kernels.product(d_rows, weight).unflatten(0, d_out.shape[:-1])
        d_bias = d_rows.sum(0) if ctx.needs_input_grad[3] else None
        return None, d_x, ctx.kernels.product(d_rows.T, rows), d_bias


class Lstm(Function):
    """A whole LSTM layer: every h(t), and the last cell state, which carries no gradient.

    x: [batch, time, inputs]. constant: [batch, 4 size], added to the gates at every step.
    """

    @staticmethod
    def forward(ctx: Any, kernels: Kernels, x: Tensor, w_input: Tensor, *rest: Tensor) -> Any:
        constant, w_hidden, h0, c0 = (tensor.contiguous() for tensor in rest)
        shape = (*x.shape[:2], h0.size(1))
        rows = x.flatten(0, 1)
        gates = kernels.product(rows, w_input.T)
        before, h, c = (x.new_empty(shape) for _ in range(3))
        kernels.run("lstm_forward", *shape, gates, constant, w_hidden, h0, c0, before, h, c)
        ctx.kernels = kernels
        ctx.save_for_backward(rows, w_input, w_hidden, c0, gates, before, c)
        last = c[:, -1].clone()
        ctx.mark_non_differentiable(last)
        return h, last

    @staticmethod
    def backward(ctx: Any, d_h: Tensor, _: Tensor) -> Any:
        rows, w_input, w_hidden, c0, gates, before, c = ctx.saved_tensors
        product = ctx.kernels.product
        d_constant = c.new_zeros(len(c), gates.size(1))
        d_h0, d_c0 = torch.zeros_like(c0), torch.zeros_like(c0)
        known = (gates, w_hidden, c0, c, d_h.contiguous())
        ctx.kernels.run("lstm_backward", *c.shape, *known, d_constant, d_h0, d_c0)
        d_x = product(gates, w_input).unflatten(0, c.shape[:2])
        d_hidden = product(gates.T, before.flatten(0, 1))
        return None, d_x, product(gates.T, rows), d_constant, d_hidden, d_h0, d_c0


class Attend(Function):
    """Multi-head attention over each row's first `lengths` source positions."""

    @staticmethod
    def forward(ctx: Any, kernels: Kernels, heads: int, *tensors: Tensor) -> Any:
        lengths, queries, keys, values = (tensor.contiguous() for tensor in tensors)
        (batch, time, size), source = queries.shape, keys.size(1)
        ctx.kernels, ctx.sizes = kernels, (batch, time, source, size, heads)
        saved = (lengths, queries, keys, values, queries.new_empty(batch, time, heads, source))
        context = torch.zeros_like(queries)
        kernels.run("attention_forward", *ctx.sizes, *saved, context)
        ctx.save_for_backward(*saved)
        return context

    @staticmethod
    def backward(ctx: Any, d_context: Tensor) -> Any:
        saved = ctx.saved_tensors
        gradients = [torch.zeros_like(tensor) for tensor in saved[1:4]]
        known = (*saved, d_context.contiguous())
        ctx.kernels.run("attention_backward", *ctx.sizes, *known, *gradients)
        return None, None, None, *gradients


class OutputLoss(Function):
    """The output layer and its loss, a chunk of rows at a time.

    Gradients are taken at once, so the logits of a whole batch never exist together.
    """

    @staticmethod
    def forward(
        ctx: Any,
        kernels: Kernels,
        states: Tensor,
        weight: Tensor,
        bias: Tensor,
        targets: Tensor,
        smoothing: float,
        r_drop: float,
    ) -> Any:
        count, vocabulary = len(states), len(weight)
        chunks = -(-count // max(384, _LOGITS_PER_CHUNK // vocabulary))
        step = 2 * -(-count // (2 * chunks))  # Even, so that R-Drop's pairs stay together.
        buffer, losses = states.new_empty(step, vocabulary), states.new_empty(count)
        d_states, d_weight = torch.empty_like(states), torch.empty_like(weight)
        d_bias = torch.zeros_like(bias)
        for first in range(0, count, step):
            rows = slice(first, first + step)
            x = states[rows]
            logits = kernels.product(x, weight.T, bias, buffer[: len(x)])
            settings = (float(smoothing), float(r_drop))
            kernels.run(
                "cross_entropy", len(x), vocabulary, logits, targets[rows], *settings, losses[rows]
            )
            kernels.product(logits, weight, out=d_states[rows])
            kernels.product(logits.T, x, d_weight if first else None, d_weight)
            d_bias += logits.sum(0)
        ctx.gradients = (d_states, d_weight, d_bias)
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> Any:
        return None, *(gradient.mul_(d_loss) for gradient in ctx.gradients), None, None, None

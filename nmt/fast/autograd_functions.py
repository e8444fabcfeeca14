"""The training kernels as differentiable torch functions on float32 CPU tensors."""

import ctypes
import functools
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import Function

from nmt.fast.bindings import Fields, Library, Structure

_LOGITS_PER_CHUNK = 1 << 22
_WIDEST_VECTOR = 16  # Floats.


@functools.cache
def _parallel_for() -> int:
    """The address of the function that runs a loop on torch's threads."""
    folder = Path(torch.__file__).with_name("lib")
    names = ("libtorch_cpu.so", "libtorch_cpu.dylib", "torch_cpu.dll")
    path = next((folder / name for name in names if (folder / name).exists()), None)
    # A torch that keeps its libraries elsewhere is reached through its extension module.
    function = ctypes.CDLL(str(path or torch._C.__file__)).torch_parallel_for  # noqa: SLF001
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@functools.cache
def _threads(count: int) -> Structure:
    return Structure("Threads", {"count": count, "parallel_for": _parallel_for()})


class Kernels:
    """One build of kernels/training.c. Where it has 8 bits, `fine` is one with more."""

    def __init__(self, library: Library, fine: "Kernels | None" = None) -> None:
        self._library, self.fine = library, fine or self

    def run(self, name: str, fields: Fields) -> None:
        self._library.run(name, _threads(torch.get_num_threads()), fields)

    def product(
        self, a: Tensor, b: Tensor, start: Tensor | None = None, out: Tensor | None = None
    ) -> Tensor:
        """start + a @ b, where `start` is a bias or a matrix and may be `out` itself."""
        a, b = (x if 1 in x.stride() else x.contiguous() for x in (a, b))
        out = a.new_empty(a.size(0), b.size(1)) if out is None else out
        start_row = start.stride(0) if start is not None and start.dim() == 2 else 0
        (m, k), (a_m, a_k), (b_k, b_n) = a.shape, a.stride(), b.stride()
        fields = {"m": m, "n": b.size(1), "k": k, "a": a, "a_m": a_m, "a_k": a_k}
        fields |= {"b": b, "b_k": b_k, "b_n": b_n, "start": start, "start_row": start_row}
        self.run("product", fields | {"c": out, "c_row": out.stride(0)})
        return out

    @property
    def product_function(self) -> Any:
        """The C function behind `product`, so that another build can call it."""
        return self._library.constants.product

    def sum_rows(self, x: Tensor, start: Tensor | None = None) -> Tensor:
        """x.sum(0) for a matrix, added into `start`."""
        sums = x.new_zeros(x.size(1)) if start is None else start
        rows = x.contiguous()
        self.run("add_rows", {"rows": x.size(0), "n": x.size(1), "x": rows, "sums": sums})
        return sums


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
        d_bias = ctx.kernels.sum_rows(d_rows) if ctx.needs_input_grad[3] else None
        return None, d_x, ctx.kernels.product(d_rows.T, rows), d_bias


class Recur(Function):
    """A whole recurrent layer: every h(t), and the last cell state, which carries no gradient.

    x: [batch, time, inputs]. `constant` is added to the gates at every step: [gates · size], or
    that for each sentence. Only a GRU has a `hidden_bias`.
    """

    @staticmethod
    def forward(
        ctx: Any,
        kernels: Kernels,
        x: Tensor,
        w_input: Tensor,
        hidden_bias: Tensor | None,
        *rest: Tensor,
    ) -> Any:
        constant, weight, h0, c0 = (tensor.contiguous() for tensor in rest)
        (batch, time, _), (wide, size) = x.shape, weight.shape
        rows = x.flatten(0, 1)
        gates = kernels.product(rows, w_input.T)
        fields: Fields = {"cell": wide // size, "batch": batch, "time": time, "size": size}
        fields |= {"constant_row": wide if constant.dim() == 2 else 0, "weight": weight, "c0": c0}
        fields |= {
            "gates": gates,
            "from_h": gates if hidden_bias is None else torch.empty_like(gates),
        }
        before, h, c = (x.new_empty(batch, time, size) for _ in range(3))
        given = {"constant": constant, "hidden_bias": hidden_bias, "h0": h0}
        kernels.run("recur_forward", fields | given | {"before": before, "h": h, "c": c})
        ctx.kernels, ctx.fields = kernels, fields | {"c": c}
        ctx.save_for_backward(rows, w_input, before)
        last = c[:, -1].clone()
        ctx.mark_non_differentiable(last)
        return h, last

    @staticmethod
    def backward(ctx: Any, d_h: Tensor, _: Tensor) -> Any:
        (rows, w_input, before), kernels, fields = ctx.saved_tensors, ctx.kernels, ctx.fields
        del ctx.fields
        gates, from_h = fields["gates"], fields["from_h"]
        d_constant = gates.new_zeros(fields["batch"], gates.size(1))
        d_h0, d_c0 = torch.zeros_like(fields["c0"]), torch.zeros_like(fields["c0"])
        gradients = {"d_h": d_h.contiguous(), "d_constant": d_constant, "d_h0": d_h0, "d_c0": d_c0}
        kernels.run("recur_backward", fields | gradients)
        return (
            None,
            kernels.product(gates, w_input).unflatten(0, before.shape[:2]),
            kernels.product(gates.T, rows),
            None if from_h is gates else kernels.sum_rows(from_h),
            d_constant if fields["constant_row"] else kernels.sum_rows(d_constant),
            kernels.product(from_h.T, before.flatten(0, 1)),
            d_h0,
            d_c0,
        )


class Normalize(Function):
    """LayerNorm(x + mask ⊙ y), where y may be left out. mask: [batch, 1, size]."""

    @staticmethod
    def forward(
        ctx: Any,
        kernels: Kernels,
        x: Tensor,
        y: Tensor | None,
        mask: Tensor | None,
        gain: Tensor,
        bias: Tensor,
    ) -> Any:
        x, y = x.contiguous(), None if y is None else y.contiguous()
        batch, size, out = x.size(0), x.size(-1), torch.empty_like(x)
        fields: Fields = {"batch": batch, "time": x.numel() // (batch * size), "size": size}
        fields |= {"mask": mask, "gain": gain, "standard": torch.empty_like(x)}
        fields |= {"factors": x.new_empty(x.shape[:-1])}
        kernels.run("norm_forward", fields | {"x": x, "y": y, "bias": bias, "out": out})
        ctx.kernels, ctx.fields = kernels, fields
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        fields = ctx.fields
        del ctx.fields
        d_x = torch.empty_like(fields["standard"])
        d_y = None if fields["mask"] is None else torch.empty_like(d_x)
        parts = d_x.new_empty(fields["batch"], 2 * fields["size"])
        gradients = {"d_out": d_out.contiguous(), "d_x": d_x, "d_y": d_y, "d_gain_and_bias": parts}
        ctx.kernels.run("norm_backward", fields | gradients)
        return None, d_x, d_y, None, *ctx.kernels.sum_rows(parts).chunk(2)


def _attending(heads: int, lengths: Tensor, queries: Tensor, keys: Tensor) -> Fields:
    (batch, time, size), source = queries.shape, keys.size(1)
    room = source + -source % _WIDEST_VECTOR
    sizes = {"batch": batch, "time": time, "source": source, "room": room, "size": size}
    tensors = {"lengths": lengths, "queries": queries.contiguous(), "keys": keys.contiguous()}
    return sizes | tensors | {"heads": heads, "weights": keys.new_empty(batch, heads, time, room)}


class Attend(Function):
    """Multi-head attention over each row's first `lengths` source positions."""

    @staticmethod
    def forward(ctx: Any, kernels: Kernels, heads: int, *tensors: Tensor) -> Any:
        lengths, queries, keys, values = tensors
        fields = _attending(heads, lengths, queries, keys) | {"values": values.contiguous()}
        context = torch.empty_like(fields["queries"])
        kernels.run("attention_forward", fields | {"context": context})
        ctx.kernels, ctx.fields = kernels, fields
        return context

    @staticmethod
    def backward(ctx: Any, d_context: Tensor) -> Any:
        fields = ctx.fields
        del ctx.fields
        gradients = {f"d_{x}": torch.empty_like(fields[x]) for x in ("queries", "keys", "values")}
        fields |= {"d_context": d_context.contiguous()}
        fields |= {"d_products": torch.empty_like(fields["weights"])}
        ctx.kernels.run("attention_backward", fields | gradients)
        return None, None, None, *gradients.values()


class Compare(Function):
    """Q Kᵀ / √size, as [batch, time, source]. Past a row's length it may be anything."""

    @staticmethod
    def forward(ctx: Any, kernels: Kernels, lengths: Tensor, queries: Tensor, keys: Tensor) -> Any:
        fields = _attending(1, lengths, queries, keys)
        kernels.run("attention_forward", fields)
        scores = fields.pop("weights")
        ctx.kernels, ctx.fields = kernels, fields
        return scores[:, 0, :, : keys.size(1)].clone()

    @staticmethod
    def backward(ctx: Any, d_scores: Tensor) -> Any:
        fields = ctx.fields
        del ctx.fields
        gradients = {f"d_{x}": torch.empty_like(fields[x]) for x in ("queries", "keys")}
        padding = (0, fields["room"] - fields["source"])
        d_products = F.pad(d_scores * fields["size"] ** -0.5, padding).contiguous()
        ctx.kernels.run("attention_backward", fields | gradients | {"d_products": d_products})
        return None, None, *gradients.values()


class OutputLoss(Function):
    """The output layer and its loss, a chunk of rows at a time.

    Gradients are taken at once, so the logits of a whole batch never exist together. In 8 bits
    most probabilities would be rounded to zero, so the gradients take the fine kernels.
    """

    @staticmethod
    def forward(
        ctx: Any,
        kernels: Kernels,
        states: Tensor,
        weight: Tensor,
        bias: Tensor,
        copied: Tensor | None,
        targets: Tensor,
        smoothing: float,
        r_drop: float,
    ) -> Any:
        count, vocabulary = len(states), len(weight)
        chunks = -(-count // max(384, _LOGITS_PER_CHUNK // vocabulary))
        step = 2 * -(-count // (2 * chunks))  # Even, so that R-Drop's pairs stay together.
        buffer, losses = states.new_empty(step, vocabulary), states.new_empty(count)
        d_states, d_weight = torch.empty_like(states), torch.empty_like(weight)
        d_bias, d_copied = torch.zeros_like(bias), torch.empty_like(losses)
        settings = {"n": vocabulary, "smoothing": smoothing, "r_drop": r_drop}
        for first in range(0, count, step):
            rows = slice(first, first + step)
            x = states[rows]
            logits = kernels.product(x, weight.T, bias, buffer[: len(x)])
            fields = {
                "rows": len(x),
                "logits": logits,
                "targets": targets[rows],
                "losses": losses[rows],
                "copied": None if copied is None else copied[rows],
                "d_copied": d_copied[rows],
            }
            kernels.run("cross_entropy", settings | fields)
            kernels.fine.product(logits, weight, out=d_states[rows])
            kernels.fine.product(logits.T, x, d_weight if first else None, d_weight)
            kernels.sum_rows(logits, d_bias)
        ctx.gradients = (d_states, d_weight, d_bias, None if copied is None else d_copied)
        return losses.sum()

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> Any:
        gradients = (None if x is None else x.mul_(d_loss) for x in ctx.gradients)
        return None, *gradients, None, None, None

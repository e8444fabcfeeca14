"""Muon's step on the training kernels. nmt/training/optimizer.py has the plain one."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from nmt.fast.arithmetic import training_kernels
from nmt.fast.autograd_functions import Kernels
from nmt.fast.bindings import Fields


def muon_step(
    kernels: Kernels,
    blocks: Sequence[tuple[Tensor, ...]],
    polynomials: Sequence[tuple[float, float, float]],
    numbers: dict[str, float],
) -> None:
    """Each block is (weight, gradient, momentum), and `numbers` are fields of a Muon."""
    exact = training_kernels("float32")
    assert exact
    fields = {
        "count": len(blocks),
        "blocks": [_fields(*block) for block in blocks],
        "steps": len(polynomials),
        "polynomials": np.array(polynomials, np.float32),
        "rounded": kernels.fine.product_function,
        "exact": exact.product_function,
    }
    kernels.run("muon_step", fields | numbers)


def _fields(weight: Tensor, gradient: Tensor, momentum: Tensor) -> Fields:
    assert weight.stride() == gradient.stride() == momentum.stride()
    transposed = weight.stride(1) != 1
    rows, columns = weight.shape[::-1] if transposed else weight.shape
    sizes = {"rows": rows, "columns": columns, "stride": weight.stride(int(transposed))}
    arrays = {"weight": weight, "gradient": gradient, "momentum": momentum}
    return {"transposed": transposed, **sizes, **arrays}

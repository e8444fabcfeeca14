"""Picks the device, and the fastest arithmetic that it offers."""

import ctypes
import functools
import platform
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nmt.config import Precision
from nmt.errors import ConfigError
from nmt.fast import native
from nmt.fast.functions import Kernels
from nmt.fast.modules import accelerate

Product = Callable[[Tensor, Tensor], Tensor]


def pick_device(name: str = "auto") -> torch.device:
    """The named device; for "auto", a CUDA GPU where there is one."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):
        raise ConfigError(f"--device {name} is not available here. Try --device cpu.") from None
    return device


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. Fresh pages for each tensor can halve a product's rate."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 28)
        mallopt(mmap_threshold, 1 << 25)


@functools.cache
def training_kernels(precision: Precision, *flags: str) -> Kernels | None:
    """The kernels for this processor, if they build and multiply correctly on it."""
    modes = [f"-D{mode.upper()}={int(mode == precision)}" for mode in ("bfloat16", "int16")]
    library = native.build("training", "-fopenmp", *modes, *flags)
    if library is None:
        return None
    kernels = Kernels(library)
    x = torch.arange(71 * 71, dtype=torch.float32).view(71, 71).square().sin()
    pairs = [(x, x), (x.T, x.T)]
    return kernels if all((kernels.product(a, b) - a @ b).std() < 0.1 for a, b in pairs) else None


@dataclass(frozen=True)
class Arithmetic:
    """Where training computes, and what it rounds the inputs of matrix products to.

    Weights, sums and everything between the products are float32.
    """

    device: torch.device
    precision: Precision
    kernels: Kernels | None = None

    @classmethod
    def pick(cls, device: torch.device, precision: Precision, kernels: bool) -> "Arithmetic":
        cpu = device.type == "cpu"
        offered: list[Precision] = ["float32"]
        if _has_bfloat16(device):
            offered.append("bfloat16")
        elif cpu and kernels and _has_only_avx2() and training_kernels("int16"):
            offered.append("int16")
        if precision == "auto":
            precision = offered[-1]
        if precision not in offered:
            raise ConfigError(
                f"--training.precision {precision} is not available on this {device.type} device. "
                f"Leave it out, or choose from: {', '.join(offered)}."
            )
        # Torch reaches Intel's AMX matrix unit, which the kernels do not.
        if cpu and kernels and not (precision == "bfloat16" and _has_amx()):
            return cls(device, precision, training_kernels(precision))
        return cls(device, precision)

    def __str__(self) -> str:
        engine = "compiled kernels" if self.kernels else "torch"
        return f"{self.device.type}, {self.precision}, {engine}"

    def prepare(self, model: nn.Module) -> None:
        model.to(self.device)
        if self.kernels:
            accelerate(model, self.kernels)

    def batch_products(self) -> tuple[Product, Product]:
        """What stands for torch.bmm: one that may round its inputs, and one that does not."""
        exact = self.kernels and training_kernels("float32")
        return (self.kernels.bmm, exact.bmm) if self.kernels and exact else (torch.bmm, torch.bmm)

    def autocast(self) -> torch.autocast:
        enabled = self.precision == "bfloat16" and not self.kernels
        return torch.autocast(self.device.type, torch.bfloat16, enabled, cache_enabled=False)


# Torch has no public way to ask for these instructions in every release that we support.
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()  # noqa: SLF001


def _has_only_avx2() -> bool:
    """With AVX-512, float32 products take no more cycles than integer ones."""
    return torch.backends.cpu.get_cpu_capability() == "AVX2"


def _has_amx() -> bool:
    return torch.cpu._is_amx_tile_supported() and torch.cpu._init_amx()  # noqa: SLF001

"""Picks the device, and the fastest arithmetic that it offers."""

import ctypes
import functools
import mmap
import platform
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from nmt.config import Precision
from nmt.errors import ConfigError
from nmt.fast import loader
from nmt.fast.autograd_functions import Kernels
from nmt.fast.kernel_modules import accelerate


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


@functools.cache
def keep_freed_memory() -> None:
    """Have glibc reuse large blocks, in large pages. Fresh pages can halve a product's rate."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc, trim_threshold, mmap_threshold, huge_pages = ctypes.CDLL(None), -1, -3, 14
    libc.mallopt(trim_threshold, 1 << 28)
    libc.mallopt(mmap_threshold, 1 << 25)
    # The advice stays with the heap after these are freed. Untouched, they take no memory.
    blocks = [np.empty(30 << 20, np.uint8) for _ in range(6)]
    for block in blocks:
        start = block.ctypes.data // mmap.PAGESIZE * mmap.PAGESIZE
        libc.madvise(
            ctypes.c_void_p(start), ctypes.c_size_t(len(block) + mmap.PAGESIZE), huge_pages
        )


@functools.cache
def training_kernels(precision: Precision) -> Kernels | None:
    """The kernels for a precision, if this processor has any and they multiply correctly."""
    if (library := loader.load(precision)) is None:
        return None
    if precision != "float32" and not training_kernels("float32"):  # Muon needs those too.
        loader.reject(precision, loader.failure("float32"))
        return None
    finer: list[Precision] = ["bfloat16", "float32" if _has_avx512() else "int16", "float32"]
    fine = next(filter(None, map(training_kernels, finer))) if precision == "int8" else None
    kernels = Kernels(library, fine)
    x = torch.arange(71 * 71, dtype=torch.float32).view(71, 71).square().sin()
    if all((kernels.product(a, a) - a @ a).std() < 0.2 for a in (x, x.T)):
        return kernels
    loader.reject(precision, "they multiply wrongly on this processor")
    return None


@dataclass(frozen=True)
class Arithmetic:
    """Where training computes, and what it rounds the inputs of matrix products to.

    Weights, sums and everything between the products are float32.
    """

    device: torch.device
    precision: Precision
    kernels: Kernels | None = None
    why_no_kernels: str | None = None

    @classmethod
    def pick(cls, device: torch.device, precision: Precision, kernels: bool) -> "Arithmetic":
        cpu = device.type == "cpu" and kernels
        if precision == "auto":
            precision = "bfloat16" if _has_bfloat16(device) else "float32"
            precision = "int8" if cpu and training_kernels("int8") else precision
        # Torch reaches Intel's AMX matrix unit, which the kernels do not.
        cpu &= not (precision == "bfloat16" and _has_amx())
        if cpu and (found := training_kernels(precision)):
            return cls(device, precision, found)
        offered = ["float32", "bfloat16"] if _has_bfloat16(device) else ["float32"]
        if precision not in offered:
            offered += [x for x in ("int16", "int8") if cpu and training_kernels(x)]
            raise ConfigError(
                f"--training.precision {precision} is not available on this {device.type} device. "
                f"Leave it out, or choose from: {', '.join(offered)}."
            )
        return cls(device, precision, None, loader.failure(precision) if cpu else None)

    def __str__(self) -> str:
        engine = "compiled kernels" if self.kernels else "torch"
        return f"{self.device.type}, {self.precision}, {engine}"

    def prepare(self, model: nn.Module) -> None:
        model.to(self.device)
        if self.kernels:
            accelerate(model, self.kernels)

    def autocast(self) -> torch.autocast:
        enabled = self.precision == "bfloat16" and not self.kernels
        return torch.autocast(self.device.type, torch.bfloat16, enabled, cache_enabled=False)


# Torch has no public way to ask for these instructions in every release that we support.
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()  # noqa: SLF001


def _has_avx512() -> bool:
    """With AVX-512, float32 products take no more cycles than integer ones."""
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def _has_amx() -> bool:
    return torch.cpu._is_amx_tile_supported() and torch.cpu._init_amx()  # noqa: SLF001

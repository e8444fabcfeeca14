"""Builds the C kernels for this processor on first use, and keeps them in the user's cache.

Installing needs no compiler. Without one, `build` gives None and callers take the torch path.
"""

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import platformdirs

_SOURCES = Path(__file__).with_name("kernels")


def available_threads() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _compile(arguments: list[str]) -> bytes:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    return subprocess.run(
        compiler + arguments, stdin=subprocess.DEVNULL, capture_output=True, check=True
    ).stdout


@functools.cache
def build(name: str, *flags: str) -> ctypes.CDLL | None:
    """The library made from kernels/`name`.c, or None where it cannot be built."""
    x86 = platform.machine() == "x86_64"
    options = ["-march=native", "-mprefer-vector-width=512"] if x86 else []
    options += ["-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", *flags]
    try:
        # The compiler's macros name its version and this processor's instructions, so a cache
        # that several machines share never gives one of them code for another.
        macros = _compile([*options, "-dM", "-E", "-x", "c", "-"])
        digest = hashlib.sha256(macros + " ".join(options).encode())
        for source in sorted(_SOURCES.iterdir()):
            digest.update(source.read_bytes())
        cache = platformdirs.user_cache_path("nmt", ensure_exists=True)
        library = cache / f"{name}-{digest.hexdigest()[:20]}.so"
        if not library.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                built, code = Path(scratch, library.name), _SOURCES / f"{name}.c"
                _compile([*options, "-shared", "-fPIC", str(code), "-lm", "-o", str(built)])
                built.replace(library)
        return ctypes.CDLL(str(library))
    except (OSError, subprocess.CalledProcessError):
        return None


def call(function: Any, *arguments: Any) -> Any:
    """Call a kernel whose parameters are long, double, or pointers to tensors' or arrays' data."""
    return function(*map(_as_c, arguments))


def _as_c(value: Any) -> Any:
    if isinstance(value, int):
        return ctypes.c_long(value)
    if isinstance(value, float):
        return ctypes.c_double(value)
    if hasattr(value, "data_ptr"):
        return ctypes.c_void_p(value.data_ptr())
    if hasattr(value, "ctypes"):
        return ctypes.c_void_p(value.ctypes.data)
    return value

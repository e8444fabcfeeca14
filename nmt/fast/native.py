"""Builds the C kernels for this processor on first use, and keeps them in the user's cache.

Installing needs no compiler. Without one, `build` gives None and callers take the torch path.
"""

import functools
import hashlib
import os
import platform
import re
import shlex
import subprocess
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import cffi
import platformdirs

from nmt.errors import OutputError
from nmt.output import write_file

SOURCES = Path(__file__).with_name("kernels")

_failures: dict[str, str] = {}


@functools.cache
def _declarations() -> Any:
    """kernels.h, which is the only place where the types of the boundary are written down."""
    header = (SOURCES / "kernels.h").read_text("utf-8")
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"^#.*", "", header, flags=re.MULTILINE))
    return ffi


class Library:
    """Compiled kernels. `constants` has those of kernels.h as its attributes."""

    def __init__(self, path: Path) -> None:
        self.constants = self._functions = _declarations().dlopen(str(path))

    def call(self, name: str, *arguments: Any) -> None:
        """A pointer is given as an array, a tensor or a Structure, whose type must be right."""
        function, kept = getattr(self._functions, name), list[Any]()
        kinds = _declarations().typeof(function).args
        values = [_as_c(x, kind, kept) for x, kind in zip(arguments, kinds, strict=True)]
        if function(*values) == self.constants.OUT_OF_MEMORY:
            raise MemoryError(f"the kernel {name} could not get its working memory")


class Structure:
    """A structure of kernels.h. It holds on to the arrays that its pointers refer to.

    A field that is a structure is given as a dict, and an array of structures as a list of dicts.
    """

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self._kept: list[Any] = []
        self.pointer = _as_c([fields], _declarations().typeof(f"{name} *"), self._kept)


def _as_c(value: Any, kind: Any, kept: list[Any]) -> Any:
    """`value` as the C type `kind`. Whatever must outlive the result is added to `kept`."""
    if kind.kind == "primitive":
        return value
    if kind.kind == "struct":
        fields = dict(kind.fields)
        return {name: _as_c(item, fields[name].type, kept) for name, item in value.items()}
    ffi = _declarations()
    if value is None:
        return ffi.NULL
    if isinstance(value, Structure):
        return value.pointer
    if isinstance(value, list):
        kept.append(ffi.new(f"{kind.item.cname}[]", [_as_c(x, kind.item, kept) for x in value]))
        return kept[-1]
    wanted = "float32" if kind.item.cname == "float" else kind.item.cname.removesuffix("_t")
    if str(value.dtype).removeprefix("torch.") != wanted:
        raise TypeError(f"kernels.h wants {kind.cname}, and was given {value.dtype}.")
    if hasattr(value, "data_ptr"):  # A tensor's strides are passed beside it.
        return ffi.cast(kind, value.data_ptr())
    kept.append(ffi.from_buffer(value))  # This refuses an array that is not contiguous.
    return ffi.cast(kind, kept[-1])


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def _compile(arguments: list[str]) -> bytes:
    return subprocess.run(
        _compiler() + arguments, stdin=subprocess.DEVNULL, capture_output=True, check=True
    ).stdout


@functools.cache
def build(name: str, *flags: str) -> Library | None:
    """The library made from kernels/`name`.c, or None where it cannot be built."""
    x86 = platform.machine() == "x86_64"
    options = ["-march=native", "-mprefer-vector-width=512"] if x86 else []
    options += ["-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", *flags]
    try:
        # The compiler's macros name its version and this processor's instructions, so a cache
        # that several machines share never gives one of them code for another.
        macros = _compile([*options, "-dM", "-E", "-x", "c", "-"])
        digest = hashlib.sha256(macros + " ".join(_compiler() + options).encode())
        for source in sorted(SOURCES.iterdir()):
            digest.update(source.read_bytes())
        return _load(name, digest.hexdigest()[:20], options)
    except FileNotFoundError:
        _failures[name] = f"there is no C compiler called {_compiler()[0]}"
    except subprocess.CalledProcessError as error:
        lines = error.stderr.decode(errors="replace").splitlines() or ["it gave no reason"]
        said = next((line for line in lines if "error" in line), lines[-1])
        _failures[name] = f"{_compiler()[0]} could not compile it ({said})"
    except OSError as error:
        _failures[name] = f"it could not be built or loaded ({error})"
    return None


def failure(name: str) -> str:
    """Why `build` gave None."""
    return _failures[name]


def _load(name: str, key: str, options: list[str]) -> Library:
    """Loading a damaged file would kill the process, so each has its checksum in its name."""
    cache = platformdirs.user_cache_path("nmt")

    def named(content: bytes) -> str:
        return f"{name}-{key}-{zlib.crc32(content):08x}.so"

    with suppress(OSError):
        for kept in cache.glob(f"{name}-{key}-*.so"):
            if kept.name == named(kept.read_bytes()):
                return Library(kept)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        built, code = Path(scratch, f"{name}-{key}.so"), SOURCES / f"{name}.c"
        _compile([*options, "-shared", "-fPIC", str(code), "-lm", "-o", str(built)])
        content = built.read_bytes()
        with suppress(OSError, OutputError):  # With no cache, it is built again each time.
            write_file(cache / named(content), content)
            return Library(cache / named(content))
        return Library(built)

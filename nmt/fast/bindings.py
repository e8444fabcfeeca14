"""Calls into the kernels. kernels/kernels.h is the only place where their types are written."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cffi

from nmt.fast.builds import SOURCES

Fields = dict[str, Any]
# It turns a value into a C type, and adds to the list whatever must outlive the result.
_Converter = Callable[[Any, list[Any]], Any]


@functools.cache
def _declarations() -> Any:
    header = (SOURCES / "kernels.h").read_text("utf-8")
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"^#.*", "", header, flags=re.MULTILINE))
    return ffi


class Library:
    """Compiled kernels. `constants` has those of kernels.h as its attributes."""

    def __init__(self, path: Path) -> None:
        self.constants = self._functions = _declarations().dlopen(str(path))

    def call(self, name: str, *arguments: Any) -> Any:
        """Call a function of kernels.h.

        A pointer is given as an array or a tensor, whose type must be right. A structure is given
        as a dict or a Structure, and an array of structures as a list of dicts.
        """
        function, kept = getattr(self._functions, name), list[Any]()
        converters = _arguments(function)
        return function(
            *[convert(x, kept) for x, convert in zip(arguments, converters, strict=True)]
        )

    def run(self, name: str, *arguments: Any) -> None:
        """Call a function that allocates memory, and raise MemoryError if it could not."""
        if self.call(name, *arguments) == self.constants.OUT_OF_MEMORY:
            raise MemoryError(f"the kernel {name} could not get its working memory")


class Structure:
    """A structure that is converted once. It holds on to the arrays that its pointers refer to."""

    def __init__(self, name: str, fields: Fields) -> None:
        self._kept: list[Any] = []
        self.pointer = _converter(_declarations().typeof(f"{name} *"))(fields, self._kept)


@functools.cache
def _arguments(function: Any) -> list[_Converter]:
    return [_converter(kind) for kind in _declarations().typeof(function).args]


@functools.cache
def _converter(kind: Any) -> _Converter:
    ffi = _declarations()
    if kind.kind == "primitive":
        return lambda value, _: value
    if kind.kind == "function":  # It is given as its address.
        return lambda value, _: ffi.cast(kind, value)
    if kind.kind == "struct":
        nested = {name: _converter(x.type) for name, x in kind.fields if x.type.kind != "primitive"}
        return lambda value, kept: (
            value | {x: nested[x](value[x], kept) for x in nested if x in value}
        )
    if kind.item.kind == "struct":
        return functools.partial(_structures, ffi.typeof(f"{kind.item.cname}[]"))
    wanted = "float32" if kind.item.cname == "float" else kind.item.cname.removesuffix("_t")
    return functools.partial(_array, kind, wanted)


def _structures(kind: Any, value: Any, kept: list[Any]) -> Any:
    if isinstance(value, Structure):
        return value.pointer
    items = value if isinstance(value, list) else [value]
    kept.append(_declarations().new(kind, [_converter(kind.item)(x, kept) for x in items]))
    return kept[-1]


def _array(kind: Any, wanted: str, value: Any, kept: list[Any]) -> Any:
    ffi = _declarations()
    if value is None:
        return ffi.NULL
    if _name(value.dtype) != wanted:
        raise TypeError(f"kernels.h wants {kind.cname}, and was given {value.dtype}.")
    if hasattr(value, "data_ptr"):  # A tensor's strides are passed beside it.
        return ffi.cast(kind, value.data_ptr())
    kept.append(ffi.from_buffer(value))  # This refuses an array that is not contiguous.
    return ffi.cast(kind, kept[-1])


@functools.cache
def _name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")

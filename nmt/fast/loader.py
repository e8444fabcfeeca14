"""Opens the best build of a kernel library for this processor.

A wheel has them all. One that it lacks is compiled on first use, and kept in the user's cache.
Where that fails too, `load` gives None and callers take the torch path.
"""

import functools
import os
import shlex
import subprocess
import sysconfig
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from nmt.errors import OutputError
from nmt.fast import builds
from nmt.fast.bindings import Library
from nmt.output import write_file

_failures: dict[str, str] = {}


@functools.cache
def load(name: str) -> Library | None:
    processor = _open(builds.of_library("processor")[0], name)
    if processor is None:
        return None
    if fitting := [x for x in builds.of_library(name) if can_run(x, processor)]:
        return _open(fitting[0], name)
    wanted = " or ".join(build.instructions for build in builds.of_library(name))
    _failures[name] = f"they need a processor with {wanted}"
    return None


def can_run(build: builds.Build, processor: Library) -> bool:
    needed = getattr(processor.constants, build.instructions)
    return processor.call("instruction_sets") & needed == needed


def reject(name: str, reason: str) -> None:
    _failures[name] = reason


def failure(name: str) -> str:
    """Why `load` gave None, or its library was rejected."""
    return _failures[name]


def _compiler() -> list[str]:
    return shlex.split(os.environ.get("CC") or "cc")


def _open(build: builds.Build, name: str) -> Library | None:
    missing = "this installation has no usable build of them"
    try:
        return library(build)
    except FileNotFoundError:
        _failures[name] = f"{missing}, and there is no C compiler called {_compiler()[0]}"
    except subprocess.CalledProcessError as error:
        lines = error.stderr.decode(errors="replace").splitlines() or ["it gave no reason"]
        said = next((line for line in lines if "error" in line), lines[-1])
        _failures[name] = f"{missing}, and {_compiler()[0]} could not compile them ({said})"
    except OSError as error:
        _failures[name] = f"they could not be built or loaded ({error})"
    return None


@functools.cache
def library(build: builds.Build) -> Library:
    """Load a build, compiling it if need be. NMT_CFLAGS adds flags, such as a sanitizer's."""
    build = replace(build, flags=(*build.flags, *shlex.split(os.environ.get("NMT_CFLAGS", ""))))
    cache = platformdirs.user_cache_path("nmt") / sysconfig.get_platform()
    if path := build.find(builds.BUILT) or build.find(cache):
        return Library(path)
    content = build.compile(_compiler())
    with suppress(OSError, OutputError):  # With no cache, it is built again each time.
        write_file(cache / build.file_name(content), content)
        return Library(cache / build.file_name(content))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        path = Path(scratch, build.file_name(content))
        path.write_bytes(content)
        return Library(path)

"""Which builds of the C kernels there are, and how one is compiled and found again.

hatch_build.py runs this file before anything is installed, so it uses only the standard library.
"""

import functools
import hashlib
import subprocess
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).with_name("kernels")
# The folder of the builds that come with the package.
BUILT = Path(__file__).with_name("built")

_AVX2 = ("-mavx2", "-mfma")
_AVX512 = (*_AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vnni")
# Named as in kernels/kernels.h.
_INSTRUCTIONS = {
    "AVX512_BF16": (*_AVX512, "-mavx512bf16", "-mprefer-vector-width=512"),
    "AVX512_VNNI": (*_AVX512, "-mprefer-vector-width=512"),
    "AVX_VNNI": (*_AVX2, "-mavxvnni"),
    "AVX2": _AVX2,
    "NEON_DOT": ("-mcpu=generic+dotprod",),
    "PORTABLE": (),
}
_OPTIONS = ("-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=fast")
_INT8 = ("AVX512_VNNI", "AVX_VNNI", "AVX2", "NEON_DOT")
# Each library's source with its definitions, and the instructions that it is built for, best first.
_LIBRARIES = {
    "processor": (("processor.c",), ("PORTABLE",)),
    "search": (("search.c", "-DBITS=8"), (*_INT8, "PORTABLE")),
    "int8": (("training.c", "-DBITS=8"), _INT8),
    "int16": (("training.c", "-DBITS=16"), ("AVX2",)),
    "bfloat16": (("training.c", "-DBITS=16", "-DBFLOAT16"), ("AVX512_BF16",)),
    "float32": (("training.c", "-DBITS=32"), ("AVX512_VNNI", "AVX2", "NEON_DOT")),
}


@dataclass(frozen=True)
class Build:
    library: str
    instructions: str
    flags: tuple[str, ...] = ()

    @property
    def arguments(self) -> list[str]:
        source = _LIBRARIES[self.library][0]
        return [*_OPTIONS, *_INSTRUCTIONS[self.instructions], *source, *self.flags]

    @property
    def _stem(self) -> str:
        digest = hashlib.sha256(_sources() + " ".join(self.arguments).encode()).hexdigest()
        return f"{self.library}-{self.instructions.lower()}-{digest[:12]}"

    def file_name(self, content: bytes) -> str:
        """Loading a damaged file would kill the process, so each has its checksum in its name."""
        return f"{self._stem}-{zlib.crc32(content):08x}.so"

    def find(self, folder: Path) -> Path | None:
        """The file of this build, if the folder has an undamaged one from today's sources."""
        with suppress(OSError):
            for path in folder.glob(f"{self._stem}-*.so"):
                if path.name == self.file_name(path.read_bytes()):
                    return path
        return None

    def compile(self, compiler: Sequence[str]) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            built = Path(scratch, f"{self.library}.so")
            command = [*compiler, *self.arguments, "-shared", "-fPIC", "-lm", "-o", str(built)]
            subprocess.run(
                command, cwd=SOURCES, stdin=subprocess.DEVNULL, capture_output=True, check=True
            )
            return built.read_bytes()


def of_library(library: str) -> list[Build]:
    """A library's builds, fastest first."""
    return [Build(library, instructions) for instructions in _LIBRARIES[library][1]]


def builds_for(architecture: str) -> list[Build]:
    """All that a wheel has for "x86_64" or "aarch64"."""
    family = "AVX" if architecture == "x86_64" else "NEON"
    every = [build for library in _LIBRARIES for build in of_library(library)]
    return [build for build in every if build.instructions.startswith((family, "PORTABLE"))]


@functools.cache
def _sources() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(SOURCES.glob("*.[ch]")))

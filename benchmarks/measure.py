"""What the benchmarks share: public data, and wall time and peak memory of a command."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace

import nmt
from nmt.corpus.catalogue import fetch
from nmt.files import read_lines

NMT = [sys.executable, "-m", "nmt"]

# A child's recorded peak is never below its parent's size, so a small parent starts it.
_STARTER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", usage.ru_maxrss)
sys.exit(status != 0)
"""


@dataclass
class Result:
    seconds: float
    megabytes: float
    log: str


def run(command, folder, threads, **environment):
    command = [str(part) for part in command]
    environment = os.environ | environment | {"OMP_NUM_THREADS": str(threads)}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        status = subprocess.call(
            [sys.executable, "-S", "-c", _STARTER, *command],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
        )
        seconds = time.perf_counter() - started
        output.seek(0)
        log, _, peak = output.read().rstrip().rpartition("\n")
    if status:
        raise RuntimeError(f"{' '.join(command)} failed:\n{log[-3000:]}")
    return Result(seconds, int(peak) / 1024, log)


def alone(model, threads, **options):
    """A translator that has no memory to look in."""
    return replace(nmt.Translator.load(model, threads=threads, **options), memory=None)


def lines(name):
    """A public file, from NMT_DATA or its pinned address."""
    return read_lines(fetch(name))


def multi30k(split):
    return [lines(f"multi30k/raw/{split}.{language}.gz") for language in ("de", "en")]


def write_lines(path, texts):
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(text + "\n" for text in texts)
    return path


def timed(call, repeats=3):
    """The best of a few times, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return min(times), result

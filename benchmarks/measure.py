"""What the benchmarks share: public data, and wall time and peak memory of a command."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import nmt
from nmt.corpus.public_data import fetch
from nmt.corpus.sources import CorpusSpec, finished, held_out, read_corpus
from nmt.files import read_lines
from nmt.formats.base import ReadOptions
from nmt.inference.memory_access import DirectionMemory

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


@contextmanager
def one_core_taken():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other_program:
        try:
            yield
        finally:
            other_program.kill()


class Answer(NamedTuple):
    seconds: float
    output: list[str]
    megabytes: float


class Worker:
    """A process of workers.py."""

    def __init__(self, python, work, system, folder, threads, choices, **environment):
        script = Path(__file__).with_name("workers.py")
        command = [python, script, system, folder, threads, json.dumps(choices)]
        self._log = work / "workers.log"
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-S", "-c", _STARTER, *map(str, command)],
                cwd=work,
                env=os.environ | environment | {"OMP_NUM_THREADS": str(threads)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def translate(self, lines, beam, singly=False):
        calls = [[line] for line in lines] if singly else [lines]
        print(json.dumps([calls, beam]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline().strip()):
            raise RuntimeError(f"A worker failed. See {self._log}.")
        return Answer(*json.loads(answer))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()


def wagtail():
    spec = CorpusSpec(("data:software/wagtail",))
    stream = read_corpus(spec, ReadOptions("en", "de"), "utf-8")
    return [entry[:2] for entry in finished(held_out(stream, spec))]


def alone(model, threads, **options):
    """A translator that has no memory to look in."""
    translator = nmt.Translator.load(model, threads=threads, **options)
    return replace(
        translator, engines=tuple(replace(x, memory=DirectionMemory()) for x in translator.engines)
    )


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

"""Speed against another commit, and training with one core taken. The two sides take turns."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from measure import Worker, multi30k, one_core_taken

ROOT = Path(__file__).resolve().parents[1]


class TrainingRun:
    def __init__(self, code, folder, threads):
        self._process = subprocess.Popen(
            [sys.executable, ROOT / "benchmarks/updates.py", folder, str(threads)],
            env=os.environ | {"PYTHONPATH": str(code)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.speed(3)

    def speed(self, updates=10):
        print(updates, file=self._process.stdin, flush=True)
        tokens, seconds = map(float, self._process.stdout.readline().split())
        return tokens / seconds


def compare(title, ours, other, rounds):
    speeds = [(ours(), other()) for _ in range(rounds)]
    ratios = [a / b for a, b in speeds]
    first, second = map(median, zip(*speeds, strict=True))
    print(
        f"{title}: {first:,.0f} against {second:,.0f}, a median ratio of "
        f"{median(ratios):.2f} (from {min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def installed(commit, work):
    """A folder with that commit's package, and the kernels that its own build makes."""
    (work / "source").mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", work / "source"], input=archive, check=True)
    install = ["install", "--quiet", "--no-deps", "--target", work / "code", work / "source"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return work / "code"


def compare_decoding(codes, model, work, rounds):
    lines, _ = multi30k("val")

    def speed(worker, beam):
        return len(lines) / worker.translate(lines, beam).seconds

    first, second = (
        Worker(sys.executable, work, "nmt", model.resolve(), 2, {}, PYTHONPATH=str(x))
        for x in codes
    )
    with first, second:
        for beam in (5, 1):
            sides = [partial(speed, worker, beam) for worker in (first, second)]
            for warm_up in sides:
                warm_up()
            compare(f"Beam {beam}, sentences/s", *sides, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", help="compare training, and with --model also decoding")
    parser.add_argument("--model", type=Path, help="a German to English model that both can open")
    parser.add_argument("--busy", action="store_true", help="compare with --threads 1")
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work, rounds = Path(scratch), options.rounds
        ours = TrainingRun(ROOT, work / "ours", 2)
        if options.commit:
            code = installed(options.commit, work)
            compare(
                "Training, tokens/s", ours.speed, TrainingRun(code, work / "old", 2).speed, rounds
            )
            if options.model:
                compare_decoding([ROOT, code], options.model, work, rounds)
        if options.busy:
            sides = [partial(x.speed, 20) for x in (ours, TrainingRun(ROOT, work / "single", 1))]
            with one_core_taken():
                compare("One core taken, against --threads 1, tokens/s", *sides, rounds)


if __name__ == "__main__":
    main()

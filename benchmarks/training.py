"""Training speed against another commit, and with one core taken. The runs take turns."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import one_core_taken

ROOT = Path(__file__).resolve().parents[1]


class Run:
    def __init__(self, code, folder, threads):
        self._process = subprocess.Popen(
            [sys.executable, ROOT / "benchmarks/updates.py", folder, str(threads)],
            env=os.environ | {"PYTHONPATH": str(code)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def speed(self, updates):
        print(updates, file=self._process.stdin, flush=True)
        tokens, seconds = map(float, self._process.stdout.readline().split())
        return tokens / seconds


def compare(title, ours, other, rounds, updates):
    speeds = [(ours.speed(updates), other.speed(updates)) for _ in range(rounds)]
    ratios = [a / b for a, b in speeds]
    first, second = map(median, zip(*speeds, strict=True))
    print(
        f"{title}: {first:,.0f} against {second:,.0f} tokens/s, a median ratio of "
        f"{median(ratios):.2f} (from {min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default="0e9341f")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", choices=["quiet", "busy"])
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = Path(scratch)
        archive = subprocess.check_output(["git", "archive", options.commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", work], input=archive, check=True)
        ours = Run(ROOT, work / "ours", 2)
        if options.only != "busy":
            old = Run(work, work / "old", 2)
            old.speed(3), ours.speed(3)
            compare(f"Against {options.commit}", ours, old, options.rounds, 10)
        if options.only != "quiet":
            single = Run(ROOT, work / "single", 1)
            single.speed(3), ours.speed(3)
            with one_core_taken():
                compare("One core taken, against --threads 1", ours, single, options.rounds, 20)


if __name__ == "__main__":
    main()

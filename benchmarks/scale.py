"""Time and memory as inputs grow: a corpus, a file to translate, and a translation memory."""

import argparse
import itertools
import re
import sys
import tempfile
from html import escape
from pathlib import Path

from measure import NMT, multi30k, run, write_lines

# One update of ten batches, a validation, a checkpoint and the final scoring.
TRAIN = """
import time, nmt
started = time.perf_counter()
def listen(event):
    if "parameters" in getattr(event, "text", ""):
        print("Prepared:", time.perf_counter() - started, event.text)
nmt.train(("x.de", "x.en"), "run-{}", minutes=0.01, training={{"accumulate": 10}}, listener=listen)
"""
READ = """
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.formats.base import ReadOptions
print(sum(1 for _ in read_corpus(CorpusSpec.of("x.tmx"), ReadOptions(), "utf-8").pairs))
"""


def varied(sentences, count):
    """The corpus over and over, with a word in each copy that keeps it from being a duplicate."""
    copies = (
        f"{line} {chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(676) for line in sentences
    )
    return itertools.islice(copies, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a German to English model")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    german, english = multi30k("train")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for count in (300_000, 3_000_000):
            write_lines(work / "x.de", varied(german, count))
            write_lines(work / "x.en", varied(english, count))
            result = run([sys.executable, "-c", TRAIN.format(count)], work, options.threads)
            seconds, text = re.search(r"Prepared: (\S+) (.*)", result.log).groups()
            print(
                f"{count:,} pairs: prepared in {float(seconds):.0f} s; "
                f"{result.megabytes:.0f} MB. {text}"
            )
        for count in (10_000, 100_000):
            command = [
                "translate",
                options.model.resolve(),
                write_lines(work / "x", varied(german, count)),
            ]
            flags = ["-o", "y", "--no-memory", "--beam", 1, "--threads", options.threads]
            result = run([*NMT, *command, *flags], work, options.threads)
            print(f"{count:,} lines translated: {result.seconds:.0f} s, {result.megabytes:.0f} MB")
        units = "".join(
            f'<tu><tuv xml:lang="de"><seg>{escape(a)}</seg></tuv>'
            f'<tuv xml:lang="en"><seg>{escape(b)}</seg></tuv></tu>\n'
            for a, b in zip(german, english, strict=True)
        )
        for copies in (8, 80):
            path = write_lines(work / "x.tmx", ["<tmx><body>", *[units] * copies, "</body></tmx>"])
            result = run([sys.executable, "-c", READ], work, 1)
            size = f"{path.stat().st_size / 1e6:.0f} MB of TMX, {int(result.log):,} pairs"
            print(f"{size}: {result.seconds:.0f} s, {result.megabytes:.0f} MB")


if __name__ == "__main__":
    main()

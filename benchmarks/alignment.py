"""Strict F1 of sentence alignment, over pairs with text on both sides, and its time and memory.

textberg   Text+Berg's development set, which the weights were tuned on
parice     ParIce's ten documents: each alone, and as two folders
cherokee   ChrEn's development set, damaged; with --model too
europarl   --pairs of Europarl, damaged; with --keep, the files stay in that folder

To damage a side, 5% of its sentences are removed, and 5% are merged into the one before.
"""

import argparse
import ast
import itertools
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nmt.corpus.sources import locate
from nmt.datatypes import SURE
from nmt.files import Input


def gold(path):
    sides = (line.split(":")[:2] for line in Input(path).lines() if line.strip())
    return {x for x in (tuple(tuple(ast.literal_eval(y)) for y in x) for x in sides) if all(x)}


def damaged(paths, folder, count=None):
    """The two damaged files, and their true links."""
    rng, sides, written = random.Random(0), [], []
    for path in paths:
        kept = []
        for number, line in enumerate(itertools.islice(Input(path).lines(), count)):
            chance = rng.random()
            if chance >= 0.1 or (chance >= 0.05 and not kept):
                kept.append(([number], line))
            elif chance >= 0.05:
                kept[-1] = ([*kept[-1][0], number], f"{kept[-1][1]} {line}")
        sides.append([numbers for numbers, _ in kept])
        written.append(Path(folder, "damaged" + Input(path).suffix))
        written[-1].write_text("".join(f"{line}\n" for _, line in kept), "utf-8")
    # Lines belong together as far as the ranges of their original numbers overlap.
    groups, end = [], -1
    spans = ((x[0], x[-1], side, row) for side in (0, 1) for row, x in enumerate(sides[side]))
    for first, last, side, row in sorted(spans):
        if first > end:
            groups.append(([], []))
        groups[-1][side].append(row)
        end = max(end, last)
    return written, {(tuple(a), tuple(b)) for a, b in groups if a and b}


def aligned(source, target, *flags):
    """The confidence of each link, by its file's name and its lines."""
    command = [sys.executable, "-m", "nmt", "align", source, target, "--as-is", *flags]
    rows = subprocess.run(command, capture_output=True, text=True).stdout.split("\n")[1:-1]
    found = {}
    for confidence, *places in (row.split("\t")[-3:] for row in rows):
        ends = [re.fullmatch(r"(.*):(\d+)(?:-(\d+))?", place).groups() for place in places]
        lines = (tuple(range(int(first) - 1, int(last or first))) for _, first, last in ends)
        found[Path(ends[0][0]).name, *lines] = float(confidence)
    return found


def report(title, found, true):
    sure = {link for link, confidence in found.items() if confidence >= SURE}
    f1, right = 2 * len(found.keys() & true) / (len(found) + len(true)), len(sure & true)
    shares = f"{right / max(1, len(sure)):.1%} are right, and they have {right / len(true):.1%}"
    print(f"{title}: F1 {f1:.3f}. Of the sure pairs {shares} of the {len(true):,} true ones.")


def named(path, links):
    return {(path.name, *link) for link in links}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", choices=["textberg", "parice", "cherokee", "europarl"])
    parser.add_argument("--model")
    parser.add_argument("--pairs", type=int, default=100_000)
    parser.add_argument("--keep")
    options = parser.parse_args()
    flags = ["--model", options.model] if options.model else []
    if options.data == "textberg":
        *files, links = (locate(f"data:alignment/textberg/dev.{x}") for x in ("de", "fr", "defr"))
        report("Text+Berg", aligned(*files, *flags), named(files[0], gold(links)))
    elif options.data == "parice":
        *sides, links = (locate("data:alignment/parice") / x for x in ("eng", "isl", "gold"))
        true = {x for path in links.iterdir() for x in named(path, gold(path))}
        each = (aligned(sides[0] / x.name, sides[1] / x.name, *flags) for x in links.iterdir())
        report("Each alone", {key: x for found in each for key, x in found.items()}, true)
        report("As two folders", aligned(*sides, *flags), true)
    else:
        names = ["chren/dev.chr", "chren/dev.en"]
        if options.data == "europarl":
            names = ["europarl/train.en.xz", "europarl/train.fr.xz"]
        with tempfile.TemporaryDirectory() as scratch:
            paths = [locate(f"data:{name}") for name in names]
            files, true = damaged(paths, options.keep or scratch, options.pairs)
            started = time.perf_counter()
            found = aligned(*files, *flags)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
            print(f"{time.perf_counter() - started:.1f} s, {peak:,.0f} MB")
            report(options.data.title(), found, named(files[0], true))


if __name__ == "__main__":
    main()

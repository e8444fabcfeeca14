"""What the memory gives and costs. Each command takes an English to German model with a memory.

recall   the share of its corpus that comes back; `learn` of 50 corrections
init     --init on 50 corrections
large    start-up, speed and peak memory with a memory of 3 million pairs, and with none
"""

import argparse
import random
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import polib
from measure import NMT, alone, multi30k, run, write_lines

import nmt
from nmt.corpus.sources import CorpusSpec, finished, held_out, read_corpus
from nmt.datatypes import ApprovedPair
from nmt.formats.base import ReadOptions
from nmt.formats.tables.csv_dialect import write_pairs
from nmt.memory import storage
from nmt.metrics.scores import is_exact

CORRECTIONS = 50


def wagtail():
    spec = CorpusSpec(("data:software/wagtail",))
    stream = read_corpus(spec, ReadOptions("en", "de"), "utf-8")
    return [entry[:2] for entry in finished(held_out(stream, spec))]


def mistakes(model, pairs):
    """Random pairs with distinct sources that the model alone gets wrong; and the rest."""
    outputs = model.translate([source for source, _ in pairs], memory=False)
    wrong = {a: b for (a, b), output in zip(pairs, outputs, strict=True) if not is_exact(output, b)}
    chosen = dict(random.Random(1).sample(sorted(wrong.items()), CORRECTIONS))
    return list(chosen.items()), [pair for pair in pairs if pair[0] not in chosen]


def count_exact(outputs, pairs):
    return sum(is_exact(output, b) for output, (_, b) in zip(outputs, pairs, strict=True))


def recall(folder, threads):
    model, approved, pairs = (
        nmt.Translator.load(folder, threads=threads),
        defaultdict(list),
        wagtail(),
    )
    for source, target, _ in storage.approved(model.engine().memory, False):
        approved[" ".join(source.split())].append(target)
    back = sum(
        map(lambda x, stored: is_exact(x, *stored), model.translate(approved), approved.values())
    )
    print(f"{back:,} of the memory's {len(approved):,} sources come back as approved")

    corrections, rest = mistakes(model, pairs)
    before = model.translate([source for source, _ in rest])
    with open(folder.parent / "corrections.tsv", "wb") as file:
        write_pairs(file, corrections, ["en", "de"])
    seconds = run([*NMT, "learn", folder, file.name], folder.parent, threads).seconds
    back = count_exact(model.translate([source for source, _ in corrections]), corrections)
    print(f"learn: {seconds:.2f} s, and {back} of {CORRECTIONS} come back. Others that change:")
    for (source, _), old, now in zip(
        rest, before, model.translate(x for x, _ in rest), strict=True
    ):
        if old != now:
            print(f"  {source!r}")


def init(folder, threads):
    first = alone(folder, threads)
    corrections, rest = mistakes(first, wagtail())
    tuned = nmt.train(corrections, folder.parent / "tuned", init=folder, threads=threads)
    outputs = tuned.translate([source for source, _ in corrections], memory=False)
    sources, references = zip(*rest, strict=True)
    scores = [nmt.score(x.translate(sources, memory=False), references) for x in (first, tuned)]
    print(
        f"{count_exact(outputs, corrections)} of {CORRECTIONS} learned in "
        f"{tuned.results['seconds']:.0f} s. chrF on the rest: {scores[0].chrf:.2f} before, "
        f"{scores[1].chrf:.2f} after"
    )


def large(folder, threads):
    """The memory is the model's stored, and captions with a word in each copy that makes it new."""
    work, (german, english), started = folder.parent, multi30k("train"), time.perf_counter()
    stored = list(storage.approved(folder / "memory.sqlite", False))
    words = (chr(97 + n // 26) + chr(97 + n % 26) for n in range(3_000_000 // len(german)))
    more = (
        ApprovedPair(f"{a} {x}", b) for x in words for a, b in zip(english, german, strict=True)
    )
    pairs = ((pair, 1, False) for part in (stored, more) for pair in part)
    count, _ = storage.store_corpus(folder / "memory.sqlite", pairs, None)
    size = (folder / "memory.sqlite").stat().st_size / 1e6
    print(f"{count:,} pairs: {size:,.0f} MB, written in {time.perf_counter() - started:.0f} s")

    # A text that the memory has would be quicker with it, so none is here.
    model, sources = nmt.Translator.load(folder), list(dict(wagtail()))
    new = [
        x
        for x, (y,) in zip(sources, model.nbest(sources, 1, 1), strict=True)
        if y.origin != "memory"
    ]
    lines = [" ".join(x.split()) for x in new]
    inputs = {
        "one line": write_lines(work / "one.txt", lines[:1]),
        f"{len(lines):,} lines": write_lines(work / "all.txt", lines),
        "the same as PO": write_lines(work / "all.po", (str(polib.POEntry(msgid=x)) for x in new)),
    }
    for title, path in inputs.items():
        command = [*NMT, "translate", folder, path, "-o", f"out{path.suffix}", "--threads", threads]
        turns = [[run(command + x, work, threads) for x in ([], ["--no-memory"])] for _ in range(5)]
        for way, results in zip(("with", "without"), zip(*turns, strict=True), strict=True):
            best = min(results, key=lambda result: result.seconds)
            print(f"{title}, {way} the memory: {best.seconds:.2f} s, {best.megabytes:.0f} MB")


def main():
    commands = {"recall": recall, "init": init, "large": large}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("model", help="it is copied, and left as it is")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        commands[options.command](
            shutil.copytree(options.model, Path(scratch, "m")), options.threads
        )


if __name__ == "__main__":
    main()

"""What the memory gives and costs. Each command takes an English to German model with a memory.

recall       the share of its corpus that comes back, and of that, what it finds implausible
corrections  `learn` of 50; start-up and speed with 1,000 and 100,000 corrections, and with none
unrelated    chrF on Multi30k's validation set after 1,000 of Wagtail's pairs as corrections
init         --init on 50 corrections
large        start-up, speed and peak memory with a corpus of 3 million pairs, and with none
"""

import argparse
import itertools
import random
import shutil
import string
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import polib
from measure import NMT, alone, multi30k, run, timed, wagtail, write_lines

import nmt
from nmt.datatypes import ApprovedPair
from nmt.formats.tables.csv_dialect import write_pairs
from nmt.memory import storage
from nmt.metrics.scores import is_exact

CORRECTIONS, COPIES = 50, 8


def mistakes(model, pairs):
    """Random pairs with distinct sources that the model alone gets wrong; and the rest."""
    outputs = model.translate([source for source, _ in pairs], memory=False)
    wrong = {a: b for (a, b), output in zip(pairs, outputs, strict=True) if not is_exact(output, b)}
    chosen = dict(random.Random(1).sample(sorted(wrong.items()), CORRECTIONS))
    return list(chosen.items()), [pair for pair in pairs if pair[0] not in chosen]


def count_exact(outputs, pairs):
    return sum(is_exact(output, b) for output, (_, b) in zip(outputs, pairs, strict=True))


def corpus_of(model):
    with model.engine().memory.open() as stores:
        return [row.pair for row in stores.in_force()]


def recall(folder, threads):
    model, approved = nmt.Translator.load(folder, threads=threads), defaultdict(list)
    for source, target, _ in corpus_of(model):
        approved[" ".join(source.split())].append(target)
    found = [best for (best,) in model.nbest(approved, 1)]
    back = sum(is_exact(x.text, *y) for x, y in zip(found, approved.values(), strict=True))
    marked = sum(x.origin == "memory" and x.low_confidence for x in found)
    print(f"{back:,} of {len(approved):,} sources come back, {marked:,} of them to be checked")


def compare(folder, baseline, sources, threads):
    """Translate those sources that the memory lacks, in turns with the `baseline`'s arguments."""
    work, found = folder.parent, nmt.Translator.load(folder).nbest(sources, 1, 1)
    new = [x for x, (best,) in zip(sources, found, strict=True) if best.origin != "memory"]
    lines = [" ".join(x.split()) for x in new]
    entries = (polib.POEntry(msgid=x, msgctxt=str(i)) for i in range(COPIES) for x in new)
    inputs = {
        "one line": write_lines(work / "one.txt", lines[:1]),
        f"{COPIES * len(lines):,} lines": write_lines(work / "all.txt", COPIES * lines),
        "the same as PO": write_lines(work / "all.po", map(str, entries)),
    }
    for title, path in inputs.items():
        command = [*NMT, "translate", "-o", f"out{path.suffix}", "--threads", threads]
        ways = ([*command, *x, path] for x in ([folder], baseline))
        turns = [[run(x, work, threads) for x in both] for both in [list(ways)] * 3]
        ours, bare = (min(x, key=lambda result: result.seconds) for x in zip(*turns, strict=True))
        print(
            f"  {title}: {ours.seconds:.2f} s and {ours.megabytes:.0f} MB, against "
            f"{bare.seconds:.2f} s and {bare.megabytes:.0f} MB: {bare.seconds / ours.seconds:.2f}"
        )


def made_new(pairs, count):
    """Copies of the pairs, with a word in each copy's sources that makes them new."""
    words = map("".join, itertools.product(string.ascii_lowercase, repeat=2))
    copies = (ApprovedPair(f"{a} {word}", b) for word in words for a, b, *_ in pairs)
    return itertools.islice(copies, count)


def corrections(folder, threads):
    """The first 1,000 are Wagtail's own, and the rest are copies of the corpus's messages."""
    model, pairs = nmt.Translator.load(folder, threads=threads), list(dict(wagtail()).items())
    random.Random(1).shuffle(pairs)
    bare = shutil.copytree(folder, folder.with_name("bare"))
    shutil.copytree(f"{folder}.corpus", f"{bare}.corpus")
    more = [pair[:2] for pair in made_new(corpus_of(model), 99_000)]
    for total, added in ((1000, pairs[CORRECTIONS:1000]), (100_000, more)):
        seconds, _ = timed(lambda added=added: model.learn(added), repeats=1)
        with open(folder.parent / "fifty.tsv", "wb") as file:
            write_pairs(file, pairs[:CORRECTIONS], ["en", "de"])
        fifty = run([*NMT, "learn", folder, file.name], folder.parent, threads).seconds
        size = (folder / "corrections.sqlite").stat().st_size / 1e6
        print(f"{total:,}: learned in {seconds:.0f} s, {size:.0f} MB; 50 more in {fifty:.2f} s")
        compare(folder, [bare], [source for source, _ in pairs[1000:]], threads)


def unrelated(folder, threads):
    model, (german, english) = nmt.Translator.load(folder, threads=threads), multi30k("val")
    before = model.translate(english)
    model.learn(random.Random(1).sample(sorted(dict(wagtail()).items()), 1000))
    after = model.translate(english)
    scores = " before, ".join(f"{nmt.score(x, german).chrf:.2f}" for x in (before, after))
    print(f"chrF {scores} after. {sum(map(str.__ne__, before, after))} translations changed.")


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
    """The corpus is the model's own, and copies of captions."""
    model, (german, english) = nmt.Translator.load(folder), multi30k("train")
    pairs = itertools.chain(
        corpus_of(model), made_new(list(zip(english, german, strict=True)), 3_000_000)
    )
    started, files = time.perf_counter(), model.engine().memory.files
    with files.writing_corpus(0) as store:
        count = storage.add_corpus(store, ((pair, 1, False) for pair in pairs))
    size = files.corpus(0).stat().st_size / 1e6
    print(f"{count:,} pairs: {size:,.0f} MB, written in {time.perf_counter() - started:.0f} s")
    compare(folder, ["--no-memory", folder], list(dict(wagtail())), threads)


def main():
    commands = {x.__name__: x for x in (recall, corrections, unrelated, init, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("model", help="it is copied, and left as it is")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(f"{Path(options.model).resolve()}.corpus", Path(scratch, "m.corpus"))
        commands[options.command](
            shutil.copytree(options.model, Path(scratch, "m")), options.threads
        )


if __name__ == "__main__":
    main()

"""What the handling of real text gives and costs. Each command takes trained models.

captions   a German to English Multi30k model, on text altered as people type it
as-is      any models: chrF on their own validation sets, with and without --as-is
software   an English to German model: fills every catalogue of a folder, and checks the results
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import polib
from measure import alone, lines, multi30k, timed

import nmt
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.folder import Folder

MARKERS = ["1. ", "23) ", "a) ", "(iv) ", "- ", "• ", "\t2.1. "]
PAIR = re.compile(r"<(\w+)[^<>]*>(.*?)</\1>", re.DOTALL)


def numbers(text):
    return Counter(re.findall(r"\d+(?:[.,:]\d+)*", text))


def speed_and_numbers(model, threads):
    fast, exact = (alone(model, threads, exact=x) for x in (False, True))
    (sources, references), news = (
        multi30k("test_2016_flickr"),
        lines("ntrex/newstest2019-ref.deu.txt"),
    )
    ways = {"default": fast.translate, "--as-is": partial(fast.translate, as_is=True)}
    for way, translate in (ways | {"--exact": exact.translate}).items():
        seconds, outputs = timed(partial(translate, sources), 5 if way in ways else 1)
        bleu = nmt.score(outputs, references).bleu
        print(f"Test, {way}: BLEU {bleu:.2f}, {len(sources) / seconds:,.0f} lines/s")
    for way, translate in ways.items():
        kept = sum(
            (numbers(a) & numbers(b)).total() for a, b in zip(news, translate(news), strict=True)
        )
        print(f"NTREX, {way}: {kept} of {sum(numbers(x).total() for x in news)} numbers kept")


def altered(model, threads):
    translate = alone(model, threads).translate
    sources, references = multi30k("val")
    plain = translate(sources)

    markers = [MARKERS[i % len(MARKERS)] for i in range(len(sources))]
    marked = translate([marker + line for marker, line in zip(markers, sources, strict=True)])
    changed = sum(a != marker + b for a, marker, b in zip(marked, markers, plain, strict=True))
    print(f"With a list marker: {changed} of {len(sources)} translations change")

    hyphenated = translate([re.sub(r"(\w{4})(?=\w{4})", "\\1\u00ad", line) for line in sources])
    print(f"With soft hyphens: {sum(map(str.__ne__, hyphenated, plain))} change")

    def bare(texts):
        return [text.rstrip().removesuffix(".") for text in texts]

    # Stops are easy to get right, so both scores leave them out.
    before, after = (
        nmt.score(x, bare(references)).bleu for x in (bare(plain), translate(bare(sources)))
    )
    print(f"BLEU with no final stops in references: {before:.2f}; nor in sources: {after:.2f}")

    inside = (word for line in multi30k("train")[0] for word in re.findall(r"\w+", line)[1:])
    nouns = [word for word, _ in Counter(filter(str.istitle, inside)).most_common(500)]
    outputs = [re.findall(r"\w+", text.lower()) for text in translate(nouns)]
    repeated = sum(len(set(words)) < len(words) for words in outputs)
    long = sum(len(words) > 2 for words in outputs)
    print(
        f"The {len(nouns)} commonest nouns, alone: {repeated} repeat a word, {long} have over two"
    )


def captions(options):
    for model in options.models:
        altered(model, options.threads)
        speed_and_numbers(model, options.threads)


def as_is(options):
    for model in options.models:
        translator = alone(model, options.threads)
        records = CorpusFolder.of(Folder(model)).read_records("valid.jsonl")
        sources, references = ([x[key] for x in records] for key in ("source", "reference"))
        scores = (
            nmt.score(translator.translate(sources, as_is=x), references) for x in (False, True)
        )
        print(
            model,
            *(
                f"{way}: chrF {x.chrf:.2f}, BLEU {x.bleu:.2f};"
                for way, x in zip(("default", "--as-is"), scores, strict=True)
            ),
        )


def software(options):
    translator = alone(options.models[0], options.threads)
    counts = Counter()
    for path in sorted(Path(options.catalogues).rglob("*.po")):
        catalogue = polib.pofile(str(path))
        for entry in catalogue:
            entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
        with tempfile.TemporaryDirectory() as scratch:
            empty, filled = Path(scratch, "empty.po"), Path(scratch, "filled.po")
            catalogue.save(str(empty))
            nmt.translate_file(translator, empty, filled)
            check = ["msgfmt", "--check-format", "--use-fuzzy", "-o", f"{scratch}/x.mo", filled]
            counts.update({"catalogues": 1, "refused by msgfmt": subprocess.call(check) != 0})
            entries = [entry for entry in polib.pofile(str(filled)) if not entry.obsolete]
        for entry in entries:
            output = entry.msgstr or entry.msgstr_plural[0]
            held, holds = (
                Counter(m[1] for m in PAIR.finditer(x) if m[2].strip())
                for x in (entry.msgid, output)
            )
            counts.update(
                {"messages": 1, "with a pair of tags": bool(held), "emptied": bool(held - holds)}
            )
    print(", ".join(f"{int(count):,} {name}" for name, count in counts.items()))


def main():
    commands = {"captions": captions, "as-is": as_is, "software": software}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--catalogues", help="the folder of PO files, for `software`")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    commands[options.command](options)


if __name__ == "__main__":
    main()

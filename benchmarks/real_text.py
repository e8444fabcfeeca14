"""What the fast decoder and the handling of real text cost a German to English model."""

import argparse
import re
from collections import Counter
from functools import partial

from measure import lines, multi30k, timed

import nmt


def numbers(text):
    return Counter(re.findall(r"\d+(?:[.,:]\d+)*", text))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    fast, exact = (
        nmt.Translator.load(options.model, threads=options.threads, exact=x) for x in (False, True)
    )
    news = [lines(f"ntrex/newstest2019-{name}.txt") for name in ("ref.deu", "src.eng")]
    ways = {
        "default": (fast.translate, 5),
        "--as-is": (partial(fast.translate, as_is=True), 5),
        "--exact": (exact.translate, 1),
    }
    for name, (sources, references) in (
        ("Multi30k", multi30k("test_2016_flickr")),
        ("NTREX", news),
    ):
        for way, (translate, repeats) in ways.items():
            seconds, outputs = timed(
                partial(translate, sources), repeats if name == "Multi30k" else 1
            )
            kept = sum(
                (numbers(a) & numbers(b)).total() for a, b in zip(sources, outputs, strict=True)
            )
            print(
                f"{name}, {way}: BLEU {nmt.score(outputs, references).bleu:.2f}, "
                f"{len(sources) / seconds:,.0f} lines/s, "
                f"{kept} of {sum(numbers(line).total() for line in sources)} numbers kept"
            )


if __name__ == "__main__":
    main()

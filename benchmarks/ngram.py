"""Order 5 on Penn Treebank, beside KenLM's lmplz and Python module where they are installed."""

import importlib.util
import random
import shutil
import tempfile
from pathlib import Path

from measure import NMT, lines, run, timed, write_lines

import nmt


def shuffled(line, rng):
    """A new order of words, so that more text brings more n-grams."""
    words = line.split()
    return " ".join(rng.sample(words, len(words)))


def main():
    # lmplz refuses a literal <unk>.
    train, test = (
        [x.replace("<unk>", "UNK") for x in lines(f"ptb/ptb.{s}.txt")] for s in ("train", "test")
    )
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        for times in (10, 1):
            write_lines(work / "text", train + [shuffled(x, rng) for x in train * (times - 1)])
            command = ["lm", "train", "--kind", "ngram", "--train", "text", "--out", f"lm-{times}"]
            result = run([*NMT, *command], work, 2)
            print(f"nmt, {times} × the text: {result.seconds:.1f} s, {result.megabytes:.0f} MB")
            print(result.log.splitlines()[-1])
        if lmplz := shutil.which("lmplz"):
            result = run(
                [lmplz, "-o", 5, "-S", "500M", "--text", "text", "--arpa", "k.arpa"], work, 2
            )
            print(f"lmplz: {result.seconds:.1f} s, {result.megabytes:.0f} MB")
        model = nmt.LanguageModel.load(work / "lm-1")
        tokens = model.evaluate(test).tokens
        seconds, perplexity = timed(lambda: model.perplexity(test), 9)
        print(f"nmt scores {tokens / seconds:,.0f} tokens/s, perplexity {perplexity:.3f}")
        if importlib.util.find_spec("kenlm"):
            import kenlm

            print(f"nmt exports ARPA in {timed(lambda: model.export(work / 'x.arpa'), 1)[0]:.1f} s")
            theirs = kenlm.Model(str(work / "x.arpa"))
            seconds, total = timed(lambda: sum(map(theirs.score, test)), 9)
            perplexity = 10 ** (-total / tokens)
            print(f"KenLM scores {tokens / seconds:,.0f} tokens/s, perplexity {perplexity:.3f}")


if __name__ == "__main__":
    main()

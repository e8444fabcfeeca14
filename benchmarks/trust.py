"""Whether markup, long input, confidence and scores of pairs can be trusted.

captions   a German to English Multi30k model: markup, joined sentences, confidence and filtering
software   an English to German model of software/train: strings with tags, and confidence
"""

import argparse
import random
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
from caption_phrases import cases
from measure import alone, multi30k, timed, wagtail

import nmt
from nmt.inference.calibration import calibrated
from nmt.metrics.scores import sentence_chrf
from nmt.pipeline.confidence import LIGHT_EDIT, Calibration


def bold(text, match):
    return f"{text[: match.start()]}<b>{match[0]}</b>{text[match.end() :]}"


def markup(model, sources):
    plain = model.translate(sources)
    found = list(cases(sources, plain))
    marked = [bold(sources[row], phrase) for _, row, phrase, _ in found]
    same, right = 0, defaultdict(list)
    for (kind, row, _, wanted), output in zip(found, model.translate(marked), strict=True):
        same += re.sub("</?b>", "", output) == plain[row]
        for key in ("all", kind):
            right[key].append(output == bold(plain[row], wanted))
    print(f"Of {len(found):,} captions with a bold phrase, {same:,} have the plain one's words.")
    print("On the right words:", "; ".join(f"{k} {np.mean(x):.1%}" for k, x in right.items()))
    unmarked = [sources[row] for _, row, _, _ in found]
    fast, slow = (timed(partial(model.translate, x))[0] for x in (unmarked, marked))
    print(f"Lines/s: {len(found) / fast:,.0f} plain, and {fast / slow:.2f} of that with tags")


def joined(model, sources, references):
    def in_twos(lines):
        return list(map(" ".join, zip(lines[::2], lines[1::2], strict=False)))

    apart = in_twos(model.translate(sources, as_is=True))
    together = model.translate(in_twos(sources), as_is=True)
    first, second = (nmt.score(x, in_twos(references)).bleu for x in (apart, together))
    print(f"BLEU of two sentences apart {first:.2f}, and on one line {second:.2f}")


def confidence(model, sources, references):
    outputs = [best for (best,) in model.nbest(sources, 1)]
    chances = np.array([x.confidence for x in outputs])
    scores = np.array(sentence_chrf([x.text for x in outputs], references))
    ranks = [np.argsort(np.argsort(x, kind="stable")) for x in (chances, scores)]
    print(f"Confidence on {len(scores):,} pairs: rank correlation {np.corrcoef(ranks)[0, 1]:.2f}")
    for rows in np.array_split(np.argsort(chances), 5):
        share = np.mean(scores[rows] >= LIGHT_EDIT)
        print(f"  mean {chances[rows].mean():.2f}, light edits {share:.2f}")


def filtering(model, sources, references):
    rows = random.Random(1).sample(range(len(sources)), len(sources) // 10)
    moved = dict(zip(rows, rows[1:] + rows[:1], strict=True))
    targets = [references[moved.get(row, row)] for row in range(len(sources))]
    values = np.array([x.perplexity for x in model.evaluate(sources, targets, per_line=True)])
    share = np.mean(values[rows] > np.median(values))
    print(f"Of {len(rows)} shuffled pairs, {share:.0%} are in the worse half")


def captions(path, options):
    model, (sources, references) = alone(path, options.threads), multi30k(options.split)
    markup(model, sources)
    for measure in (joined, confidence, filtering):
        measure(model, sources, references)


def software(path, options):
    """Wagtail is the validation set. So the confidence is fitted anew on half of it."""
    model, pairs = alone(path, options.threads), wagtail()
    sources, references = zip(*(x for x in pairs if re.search(r"<\w[^<>]*>", x[0])), strict=True)
    print(
        f"chrF on {len(sources)} strings with tags: {model.evaluate(sources, references).chrf:.2f}"
    )

    recalled = nmt.Translator.load(path).nbest([source for source, _ in pairs], 1)
    unseen = [x for x, (best,) in zip(pairs, recalled, strict=True) if best.origin != "memory"]
    random.Random(1).shuffle(unseen)
    sources, references = zip(*unseen[::2], strict=True)
    engine = model.engine()
    fit = calibrated(Calibration(), engine.translate_alone(sources), references)
    engine = replace(engine, profile=replace(engine.profile, calibration=fit))
    confidence(replace(model, engines=(engine,)), *zip(*unseen[1::2], strict=True))
    filtering(model, *zip(*unseen, strict=True))


def main():
    commands = {"captions": captions, "software": software}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=commands)
    parser.add_argument("model")
    parser.add_argument("--split", default="test_2016_flickr", help="or val, for `captions`")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    commands[options.command](options.model, options)


if __name__ == "__main__":
    main()

"""nmt evaluate"""

from dataclasses import replace
from typing import Any

from nmt.cli.display import show, show_baselines, show_json, warn
from nmt.cli.options import CORPUS, LOADING, TABLE, Commands, take
from nmt.cli.translate import load


def register(commands: Commands) -> None:
    parser = commands.add("evaluate", run, "BLEU, chrF and perplexity of a translator")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--test", nargs="+", metavar="CORPUS", required=True, help=CORPUS)
    parser.add_argument(
        "--with-memory",
        action="store_true",
        help="measure what `translate` gives, not the model alone",
    )
    parser.shared("source-lang", "target-lang", "beam", "as-is", "tokenize")
    parser.shared(*LOADING, *TABLE, "encoding", "json")


def run(
    model: str, test: list[str], json: bool = False, encoding: str = "utf-8", **options: Any
) -> None:
    from nmt.corpus.sources import CorpusSpec, finished, held_out, read_for
    from nmt.formats.base import Choices
    from nmt.inference.evaluation import refuse_overlong
    from nmt.text.directions import narrowed

    translator, spec = load(model, options), CorpusSpec(tuple(test))
    choices = Choices(**take(options, "source-lang", "target-lang", *TABLE))
    known = narrowed(choices.direction, list(translator.each))
    sets = {
        translator.towards(*reading.direction): finished(held_out(reading, spec))
        for reading in read_for(known, spec, choices, encoding, "test")
    }
    for entries in sets.values():
        refuse_overlong(entries, translator.stored.subwords)
    for own, entries in sets.items():
        # A model that doesn't know its language is told, since BLEU's tokenizer depends on it.
        stored = replace(own.stored, target_lang=own.target_lang or choices.target_lang)
        warn(*own.warnings)
        sources, references = [x.source for x in entries], [x.target for x in entries]
        scores = replace(own, stored=stored).evaluate(sources, references, **options)
        warn(scores.note)
        if json:
            show_json({"model": model, **scores.as_dict()})
        else:
            show(f"{stored.direction}: {scores}" if stored.one_of_several else scores)
            show_baselines(scores)

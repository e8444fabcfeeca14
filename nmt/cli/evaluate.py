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
    from nmt.corpus.sources import CorpusSpec, finished, read_held_out
    from nmt.formats.base import Choices
    from nmt.inference.evaluation import refuse_overlong

    translator = load(model, options)
    given = take(options, "source-lang", "target-lang", *TABLE)
    choices = translator.choices(Choices(**given))
    # A model that doesn't know its language is told, since BLEU's tokenizer depends on it.
    translator = replace(
        translator, stored=replace(translator.stored, target_lang=choices.target_lang)
    )
    entries = finished(read_held_out(CorpusSpec(tuple(test)), choices, encoding, "test"))
    refuse_overlong(entries, translator.stored.subwords)
    warn(*translator.warnings)
    sources, references = [x.source for x in entries], [x.target for x in entries]
    scores = translator.evaluate(sources, references, **options)
    warn(scores.note)
    if json:
        show_json({"model": model, **scores.as_dict()})
    else:
        show(scores)
        show_baselines(scores)

"""nmt evaluate"""

from typing import Any

from nmt.cli.display import show, show_json
from nmt.cli.options import CORPUS, LOADING, TABLE, Commands, take
from nmt.cli.translate import load


def register(commands: Commands) -> None:
    parser = commands.add("evaluate", run, "BLEU, chrF and perplexity of a translator")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--test", nargs="+", metavar="CORPUS", required=True, help=CORPUS)
    parser.shared("source-lang", "target-lang", "beam", "as-is", "tokenize")
    parser.shared(*LOADING, *TABLE, "encoding", "json")


def run(
    model: str, test: list[str], json: bool = False, encoding: str = "utf-8", **options: Any
) -> None:
    from nmt.corpus.sources import read_held_out
    from nmt.formats.base import Choices

    translator = load(model, options)
    languages: dict[str, Any] = {
        "source_lang": translator.source_lang,
        "target_lang": translator.target_lang,
    }
    choices = Choices(**languages | take(options, "source-lang", "target-lang", *TABLE))
    translator.target_lang = choices.target_lang
    sources, references = zip(*read_held_out(test, choices, encoding, "test"), strict=True)
    scores = translator.evaluate(sources, references, **options)
    if json:
        show_json({"model": model, **scores.as_dict()})
    else:
        show(scores)

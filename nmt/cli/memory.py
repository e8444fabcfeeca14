"""nmt learn and nmt memory"""

from typing import Any

from nmt.cli.display import say, show, show_json
from nmt.cli.parsing import CORPUS, LANGUAGES, TABLE, Commands, switch


def register(commands: Commands) -> None:
    parser = commands.add("learn", learn, "add corrections to a model's memory, with no training")
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    parser.add_argument("corpus", nargs="+", metavar="CORPUS", help=CORPUS)
    parser.shared(*LANGUAGES, *TABLE, "encoding", "json")

    parser = commands.add("memory", export, "export a model's memory")
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    parser.add_argument(
        "-o", "--output", metavar="FILE", required=True, help="a name that ends in .tmx or .tsv"
    )
    parser.add_argument("--learned", **switch("only what `learn` added"))
    parser.shared(*LANGUAGES)


def learn(model: str, corpus: list[str], json: bool = False, **options: Any) -> None:
    from nmt.inference.translator import Translator

    learned = Translator.load(model).learn(corpus, **options)
    if json:
        show_json({"model": model, **learned._asdict()})
    else:
        show(f"Corrections: {learned.added:,} learned, {learned.taken_back:,} taken back.")


def export(model: str, output: str, **options: Any) -> None:
    from nmt.inference.translator import Translator

    count = Translator.load(model).export_memory(output, **options)
    say(f"Wrote {count:,} pairs to {output}.")

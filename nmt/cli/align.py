"""nmt align"""

from typing import Any

from nmt.cli.display import Display
from nmt.cli.parsing import LANGUAGES, Commands, flag, switch


def register(commands: Commands) -> None:
    parser = commands.add("align", run, "turn documents and their translations into sentence pairs")
    parser.add_argument("source", metavar="SOURCE", help="a document, or a folder of them")
    parser.add_argument("target", metavar="TARGET", help="its translation")
    output = flag("a name that ends in .tsv or .tmx", "TSV on standard output", "PAIRS")
    parser.add_argument("-o", "--output", **output)
    parser.add_argument("--as-is", **switch("each line is one sentence"))
    parser.add_argument("--model", **flag("a model whose lexicon adds evidence", "none", "MODEL"))
    parser.shared(*LANGUAGES, "encoding")


def run(source: str, target: str, output: str = "-", **options: Any) -> None:
    from nmt.api import align

    with Display() as display:
        align(source, target, output, listener=display, **options)

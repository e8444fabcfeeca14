"""nmt translate"""

import sys
from typing import TYPE_CHECKING, Any

from nmt.cli.display import Display
from nmt.cli.options import LOADING, TABLE, Commands, take
from nmt.errors import ConfigError
from nmt.formats.documents import FORMATS

if TYPE_CHECKING:
    from nmt.inference.translator import Translator


def register(commands: Commands) -> None:
    parser = commands.add("translate", run, "translate text, a document, or a folder of them")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "input",
        metavar="INPUT",
        nargs="?",
        default=None,
        help="a file or a folder (default: standard input)",
    )
    parser.add_argument("-o", "--output", help="default: standard output")
    parser.add_argument(
        "--format", metavar="NAME", help=f"{', '.join(FORMATS)} (default: by the file's ending)"
    )
    parser.add_argument(
        "--nbest", type=int, metavar="N", help="N translations a line, tab-separated"
    )
    parser.add_argument(
        "--glossary", metavar="FILE", help="a table of terms and their translations"
    )
    parser.add_argument(
        "--no-memory", dest="memory", action="store_false", help="use the model alone"
    )
    parser.shared(
        "beam", "as-is", *LOADING, "source-lang", "target-lang", *TABLE, "encoding", "json"
    )


def load(model: str, options: dict[str, Any]) -> "Translator":
    """Open the model with those of the options that are about loading."""
    from nmt.inference.translator import Translator

    if "lm_weight" in options and "lm" not in options:
        raise ConfigError("--lm-weight weighs a language model. Name one with --lm.")
    return Translator.load(model, **take(options, *LOADING))


def run(
    model: str, input: str | None, output: str = "-", json: bool = False, **options: Any
) -> None:
    from nmt.api import translate_file

    translator = load(model, options)
    source, target = (None if name == "-" else name for name in (input, output))
    with Display(bar=target is not None or not sys.stdout.isatty()) as display:
        translate_file(
            translator, source, target, json_lines=json, listener=display, summary=True, **options
        )

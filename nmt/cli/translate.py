"""nmt translate"""

import sys
from typing import TYPE_CHECKING, Any

from nmt.cli.display import Display
from nmt.cli.parsing import LANGUAGES, LOADING, TABLE, Commands, flag, switch, take
from nmt.errors import ConfigError
from nmt.formats.readers import FORMATS

if TYPE_CHECKING:
    from nmt.inference.translator import Translator


def register(commands: Commands) -> None:
    parser = commands.add("translate", run, "translate text, a document, or a folder of them")
    parser.add_argument("model", metavar="MODEL", help="a folder that `train` wrote")
    parser.add_argument(
        "input", default=None, **flag("a file or a folder", "standard input", "INPUT", nargs="?")
    )
    parser.add_argument("-o", "--output", **flag("a file or a folder", "standard output"))
    review = "list each passage for a person to check, as .xlf, .tsv or .html"
    parser.add_argument("--review", **flag(review, "none", "FILE"))
    parser.add_argument("--overwrite", **switch("replace what a person wrote in the output too"))
    parser.add_argument("--format", **flag(", ".join(FORMATS), "by the file's ending", "NAME"))
    nbest = "list N translations of each line, with their scores"
    parser.add_argument("--nbest", **flag(nbest, "the best alone", "N", type=int))
    alone = flag("use the model alone", "the memory is used", action="store_false")
    parser.add_argument("--no-memory", dest="memory", **alone)
    words = "add to each --json line which source word each word came from"
    parser.add_argument("--alignments", **switch(words))
    parser.shared("glossary", "beam", "as-is", *LOADING, *LANGUAGES, *TABLE, "encoding", "json")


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

"""The command line. A command imports what it needs when it runs, so that help is instant."""

import io
import os
import sys
from collections.abc import Sequence

from nmt import __version__
from nmt.cli import demo, evaluate, lm, report, score, train, translate
from nmt.cli.options import Parser
from nmt.errors import NmtError
from nmt.files import writing


def parser() -> Parser:
    root = Parser(prog="nmt", description="Train, run and measure recurrent translators.")
    root.add_argument("--version", action="version", version=f"nmt {__version__}")
    commands = root.commands()
    for module in (demo, train, translate, evaluate, score, report, lm):
        module.register(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status."""
    try:
        arguments = vars(parser().parse(argv))
        arguments.pop("run")(**arguments)
        with writing("Standard output"):
            sys.stdout.flush()
    except NmtError as error:
        if os.environ.get("RANK", "0") == "0":
            print(f"nmt: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("nmt: interrupted. Training resumes if its command is repeated.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader has what it wanted, as with `| head`.
        return 0
    return 0


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = main()
    # Python flushes once more on its way out, which would repeat a failure to write.
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)

"""The command line. A command imports what it needs when it runs, so that help is instant."""

import os
import sys
from collections.abc import Sequence
from typing import Any

from nmt.cli import align, demo, evaluate, lm, memory, report, score, serve, train, translate
from nmt.cli.display import say
from nmt.cli.parsing import Parser
from nmt.cli.process import clean_termination, standard_streams
from nmt.errors import NmtError
from nmt.machine import needing_memory, needing_packages
from nmt.output import writing
from nmt.version import __version__


def parser() -> Parser:
    root = Parser(prog="nmt", description="Train, run and measure recurrent translators.")
    root.add_argument("--version", action="version", version=f"nmt {__version__}")
    commands = root.commands()
    for module in (demo, align, train, translate, serve, memory, evaluate, score, report, lm):
        module.register(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments: dict[str, Any] = {}
    try:
        arguments = vars(parser().parse(argv))
        with needing_packages(), needing_memory("Close other programs, or give a smaller input."):
            arguments.pop("run")(**arguments)
        with writing("Standard output"):
            sys.stdout.flush()
    except NmtError as error:
        # Under torchrun, each process prints its error: one host may be alone in having it.
        rank = os.environ.get("RANK", "0")
        say(f"nmt: error: {error}" if rank == "0" else f"nmt: error in process {rank}: {error}")
        return 2
    except KeyboardInterrupt:
        hint = " Training resumes if its command is repeated." if "out" in arguments else ""
        say(f"nmt: interrupted.{hint}")
        return 130
    except BrokenPipeError:
        # The reader of the results has what it wanted, as with `| head`. Progress never raises
        # this, and a command saves its files before it prints a result.
        return 0
    return 0


def run() -> None:
    with standard_streams(), clean_termination():
        sys.exit(main())

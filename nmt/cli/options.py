"""The parser, and the flags that several commands share. Settings declare their own."""

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from nmt.config import Settings, suggestion
from nmt.errors import ConfigError

CORPUS = (
    "two aligned text files, or two of an app's strings; a TSV, CSV, xlsx, JSON, Parquet, TMX, "
    "XLIFF, PO, MO or zip; a folder of such; or hf:NAME"
)

_SHARED: dict[str, dict[str, Any]] = {
    "out": {"metavar": "DIR", "help": "the folder to train into, or to resume in"},
    "recipe": {"metavar": "NAME|FILE.toml", "help": "a corpus and settings; flags override it"},
    "source-lang": {"metavar": "L", "help": "the source language, such as de"},
    "target-lang": {"metavar": "L", "help": "the target language, such as en"},
    "columns": {"nargs": "+", "metavar": "C", "help": "source and target, by number or name"},
    "header": {"action": argparse.BooleanOptionalAction, "help": "whether a table has a header"},
    "separator": {"metavar": "CHAR", "help": "what stands between a table's columns"},
    "encoding": {"help": "of input files with no byte-order mark (default: utf-8)"},
    "device": {"help": "cpu, cuda, cuda:1, ... (default: auto)"},
    "threads": {"type": int, "metavar": "N", "help": "CPU threads (default: all cores)"},
    "json": {"action": "store_true", "help": "print JSON Lines"},
    "tokenize": {"metavar": "NAME", "help": "BLEU's tokenizer: 13a, zh, char, intl or none"},
    "beam": {"type": int, "metavar": "N", "help": "hypotheses searched; 1 is greedy (default: 5)"},
    "as-is": {
        "action": argparse.BooleanOptionalAction,
        "help": "each line is one ready sentence: no splitting, recasing or protecting",
    },
    "exact": {"action": "store_true", "help": "search the whole vocabulary in float32"},
    "batch-tokens": {"type": int, "metavar": "N", "help": "tokens in a batch of the exact search"},
    "ensemble": {"nargs": "+", "metavar": "MODEL", "help": "more models with the same subwords"},
    "lm": {"metavar": "LM", "help": "a language model on the translator's subwords"},
    "lm-weight": {"type": float, "metavar": "W", "help": "the weight of --lm (default: 0.1)"},
}
TABLE = ("columns", "header", "separator")
MACHINE = ("encoding", "device", "threads")
LOADING = ("exact", "batch-tokens", "ensemble", "lm", "lm-weight", "device", "threads")


class _Grouped(argparse.Action):
    """Collects --model.KEY VALUE as model={KEY: VALUE}."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        group, _, key = self.dest.partition(".")
        vars(namespace).setdefault(group, {})[key] = self.const if self.nargs == 0 else values


class Parser(argparse.ArgumentParser):
    """A flag that is not given is left out of the result, so defaults live in the library."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        self.set_defaults(parser=self)

    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")

    def commands(self) -> "Commands":
        return Commands(self.add_subparsers(metavar="COMMAND", required=True))

    def parse(self, argv: Sequence[str] | None) -> argparse.Namespace:
        arguments, extra = self.parse_known_args(argv)
        command = vars(arguments).pop("parser")
        # argparse misses an optional positional that follows a flag.
        if len(extra) == 1 and extra[0][:2] != "--" and getattr(arguments, "input", "") is None:
            arguments.input = extra.pop()
        if flags := [word.partition("=")[0] for word in extra if word.startswith("--")]:
            hint = suggestion(flags[0], command.flags())
            raise ConfigError(f"{command.prog} has no flag {flags[0]}. {hint}")
        if extra:
            command.error(f"unexpected arguments: {' '.join(extra)}")
        return arguments

    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def shared(self, *names: str) -> None:
        for name in names:
            self.add_argument(f"--{name}", **_SHARED[name])

    def settings(self, group: type[Settings], *skipped: str) -> None:
        section = self.add_argument_group(group.__doc__.rstrip(".")) if group.__doc__ else self
        for field, kind in zip(dataclasses.fields(group), group.kinds().values(), strict=True):
            if field.name in skipped:
                continue
            flag, text = group.flag(field.name), field.metadata["help"]
            default = ("off", "on")[field.default is True] if kind is bool else field.default
            options: dict[str, Any] = {"dest": group.prefix + field.name}
            options |= {"action": _Grouped} if group.prefix else {}
            text += "" if default is None else f" (default: {default})"
            if kind is bool:
                section.add_argument(flag, nargs=0, const=True, help=text, **options)
            elif isinstance(kind, tuple):
                section.add_argument(flag, metavar="|".join(kind), help=text, **options)
            else:
                metavar = "N" if kind is int else "X"
                section.add_argument(flag, type=kind, metavar=metavar, help=text, **options)
            if kind is bool or field.name == "layers":
                off = False if kind is bool else 1
                section.add_argument(group.flag(f"no_{field.name}"), nargs=0, const=off, **options)


class Commands:
    def __init__(self, subparsers: Any) -> None:
        self._subparsers = subparsers

    def add(self, name: str, run: Callable[..., None] | None, text: str) -> Parser:
        parser: Parser = self._subparsers.add_parser(name, help=text, description=text)
        parser.set_defaults(run=run)
        return parser


def take(options: dict[str, Any], *flags: str) -> dict[str, Any]:
    """Remove those of these flags that were given, and give their values."""
    keys = (flag.replace("-", "_") for flag in flags)
    return {key: options.pop(key) for key in keys if key in options}

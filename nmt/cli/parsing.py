"""The parser, and the flags that several commands share. Settings declare their own flags."""

import argparse
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from nmt.config import DataConfig
from nmt.errors import ConfigError
from nmt.settings import Settings, suggestion

CORPUS = (
    "two text files, documents or folders of them, or two of an app's strings; a TSV, CSV, xlsx, "
    "JSON, Parquet, TMX, XLIFF, PO, MO or zip; a folder of such; or hf:NAME"
)


def flag(text: str, default: object, metavar: str = "", **options: Any) -> dict[str, Any]:
    """The arguments of `add_argument` for a flag whose help ends with its default."""
    options["help"] = f"{text} (default: {default})".replace("%", "%%")
    return options | {"metavar": metavar} if metavar else options


def switch(text: str) -> dict[str, Any]:
    """A flag that takes no value, and is off unless it is given."""
    return flag(text, "off", action="store_true")


_SHARED: dict[str, dict[str, Any]] = {
    "out": {"metavar": "DIR", "help": "the folder to train into, or to resume in (required)"},
    "recipe": flag("a corpus and settings; flags override it", "none", "NAME|FILE.toml"),
    "device": flag("cpu, cuda, cuda:1, ...", "auto"),
    "threads": flag("CPU threads", "all cores", "N", type=int),
    "json": switch("print JSON Lines"),
    "tokenize": flag("BLEU's tokenizer: 13a, zh, char, intl or none", "by the language", "NAME"),
    "glossary": flag("a table of terms and their translations", "none", "FILE"),
    "beam": flag("hypotheses that the search keeps; 1 is greedy", 5, "N", type=int),
    "as-is": flag(
        "each line is one ready sentence: no splitting, recasing or protecting",
        "off; on for a model trained with --tokenized",
        action=argparse.BooleanOptionalAction,
    ),
    "exact": switch("search the whole vocabulary in float32"),
    "batch-tokens": flag("tokens in a batch of the exact search", 1024, "N", type=int),
    "ensemble": flag("more models with the same subwords", "none", "MODEL", nargs="+"),
    "lm": flag("a language model on the translator's subwords", "none", "LM"),
    "lm-weight": flag("the weight of --lm", 0.1, "W", type=float),
}
LANGUAGES = ("source-lang", "target-lang")
TABLE = ("columns", "header", "separator")
MACHINE = ("encoding", "device", "threads")
LOADING = ("exact", "batch-tokens", "ensemble", "lm", "lm-weight", "device", "threads")


class _StoreSetting(argparse.Action):
    """Stores --seed VALUE as seed=VALUE, and --model.KEY VALUE as model={KEY: VALUE}."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        group, _, key = self.dest.rpartition(".")
        store = vars(namespace).setdefault(group, {}) if group else vars(namespace)
        if self.nargs == 0:  # The first of a switch's two flags turns it on.
            values = option == self.option_strings[0]
        store[key] = values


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
        """Add flags by name: those declared above, and single settings of DataConfig."""
        for name in names:
            if name in _SHARED:
                self.add_argument(f"--{name}", **_SHARED[name])
            else:
                _add_setting(self, DataConfig, name.replace("-", "_"))

    def settings(self, group: type[Settings], for_lm: bool = False) -> None:
        """Add a section with a group's flags. `for_lm` gives them as a language model has them."""
        section = self.add_argument_group((group.__doc__ or "").rstrip("."))
        for field in dataclasses.fields(group):
            if not (for_lm and field.metadata["translation_only"]):
                _add_setting(section, group, field.name, for_lm)


def _add_setting(parser: Any, group: type[Settings], name: str, for_lm: bool = False) -> None:
    field, kind = group.__dataclass_fields__[name], group.types()[name]
    flags, metavar = [group.flag(name)], field.metadata["metavar"]
    options: dict[str, Any] = {"dest": group.prefix + name, "action": _StoreSetting}
    if kind is bool:
        flags.append(group.flag(f"no_{name}"))
        options["nargs"] = 0
    elif kind is list:
        options["nargs"] = "+"
        if field.default == ():  # A list that starts empty grows each time that its flag is given.
            options["action"] = "extend"
    elif isinstance(kind, tuple):
        metavar = "|".join(kind)
    elif kind is not str:
        options["type"], metavar = kind, "N" if kind is int else "X"

    default = field.default
    if default is None:
        default = field.metadata["auto_for_lm" if for_lm else "auto"]
    elif kind is bool:
        default = "on" if default else "off"
    elif kind is list:
        default = " ".join(default) or "none"
    parser.add_argument(*flags, **flag(field.metadata["help"], default, metavar, **options))


class Commands:
    def __init__(self, subparsers: Any) -> None:
        self._subparsers = subparsers

    def add(self, name: str, run: Callable[..., None] | None, text: str) -> Parser:
        parser: Parser = self._subparsers.add_parser(name, help=text, description=text)
        parser.set_defaults(run=run)
        return parser


def take(options: dict[str, Any], *flags: str) -> dict[str, Any]:
    """Remove those of these flags that were given from `options`, and return their values."""
    keys = (flag.replace("-", "_") for flag in flags)
    return {key: options.pop(key) for key in keys if key in options}

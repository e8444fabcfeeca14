"""An app's strings in JSON: flat, nested, i18next's, Flutter's ARB and browser extensions'."""

import json
import json.decoder
import json.scanner
import re
from collections.abc import Iterator
from typing import Any

from nmt.datatypes import Message
from nmt.errors import ConfigError
from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.columns import looks_like_header
from nmt.formats.passages import text_nodes
from nmt.formats.splicing import StringsDocument, escaping
from nmt.text.brace_arguments import find_arguments
from nmt.text.format_strings import Syntax
from nmt.text.spans import masked

MAX_DEPTH = 100

# References to other strings, in i18next and Vue, and an extension's placeholders.
_VERBATIM = re.compile(r"\$t\([^()]{1,300}\)|@(?:\.\w{1,20})?:[\w.-]*\w|\$\w{1,64}\$")
_NEXT_FORM = re.compile(r" \| (?![^{}()]{0,300}[})])")  # Vue's plurals.
_MESSAGE_KEYS = ("message", "defaultMessage")
_MOST_FIELDS = 8


class _String(str):
    """A JSON string, with the offsets of the text between its quotation marks."""

    start: int
    end: int


class _Object(list[tuple[str, Any]]):
    """A JSON object as a list of its members, since a key may occur twice."""


def _parse(text: str) -> Any:
    """Parse JSON with the standard library's pure-Python scanner, which lets us record offsets."""

    def read_string(text: str, start: int, strict: bool) -> tuple[_String, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        string = _String(value)
        string.start, string.end = start, end - 1
        return string, end

    decoder: Any = json.JSONDecoder(object_pairs_hook=_Object, parse_int=float)
    decoder.parse_string = read_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)


def _unescape(raw: str) -> str:
    return str(json.loads(f'"{raw}"'))


class JsonDocument(StringsDocument):
    """A JSON file of strings. `is_record` tells that it is a pair instead: {"de": …, "en": …}."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        super().__init__(file, options)
        root = self._root()
        members = dict(root)
        inner = members.get("translation")
        keys = list(dict(inner) if isinstance(inner, _Object) else members)
        self.is_record = len(keys) <= _MOST_FIELDS and _names_sides(keys, options)
        if isinstance(locale := members.get("@@locale"), _String):
            self.languages = (str(locale), None)
            self.declare_language(locale.start, locale.end, "_")
        self._is_icu = ".arb" in file.name.suffixes or any(x.startswith("@") for x in members)
        only_ascii = self.source.isascii() and "\\u" in self.source
        self._write = escaping(lambda text: json.dumps(text, ensure_ascii=only_ascii)[1:-1])
        for key, string in self._strings(_without_descriptions(root), "", 0):
            self._add(key, string)

    def segments(self) -> list[Message]:
        if self.is_record and not self.file.ending:
            raise ConfigError(
                f"{self.file} has a key for each language, so it can be trained on, but not "
                "translated. To translate all of its strings, give --format json."
            )
        return super().segments()

    def _root(self) -> _Object:
        try:
            root = _parse(self.source)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise self.refuse(
                    error.pos, f"this is not JSON ({error.msg}). Correct it."
                ) from None
            root = None
        except RecursionError:
            raise self.refuse(0, f"it is nested past the limit of {MAX_DEPTH} levels.") from None
        if not isinstance(root, _Object):
            raise self.refuse(
                0,
                "this is not one object of keys and strings. Records of pairs can be trained on, "
                "but not translated.",
            )
        return root

    def _strings(self, value: Any, path: str, depth: int) -> Iterator[tuple[str, _String]]:
        if depth > MAX_DEPTH:
            raise self.refuse(0, f"it is nested past the limit of {MAX_DEPTH} levels.")
        if isinstance(value, _String):
            yield path[1:], value
        elif isinstance(value, list):
            for key, inner in value if isinstance(value, _Object) else enumerate(value):
                if not str(key).startswith(("@", "$schema", "_comment")):
                    yield from self._strings(inner, f"{path}.{key}"[-300:], depth + 1)

    def _add(self, key: str, string: _String) -> None:
        if re.search("[\ud800-\udfff]", string):
            raise self.refuse(string.start, "this string has half of a character. Correct its \\u.")
        syntax = Syntax(("icu" if self._is_icu else "app",))
        if re.search("[{}]", masked(string, list(find_arguments(string)), "x", "x")):
            syntax = Syntax()  # This string has braces that are no arguments, so they are text.
        start = string.start
        for index, raw in enumerate(_NEXT_FORM.split(self.source[start : string.end])):
            nodes = list(text_nodes(raw, start, _VERBATIM, _unescape))
            self.add(f"{key} ({index + 1})" if index else key, nodes, self._write, syntax)
            start += len(raw) + len(" | ")


def _names_sides(keys: list[str], options: ReadOptions) -> bool:
    """Are these keys languages? Words such as `no` and `to` are more often ordinary keys."""
    sides = [key for key in keys if key.lower() not in ("id", "key", "no", "to", "or", "text")]
    return looks_like_header(sides, options, word_list=True)


def _without_descriptions(root: _Object) -> _Object:
    """If every entry is an object with a message and notes for translators, keep the messages."""
    entries = [(key, dict(x) if isinstance(x, _Object) else {}) for key, x in root]
    for name in _MESSAGE_KEYS:
        if all({name} <= {*x} <= {name, "description", "placeholders"} for _, x in entries):
            return _Object((key, x[name]) for key, x in entries)
    return root

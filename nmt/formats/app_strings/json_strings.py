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
from nmt.formats.app_strings.json_syntax import forms, nodes_of
from nmt.formats.app_strings.plurals import CATEGORIES, plurals_of, with_all_branches
from nmt.formats.app_strings.strings_document import Member, StringsDocument
from nmt.formats.base import ReadOptions
from nmt.formats.columns import looks_like_header
from nmt.formats.splicing import escaping
from nmt.text.brace_arguments import find_arguments
from nmt.text.format_strings import Syntax
from nmt.text.spans import masked

MAX_DEPTH = 100

_MESSAGE_KEYS = ("message", "defaultMessage", "string")
# What stands beside a message, for its translators or for a program.
_NOTE_KEYS = {"description", "placeholders", "meaning", "context", "comment", "developer_comment"}
_NOTE_KEYS |= {"id", "file", "start", "end", "character_limit"}
_NO_STRING = re.compile(r"@|\$schema|_comment|//|.*__DESCRIPTION$")
_PLURAL_KEY = re.compile(rf"(.*_|)({'|'.join(CATEGORIES)})")
_MOST_FIELDS = 8


class _String(str):
    """A JSON string, with the offsets of the text between its quotation marks."""

    start: int
    end: int


class _Object(list[tuple[str, Any]]):
    """A JSON object as a list of its members, since a key may occur twice.

    It stands at source[start:end], and its values at their `spans`.
    """

    start: int
    end: int
    spans: list[tuple[int, int]]


def _parse(text: str) -> Any:
    """Parse JSON with the standard library's pure-Python scanner, which lets us record offsets."""

    def read_string(text: str, start: int, strict: bool) -> tuple[_String, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        string = _String(value)
        string.start, string.end = start, end - 1
        return string, end

    def read_object(
        at: tuple[str, int], strict: bool, scan: Any, *hooks: Any
    ) -> tuple[_Object, int]:
        spans = []

        def read_value(text: str, start: int) -> tuple[Any, int]:
            value, end = scan(text, start)
            spans.append((start, end))
            return value, end

        found, end = json.decoder.JSONObject(at, strict, read_value, *hooks)  # type: ignore[attr-defined]
        found.start, found.end, found.spans = at[1] - 1, end, spans
        return found, end

    decoder: Any = json.JSONDecoder(object_pairs_hook=_Object, parse_int=float)
    decoder.parse_string, decoder.parse_object = read_string, read_object
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)


class JsonDocument(StringsDocument):
    """A JSON file of strings. `is_record` tells that it is a pair instead: {"de": …, "en": …}."""

    separator, copies_all = ",", True

    def __init__(self, file: Input, options: ReadOptions) -> None:
        super().__init__(file, options)
        root = self._object = self._root()
        members = dict(root)
        inner = members.get("translation")
        keys = list(dict(inner) if isinstance(inner, _Object) else members)
        self.is_record = len(keys) <= _MOST_FIELDS and _names_sides(keys, options)
        if isinstance(locale := members.get("@@locale"), _String):
            self.languages = (str(locale), None)
            self.declare_language(locale.start, locale.end, "_")
        self._is_icu = ".arb" in file.name.suffixes or any(x.startswith("@") for x in members)
        self._is_icu |= '"defaultMessage"' in self.source
        only_ascii = self.source.isascii() and "\\u" in self.source
        self._write = escaping(lambda text: json.dumps(text, ensure_ascii=only_ascii)[1:-1])
        self._found = list(self._strings(_without_descriptions(root), "", 0))
        for key, string in self._found:
            self._add(key, string)
        self.root = self._member("", root.start, root, (root.start, root.end))

    def _member(self, key: str, start: int, value: Any, span: tuple[int, int]) -> Member:
        if not isinstance(value, _Object):
            return Member(key, start, span[1], json.dumps(value) if value not in ("", None) else "")
        members, at = [], span[0]
        for (name, inner), own in zip(value, value.spans, strict=True):
            members.append(self._member(name, self.source.index('"', at), inner, own))
            at = own[1]
        return Member(key, start, span[1], members=members, inner=(span[0] + 1, span[1] - 1))

    def with_plural_forms(self) -> tuple[Input, set[str]] | None:
        changes, keys, language = list[tuple[int, int, str]](), set[str](), self.options.target_lang
        for key, change in self._plural_keys(self.root, self._object, ""):
            changes.append(change)
            keys.add(key)
        for key, string in self._found:
            text = self.source[string.start : string.end]
            if key not in keys and (whole := with_all_branches(text, language)) != text:
                changes.append((string.start, string.end, whole))
                keys.add(key)
        return (self.with_changes(changes), keys) if changes else None

    def _plural_keys(
        self, group: Member, values: _Object, path: str
    ) -> Iterator[tuple[str, tuple[int, int, str]]]:
        """The changes for keys such as i18next's `dog_one` and `dog_other`, or a bare `other`."""
        stems: dict[str, dict[str, tuple[Member, _String]]] = {}
        for member, (key, value) in zip(group.members or (), values, strict=True):
            if isinstance(value, _Object) and not _NO_STRING.match(key):
                yield from self._plural_keys(member, value, f"{path}{key}.")
            elif isinstance(value, _String) and (match := _PLURAL_KEY.fullmatch(key)):
                stems.setdefault(match[1], {})[match[2]] = (member, value)
        keys = {key for key, _ in values}
        for stem, present in stems.items():
            # i18next takes a bare `dog` for one. `reason_other` alone is no plural, unless it has a
            # count and the source's language no singular.
            texts = {name: str(value) for name, (_, value) in present.items()}
            is_counted = "count" in texts.get("other", "")
            texts = ({"one": "#"} if is_counted and stem[:-1] in keys else {}) | texts
            has_singular = "one" in plurals_of(self.options.source_lang).numbers
            if "other" not in texts or not ("one" in texts or (is_counted and not has_singular)):
                continue
            plurals = plurals_of(self.options.target_lang, stem.endswith("_ordinal_"))
            other, text = present["other"]
            for name in plurals.needed(texts):
                rest = self.source[other.start : other.end]
                if name in present:
                    change = (
                        present[name][1].start,
                        present[name][1].end,
                        self.source[text.start : text.end],
                    )
                else:
                    copy = rest.replace('other"', f'{name}"', 1)
                    change = (other.start, other.start, f"{copy},{self.indent_before(other.start)}")
                yield path + stem + name, change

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
                if not _NO_STRING.match(str(key)):
                    yield from self._strings(inner, f"{path}.{key}"[-300:], depth + 1)

    def _add(self, key: str, string: _String) -> None:
        if re.search("[\ud800-\udfff]", string):
            raise self.refuse(string.start, "this string has half of a character. Correct its \\u.")
        syntax = Syntax(("icu" if self._is_icu else "app",))
        if re.search("[{}]", masked(string, list(find_arguments(string)), "x", "x")):
            syntax = Syntax()  # This string has braces that are no arguments, so they are text.
        text = self.source[string.start : string.end]
        for index, (start, end) in enumerate([(0, len(text))] if self._is_icu else forms(text)):
            nodes = nodes_of(text[start:end], string.start + start)
            self.add(f"{key} ({index + 1})" if index else key, nodes, self._write, syntax)


def _names_sides(keys: list[str], options: ReadOptions) -> bool:
    """Are these keys languages? Words such as `no` and `to` are more often ordinary keys."""
    sides = [key for key in keys if key.lower() not in ("id", "key", "no", "to", "or", "text")]
    return looks_like_header(sides, options, word_list=True)


def _without_descriptions(root: _Object) -> _Object:
    """If every entry is an object with a message and notes for translators, keep the messages."""
    entries = [(key, dict(x) if isinstance(x, _Object) else {}) for key, x in root]
    entries = [(key, x) for key, x in entries if not _NO_STRING.match(key)]
    for name in _MESSAGE_KEYS:
        if all({name} <= {*x} <= {name, *_NOTE_KEYS} for _, x in entries):
            return _Object((key, x[name]) for key, x in entries)
    return root

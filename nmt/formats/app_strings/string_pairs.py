"""Two files of an app's strings, in two languages, as a corpus. Strings are paired by key."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from nmt.datatypes import ApprovedPair, Entry
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats import inline_codes
from nmt.formats.app_strings.json_strings import JsonDocument
from nmt.formats.base import PairStream, ReadOptions, oriented
from nmt.formats.passages import Passage
from nmt.formats.readers import document_reader, format_of
from nmt.formats.splicing import StringsDocument
from nmt.text import languages

_TAG = r"([A-Za-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?)"
_IN_NAME, _IN_FOLDER = re.compile(rf"(?:^|[._-]){_TAG}(?=\.\w+$)"), re.compile(rf"^{_TAG}$")
_ANDROID = re.compile(r"values(?:-([a-z]{2,3}(?:-r[A-Z]{2})?|b\+[\w+]+)(?=-|$))?")
_MAY_BE_RECORDS = re.compile(r"\s*+(?:\[|\{.*\}\s*\n\s*+\{)")


class FileLocale(NamedTuple):
    """The `language` that a file's path names, and the `family`: the path without that language.

    The language is "" in Android's folder for the default language.
    """

    language: str | None
    family: Path


def locale_of(file: Input, options: ReadOptions) -> FileLocale:
    """Find the language in a path: de.json, app_de.arb, de/common.json or values-de/strings.xml."""
    path = Path(file.member or file.path)
    folder, above = path.parent.name, path.parent.parent
    if match := _ANDROID.match(folder):
        code = (match[1] or "").removeprefix("b+").replace("+", "-").replace("-r", "-")
        return FileLocale(code, above / (folder[match.end() :] or "-") / path.name)
    wanted = options.direction
    found = [
        FileLocale(match[1], family)
        for match, family in (
            (_IN_NAME.search(file.name.name), path.with_name(_IN_NAME.sub("-", file.name.name))),
            (_IN_FOLDER.search(folder), above / "-" / path.name),
        )
        if match and (named := languages.named_by(match[1]))
        if named.certain or languages.is_among(named.code, wanted)
    ]
    asked = [locale for locale in found if languages.is_among(locale.language, wanted)]
    return [*asked, *found, FileLocale(None, path)][0]


def holds_strings(file: Input, options: ReadOptions) -> bool:
    """Is this a file of keys and strings? A JSON file may hold records of pairs instead."""
    if (name := format_of(file)) != "json":
        return name == "android"
    if not file.is_rereadable or _MAY_BE_RECORDS.match(next(file.chunks())):
        return False
    try:
        return not JsonDocument(file, options).is_record
    except DataError:
        if file.begins_with("{") and not has_many_lines(file):
            return False  # The reader of records will say what is wrong.
        raise


def has_many_lines(file: Input) -> bool:
    """Does the file's first object run over several lines? Then it is not JSON Lines."""
    return re.match(r"\s*\{(?!.*\}[ \t\r]*$).*\n", next(file.chunks()), re.MULTILINE) is not None


def read(source: Input, target: Input, options: ReadOptions) -> PairStream:
    first, second = (_opened(file, options) for file in (source, target))
    if not _by_key(first).keys() & _by_key(second).keys():
        raise DataError(f"{source} and {target} have no key in common. Give one app's strings.")
    found = [x.languages[0] or locale_of(x.file, options).language or None for x in (first, second)]
    if found[0] == found[1]:
        found = [None, None]
    return oriented(_entries(first, second), found[0], found[1], options, f"{source} with {target}")


def _opened(file: Input, options: ReadOptions) -> StringsDocument:
    reader = document_reader(file)
    assert reader
    return cast(StringsDocument, reader(file, options))


def _by_key(document: StringsDocument) -> dict[str | None, Passage]:
    return {passage.message.context: passage for passage in document.passages}


def _entries(first: StringsDocument, second: StringsDocument) -> Iterator[Entry]:
    """A pair for each source string. One with no translation yet gets an empty target."""
    targets = _by_key(second)
    for key, passage in _by_key(first).items():
        source_markup = _markup(first, passage)
        source, target = _without_tags(passage.message.text, source_markup), ""
        for_memory: tuple[ApprovedPair, ...] = ()
        if other := targets.get(key):
            target_markup = _markup(second, other)
            target, coded = (
                _without_tags(other.message.text, target_markup),
                _with_codes_of(other, target_markup, source_markup),
            )
            alike = inline_codes.nesting(coded) == inline_codes.nesting(passage.message.text)
            for_memory = (
                ApprovedPair(*((passage.message.text, coded) if alike else (source, target)), key),
            )
        place = (str(first.file), first.line_of(passage.start))
        yield Entry(source, target, *place, for_memory, key, unmarked=True)


def _markup(document: StringsDocument, passage: Passage) -> dict[str, str]:
    """The source text that each of a passage's codes stands for."""
    return {
        code: x if isinstance(x, str) else document.source[x.start : x.end]
        for code, x in passage.codes.items()
    }


def _without_tags(text: str, markup: dict[str, str]) -> str:
    return text.translate({ord(code): re.sub("<[^<>]*>", "", x) for code, x in markup.items()})


def _with_codes_of(passage: Passage, markups: dict[str, str], wanted: dict[str, str]) -> str:
    """A passage's text, with the codes that the same markup has in the `wanted` passage."""
    unused = defaultdict(list)
    for code, markup in reversed(wanted.items()):
        unused[markup].append(code)
    table = {ord(code): unused[x].pop() if unused[x] else code * 2 for code, x in markups.items()}
    return passage.message.text.translate(table)

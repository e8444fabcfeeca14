"""Two files of an app's strings, in two languages, as a corpus. Strings are paired by key."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from nmt.datatypes import ApprovedPair, Entry
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats import inline_codes
from nmt.formats.app_strings.json_strings import JsonDocument
from nmt.formats.app_strings.strings_document import StringsDocument
from nmt.formats.base import PairStream, Place, ReadOptions, oriented
from nmt.formats.readers import document_reader, format_of
from nmt.formats.translated_files import LANGUAGE_TAG
from nmt.text import languages

_IN_NAME = re.compile(rf"(?:^|[._-]){LANGUAGE_TAG}(?=\.\w+$)")
_IN_FOLDER = re.compile(rf"^{LANGUAGE_TAG}$")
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


def named_for(path: Path, language: str) -> Path:
    """The path of a file of strings, with this language in place of the one that it names."""
    first, *rest = (languages.standard(language) or language).split("-")
    if (match := _ANDROID.match(path.parent.name)) and match[1]:
        is_plain = len(first) == 2 and all(len(part) == 2 for part in rest) and len(rest) < 2
        code = "-r".join([first, *rest]) if is_plain else "+".join(["b", first, *rest])
        return path.parent.with_name(f"values-{code}{path.parent.name[match.end() :]}") / path.name
    code = ("_" if path.suffix == ".arb" else "-").join([first, *rest])
    named = locale_of(Input(path), ReadOptions()).language
    if (match := _IN_NAME.search(path.name)) and match[1] == named:
        return path.with_name(path.name[: match.start(1)] + code + path.name[match.end(1) :])
    return path.parent.with_name(code) / path.name if path.parent.name == named else path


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


def _by_key(document: StringsDocument) -> dict[str | None, tuple[str, Place]]:
    both = zip(document.passages, document.places(), strict=True)
    return {passage.message.context: (passage.message.text, place) for passage, place in both}


def _entries(first: StringsDocument, second: StringsDocument) -> Iterator[Entry]:
    """A pair for each source string. One with no translation yet gets an empty target."""
    targets = _by_key(second)
    for key, (text, place) in _by_key(first).items():
        source, target = inline_codes.as_read(text, place.markup), ""
        for_memory: tuple[ApprovedPair, ...] = ()
        if key in targets:
            other, markup = targets[key][0], targets[key][1].markup
            target = inline_codes.as_read(other, markup)
            coded = inline_codes.with_codes_of(other, markup, text, place.markup)
            for_memory = (
                ApprovedPair(*((source, target) if coded is None else (text, coded)), key),
            )
        yield Entry(source, target, str(first.file), place.number, for_memory, key, unmarked=True)

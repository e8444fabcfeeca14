"""Two files of an app's strings, in two languages, as a corpus. Their keys pair them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats import codes
from nmt.formats.base import Approved, Choices, Entry, Reading, oriented
from nmt.formats.documents import document_reader, format_of
from nmt.formats.json_strings import JsonDocument
from nmt.formats.prose import Passage
from nmt.formats.splicing import StringsDocument
from nmt.text import languages

_TAG = r"([A-Za-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?)"
_IN_NAME, _IN_FOLDER = re.compile(rf"(?:^|[._-]){_TAG}(?=\.\w+$)"), re.compile(rf"^{_TAG}$")
_ANDROID = re.compile(r"values(?:-([a-z]{2,3}(?:-r[A-Z]{2})?|b\+[\w+]+)(?=-|$))?")
_MAY_BE_RECORDS = re.compile(r"\s*+(?:\[|\{.*\}\s*\n\s*+\{)")


class Place(NamedTuple):
    """The `language` that a file's path names. Files that differ only in it are one `family`.

    It is "" in Android's folder for the default language.
    """

    language: str | None
    family: Path


def place_of(file: Input, choices: Choices) -> Place:
    """As in de.json, app_de.arb, de/common.json and values-de/strings.xml."""
    path = Path(file.member or file.path)
    folder, above = path.parent.name, path.parent.parent
    if match := _ANDROID.match(folder):
        code = (match[1] or "").removeprefix("b+").replace("+", "-").replace("-r", "-")
        return Place(code, above / (folder[match.end() :] or "-") / path.name)
    wanted = [code for code in (choices.source_lang, choices.target_lang) if code]
    places = [
        Place(match[1], family)
        for match, family in (
            (_IN_NAME.search(file.name.name), path.with_name(_IN_NAME.sub("-", file.name.name))),
            (_IN_FOLDER.search(folder), above / "-" / path.name),
        )
        if match and (named := languages.named_by(match[1]))
        if named.sure or languages.matching(named.code, wanted)
    ]
    asked = [place for place in places if languages.matching(place.language or "", wanted)]
    return [*asked, *places, Place(None, path)][0]


def holds_strings(file: Input, choices: Choices) -> bool:
    """JSON may also hold records of pairs."""
    if (name := format_of(file)) != "json":
        return name == "android"
    if not file.is_at_hand or _MAY_BE_RECORDS.match(next(file.chunks())):
        return False
    try:
        return not JsonDocument(file, choices).is_record
    except DataError:
        if file.begins_with("{") and not has_many_lines(file):
            return False  # The reader of records will say what is wrong.
        raise


def has_many_lines(file: Input) -> bool:
    """Does its first object go on past a line's end, as none of JSON Lines does?"""
    return re.match(r"\s*\{(?!.*\}[ \t\r]*$).*\n", next(file.chunks()), re.MULTILINE) is not None


def read(source: Input, target: Input, choices: Choices) -> Reading:
    first, second = (_opened(file, choices) for file in (source, target))
    if not _by_key(first).keys() & _by_key(second).keys():
        raise DataError(f"{source} and {target} have no key in common. Give one app's strings.")
    found = [x.languages[0] or place_of(x.file, choices).language or None for x in (first, second)]
    if found[0] == found[1]:
        found = [None, None]
    return oriented(_entries(first, second), found[0], found[1], choices, f"{source} with {target}")


def _opened(file: Input, choices: Choices) -> StringsDocument:
    reader = document_reader(file)
    assert reader
    return cast(StringsDocument, reader(file, choices))


def _by_key(document: StringsDocument) -> dict[str | None, Passage]:
    return {passage.message.context: passage for passage in document.passages}


def _entries(first: StringsDocument, second: StringsDocument) -> Iterator[Entry]:
    """A string that has no translation yet is paired with nothing."""
    targets = _by_key(second)
    for key, passage in _by_key(first).items():
        own = _markup(first, passage)
        source, target = _plain(passage.message.text, own), ""
        kept: tuple[Approved, ...] = ()
        if other := targets.get(key):
            theirs = _markup(second, other)
            target, coded = _plain(other.message.text, theirs), _recoded(other, theirs, own)
            alike = codes.nesting(coded) == codes.nesting(passage.message.text)
            kept = (Approved(*((passage.message.text, coded) if alike else (source, target)), key),)
        yield Entry(source, target, str(first.file), first.line_of(passage.start), kept, key)


def _markup(document: StringsDocument, passage: Passage) -> dict[str, str]:
    """What each code stands for."""
    return {
        code: x if isinstance(x, str) else document.source[x.start : x.end]
        for code, x in passage.codes.items()
    }


def _plain(text: str, markup: dict[str, str]) -> str:
    return text.translate({ord(code): re.sub("<[^<>]*>", "", x) for code, x in markup.items()})


def _recoded(passage: Passage, own: dict[str, str], wanted: dict[str, str]) -> str:
    """With the codes that the same markup has in another passage."""
    unused = defaultdict(list)
    for code, markup in reversed(wanted.items()):
        unused[markup].append(code)
    table = {ord(code): unused[x].pop() if unused[x] else code * 2 for code, x in own.items()}
    return passage.message.text.translate(table)

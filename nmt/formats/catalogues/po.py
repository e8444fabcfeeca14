"""Reads gettext's PO and MO catalogues as corpora, through polib."""

import re
import struct
from collections.abc import Iterator, Sequence

import polib

from nmt.datatypes import ApprovedPair, Entry
from nmt.errors import DataError
from nmt.files import Input, reason
from nmt.formats.base import PairStream, ReadOptions, oriented
from nmt.formats.catalogues.plural_forms import Form, assumed_forms, forms_of
from nmt.text import languages
from nmt.text.format_strings import Syntax

CHARSET = re.compile(r'^("Content-Type:.*charset=)([\w.-]+)', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'\s*(#.*|(msg\w+(\[\d+\])?\s*)?"([^"\\]|\\.)*"\s*)?')

_MSGID = re.compile(r"\s*msgid\b")
_DEFAULT = re.compile(r'^Default: (".*"(\n".*")*)$', re.MULTILINE)
_BYTES = re.compile(r"\\\\|((?:\\[0-7]{1,3}|\\x[\dA-Fa-f]+|\\a)+)")
_MO_HEADER_BYTES = 28


class _Text(str):
    """Text for polib, which would also end lines at U+2028 and its like."""

    def splitlines(self, keepends: bool = False) -> list[str]:
        return self.split("\n")


def load(file: Input) -> tuple[list[str], polib.POFile]:
    """A PO file's lines and its parsed entries. A file that is cut off or malformed is refused."""
    if declared := CHARSET.search(file.head().decode("ascii", "replace")):
        file = file.with_declared_encoding(declared[2].encode())
    lines = list(file.lines())
    # polib takes a cut-off string for a whole one.
    broken = next((n for n, line in enumerate(lines, 1) if not _QUOTED.fullmatch(line)), None)
    if broken is None:
        plain = [_with_bytes_decoded(line, file, n) for n, line in enumerate(lines, 1)]
        try:
            catalogue = polib.pofile(_Text("\n".join(x.replace("\r", " ") for x in plain)))
        except (OSError, ValueError) as error:
            number = re.search(r"line (\d+)", str(error))
            broken = int(number[1]) if number else 1
    if broken is None and not catalogue and not catalogue.metadata:
        raise DataError(f"{file} is empty: it has no msgid.")
    if broken is None and _count(lines, r"msgid\b") != _count(lines, r"msgstr(?!\[[1-9])"):
        broken = len(lines)
    if broken is not None:
        raise DataError(f"{file}, line {broken}: this is not valid PO. msgfmt --check says more.")
    return lines, catalogue


def _with_bytes_decoded(line: str, file: Input, number: int) -> str:
    r"""polib leaves escapes such as \303\244 and \xe4 as they are."""

    def decoded(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        escapes = match[1].replace(r"\a", r"\7").split("\\")[1:]
        data = bytes((int(x[1:], 16) if x[0] == "x" else int(x, 8)) & 0xFF for x in escapes)
        try:
            return str(polib.escape(data.decode(file.encoding)))
        except UnicodeError:
            raise DataError(
                f"{file}, line {number}: {match[0][:40]} is not {file.encoding}. Correct it, "
                "or the "
                "charset in the header."
            ) from None

    if line.lstrip().startswith("#"):
        return line.replace("#=", "#,", 1) if line.startswith("#=") else line  # Both hold flags.
    return _BYTES.sub(decoded, line)


def _count(lines: list[str], start: str) -> int:
    return sum(re.match(start, line.lstrip()) is not None for line in lines)


def folder_language(file: Input) -> str | None:
    """The language in a path such as LANGUAGE/LC_MESSAGES/app.po, where gettext looks for it."""
    language, folder = ("", "", *file.path.parent.parts)[-2:]
    language = languages.from_locale(language)
    return language if folder == "LC_MESSAGES" and languages.named_by(language) else None


def languages_of(
    catalogue: polib.POFile | polib.MOFile, file: Input
) -> tuple[str | None, str | None]:
    """The source and target languages that a catalogue declares, if it does."""
    codes = (catalogue.metadata.get(key, "") for key in ("X-Source-Language", "Language"))
    source, target = (languages.from_locale(code) or None for code in codes)
    return source, target or folder_language(file)


def read(file: Input, options: ReadOptions) -> PairStream:
    """Open a PO file as a corpus. Fuzzy and obsolete entries are skipped."""
    lines, catalogue = load(file)
    forms = forms_of(catalogue.metadata.get("Plural-Forms", ""))
    entries = (
        pair
        for start, entry in messages(lines, catalogue)
        if options.drafts or not entry.fuzzy
        for pair in _entries(entry, forms, str(file), start + 1)
    )
    return oriented(entries, *languages_of(catalogue, file), options, str(file))


def read_compiled(file: Input, options: ReadOptions) -> PairStream:
    """Open a MO file as a corpus. It has no lines, so its messages are numbered instead."""
    with file.open() as stream:
        content = stream.read()
    declared = re.search(rb"Content-Type:.*charset=([\w.-]+)", content, re.IGNORECASE)
    encoding = file.with_declared_encoding(declared[1]).encoding if declared else file.encoding
    try:
        # Given bytes that are too few to be a catalogue, polib would take them for a file's name.
        catalogue = polib.mofile(content.ljust(_MO_HEADER_BYTES, b"\0"), encoding=encoding)
        if content[-1] or not all(entry.msgstr or entry.msgstr_plural for entry in catalogue):
            raise ValueError("it is cut off")
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise DataError(
            f"{file} is not a valid .mo file in {encoding} ({reason(error)}). Give its .po file."
        ) from None
    forms = forms_of(catalogue.metadata.get("Plural-Forms", ""))
    entries = (
        x for n, entry in enumerate(catalogue, 1) for x in _entries(entry, forms, str(file), n)
    )
    return oriented(entries, *languages_of(catalogue, file), options, str(file))


def _entries(
    entry: polib.POEntry, forms: Sequence[Form] | None, file: str, line: int
) -> Iterator[Entry]:
    """The pairs of one entry. Training gets the singular and a plural; the memory gets all."""
    texts = [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
    if forms is None or len(forms) != len(texts):
        forms = assumed_forms(len(texts))
    groups: dict[bool, list[ApprovedPair]] = {}
    # The plural to learn is one for many numbers, and not Arabic's form for none or for two.
    for i in sorted(range(len(texts)), key=lambda i: (forms[i].singular, forms[i].rare)):
        singular = not entry.msgstr_plural or (
            forms[i].singular and forms[i].source(entry) == entry.msgid
        )
        source = text_of(entry) if singular else entry.msgid_plural
        groups.setdefault(singular, []).append(ApprovedPair(source, texts[i], context_of(entry, i)))
    for _, group in sorted(groups.items(), reverse=True):
        finished = tuple(pair for pair in group if pair.target.strip())
        source, target, context = group[0]
        yield Entry(source, target, file, line, finished, context)


def text_of(entry: polib.POEntry) -> str:
    """An entry's source text. Zope and Plone have a key as the msgid, and the text in a comment."""
    default = _DEFAULT.search(entry.comment or "")
    if not default or entry.msgid != entry.msgid.strip() or Syntax.of_flags(entry.flags).kinds:
        return entry.msgid  # Here gettext checks a translation against the msgid.
    text = "".join(polib.unescape(line[1:-1]) for line in default[1].split("\n"))
    return text.strip() or entry.msgid


def context_of(entry: polib.POEntry, form: int) -> str:
    """The context that the memory files a form under. It tells apart plurals with one source."""
    context = entry.msgctxt or ""
    return f"{context} (plural form {form})".lstrip() if form else context


def messages(lines: list[str], catalogue: polib.POFile) -> Iterator[tuple[int, polib.POEntry]]:
    """Each entry but the header and the obsolete ones, with the index of its msgid's line."""
    entries = [entry for entry in catalogue if not entry.obsolete and entry.msgid]
    starts = [at for at, x in enumerate(lines) if _MSGID.match(x) and not is_header(lines, at)]
    return zip(starts, entries, strict=True)


def is_header(lines: list[str], at: int) -> bool:
    """Does the header's entry, whose msgid is empty, begin at this line?"""
    if not _MSGID.match(lines[at]):
        return False
    end = skip(lines, at + 1, r'\s*("|$)')
    return all(re.fullmatch(r'\s*(msgid)?\s*("")?\s*', x) for x in lines[at:end])


def skip(lines: list[str], at: int, pattern: str) -> int:
    """The index of the first line from `at` on that does not match the pattern."""
    while at < len(lines) and re.match(pattern, lines[at]):
        at += 1
    return at

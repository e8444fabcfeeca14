"""gettext catalogues. polib reads them; writing changes only the lines that have to change."""

import re
from collections.abc import Iterator, Sequence

import polib

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Choices, Entry, Message, Pair, Reading, oriented
from nmt.text.syntax import Syntax

_CHARSET = re.compile(r'^("Content-Type:.*charset=)([\w.-]+)', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'\s*(#.*|(msg\w+(\[\d+\])?\s*)?"([^"\\]|\\.)*"\s*)?')


class _Text(str):
    """Text for polib, which would also end lines at U+2028 and its like."""

    def splitlines(self, keepends: bool = False) -> list[str]:
        return self.split("\n")


def _load(file: Input) -> tuple[list[str], polib.POFile]:
    if declared := _CHARSET.search(file.head().decode("ascii", "replace")):
        file = file.declaring(declared[2].encode())
    lines = list(file.lines())
    # polib takes a cut-off string for a whole one.
    broken = next((n for n, line in enumerate(lines, 1) if not _QUOTED.fullmatch(line)), None)
    if broken is None:
        try:
            catalogue = polib.pofile(_Text("\n".join(x.replace("\r", " ") for x in lines)))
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


def _count(lines: list[str], start: str) -> int:
    return sum(re.match(start, line.lstrip()) is not None for line in lines)


def _languages(catalogue: polib.POFile) -> tuple[str | None, str | None]:
    codes = (catalogue.metadata.get(key, "") for key in ("X-Source-Language", "Language"))
    source, target = (code.partition("@")[0] or None for code in codes)
    return source, target


def read(file: Input, choices: Choices) -> Reading:
    """Fuzzy and obsolete entries are not translations."""
    lines, catalogue = _load(file)

    def entries() -> Iterator[Entry]:
        for start, entry in _messages(lines, catalogue):
            forms = [text for _, text in sorted(entry.msgstr_plural.items())]
            if entry.fuzzy:
                continue
            if len(forms) != 1:
                yield Entry(entry.msgid, forms[0] if forms else entry.msgstr, str(file), start + 1)
            if forms:
                yield Entry(entry.msgid_plural, forms[min(1, len(forms) - 1)], str(file), start + 1)

    return oriented(entries(), *_languages(catalogue), choices, str(file))


def _messages(lines: list[str], catalogue: polib.POFile) -> Iterator[tuple[int, polib.POEntry]]:
    """Each entry but the header and the obsolete ones, with the index of its msgid's line."""
    entries = [entry for entry in catalogue if not entry.obsolete and entry.msgid]
    starts = [at for at in range(len(lines)) if _starts_message(lines, at)]
    return zip(starts, entries, strict=True)


def _starts_message(lines: list[str], at: int) -> bool:
    """Is this the line of a msgid that is not empty, as the header's is?"""
    if not re.match(r"\s*msgid\b", lines[at]):
        return False
    end = _skip(lines, at + 1, r'\s*("|$)')
    return any(not re.fullmatch(r'\s*(msgid)?\s*("")?\s*', x) for x in lines[at:end])


def _skip(lines: list[str], at: int, pattern: str) -> int:
    while at < len(lines) and re.match(pattern, lines[at]):
        at += 1
    return at


def _first_form(entry: polib.POEntry) -> str:
    """The singular, unless gettext would refuse its translation.

    Every form is checked against the plural's directives. Only Python's named ones, and some at the
    end, may be left out.
    """
    syntax = Syntax.of_flags(entry.flags)
    (ordered, named), (all_ordered, all_named) = map(
        syntax.arguments, (entry.msgid, entry.msgid_plural)
    )
    whole = all_ordered if "python" in syntax.kinds else all_ordered[: len(ordered)]
    return entry.msgid if ordered == whole and named <= all_named else entry.msgid_plural


def _checked(source: Message, translation: str) -> str:
    """A translation that would fail msgfmt's check is never written. The source passes it."""
    texts = (source.text, translation)
    before, after = ((source.syntax.arguments(x), x[:1] == "\n", x[-1:] == "\n") for x in texts)
    return translation if before == after else source.text


class PoDocument:
    def __init__(self, file: Input, choices: Choices) -> None:
        self._file = file
        self._lines, catalogue = _load(file)
        self.languages = _languages(catalogue)
        declared = re.search(r"nplurals\s*=\s*(\d)\b", catalogue.metadata.get("Plural-Forms", ""))
        # For each entry with a gap: its msgid's line, and each form's source and present text.
        self._todo: list[tuple[int, polib.POEntry, list[Pair]]] = []
        for start, entry in _messages(self._lines, catalogue):
            forms = [(entry.msgid, entry.msgstr)]
            if entry.msgid_plural:
                count = int(declared[1]) if declared else max(2, len(entry.msgstr_plural))
                sources = [_first_form(entry)] * (count > 1) + [entry.msgid_plural] * max(
                    1, count - 1
                )
                forms = [(text, entry.msgstr_plural.get(i, "")) for i, text in enumerate(sources)]
            if not all(text for _, text in forms):
                self._todo.append((start, entry, forms))

    def segments(self) -> list[Message]:
        return [
            Message(source, Syntax.of_flags(entry.flags))
            for _, entry, forms in self._todo
            for source, text in forms
            if not text
        ]

    def render(self, translations: Sequence[str]) -> str:
        lines, left = list(self._lines), list(map(_checked, self.segments(), translations))
        for start, entry, forms in reversed(self._todo):
            new: list[str] = []
            for index, (_, text) in reversed(list(enumerate(forms))):
                text = text or left.pop()
                key = f"msgstr[{index}]" if entry.msgid_plural else "msgstr"
                new.insert(0, f'{key} "{polib.escape(text)}"')
            first = _skip(self._lines, start, r"(?!\s*msgstr)")
            lines[first : _skip(self._lines, first, r'\s*(msgstr|")')] = new
            if not entry.fuzzy:
                _mark_fuzzy(lines, start)
        return self._file.in_own_style([_CHARSET.sub(r"\1UTF-8", "\n".join(lines), count=1)])


def _mark_fuzzy(lines: list[str], msgid: int) -> None:
    at = msgid
    while at and lines[at - 1].lstrip().startswith('"'):
        at -= 1
    at = at - 1 if at and lines[at - 1].lstrip().startswith("msgctxt") else msgid
    while at and lines[at - 1].startswith("#|"):
        at -= 1
    first = at
    while first and lines[first - 1].startswith("#") and not lines[first - 1].startswith("#~"):
        first -= 1
    flags = next((n for n in range(first, at) if lines[n].startswith("#,")), None)
    if flags is None:
        lines.insert(at, "#, fuzzy")
    else:
        lines[flags] = "#, fuzzy," + lines[flags][2:]

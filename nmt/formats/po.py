"""gettext catalogues. polib reads them; writing changes only the lines that have to change."""

import re
import struct
from collections.abc import Iterator, Sequence

import polib

from nmt.errors import DataError
from nmt.files import Input, reason
from nmt.formats.base import Approved, Choices, Entry, Message, Pair, Reading, oriented
from nmt.text import languages
from nmt.text.symbols import normalize
from nmt.text.syntax import Syntax
from nmt.text.translation import Translation

_CHARSET = re.compile(r'^("Content-Type:.*charset=)([\w.-]+)', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'\s*(#.*|(msg\w+(\[\d+\])?\s*)?"([^"\\]|\\.)*"\s*)?')

_DEFAULT = re.compile(r'^Default: (".*"(\n".*")*)$', re.MULTILINE)
_OURS = "# nmt: "
_UNPRINTABLE = re.compile("[\x00-\x1f\U000f0000-\U0010ffff]")
_MO_HEADER_BYTES = 28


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


def folder_language(file: Input) -> str | None:
    """gettext looks for a catalogue in LANGUAGE/LC_MESSAGES."""
    language, folder = ("", "", *file.path.parent.parts)[-2:]
    language = language.partition("@")[0]
    return language if folder == "LC_MESSAGES" and languages.named_by(language) else None


def _languages(
    catalogue: polib.POFile | polib.MOFile, file: Input
) -> tuple[str | None, str | None]:
    codes = (catalogue.metadata.get(key, "") for key in ("X-Source-Language", "Language"))
    source, target = (code.partition("@")[0] or None for code in codes)
    return source, target or folder_language(file)


def read(file: Input, choices: Choices) -> Reading:
    """Fuzzy and obsolete entries are not translations."""
    lines, catalogue = _load(file)
    entries = (
        own
        for start, entry in _messages(lines, catalogue)
        if choices.drafts or not entry.fuzzy
        for own in _entries(entry, str(file), start + 1)
    )
    return oriented(entries, *_languages(catalogue, file), choices, str(file))


def read_compiled(file: Input, choices: Choices) -> Reading:
    """A .mo file. Its lines are the numbers of its messages."""
    with file.open() as stream:
        content = stream.read()
    declared = re.search(rb"Content-Type:.*charset=([\w.-]+)", content, re.IGNORECASE)
    encoding = file.declaring(declared[1]).encoding if declared else file.encoding
    try:
        # Given bytes that are too few to be a catalogue, polib would take them for a file's name.
        catalogue = polib.mofile(content.ljust(_MO_HEADER_BYTES, b"\0"), encoding=encoding)
        if content[-1] or not all(entry.msgstr or entry.msgstr_plural for entry in catalogue):
            raise ValueError("it is cut off")
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise DataError(
            f"{file} is not a valid .mo file in {encoding} ({reason(error)}). Give its .po file."
        ) from None
    entries = (own for n, entry in enumerate(catalogue, 1) for own in _entries(entry, str(file), n))
    return oriented(entries, *_languages(catalogue, file), choices, str(file))


def _entries(entry: polib.POEntry, file: str, line: int) -> Iterator[Entry]:
    """A model learns the singular and one plural. A memory keeps every form."""
    forms = [text for _, text in sorted(entry.msgstr_plural.items())] or [entry.msgstr]
    singular = len(entry.msgstr_plural) != 1
    kept = [
        Approved(
            _text(entry) if singular and not i else entry.msgid_plural, text, _context(entry, i)
        )
        for i, text in enumerate(forms)
    ]
    for group in filter(None, (kept[:1], kept[1:])):
        finished = tuple(pair for pair in group if pair.target.strip())
        source, target, context = group[0]
        yield Entry(source, target, file, line, finished, context)


def _text(entry: polib.POEntry) -> str:
    """Zope and Plone have a key as the msgid, and the text in a comment."""
    default = _DEFAULT.search(entry.comment or "")
    if not default or entry.msgid != entry.msgid.strip() or Syntax.of_flags(entry.flags).kinds:
        return entry.msgid  # Here gettext checks a translation against the msgid.
    text = "".join(polib.unescape(line[1:-1]) for line in default[1].split("\n"))
    return text.strip() or entry.msgid


def _context(entry: polib.POEntry, form: int) -> str:
    """Several forms of a plural have the same source, and this tells them apart."""
    context = entry.msgctxt or ""
    return f"{context} (plural form {form})".lstrip() if form else context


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


class PoDocument:
    shows_matches = True

    def __init__(self, file: Input, choices: Choices) -> None:
        self._file = file
        self._lines, catalogue = _load(file)
        self.languages = _languages(catalogue, file)
        rule = catalogue.metadata.get("Plural-Forms", "").replace(" ", "")
        declared = re.search(r"nplurals=(\d)\b", rule)
        self._first_is_one = re.search(r"plural=\(?n(!=|>)1\)?(;|$)", rule) is not None
        # For each entry with a gap: its msgid's line, and each form's source and present text.
        self._todo: list[tuple[int, polib.POEntry, list[Pair]]] = []
        for start, entry in _messages(self._lines, catalogue):
            forms = [(_text(entry), entry.msgstr)]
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
            Message(
                source,
                Syntax.of_flags(entry.flags),
                _context(entry, index),
                one=self._first_is_one and index == 0 and len(forms) > 1,
            )
            for _, entry, forms in self._todo
            for index, (source, text) in enumerate(forms)
            if not text
        ]

    def render(self, translations: Sequence[Translation]) -> str:
        lines, left = list(self._lines), list(translations)
        for start, entry, forms in reversed(self._todo):
            made = [left.pop() for _, text in forms if not text][::-1]
            texts = (translation.text for translation in made)
            new = []
            for index, (_, text) in enumerate(forms):
                key = f"msgstr[{index}]" if entry.msgid_plural else "msgstr"
                new.append(f'{key} "{polib.escape(text or next(texts))}"')
            first = _skip(self._lines, start, r"(?!\s*msgstr)")
            lines[first : _skip(self._lines, first, r'\s*(msgstr|")')] = new
            _mark(lines, start, min(made, key=lambda x: x.confidence), entry.fuzzy)
        return self._file.in_own_style([_CHARSET.sub(r"\1UTF-8", "\n".join(lines), count=1)])


def _mark(lines: list[str], msgid: int, translation: Translation, is_fuzzy: bool) -> None:
    """Make an entry fuzzy, and say why in translator's comments, which msgmerge keeps."""
    end = msgid
    while end and lines[end - 1].lstrip().startswith('"'):
        end -= 1
    end = end - 1 if end and lines[end - 1].lstrip().startswith("msgctxt") else msgid
    start = end
    while start and lines[start - 1].startswith("#") and not lines[start - 1].startswith("#~"):
        start -= 1
    comments = [line for line in lines[start:end] if not line.startswith(_OURS)]
    if not is_fuzzy:
        at = _skip(comments, 0, r"#(?![,|])")
        flags = comments.pop(at)[2:] if comments[at:] and comments[at].startswith("#,") else None
        comments.insert(at, "#, fuzzy" if flags is None else f"#, fuzzy,{flags}")
    remarks = [translation.remark]
    if match := translation.nearest:
        source, target = (normalize(x) for x in (match.source, match.target))
        remarks.append(f'nearest approved, {match.similarity}%: "{source}" = "{target}"')
    at = _skip(comments, 0, r"#(?![.:,|])")
    comments[at:at] = [_OURS + _UNPRINTABLE.sub("", remark) for remark in remarks]
    lines[start:end] = comments

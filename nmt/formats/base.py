"""What all formats share: pairs, the user's choices, and picking two sides out of several."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nmt.config import suggestion
from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats.codes import nesting
from nmt.text import languages
from nmt.text.directions import Direction
from nmt.text.syntax import Syntax
from nmt.text.translation import Translation

Pair = tuple[str, str]

_SOURCE_WORDS = {"source", "src", "original", "input", "msgid", "term", "quelle"}
_TARGET_WORDS = {"target", "tgt", "trg", "translation", "translated", "output", "msgstr", "ziel"}
_PLAIN_WORDS = {"text", "sentence", "segment", "string", "term", "lang", "language"}
_COUNTERS = {"id", "no", "nr"}  # These are also Indonesian, Norwegian and South Ndebele.


@dataclass(frozen=True)
class Choices:
    """What the user said about a file. None leaves it to the file.

    With `drafts`, translations that are marked as unfinished are read like the others.
    `multilingual` means that a corpus may hold several pairs of languages.
    """

    source_lang: str | None = None
    target_lang: str | None = None
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    separator: str | None = None
    drafts: bool = False
    multilingual: bool = False

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)

    def towards(self, direction: Direction) -> "Choices":
        return replace(self, source_lang=direction.source, target_lang=direction.target)


class Approved(NamedTuple):
    """A pair as a memory keeps it, with its layout and its inline codes.

    `context` is None in a format that has no such thing.
    """

    source: str
    target: str
    context: str | None = None


class Entry(NamedTuple):
    """A pair, and where it stands. In a list or a data set, `line` counts the items.

    A format gives `kept` where a memory should keep something other than the pair itself: more
    forms of a plural, say, or nothing of an unfinished translation.
    """

    source: str
    target: str
    file: str
    line: int
    kept: tuple[Approved, ...] | None = None
    context: str | None = None

    @property
    def approved(self) -> tuple[Approved, ...]:
        return (
            (Approved(self.source, self.target, self.context),) if self.kept is None else self.kept
        )

    def turned(self) -> "Entry":
        kept = self.kept and tuple(Approved(b, a, context) for a, b, context in self.kept)
        return self._replace(source=self.target, target=self.source, kept=kept)


@dataclass(frozen=True)
class Reading:
    """A corpus that is still to be read, once."""

    entries: Iterator[Entry]
    source_lang: str | None = None
    target_lang: str | None = None

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)

    def turned(self) -> "Reading":
        return Reading(map(Entry.turned, self.entries), self.target_lang, self.source_lang)

    @property
    def pairs(self) -> Iterator[Pair]:
        return ((entry.source, entry.target) for entry in self.entries)


class Message(NamedTuple):
    """A document's text to translate, and the format that it is declared to have.

    The form for just `one` of something may do without its number.
    """

    text: str
    syntax: Syntax = Syntax()
    context: str | None = None
    one: bool = False

    def accepts(self, translation: str) -> bool:
        """Would the document be valid with this translation?"""
        before, after = (
            (x[:1] == "\n", x[-1:] == "\n", nesting(x)) for x in (self.text, translation)
        )
        return before == after and self.syntax.agrees(self.text, translation, self.one)


class Document(ABC):
    """A file whose text can be replaced. One that `shows_matches` has a place for the nearest.

    `languages` are the source and the target that it declares.
    """

    shows_matches = False
    languages: tuple[str | None, str | None] = (None, None)
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def segments(self) -> list[Message]:
        """The texts that lack a translation. Inline codes stand as private-use characters."""

    @abstractmethod
    def render(self, translations: Sequence[Translation]) -> bytes:
        """The whole file, with a translation for each segment."""

    def warn(self, text: str) -> None:
        self.warnings += (text,) * (text not in self.warnings)

    def new_language(self, declared: str, file: Input, choices: Choices) -> str | None:
        """What replaces a declaration of the text's language, unless that is right as it is."""
        target = languages.standard(choices.target_lang or "")
        if target is None:
            self.warn(f"{file} still declares its old language. Give --target-lang to change that.")
        elif f"{languages.tag(declared)}-".startswith(f"{target.lower()}-"):
            return None
        return target


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.casefold())


def _named(heading: str) -> languages.Named | None:
    """The language in a heading such as de-DE, German, text_de or English (US)."""
    if whole := languages.named_by(heading):
        return whole._replace(code=heading.strip()) if re.search("[-_]", heading) else whole
    words = [w for w in _words(re.sub(r"\(\w\w\)", "", heading)) if w not in _PLAIN_WORDS]
    words = [word for word in words if word not in _SOURCE_WORDS | _TARGET_WORDS]
    if len(words) == 1 and words[0] not in _COUNTERS and not re.search(r"[.!?,]", heading):
        return languages.named_by(words[0])
    return None


def heading_languages(
    headings: Sequence[str], choices: Choices, doubtful: bool = True
) -> list[str | None]:
    """Each heading's language.

    One that is not sure counts if the user asked for it, or, if `doubtful` ones are allowed, where
    the sure ones don't make a pair.
    """
    found = [_named(heading) for heading in headings]
    wanted = [code for code in (choices.source_lang, choices.target_lang) if code]
    sure = sum(
        x.sure for x, h in zip(found, headings, strict=True) if x and h.casefold() not in _COUNTERS
    )
    lenient = doubtful and sure < 2
    return [
        x.code if x and (x.sure or lenient or languages.matching(x.code, wanted)) else None
        for x in found
    ]


def _role(heading: str) -> int | None:
    words = set(_words(heading))
    rest = {w for w in words - _PLAIN_WORDS if w in _COUNTERS or not languages.named_by(w)}
    if words & {"lang", "language"} or re.search(r"[.!?,]", heading):
        return None
    if rest and rest <= _TARGET_WORDS:
        return 1
    return 0 if words & _SOURCE_WORDS and rest <= _SOURCE_WORDS else None


def looks_like_header(cells: Sequence[str], choices: Choices, word_list: bool) -> bool:
    """In a `word_list`, a row such as `dog,cat` is data, though each is a language's code."""
    folded = [cell.strip().casefold() for cell in cells]
    names = [str(c).casefold() for c in choices.columns or () if not str(c).isdecimal()]
    if names:
        return any(name in folded for name in names) or _find_language(names[0], cells) is not None
    wanted = [languages.tag(x) for x in (choices.source_lang, choices.target_lang) if x]
    found = {languages.tag(x) for x in heading_languages(cells, choices, not word_list) if x} | {
        *wanted
    } & {*folded}
    roles = {_role(cell) for cell in cells} - {None}
    plain = {cell for cell in folded if cell in _PLAIN_WORDS | {"id", "key"}}
    return len(found - plain) + len(roles) + len(plain) >= 2


def _find_language(code: str, headings: Sequence[str]) -> int | None:
    codes = heading_languages(headings, Choices(code))
    found = languages.matching(code, [own or h for own, h in zip(codes, headings, strict=True)])
    return found[0] if len(found) == 1 else None


def find_column(column: str | int, headings: Sequence[str], where: str) -> int:
    """The place of a column given by its name, its language, or its number from 1."""
    name = str(column).strip()
    folded = [heading.strip().casefold() for heading in headings]
    if name.isdecimal():
        if 1 <= int(name) <= len(headings):
            return int(name) - 1
        raise ConfigError(f"{where} has columns 1 to {len(headings)}, so --columns {name} is none.")
    if folded.count(name.casefold()) == 1:
        return folded.index(name.casefold())
    if (index := _find_language(name, headings)) is not None:
        return index
    hint = suggestion(name, headings) if any(headings) else "It has no header, so give numbers."
    raise ConfigError(f"{where} has no single column {name!r} for --columns. {hint}")


@dataclass(frozen=True)
class Sides:
    source: int
    target: int
    source_lang: str | None
    target_lang: str | None


def pick_sides(
    headings: Sequence[str], choices: Choices, where: str, texts: Iterable[int] | None = None
) -> Sides:
    """Source and target among named columns. `texts` are those that hold text, not ids."""
    codes = heading_languages(headings, choices)
    wanted = (choices.source_lang, choices.target_lang)
    candidates = list(range(len(headings)) if texts is None else texts)
    named = [i for i, code in enumerate(codes) if code]
    if len(named) > 2 or len(candidates) >= 2:
        named = [i for i in named if headings[i].casefold() not in _COUNTERS or len(codes) == 2]
    picked: list[int | None]
    if choices.columns:
        picked = [find_column(column, headings, where) for column in choices.columns]
        if len(picked) != 2 or picked[0] == picked[1]:
            raise ConfigError("--columns takes two different columns: the source, then the target.")
    else:
        picked = [_find_language(code, headings) if code else None for code in wanted]
        roles = [_role(heading) for heading in headings]
        for side in (0, 1):
            if picked[side] is None and roles.count(side) == 1 and roles.index(side) not in picked:
                picked[side] = roles.index(side)
        rest = [i for i in (named if len(named) >= 2 else candidates) if i not in picked]
        # Beside one language's column, a column of notes is not taken for the other's.
        doubtful = len(named) == 1 and len(headings) > 2 and not {*rest} <= {*named}
        if len(rest) == picked.count(None) and not doubtful:
            picked = [rest.pop(0) if index is None else index for index in picked]
    source, target = picked
    clash = not choices.columns and any(
        want and i is not None and (code := codes[i]) and not languages.matching(want, [code])
        for want, i in zip(wanted, picked, strict=True)
    )
    if source is None or target is None or source == target or clash:
        listed = ", ".join(headings) if any(headings) else f"{len(headings)} columns and no header"
        asked = " and ".join(filter(None, wanted)) if any(headings) else ""
        raise DataError(
            f"{where} has {listed}: which are the {asked or 'source and the target'}? "
            "Say so with --source-lang and --target-lang, or with --columns, as in --columns 1 2."
        )
    return Sides(source, target, wanted[0] or codes[source], wanted[1] or codes[target])


def oriented(
    entries: Iterator[Entry], first: str | None, second: str | None, choices: Choices, where: str
) -> Reading:
    """Pairs in the languages that their file names, turned round if the user wants that."""
    wanted = (choices.source_lang, choices.target_lang)

    def agreement(found: tuple[str | None, str | None]) -> int:
        """-1 for a clash, and otherwise more for closer matches."""
        both = [(w, f) for w, f in zip(wanted, found, strict=True) if w and f]
        if any(not languages.matching(w, [f]) for w, f in both):
            return -1
        return sum(1 + (languages.tag(w) == languages.tag(f)) for w, f in both)

    straight, turned = agreement((first, second)), agreement((second, first))
    if turned > max(straight, 0):
        return Reading(map(Entry.turned, entries), wanted[0] or second, wanted[1] or first)
    if straight < 0:
        raise DataError(
            f"{where} is {first or '?'} to {second or '?'}, but {wanted[0] or '?'} to "
            f"{wanted[1] or '?'} is wanted. Check the files, --source-lang and --target-lang."
        )
    return Reading(entries, wanted[0] or first, wanted[1] or second)

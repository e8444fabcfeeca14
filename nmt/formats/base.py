"""What every format provides: a stream of pairs to train on, or a document to translate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from nmt.datatypes import Direction, Entry, Message, Pair, Translation
from nmt.errors import DataError
from nmt.events import Listener, ignore
from nmt.files import Input
from nmt.formats.inline_codes import nesting
from nmt.text import languages
from nmt.text.directions import describe_directions, matching_directions
from nmt.text.format_strings import Syntax


class Site(NamedTuple):
    """A page's `anchors` that others link to. If its site `takes_ids`, `{#anchor}` sets one."""

    anchors: frozenset[str] = frozenset()
    takes_ids: bool = False


@dataclass(frozen=True)
class ReadOptions:
    """The user's flags for reading a file. None means that the file itself decides.

    With `drafts`, translations that are marked as unfinished are read like the others.
    `multilingual` means that a corpus may hold several pairs of languages. The `listener` hears of
    what is passed over. `read_documents` gives the entries of documents and their translations, in
    place of all the pairs that aligning finds.
    """

    source_lang: str | None = None
    target_lang: str | None = None
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    separator: str | None = None
    drafts: bool = False
    multilingual: bool = False
    site: Site = Site()
    listener: Listener = field(default=ignore, compare=False)
    read_documents: Callable[[Any, Direction], Iterator[Entry]] | None = None

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)

    def with_direction(self, direction: Direction) -> "ReadOptions":
        return replace(self, source_lang=direction.source, target_lang=direction.target)


@dataclass(frozen=True)
class PairStream:
    """An opened corpus: its languages, and its entries, which can be read only once."""

    entries: Iterator[Entry]
    source_lang: str | None = None
    target_lang: str | None = None

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)

    def reversed(self) -> "PairStream":
        return PairStream(map(Entry.reversed, self.entries), self.target_lang, self.source_lang)

    @property
    def pairs(self) -> Iterator[Pair]:
        return ((entry.source, entry.target) for entry in self.entries)


class Place(NamedTuple):
    """Where a segment stands: at the line of this `number`, or in Word at that paragraph.

    `kind` is that of its block, by HTML's name. `markup` has what each of its inline codes stands
    for, as HTML or as the file writes it. A subtitle is shown between `seconds`.
    """

    number: int
    kind: str = "p"
    markup: Mapping[str, str] = MappingProxyType({})
    seconds: tuple[float, float] | None = None


class Document(ABC):
    """A file whose text can be replaced by its translation.

    `languages` are the source and target languages that the file declares. `shows_matches` says
    whether the format has a place to show the nearest approved pair beside a translation.
    """

    shows_matches = False
    languages: tuple[str | None, str | None] = (None, None)
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def segments(self) -> list[Message]:
        """The texts that need a translation. Inline markup is in them as inline codes."""

    @abstractmethod
    def places(self) -> list[Place]:
        """One for each of `segments`."""

    @abstractmethod
    def render(self, translations: Sequence[Translation]) -> bytes:
        """The whole file, given a translation for each of `segments`."""

    def with_plural_forms(self) -> tuple[Input, set[str]] | None:
        """The file with the forms that the target language needs, and the keys of the new ones."""
        return None

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings += (text,)

    def new_language(self, declared: str, file: Input, options: ReadOptions) -> str | None:
        """The code to write where the file declares its language. None leaves `declared` alone."""
        target = languages.standard(options.target_lang or "")
        if target is None:
            self.warn(f"{file} still declares its old language. Give --target-lang to change that.")
        elif f"{languages.tag(declared)}-".startswith(f"{target.lower()}-"):
            return None
        return target


class Unit(NamedTuple):
    """One string of a file, as far as changes to it count. With no translation, that is empty."""

    source: str
    translation: str


class Updatable(Document):
    """A document whose translation can be brought up to date string by string."""

    @abstractmethod
    def units(self) -> dict[str, Unit]:
        """By their keys. A file in one language has the same text on both sides."""

    @abstractmethod
    def merged(self, source: Self, ours: Container[str]) -> Input:
        """This translation, with the source's units in place of the missing ones and of `ours`."""

    def leave_alone(self, keys: Container[str]) -> None:
        """Take these units for translated, if the format cannot show that they are."""


def is_valid_translation(message: Message, translation: str) -> bool:
    """Would a document still be valid with this translation of its message?

    It must keep the message's inline codes, its format directives, and a line break at either end.
    """
    before, after = (
        (text[:1] == "\n", text[-1:] == "\n", nesting(text)) for text in (message.text, translation)
    )
    syntax = Syntax(message.formats)
    return before == after and syntax.agrees(message.text, translation, message.may_omit_count)


def oriented(
    entries: Iterator[Entry],
    first: str | None,
    second: str | None,
    options: ReadOptions,
    where: str,
) -> PairStream:
    """Pairs that a file has from language `first` into `second`, reversed if the flags ask so."""
    direction, is_reversed = orientation(Direction(first, second), options, where)
    return PairStream(map(Entry.reversed, entries) if is_reversed else entries, *direction)


def of_one_direction(
    groups: Mapping[Direction, list[Entry]], options: ReadOptions, where: str
) -> PairStream:
    """The entries of the one pair of languages that is wanted, or else of the only one there."""
    wanted, present = options.direction, list(groups)
    found = matching_directions(wanted, present) or matching_directions(wanted.reversed(), present)
    if len(found) != 1:
        raise DataError(
            f"{where} has {describe_directions(present)}. Choose one with --source-lang and "
            "--target-lang."
        )
    return oriented(iter(groups[found[0]]), *found[0], options, where)


def orientation(found: Direction, options: ReadOptions, where: str) -> tuple[Direction, bool]:
    """The direction to read a file in, and whether that is the reverse of the one `found` in it."""
    wanted = options.direction
    straight, opposite = _agreement(wanted, found), _agreement(wanted, found.reversed())
    if opposite > max(straight, 0):
        return wanted.filled_from(found.reversed()), True
    if straight < 0:
        raise DataError(
            f"{where} is {found}, but {wanted} is wanted. Check the files, --source-lang and "
            "--target-lang."
        )
    return wanted.filled_from(found), False


def _agreement(wanted: Direction, found: Direction) -> int:
    """-1 if the languages on a side differ. Otherwise it is higher for closer matches."""
    sides = [languages.closeness(a, b) for a, b in zip(wanted, found, strict=True) if a and b]
    return sum(sides) if all(sides) else -1

"""A text that has been cut: pieces that are copied, and segments that the model translates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import regex

from nmt.text.conventions import Conventions
from nmt.text.languages import UNSPACED
from nmt.text.symbols import MARK_SLOTS, SLOTS
from nmt.text.syntax import Syntax

_SLOT = regex.compile(f"[{SLOTS}]")
_SPACED_SLOT = regex.compile(f"( ?)([{SLOTS}])( ?)")
_CLOSING = regex.compile(r"[\p{Sentence_Terminal}\p{Pe}\p{Pf}\"… ]*$", regex.REVERSE)
_STOP = regex.compile(r" ?[.。।]?$", regex.REVERSE)
_BREAKABLE = regex.compile(rf" |(?<=[{UNSPACED}])(?=[{UNSPACED}])(?!\p{{M}})")


class Gap:
    """What stands between two sentences in the target language."""


class Unknown(str):
    """A word that is copied because the model doesn't know it. It may be a name, or may not."""


class Recalled(NamedTuple):
    """An approved translation, from a memory."""

    text: str
    confidence: float


@dataclass(eq=False)
class WithTerms:
    """A sentence whose translation must have these glossary `terms`.

    The model tries by itself first, since it can inflect a term and put it in a compound. `cut`
    gives the sentence with slots for the terms that are `forced`.
    """

    terms: list[str]
    cut: Callable[[frozenset[str]], list["Piece"]]
    pieces: list["Piece"]
    forced: frozenset[str] = frozenset()

    def force(self, terms: set[str]) -> None:
        self.forced |= terms
        self.pieces = self.cut(self.forced)


@dataclass
class Slot:
    """What a slot token stands for. `left` and `right` tell whether it has a space on that side.

    `closed_by` is the other slot of a pair of tags.
    """

    pieces: list["Piece"]
    ordered: bool
    left: bool
    right: bool
    closed_by: str | None = None


class LineBreak(NamedTuple):
    share: float  # How much of the sentence comes before it.
    text: str


@dataclass(eq=False, slots=True)
class Segment:
    """The model reads `source`, as `ids`. Slots stand in it for all that is protected.

    The output is put in upper `case`, or given a capital or a small first letter, if that is set.
    If `ending` is not None, it was taken from the source and replaces the output's full stop.
    `recut` gives the same text in smaller parts, for when the model fails on the whole.
    """

    source: str
    ids: list[int]
    slots: dict[str, Slot] = field(default_factory=dict)
    case: Literal["upper", "capital", "small"] | None = None
    ending: str | None = None
    breaks: Sequence[LineBreak] = ()
    syntax: Syntax = Syntax()
    recut: Callable[[], list["Piece"]] | None = None

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(token, slot.closed_by) for token, slot in self.slots.items() if slot.closed_by]

    def with_all_slots(self, text: str) -> str:
        """The model's output with each slot once, and those that may not move in their order."""
        if not self.slots:
            return text
        if missing := [slot for slot in self.slots if slot not in text]:
            closing = _CLOSING.search(text)
            at = closing.start() if closing else len(text)
            text = f"{text[:at]} {' '.join(missing)}{text[at:]}"
        paired = {token for pair in self.pairs for token in pair}
        ordered = [token for token, slot in self.slots.items() if slot.ordered]
        marks = [token for token in self.slots if token in MARK_SLOTS and token not in paired]
        for group in (ordered, marks):
            as_output = sorted(group, key=text.index)
            text = text.translate(dict(zip(map(ord, as_output), group, strict=True)))
        return text

    def restore(self, text: str, conventions: Conventions, fill: Callable[[Slot], str]) -> str:
        """The finished text, from an output that has all its slots."""
        if self.ending is not None:
            space = conventions.spacing.before.get(self.ending[:1], "")
            text = _STOP.sub("", text.removesuffix(self.ending), count=1) + space + self.ending
        casing = conventions.target_casing
        if self.case == "upper":
            text = casing.upper(text)
        elif self.case and not casing.capital.search(
            text.partition(" ")[0], 1
        ):  # Not iPhone or DNA.
            first = (
                casing.capitalize(text[:1]) if self.case == "capital" else casing.lower(text[:1])
            )
            text = first + text[1:]
        if self.syntax.kinds:
            text = self.syntax.escape(text)
        filled = {token: fill(slot) for token, slot in self.slots.items()}
        text = conventions.spacing.apply(self._spaced(text, filled) if filled else text)
        if self.breaks:
            text = wrapped(text, self.breaks)
        return _SLOT.sub(lambda match: filled[match[0]], text) if filled else text

    def _spaced(self, text: str, filled: dict[str, str]) -> str:
        """The model puts spaces around every mark. Here each slot gets those that it needs."""
        result, at, glued = "", 0, False
        for match in _SPACED_SLOT.finditer(text):
            token, space = match[2], match[3]
            slot, own = self.slots[token], filled[token]
            result += text[at : match.start()] + ("" if glued and at == match.start() else match[1])
            following, at, glued = text[match.end() : match.end() + 1], match.end(), False
            if token not in MARK_SLOTS:
                result += " " * _would_merge(filled.get(result[-1:], result)[-1:], own[:1])
                space = space or " " * _would_merge(own[-1:], following)
            elif slot.left != slot.right:
                # A tag holds on to the word that it touched, and the space goes to its other side.
                gap = " " if result.endswith(" ") or space else ""
                result, glued = result.rstrip(" ") + (gap if slot.left else ""), slot.left
                space = gap if slot.right and (space or following.isalnum()) else ""
            elif not slot.left:
                result = result.rstrip(" ")
            result += token + space
        return (result + text[at:]).strip(" ")


Piece = str | Gap | Recalled | WithTerms | Segment


def _would_merge(left: str, right: str) -> bool:
    return (left + right).isascii() and left.isalnum() and right.isalnum()


def wrapped(text: str, breaks: Sequence[LineBreak]) -> str:
    """Each break goes to the space that is nearest its place in the source, while one is left."""
    places, parts, at = list(_BREAKABLE.finditer(text)), [], 0
    for index, (share, own) in enumerate(breaks[: len(places)]):
        later = min(len(breaks) - index, len(places)) - 1
        free = range(len(places) - later)
        chosen = min(free, key=lambda i: abs(places[i].start() - share * len(text)))
        parts += [text[at : places[chosen].start()], own]
        at, places = places[chosen].end(), places[chosen + 1 :]
    return "".join(parts) + text[at:]


def walk(pieces: list[Piece]) -> Iterator[Piece]:
    """Each piece, and those within it, such as the branches of a message."""
    for piece in pieces:
        yield piece
        if isinstance(piece, WithTerms):
            yield from walk(piece.pieces)
        elif isinstance(piece, Segment):
            for slot in piece.slots.values():
                yield from walk(slot.pieces)


def segments_in(pieces: list[Piece]) -> list[Segment]:
    return [piece for piece in walk(pieces) if isinstance(piece, Segment)]

"""What the segmenter makes of a text: a list of pieces, of which some go to the model.

`1. Er hat 20 Hunde. Gut!` becomes the string `1. `, a segment `Er hat ⟨a⟩ Hunde.` whose slot ⟨a⟩
holds `20`, a gap, and a segment `Gut!`. All of these are plain values, and the pieces' sources add
up to the text.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nmt.text.accelerators import Accelerator
from nmt.text.blocks import Block
from nmt.text.line_wrapping import LineBreak
from nmt.text.marks import Mark

# What is done to the model's output: all capitals, or a capital or a small first letter.
Case = Literal["upper", "capital", "small"]


class Gap(NamedTuple):
    """The space between two sentences, which is written as the target language writes it."""

    source: str


class Replaced(NamedTuple):
    """What we write without the model: a term, a number in another notation, a quotation mark."""

    source: str
    text: str


class Unknown(str):
    """A word that is copied because the model doesn't know it. It may or may not be a name."""


class Recalled(NamedTuple):
    """An approved translation, from the memory."""

    source: str
    text: str


class Slot(NamedTuple):
    """What a slot token stands for, and where that is in its segment's text.

    An `ordered` slot keeps its order among other such, as %s must.
    """

    pieces: list["Piece"]
    start: int
    end: int
    ordered: bool


class Location(NamedTuple):
    """A segment was made from block.text[start:end]."""

    block: Block
    start: int
    end: int


@dataclass(eq=False, slots=True)
class Segment:
    """One input of the model: `source`, as the subwords `ids`, with slots for all that is copied.

    The other fields say what to restore in the output. If `ending` is not None, it is punctuation
    that was taken off the source, and replaces the output's full stop. `breaks` are the line breaks
    of a wrapped sentence.
    """

    source: str
    ids: list[int]
    location: Location
    slots: dict[str, Slot] = field(default_factory=dict)
    case: Case | None = None
    ending: str | None = None
    breaks: Sequence[LineBreak] = ()


class Marked(NamedTuple):
    """A `source` with markup: the `pieces` of its plain text, and the marks to put among them.

    A mark is copied, unless it has pieces in `translated`, as an aside in brackets does.
    """

    source: str
    pieces: list["Piece"]
    marks: Sequence[Mark]
    translated: Mapping[int, list["Piece"]] = {}


# A string is copied to the output as it is.
Piece = str | Gap | Replaced | Recalled | Marked | Segment


class SegmentedText(NamedTuple):
    """A text's pieces, and the menu accelerator that was taken out of it, if it had one."""

    pieces: list[Piece]
    accelerator: Accelerator | None = None


def source_of(piece: Piece) -> str:
    if isinstance(piece, Segment):
        block, start, end = piece.location
        return block.text[start:end]
    return piece if isinstance(piece, str) else piece.source


def walk(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """Each piece, and then those within it, such as the branches of a plural in a slot."""
    for piece in pieces:
        yield piece
        if isinstance(piece, Marked):
            for inner in (piece.pieces, *piece.translated.values()):
                yield from walk(inner)
        elif isinstance(piece, Segment):
            for slot in piece.slots.values():
                yield from walk(slot.pieces)


def segments_in(pieces: Sequence[Piece]) -> list[Segment]:
    return [piece for piece in walk(pieces) if isinstance(piece, Segment)]

"""Replaces the passages of a text file by their translations, and leaves every other byte alone.

For `<p lang="de">Ein <b>Hund</b></p>` there are two changes: `de` becomes `en`, and the passage
becomes its translation. The translation's codes are filled with the markup that they stand for,
which is copied from the source with any changes inside it, such as a translated link title.
"""

import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nmt.datatypes import Message, Translation
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Document, Place, ReadOptions
from nmt.formats.inline_codes import is_same, spaces_outside
from nmt.formats.passages import Markup, Passage, Raw, Writer

MAX_CHARS = 20_000_000

_ENCODING = re.compile(r"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
# A line that began with anything but a letter might read as a list's item or a heading.
_BREAKABLE = re.compile(r"( )(?=[^\W\d_])")


class _Change(NamedTuple):
    start: int
    end: int
    new: str | tuple[Passage, str]


class SplicedDocument(Document):
    """The base of formats that are spliced. A subclass fills `passages` and calls `replace`."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.source = whole_text(file)
        self.passages: list[Passage] = []
        self._edits: list[_Change] = []
        self._insertions: list[tuple[_Change, range, Callable[[str], object]]] = []
        self._line_ends: list[int] = []
        if declared := _ENCODING.match(self.source):
            self.declare_utf8(*declared.span(1))

    def replace(self, start: int, end: int, text: str) -> None:
        self._edits.append(_Change(start, end, text))

    def insert(
        self, at: int, text: str, start: int, end: int, when: Callable[[str], object] = bool
    ) -> None:
        """Insert text if source[start:end] gets a translation for which `when` is true."""
        self._insertions.append((_Change(at, at, text), range(start, end), when))

    def declare_utf8(self, start: int, end: int) -> None:
        """Note that source[start:end] names the encoding, which becomes UTF-8."""
        if self.source[start:end].lower() not in ("utf-8", "utf8"):
            self.replace(start, end, "UTF-8")

    def declare_language(self, start: int, end: int, separator: str = "-") -> None:
        """Note that source[start:end] names the language, which becomes the target language."""
        if new := self.new_language(self.source[start:end], self.file, self.options):
            self.replace(start, end, new.replace("-", separator))

    def with_changes(self, changes: Sequence[tuple[int, int, str]]) -> Input:
        """The file with these ranges of its source replaced."""
        parts, at = [], 0
        for start, end, text in sorted(changes, key=lambda change: change[:2]):
            parts += [self.source[at:start], text]
            at = end
        return self.file.with_text("".join(parts) + self.source[at:])

    def line_of(self, at: int) -> int:
        self._line_ends = self._line_ends or [x.end() for x in re.finditer("\n|$", self.source)]
        return 1 + bisect.bisect_right(self._line_ends, min(at, len(self.source) - 1))

    def refuse(self, at: int, cause: str) -> DataError:
        """The error to raise for a fault at this offset in the source."""
        return DataError(f"{self.file}, line {self.line_of(at)}: {cause}")

    def segments(self) -> list[Message]:
        return [passage.message for passage in self.passages]

    def places(self) -> list[Place]:
        return [
            Place(
                self.line_of(x.start),
                x.kind,
                x.codes.markup(lambda y: self.source[y.start : y.end]),
            )
            for x in self.passages
        ]

    def render(self, translations: Sequence[Translation]) -> bytes:
        changes = [
            _Change(passage.start, passage.end, (passage, new.text))
            for passage, new in zip(self.passages, translations, strict=True)
            if not is_same(passage.message.text, new.text)
        ]
        new = sorted((x.start, x.new[1]) for x in changes if not isinstance(x.new, str))
        for insertion, span, when in self._insertions:
            first, last = (bisect.bisect_left(new, (at,)) for at in (span.start, span.stop))
            changes += [insertion] if any(when(text) for _, text in new[first:last]) else []
        changes += self._edits
        changes.sort(key=lambda change: (change.start, change.start < change.end, -change.end))
        starts = [change.start for change in changes]

        def between(start: int, end: int) -> str:
            """This part of the source, with the changes that lie within it."""
            parts, index = [], bisect.bisect_left(starts, start)
            while index < len(changes) and starts[index] < end:
                first, last, change = changes[index]
                index += 1
                if last <= end:
                    text = change if isinstance(change, str) else self._written(*change, between)
                    parts += [self.source[start:first], text]
                    start, index = last, bisect.bisect_left(starts, last, index)
            return "".join(parts) + self.source[start:end]

        return self.file.encoded(between(0, len(self.source) + 1))

    def _written(self, passage: Passage, text: str, between: Callable[[int, int], str]) -> str:
        """A passage's translation as source text: escaped, with its markup and line breaks."""

        def raw(markup: Markup) -> Raw:
            return Raw(markup.instead or between(markup.start, markup.end), markup.role)

        pieces: list[str | Raw] = []
        breaks = iter(passage.breaks)
        for part in passage.codes.split(spaces_outside(text)):
            if not isinstance(part, str):
                _append(pieces, raw(part))
                continue
            for line in re.split("(\n)", part) if passage.breaks else [part]:
                if line == "\n":
                    pieces.append(raw(markup) if (markup := next(breaks, None)) else " ")
                elif line:
                    _append(pieces, line)
        # A short translation may have no room for all line breaks. Those that are tags must stay.
        pieces += [piece for piece in map(raw, breaks) if piece.text.startswith(("<", "%"))]
        return passage.write(list(self._wrapped(passage, pieces)) if passage.wrap else pieces)

    def _wrapped(self, passage: Passage, pieces: list[str | Raw]) -> Iterator[str | Raw]:
        """Wrap a translation into lines as long as the source's longest, with its indent."""
        assert passage.wrap
        gap = self.source[passage.wrap.start : passage.wrap.end]
        line_end = re.findall(r"(?:\r\n?|\n)[^\r\n]*", gap)[-1]
        line_start = self.source.rfind("\n", 0, passage.start) + 1
        width = max(map(len, self.source[line_start : passage.end].splitlines()))
        # Each chunk begins at a space where a line may end, and runs up to the next.
        chunks: list[list[str | Raw]] = [[]]
        for piece in pieces:
            for index, part in enumerate(
                _BREAKABLE.split(piece) if isinstance(piece, str) else [piece]
            ):
                if index % 2:
                    chunks.append([])
                if part:
                    chunks[-1].append(part)
        column = passage.start - line_start
        for index, chunk in enumerate(chunks):
            text = "".join(x if isinstance(x, str) else x.text for x in chunk)
            if index and column + len(text.partition("\n")[0]) > width:
                chunk[0], text = Raw(line_end, "break"), line_end + text[1:]
            column = len(text.rpartition("\n")[2]) if "\n" in text else column + len(text)
            yield from chunk


def _append(pieces: list[str | Raw], piece: str | Raw) -> None:
    """Add a piece, with a space if an address or some code would otherwise run into a word."""
    neighbours = [*pieces[-1:], piece]
    if pieces and any(isinstance(x, Raw) and x.role == "word" for x in neighbours):
        left, right = (x if isinstance(x, str) else x.text for x in neighbours)
        if re.fullmatch(r"[A-Za-z\d/][A-Za-z\d]|``", left[-1:] + right[:1]):
            pieces.append(" ")
    pieces.append(piece)


def escaping(escape: Callable[[str], str]) -> Writer:
    """The writer for a format in which text is escaped in the same way wherever it stands."""
    return lambda pieces: "".join(escape(x) if isinstance(x, str) else x.text for x in pieces)


def whole_text(file: Input) -> str:
    chunks, size = [], 0
    for chunk in file.chunks():
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_CHARS:
            raise DataError(
                f"{file} is over the limit of {MAX_CHARS:,} characters. Split it into several."
            )
    return "".join(chunks)

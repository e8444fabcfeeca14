"""Plain text: two files whose lines translate each other, or one as a document."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from nmt.datatypes import Direction, Entry, Message, Translation
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Document, PairStream, Place, ReadOptions, oriented
from nmt.text import languages
from nmt.text.layout import on_one_line


class LinesDocument(Document):
    """A text file that is held whole, so that its lines can be corrected."""

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self._lines = list(file.lines())
        self._rows = [row for row, line in enumerate(self._lines) if line.strip()]

    def segments(self) -> list[Message]:
        return [Message(self._lines[row]) for row in self._rows]

    def places(self) -> list[Place]:
        return [Place(row + 1) for row in self._rows]

    def render(self, translations: Sequence[Translation]) -> bytes:
        new = {row: on_one_line(x.text) for row, x in zip(self._rows, translations, strict=True)}
        return "".join(new.get(row, line) + "\n" for row, line in enumerate(self._lines)).encode()


def _ending(file: Input) -> str:
    return file.name.name.lower().removesuffix(".txt").split(".")[-1]


def named_language(file: Input) -> languages.NamedLanguage | None:
    """The language that a file's ending names, and whether that is certain."""
    return languages.named_by(_ending(file))


def file_language(file: Input) -> str | None:
    """The language in a name such as train.de, train.de.txt or de.txt."""
    named = named_language(file)
    return named.code if named else None


def read(source: Input, target: Input, options: ReadOptions) -> PairStream:
    """Pair two files line by line. Their endings give the languages, unless flags overrule them."""
    for file in (source, target):
        if not file.path.is_fifo():  # A missing file is refused before the corpus is read.
            file.head()
    where = f"{source} with {target}"
    return oriented(
        _entries(source, target), *languages_of(source, target, options), options, where
    )


def match_by_line(source: Input, target: Input) -> bool:
    """Do they have as many lines, but for blank ones at the end? A pipe is taken to."""
    if not (source.is_rereadable and target.is_rereadable):
        return True
    with ThreadPoolExecutor(2) as pool:  # Decompressing takes most of the time, and frees Python.
        (count, last), (other_count, other_last) = pool.map(_count_lines, (source, target))
    return max(last, other_last) <= min(count, other_count) or not (last and other_last)


def _count_lines(file: Input) -> tuple[int, int]:
    """How many lines it has, and the number of the last one with text."""
    count = last = 0
    for block in file.blocks():
        filled = next((n for n in range(len(block), 0, -1) if block[n - 1].strip()), 0)
        last, count = count + filled if filled else last, count + len(block)
    return count, last


def languages_of(source: Input, target: Input, options: ReadOptions) -> Direction:
    wanted = [code for code in options.direction if code]
    found = [named_language(source), named_language(target)]
    codes = [named.code if named else None for named in found]
    if options.multilingual:  # Keep the user's spelling, such as aym or pt-br, to choose by.
        codes = [code and _ending(x) for code, x in zip(codes, (source, target), strict=True)]
    if codes[0] == codes[1]:
        codes = [None, None]
    for side, named in enumerate(found):
        if named and not languages.is_among(named.code, wanted):
            # Ignore an ending if the other file's is no language, since it may then be one by
            # chance. Also ignore an uncertain one, if a flag is left that could name this side.
            taken = any(x and languages.is_among(x.code, wanted) for x in found)
            if None in found or (not named.certain and len(wanted) > taken):
                codes[side] = None
    return Direction(*codes)


def _entries(source: Input, target: Input) -> Iterator[Entry]:
    """The pairs. Files of different lengths are refused, unless the extra lines are blank."""
    counts, last_text, name = [0, 0], [0, 0], f"{source} with {target}"
    for pair in itertools.zip_longest(source.lines(), target.lines()):
        for side, line in enumerate(pair):
            if line is not None:
                counts[side] += 1
                if line and not line.isspace():
                    last_text[side] = counts[side]
        if counts[0] == counts[1]:
            yield Entry(*pair, name, counts[0], by_line=True)
    for side, file in enumerate((source, target)):
        if not last_text[side]:
            raise DataError(f"{file} is empty. Give a file with one sentence on each line.")
    if max(last_text) > min(counts):
        raise DataError(
            f"{source} has {counts[0]} lines and {target} has {counts[1]}. Line n of one must "
            "be the translation of line n of the other. Save them as files to have them aligned."
        )

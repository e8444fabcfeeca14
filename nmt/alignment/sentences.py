"""Reads a document or a text file as sentences to align, and turns a group of them into text."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from nmt.alignment.links import Sentence
from nmt.datatypes import Message
from nmt.files import Input
from nmt.formats import inline_codes
from nmt.formats.base import Place, ReadOptions
from nmt.formats.readers import document_reader
from nmt.text import languages
from nmt.text.known_words import KnownWords
from nmt.text.sentence_splitter import sentences_of
from nmt.text.symbols import tidy

_SAMPLE = 1000  # So many lines of a text file tell what its lines are.
# A text is wrapped if this share of the lines that go on are within a fifth of one width.
_FULL_LINES, _WIDTHS = 0.7, range(30, 133)
# A text has a sentence on each line if no more than this share of its lines have several.
_SEVERAL = 0.35
_LINE_NUMBER = re.compile(r"^ *(\d{1,9})\t")


@dataclass(frozen=True)
class Prose:
    """A file's `sentences`, with no inline codes, and the `passages` that they are from.

    Plain text has no `places`. Its `lines` give the number of each passage's first line.
    """

    file: Input
    sentences: list[Sentence]
    passages: Sequence[Message] = ()
    places: Sequence[Place] = ()
    coded: Sequence[str] = ()  # Each sentence of a document with its inline codes.
    lines: Sequence[int] = ()

    @classmethod
    def read(
        cls, file: Input, language: str | None, as_is: bool, known: KnownWords | None = None
    ) -> Self:
        """With `as_is`, each line or passage is one sentence."""

        def split(text: str) -> list[str]:
            return [text] if as_is else sentences_of(text, language, known)

        if (reader := document_reader(file)) is None:
            lines, sentences = [], []
            for index, (number, text, opens) in enumerate(_paragraphs(file, as_is)):
                lines.append(number)
                for at, sentence in enumerate(split(text)):
                    sentences.append(Sentence(sentence, index, "" if at else opens))
            return cls(file, sentences, lines=lines)
        document = reader(file, ReadOptions(language))
        passages, places, sentences, coded = document.segments(), document.places(), [], []
        for index, (passage, place) in enumerate(zip(passages, places, strict=True)):
            both = [(x, tidy(inline_codes.as_read(x, place.markup))) for x in split(passage.text)]
            both = [(x, text) for x, text in both if text]
            times = _shared_out(place.seconds, [len(text) for _, text in both])
            for at, ((with_codes, text), seconds) in enumerate(zip(both, times, strict=True)):
                sentences.append(Sentence(text, index, "" if at else place.kind, seconds))
                coded.append(with_codes)
        return cls(file, sentences, passages, places, coded)

    def text(self, rows: range) -> str:
        texts = [self.sentences[row].text for row in rows]
        return languages.join(texts) if self.places else " ".join(texts)

    def line(self, row: int) -> int:
        """A sentence's line, or in a Word file the number of its paragraph."""
        passage = self.sentences[row].passage
        return self.places[passage].number if self.places else self.lines[passage]

    def place(self, rows: range) -> str:
        first, last = self.line(rows[0]), self.line(rows[-1])
        return f"{self.file}:{first}" + (f"-{last}" if last > first else "")


def has_a_sentence_a_line(file: Input, language: str | None) -> bool:
    lines = list(itertools.islice(file.lines(), _SAMPLE))
    filled = [line for line in lines if line.strip()]
    several = sum(len(sentences_of(line, language)) > 1 for line in filled)
    return several <= _SEVERAL * len(filled) and not _is_wrapped(lines)


def _paragraphs(file: Input, as_is: bool) -> Iterator[tuple[int, str, str]]:
    """Each line, or each paragraph of wrapped text: its first line, its text, and what it opens."""
    if not as_is and _is_wrapped(list(itertools.islice(file.lines(), _SAMPLE))):
        groups = itertools.groupby(enumerate(file.lines(), 1), lambda x: bool(x[1].strip()))
        for rows in (list(group) for is_filled, group in groups if is_filled):
            yield rows[0][0], languages.join([tidy(line) for _, line in rows]), "p"
        return
    # A line that is just one sentence need not begin a paragraph.
    opens = "" if as_is or has_a_sentence_a_line(file, None) else "p"
    is_numbered = _is_numbered(list(itertools.islice(file.lines(), _SAMPLE)))
    for number, line in enumerate(file.lines(), 1):
        if text := tidy(_LINE_NUMBER.sub("", line) if is_numbered else line):
            yield number, text, opens


def _is_numbered(lines: Sequence[str]) -> bool:
    """Does a column count the lines? Its numbers are no text, and would mislead the aligner."""
    found = [_LINE_NUMBER.match(line) for line in lines if line.strip()]
    numbers = [int(match[1]) for match in found if match]
    return len(numbers) == len(found) > 1 and all(
        b - a == 1 for a, b in itertools.pairwise(numbers)
    )


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Do the lines that go on fill one width, and mostly end in the middle of a sentence?"""
    inner = [a.rstrip() for a, b in itertools.pairwise(lines) if a.strip() and b.strip()]
    if len(inner) < 2 or (width := round(statistics.median(map(len, inner)))) not in _WIDTHS:
        return False
    full = sum(abs(len(line) - width) <= width / 5 for line in inner)
    unfinished = sum(line[-1].isalnum() or line[-1] == "," for line in inner)
    return full >= _FULL_LINES * len(inner) and 2 * unfinished > len(inner)


def _shared_out(
    seconds: tuple[float, float] | None, lengths: list[int]
) -> Sequence[tuple[float, float] | None]:
    """A subtitle's time, shared among its sentences by their lengths."""
    if seconds is None:
        return [None] * len(lengths)
    rate = (seconds[1] - seconds[0]) / max(1, sum(lengths))
    ends = itertools.accumulate(lengths, initial=0)
    return list(itertools.pairwise(seconds[0] + rate * end for end in ends))

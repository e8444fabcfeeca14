"""SRT and WebVTT subtitles as documents. Only the text lines of cues are rewritten.

The lines of a cue are grouped into turns, one for each speaker. Turns that one sentence runs
through make a passage: the cues `Ein Mann hat einen Ball` and `ins Wasser geworfen.` are translated
together, and the result is shared out over them in proportion to their lengths.
"""

import html
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from nmt.datatypes import Message, Translation
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Document, Place, ReadOptions
from nmt.formats.inline_codes import Codes, is_same
from nmt.text.languages import join
from nmt.text.line_wrapping import LineBreak, wrapped
from nmt.text.sentence_splitter import sentence_starts

_TIME = r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d)(?:[,.](\d+))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")
_TAG = r"</?[A-Za-z\d][^<>]{0,300}>|\{\\[^{}]{0,300}\}"
_STYLE = re.compile(r"</?([ibuc]|font|lang|ruby|rt)\b", re.IGNORECASE)
_NOTES = "[♪♫♬♩🎵🎶]"
_LEADING = regex.compile(rf"(?:{_TAG}|{_NOTES}|\s|[-–—](?!\d)|>>|&gt;&gt;|\#\s)*")
_TRAILING = regex.compile(rf"(?:{_TAG}|{_NOTES}|\s#|\s)*$", regex.REVERSE)
_TURN = re.compile(rf"[-–—#]|>>|&gt;|<v[ .]|{_NOTES}")
_OWN_LINE = regex.compile(r"\p{Lu}[\p{Lu} ]{1,30}:|[\[(]")
_COLOUR = re.compile(r"<font[^<>]*>|<c\.[^<>]*>", re.IGNORECASE)
_OPEN_END = regex.compile(r"[\p{L}\p{M}\d,，、]$")
# A sentence may run over so many cues, with pauses of so many seconds.
_MOST_CUES, _LONGEST_PAUSE, _MOST_LINES = 4, 1.5, 12


class _Line(NamedTuple):
    """A line of a cue. Dashes, notes and tags `before` and `after` its text stay where they are."""

    number: int
    before: str
    text: str
    after: str


class _Turn(NamedTuple):
    """The lines of one cue that one speaker says, and the cue's times in seconds."""

    lines: list[_Line]
    start: float
    end: float

    @property
    def text(self) -> str:
        return join([line.text for line in self.lines])


class SubtitleDocument(Document):
    def __init__(self, file: Input, options: ReadOptions) -> None:
        self._file, self._web, self._language = file, file.suffix == ".vtt", options.source_lang
        self._lines = list(file.lines())
        if not any(map(_TIMING.match, self._lines)):
            raise DataError(f"{file}, line 1: there is no timing such as 00:00:01,000 --> ....")
        # In WebVTT, a line of spaces is part of its cue.
        is_filled = bool if self._web else lambda line: bool(line.strip())
        groups = itertools.groupby(range(len(self._lines)), lambda n: is_filled(self._lines[n]))
        blocks = [list(numbers) for filled, numbers in groups if filled]
        turns = [turn for block in blocks for turn in self._read_block(block)]
        # Each passage's turns, and its text with its codes.
        self._passages = [(group, *self._with_codes(group)) for group in _sentences(turns)]
        for number in itertools.takewhile(lambda n: "-->" not in self._lines[n], blocks[0]):
            if self._web and (match := re.fullmatch(r"(Language: *)(\S+)\s*", self._lines[number])):
                self.languages = (match[2], None)
                new = self.new_language(match[2], file, options)
                self._lines[number] = match[1] + (new or match[2])

    def _read_block(self, block: list[int]) -> Iterator[_Turn]:
        lines = self._lines
        timings = [n for n in block if _TIMING.match(lines[n])]
        first = next((n for n in block if lines[n].strip()), None)
        if not timings and first is not None and not (self._web and _NOT_A_CUE.match(lines[first])):
            raise DataError(
                f"{self._file}, line {first + 1}: this cue has no valid timing. Correct it, or "
                "remove the blank line before it."
            )
        for timing, following in itertools.zip_longest(timings, timings[1:]):
            end = block[-1] + 1
            if following:  # The empty line between cues is missing. The next one's id is no text.
                has_id = lines[following - 1].strip().isdigit() or (
                    following - 2 > timing + 1 and not lines[following - 2].strip()
                )
                end = following - has_id
            turns: list[list[_Line]] = []
            for line in (_split_off_edges(n, lines[n]) for n in range(timing + 1, end)):
                if line.text and turns and self._continues_turn(turns[-1], line):
                    turns[-1].append(line)
                elif line.text:
                    turns.append([line])
            yield from (_Turn(turn, *_seconds(lines[timing])) for turn in turns)

    def _continues_turn(self, turn: list[_Line], line: _Line) -> bool:
        last = turn[-1]
        both = f"{last.text} {line.text}"
        return (
            len(turn) < _MOST_LINES
            and not _is_new_speaker(last, line)
            and len(last.text) + 1 not in sentence_starts(both, self._language)
        )

    def _with_codes(self, turns: list[_Turn]) -> tuple[str, Codes[tuple[str]]]:
        codes: Codes[tuple[str]] = Codes()
        parts = re.split(f"({_TAG})", join([turn.text for turn in turns]))
        flat = [
            _code(codes, part) if i % 2 else codes.protect(self._unescape(part))
            for i, part in enumerate(parts)
        ]
        return "".join(flat), codes

    def _unescape(self, text: str) -> str:
        return html.unescape(text) if self._web else text

    def _escape(self, text: str) -> str:
        if self._web:
            return html.escape(text, quote=False)
        # SRT has no escapes, so what would read as markup gets a look-alike.
        return re.sub(r"<(?=[/A-Za-z])", "‹", text).replace("-->", "→").replace("{\\", "{ \\")

    def segments(self) -> list[Message]:
        return [Message(text) for _, text, _ in self._passages]

    def places(self) -> list[Place]:
        return [
            Place(x[0].lines[0].number + 1, "", codes.markup("".join), (x[0].start, x[-1].end))
            for x, _, codes in self._passages
        ]

    def render(self, translations: Sequence[Translation]) -> bytes:
        lines: list[str | None] = list(self._lines)
        for (turns, text, codes), new in zip(self._passages, translations, strict=True):
            if is_same(text, new.text):
                continue
            shares = _share_out(new.text, [turn.text for turn in turns])
            # With too few words for every cue, the last ones stay on the screen.
            for turn, share in itertools.zip_longest(turns, shares, fillvalue=shares[-1]):
                assert isinstance(turn, _Turn)
                rows = [
                    "".join(
                        self._escape(x) if isinstance(x, str) else x[0] for x in codes.split(row)
                    )
                    for row in _share_out(str(share), [line.text for line in turn.lines])
                ]
                for line, row in zip(turn.lines, rows, strict=False):
                    lines[line.number] = line.before + row + line.after
                for line in turn.lines[len(rows) :]:
                    last = turn.lines[len(rows) - 1].number
                    lines[last] = f"{lines[last]}{line.before.strip()}{line.after}"
                    lines[line.number] = None
        return self._file.with_same_line_ends(line for line in lines if line is not None)


def _seconds(timing: str) -> tuple[float, float]:
    match = _TIMING.match(timing)
    assert match
    start, end = (
        3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        for hours, minutes, seconds, fraction in (match.groups("0")[:4], match.groups("0")[4:])
    )
    return start, end


def _split_off_edges(number: int, line: str) -> _Line:
    """Separate a line's text from its edges. A tag whose partner is among the words stays in."""
    leading, trailing = _LEADING.match(line), _TRAILING.search(line)
    assert leading and trailing
    start, end = leading.end(), max(leading.end(), trailing.start())
    opened, pairs = [], []
    for tag in (x for x in re.finditer(_TAG, line) if _STYLE.match(x[0])):
        if tag[0][1] != "/":
            opened.append(tag.start())
        elif opened:
            pairs.append((opened.pop(), tag.end()))
    inside = [pair for pair in pairs if any(start < at < end for at in pair)]
    start, end = min([start, *(a for a, _ in inside)]), max([end, *(b for _, b in inside)])
    return _Line(number, line[:start], line[start:end], line[end:])


def _is_new_speaker(last: _Line, line: _Line) -> bool:
    colours = _COLOUR.findall(line.before)
    return bool(
        _TURN.search(_COLOUR.sub("", line.before))
        or _TURN.search(last.after)
        or _OWN_LINE.match(line.text)
        or (colours and colours != _COLOUR.findall(last.before))
    )


def _sentences(turns: list[_Turn]) -> Iterator[list[_Turn]]:
    """Group the turns that one sentence runs through, if it ends within a few cues."""
    punctuated = 2 * sum(not _OPEN_END.search(turn.text[-1]) for turn in turns) > len(turns)

    def runs_on(turn: _Turn, following: _Turn) -> bool:
        text, more = turn.text, following.text
        is_sure = more[0].islower() or text[-1] in ",，、"
        return (
            turn.start < following.start <= turn.end + _LONGEST_PAUSE
            and _OPEN_END.search(text[-1]) is not None
            and (is_sure or (punctuated and text.isupper() == more.isupper()))
            and not _is_new_speaker(turn.lines[-1], following.lines[0])
            and not re.search(_TAG, text + more)
        )

    at = 0
    while at < len(turns):
        end = at + 1
        while end < min(len(turns), at + _MOST_CUES) and runs_on(turns[end - 1], turns[end]):
            end += 1
        end = at + 1 if _OPEN_END.search(turns[end - 1].text[-1]) else end
        yield turns[at:end]
        at = end


def _share_out(text: str, sources: list[str]) -> list[str]:
    """Split a text in proportion to the sources' lengths. Too few words give fewer parts."""
    ends = list(itertools.accumulate(map(len, sources)))
    breaks = [LineBreak(end / ends[-1], "\n") for end in ends[:-1]]
    return wrapped(re.sub("[\r\n ]+", " ", text).strip(" ") or "…", breaks).split("\n")


def _code(codes: Codes[tuple[str]], tag: str) -> str:
    """The inline code for a tag. Styles come in pairs, and a voice or a timestamp stands alone."""
    if not _STYLE.match(tag):
        return codes.mark((tag,))
    return codes.closing((tag,)) if tag[1] == "/" else codes.opening((tag,))

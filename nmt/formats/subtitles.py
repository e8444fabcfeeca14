"""SRT and WebVTT. Only the text lines of cues are rewritten, so all else survives as it is."""

import html
import itertools
import re
import textwrap
from collections.abc import Sequence

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Choices, Message
from nmt.formats.codes import Codes
from nmt.text.languages import join
from nmt.text.translation import Translation

_TIME = r"(\d+:)?\d+:\d\d([,.]\d+)?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_TAG = re.compile(r"(</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\})")
_STYLE = re.compile(r"</?([ibuc]|font|lang|ruby|rt)\b", re.IGNORECASE)
_NEW_SPEAKER = re.compile(r"(<[^<>]*>)*\s*[-–—]|<v[ .]")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")


class SubtitleDocument:
    shows_matches = False

    def __init__(self, file: Input, choices: Choices) -> None:
        self._file, self._web = file, file.suffix == ".vtt"
        self._lines = list(file.lines())
        # Each speaker's turn in each cue: its range of lines, and its text with its codes.
        self._turns: list[tuple[range, str, Codes[tuple[str]]]] = []
        numbers = range(len(self._lines))
        timings = [n for n in numbers if _TIMING.match(self._lines[n])]
        if not timings:
            raise DataError(f"{file}, line 1: there is no timing such as 00:00:01,000 --> ....")
        for filled, group in itertools.groupby(numbers, lambda n: bool(self._lines[n].strip())):
            block = list(group)
            if filled and not (self._web and _NOT_A_CUE.match(self._lines[block[0]]) and block[0]):
                self._read_block(block)

    def _read_block(self, block: list[int]) -> None:
        lines = self._lines
        timings = [n for n in block if _TIMING.match(lines[n])]
        if not timings and not (self._web and lines[block[0]].startswith("WEBVTT")):
            raise DataError(
                f"{self._file}, line {block[0] + 1}: this cue has no valid timing. Mend it, or "
                "remove the blank line before it."
            )
        for timing, following in itertools.zip_longest(timings, timings[1:]):
            # Where the blank line between cues is missing, the next cue's number isn't text.
            end = following - lines[following - 1].strip().isdigit() if following else block[-1] + 1
            text = range(timing + 1, end)
            starts = [n for n in text if n == text[0] or _NEW_SPEAKER.match(lines[n])]
            for first, last in itertools.pairwise([*starts, end]):
                codes: Codes[tuple[str]] = Codes()
                parts = _TAG.split(join([line.strip() for line in lines[first:last]]))
                flat = [
                    _code(codes, part) if i % 2 else codes.protect(self._unescape(part))
                    for i, part in enumerate(parts)
                ]
                self._turns.append((range(first, last), "".join(flat), codes))

    def _unescape(self, text: str) -> str:
        return html.unescape(text) if self._web else text

    def _escape(self, text: str) -> str:
        if self._web:
            return html.escape(text, quote=False)
        # SRT has no escapes, so what would read as markup gets a look-alike.
        return re.sub(r"<(?=[/A-Za-z])", "‹", text).replace("-->", "→").replace("{\\", "{ \\")

    def segments(self) -> list[Message]:
        return [Message(text) for _, text, _ in self._turns]

    def render(self, translations: Sequence[Translation]) -> str:
        lines = list(self._lines)
        for (place, _, codes), new in reversed(list(zip(self._turns, translations, strict=True))):
            lines[place.start : place.stop] = [
                "".join(self._escape(x) if isinstance(x, str) else x[0] for x in codes.split(line))
                for line in _wrap(new.text, len(place))
            ]
        return self._file.in_own_style(lines)


def _code(codes: Codes[tuple[str]], tag: str) -> str:
    """Styles come in pairs. A voice or a timestamp stands alone."""
    if not _STYLE.match(tag):
        return codes.mark((tag,))
    return codes.closing((tag,)) if tag[1] == "/" else codes.opening((tag,))


def _wrap(text: str, count: int) -> list[str]:
    """At most `count` lines, as even as can be."""
    width = -(-len(text) // count) or 1
    options = {
        "break_long_words": " " not in text and not text.isascii(),
        "break_on_hyphens": False,
    }
    while len(lines := textwrap.wrap(text, width, **options)) > count:  # type: ignore[arg-type]
        width += 1 + width // 20
    return lines

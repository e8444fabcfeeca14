"""Puts the line breaks of a wrapped sentence back into its translation.

A source that breaks after 40% of its characters gets a translation that breaks at the space nearest
to 40% of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from nmt.text.languages import UNSPACED

_BREAKABLE = regex.compile(rf" |(?<=[{UNSPACED}])(?=[{UNSPACED}])(?!\p{{M}})")


class LineBreak(NamedTuple):
    share: float  # How much of the sentence comes before it, from 0 to 1.
    text: str  # The break with the white space around it.


def wrapped(text: str, breaks: Sequence[LineBreak]) -> str:
    """The text with these breaks. If it has fewer spaces than there are breaks, the last go."""
    spaces, parts, at = list(_BREAKABLE.finditer(text)), [], 0
    for index, (share, line_break) in enumerate(breaks[: len(spaces)]):
        needed_later = min(len(breaks) - index, len(spaces)) - 1
        candidates = range(len(spaces) - needed_later)
        chosen = min(candidates, key=lambda i: abs(spaces[i].start() - share * len(text)))
        parts += [text[at : spaces[chosen].start()], line_break]
        at, spaces = spaces[chosen].end(), spaces[chosen + 1 :]
    return "".join(parts) + text[at:]

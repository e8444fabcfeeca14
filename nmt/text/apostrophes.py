"""Gives a corpus's targets the one spelling of the apostrophe that most of them have.

A model that is taught `l'eau`, `l’eau` and `l' eau` writes all three, and splits its probability
among them.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import regex

_MARKS = "'’"
_LETTERS = regex.compile(r"\p{L}+")
_INNER = regex.compile(rf"(?<=\p{{L}})[{_MARKS}](?=\p{{L}})")
_BETWEEN_WORDS = regex.compile(
    rf"[{_MARKS}](?<=(?P<left>\p{{L}}{{1,30}}).)(?P<gap> ?)(?=(?P<right>\p{{L}}{{1,30}}))"
)
_FEWEST_EXAMPLES = 5


@dataclass(frozen=True)
class Apostrophes:
    """The `mark` within words, if the corpus has both.

    `clitics`, such as `l'` and `'s`, are those that it sometimes parts from their word by a space.
    """

    mark: str = ""
    clitics: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.mark not in ("", *_MARKS):
            raise ValueError("it has an unknown apostrophe")

    @classmethod
    def learn(cls, lines: Iterable[str]) -> Self:
        text = "\n".join(lines).lower()
        marks = Counter(_INNER.findall(text))
        mark = max(_MARKS, key=marks.__getitem__) if len(marks) > 1 else ""
        return cls(mark, _parted_clitics(text))

    def apply(self, text: str) -> str:
        if self.clitics and ("' " in text or "’ " in text):
            text = _BETWEEN_WORDS.sub(self._closed_up, text)
        if self.mark and _MARKS.replace(self.mark, "") in text:
            text = _INNER.sub(self.mark, text)
        return text

    def _closed_up(self, match: regex.Match[str]) -> str:
        parts = _parts(match["left"].lower(), match["right"].lower())
        return match[0][0] if any(part in self.clitics for part in parts) else match[0]


def _parts(left: str, right: str) -> tuple[str, str]:
    return left + "'", "'" + right


def _parted_clitics(text: str) -> tuple[str, ...]:
    """A space is a slip only if the same two words have none over a third of the time.

    So it stays after a closing quotation mark, and where a word may end in a glottal stop.
    """
    closed, spaced = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for left, gap, right in _BETWEEN_WORDS.findall(text):
        (spaced if gap else closed)[_parts(left, right)] += 1
    uses = Counter(part for parts in closed.elements() for part in parts)
    words = Counter(_LETTERS.findall(text) if spaced else ())
    cases, slips = Counter[str](), Counter[str]()
    for parts, count in spaced.items():
        # Of c' and 'est, the clitic is the one that stands alone less.
        clitic = max(parts, key=lambda part: uses[part] / (1 + words[part.strip("'")]))
        cases[clitic] += count
        slips[clitic] += count if 2 * closed[parts] > count else 0
    return tuple(sorted(x for x, n in slips.items() if n >= max(_FEWEST_EXAMPLES, cases[x] / 2)))

"""The spaces that a target language puts at punctuation and between sentences.

The model reads and writes plain spaces only. The right kind is put in afterwards.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import regex

from nmt.text.symbols import NO_BREAK_SPACES

_BEFORE = regex.compile(rf"(?P<space>[ {NO_BREAK_SPACES}])(?=(?P<mark>[\p{{P}}\p{{Sc}}]))")
_AFTER = regex.compile(rf"(?P<mark>[\p{{P}}\p{{Sc}}])(?P<space>[ {NO_BREAK_SPACES}])")
_BETWEEN = regex.compile(r"(?P<mark>\p{Sentence_Terminal})(?P<space> ?)(?=[\p{Lu}\p{Lo}])")
_CHINESE_OR_JAPANESE = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\u3000-\u303f\uff00-\uff60]"
)
_FEWEST_EXAMPLES = 5


def _usual(pattern: regex.Pattern[str], text: str) -> dict[str, str]:
    """For each mark that is common enough, the space that most often goes with it."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for match in pattern.finditer(text):
        counts[match["mark"]][match["space"]] += 1
    common = sorted(mark for mark, spaces in counts.items() if spaces.total() >= _FEWEST_EXAMPLES)
    return {mark: counts[mark].most_common(1)[0][0] for mark in common}


@dataclass(frozen=True)
class Spacing:
    """For each punctuation mark: a no-break space `before` or `after` it, as French has.

    `between` has the gap after each mark that ends a sentence. With `tight_commas`, a space before
    a comma is a slip that the model has picked up from its corpus.
    """

    before: Mapping[str, str] = field(default_factory=dict)
    after: Mapping[str, str] = field(default_factory=dict)
    between: Mapping[str, str] = field(default_factory=dict)
    tight_commas: bool = False

    def __post_init__(self) -> None:
        spaces = {*self.before.values(), *self.after.values(), *self.between.values()}
        if not spaces <= {"", " ", *NO_BREAK_SPACES}:
            raise ValueError("it lists something other than a space")

    @classmethod
    def learn(cls, lines: Iterable[str], known: "Spacing") -> Self:
        """Learn from target sentences. For a mark that is rare in them, what is `known` stays."""
        text = "\n".join(lines)
        before, after = (
            {**known.before, **_usual(_BEFORE, text)},
            {**known.after, **_usual(_AFTER, text)},
        )
        # A full stop with no space after it belongs to an abbreviation or an address.
        between = {mark: gap for mark, gap in _usual(_BETWEEN, text).items() if mark != "."}
        commas, spaced = text.count(", "), text.count(" , ")
        return cls(
            {mark: space for mark, space in before.items() if space != " "},
            {mark: space for mark, space in after.items() if space != " "},
            {**known.between, **between},
            3 * spaced < commas if commas >= _FEWEST_EXAMPLES else known.tight_commas,
        )

    def apply(self, text: str, source: str) -> str:
        """Replace the plain spaces at punctuation by those that the language uses."""
        if self.tight_commas and " , " not in source:
            text = text.replace(" , ", ", ")
        for mark, space in self.before.items():
            text = text.replace(" " + mark, space + mark)
        for mark, space in self.after.items():
            text = text.replace(mark + " ", mark + space)
        return text

    def gap_after(self, character: str) -> str:
        """What separates a sentence that ends in this character from the next."""
        return self.between.get(character, "" if _CHINESE_OR_JAPANESE.match(character) else " ")

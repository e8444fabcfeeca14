"""Writes a number in the target's notation, so that it keeps its value.

German `1.200,50` is English `1,200.50`. Only what is a well-formed number in the source's notation
changes, so the date `3.10.2020`, the time `10.30` and the version `2.1` of a German text stay.
"""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from nmt.datatypes import Direction
from nmt.text import languages
from nmt.text.spans import Span
from nmt.text.symbols import NO_BREAK_SPACES

_SPACES, _APOSTROPHES = " " + NO_BREAK_SPACES, "'’"
_DIGITS = regex.compile(rf"[0-9]++(?:[.,:{_APOSTROPHES}][0-9]++|[{_SPACES}][0-9]{{3}}(?![0-9]))*+")
_HAS_MARKS = regex.compile(rf"\d[.,{_APOSTROPHES}{_SPACES}]\d")
_GROUPED = regex.compile(
    rf"(?<![\d.,])[1-9]\d{{0,2}}([.,{_APOSTROPHES}{_SPACES}])\d{{3}}(?![\d{_APOSTROPHES}])"
)
_IP_ADDRESS = regex.compile(r"(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)")
_BARE_DECIMAL = regex.compile(r"(?<![\w.,])(\d+)\.(\d{1,2}) (?=\p{Ll})")
# Where the decimal mark is a point, `2.1` may be a name. It is one after a capitalised word, or
# after one of these. English is the main language that is written so.
_BEFORE_A_NAME = regex.compile(
    r"""(?: (?<=\w\W{1,2}) \p{Lu}\w* | \b\w+\p{Lu}\w* | \d\W{1,2}(?:and|or|to) | (?i: \b
        (?: versi\w+ | v | release | revision | section | chapter | paragraph | article | clause
        | rule | figure | fig | table | step | item | page | no ) s?\.? ) ) \s $""",
    regex.VERBOSE | regex.REVERSE,
)
_COUNTED_WORD = regex.compile(
    r"\s(?!(?:and|or|to|is|was|has|in|on|of|for|with|[ap]\.?m|o.clock)\b)\p{Ll}"
)
_FEWEST_EXAMPLES = 5


@dataclass(frozen=True)
class Notation:
    """The mark between groups of three digits, and the decimal mark."""

    group: str
    decimal: str

    def __post_init__(self) -> None:
        if self.group not in {*".,", *_SPACES, *_APOSTROPHES} - {self.decimal}:
            raise ValueError("it has an unknown mark between digits")
        if self.decimal not in (".", ","):
            raise ValueError("it has an unknown decimal mark")


def has_marks(text: str) -> bool:
    """Does the text have a number whose notation could differ between languages?"""
    return _HAS_MARKS.search(text) is not None


def learn_notation(lines: Iterable[str]) -> Notation | None:
    """The notation of these texts, if enough of their large numbers agree on one."""
    text = "\n".join(lines)
    marks = Counter(_GROUPED.findall(text))
    kinds = Counter(" " if mark in _SPACES else mark for mark in marks.elements())
    usual, count = kinds.most_common(1)[0] if kinds else ("", 0)
    if count < max(_FEWEST_EXAMPLES, 2 / 3 * kinds.total()):
        return None
    if usual in ".,":
        return Notation(usual, "." if usual == "," else ",")
    commas, points = (len(regex.findall(rf"\d[{x}]\d\d?\b", text)) for x in ",.")
    has_comma = commas > points or (commas == points and usual == " ")
    return Notation(marks.most_common(1)[0][0], "," if has_comma else ".")


def keeps_points(pairs: Sequence[tuple[str, str]]) -> bool | None:
    """Do the translators mostly copy a `2.1` that has no unit, as where most are versions?"""
    copied = [
        f"{whole}.{fraction}" in target
        for source, target in pairs
        for whole, fraction in _BARE_DECIMAL.findall(source)
        if f"{whole}.{fraction}" in target.replace(",", ".")
    ]
    return 2 * sum(copied) > len(copied) if len(copied) >= _FEWEST_EXAMPLES else None


@functools.lru_cache(maxsize=256)
def notation_of(language: str | None) -> Notation | None:
    """A language's notation in Unicode's CLDR. None if the language is not known there."""
    from babel import Locale, UnknownLocaleError

    code = language and languages.standard(language)
    for name in (code, languages.primary(code)) if code else ():
        try:
            symbols = Locale.parse(name, sep="-").number_symbols["latn"]
            return Notation(symbols["group"], symbols["decimal"])
        except (UnknownLocaleError, ValueError):
            continue
    return None


class NumberWriter(NamedTuple):
    """`source` and `target` are the corpus's notations. Where one is None, the language's holds."""

    direction: Direction
    source: Notation | None = None
    target: Notation | None = None
    keeps_points: bool = False

    def write(self, text: str, span: Span) -> str:
        """A span that is a number, or a code such as 1.200k, as the target writes it."""
        number, is_code = span.text, span.kind == "code"
        if not has_marks(number) or number[0] in "#§№" or (is_code and number[0].isalpha()):
            return number
        source = self.source or notation_of(self.direction.source)
        target = self.target or notation_of(self.direction.target)
        if not source or not target or source == target:
            return number
        has_unit = bool(_DIGITS.sub("", number).strip("+-−±–/" + _SPACES))
        is_counting = not (
            self.keeps_points
            or _BEFORE_A_NAME.search(text, max(0, span.start - 40), span.start)
            or not _COUNTED_WORD.match(text, span.end)
        )
        is_amount = (has_unit or is_counting) and not is_code
        return _DIGITS.sub(lambda match: _rewritten(match[0], source, target, is_amount), number)


def _rewritten(digits: str, source: Notation, target: Notation, is_amount: bool) -> str:
    whole, point, fraction = digits.partition(source.decimal)
    # Whatever a corpus prefers, any mark but the decimal one can only stand between groups.
    groups = regex.split(rf"[.,{_SPACES}{_APOSTROPHES}]", whole)
    # In India, all groups but the last have two digits.
    is_grouped = regex.fullmatch(r"[1-9]\d{0,2}(?:_\d{2,3})*_\d{3}", "_".join(groups))
    is_number = (is_grouped or whole.isdecimal()) and (not point or fraction.isdecimal())
    # Left as it is, 1.200 would be read as another amount, and 1.2 would not.
    may_be_a_name = point == "." and not is_grouped and not is_amount and len(fraction) != 3
    if not is_number or may_be_a_name or _IP_ADDRESS.fullmatch(digits):
        return digits
    return target.group.join(groups) + (target.decimal + fraction if point else "")

"""A passage as a reviewer sees it, with its inline codes as short tags, and the way back.

`Ein **Hund** mit `x`` is shown as `Ein <g1>Hund</g1> mit <w1/>`. A tag's name gives its code again,
so a corrected row is stored under the very text that translating will look up.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nmt.datatypes import ApprovedPair, Direction, Entry, Translation
from nmt.errors import DataError
from nmt.formats import inline_codes
from nmt.text.symbols import (
    FREE_WORDS,
    INLINE_CLOSINGS,
    INLINE_MARKS,
    INLINE_OPENINGS,
    ORDERED_WORDS,
    normalize,
)

_KINDS = {
    "g": INLINE_OPENINGS,
    "e": INLINE_CLOSINGS,
    "x": INLINE_MARKS,
    "w": FREE_WORDS,
    "p": ORDERED_WORDS,
}
# Text that looks like one of these tags gets a backslash more: <\g1>.
TAG = re.compile(r"<(\\*)(/?)([gexwp])(\d{1,5})(?::(\d{1,5}))?(/?)>")


class ReviewRow(NamedTuple):
    """`context` is an app string's key. `markup` has what each inline code stands for."""

    place: str
    source: str
    translation: Translation
    direction: Direction
    context: str | None = None
    markup: Mapping[str, str] | None = None

    def tagged(self) -> tuple[str, str]:
        """The source and the translation, with tags."""
        return tagged(self.source, self.translation.text)

    @property
    def nearest(self) -> tuple[str, str]:
        match = self.translation.nearest
        return (without_codes(match.source), without_codes(match.target)) if match else ("", "")

    @property
    def confidence(self) -> str:
        return f"{int(100 * self.translation.confidence) / 100:.2f}"


def doubtful_first(rows: Iterable[ReviewRow]) -> list[ReviewRow]:
    return sorted(rows, key=lambda row: not row.translation.low_confidence)


def fingerprint(tagged: str) -> str:
    """It shows whether a translation was edited. The letter keeps a spreadsheet's hands off it."""
    return "d" + hashlib.blake2b(normalize(tagged).encode(), digest_size=5).hexdigest()


def tags_of(source: str) -> dict[str, str]:
    """The tag of each code. A closing one has its own number too, where counting would miss it."""
    closes, tags, count = dict(inline_codes.nesting(source)), {}, 0
    for code in inline_codes.split(source)[1::2]:
        name = _name(code)
        count += name[0] == "e"
        if closes[code]:
            tags[code] = f"</{_name(closes[code])}{'' if name == f'e{count}' else ':' + name[1:]}>"
        else:
            tags[code] = f"<{name}>" if code in closes.values() else f"<{name}/>"
    return tags


def _name(code: str) -> str:
    kind = next((kind for kind, codes in _KINDS.items() if ord(code) in codes), None)
    return f"{kind}{_KINDS[kind].index(ord(code)) + 1}" if kind else "x0"


def _with_tags(text: str, tags: Mapping[str, str]) -> str:
    escaped = TAG.sub(lambda tag: "<\\" + tag[0][1:], text)
    return escaped.translate({ord(code): tag for code, tag in tags.items()})


def tagged(source: str, translation: str) -> tuple[str, str]:
    tags = tags_of(source)
    return _with_tags(source, tags), _with_tags(translation, tags)


def without_codes(text: str) -> str:
    return inline_codes.as_read(text, dict.fromkeys(inline_codes.split(text)[1::2], "…"))


def with_codes(source: str, translation: str, where: str) -> tuple[str, str]:
    """Both texts with codes for their tags. If tags of formatting are amiss, we place them all."""
    codes, count = {}, 0
    for tag in (x for x in TAG.finditer(source) if not x[1]):
        count += bool(tag[2]) or tag[3] == "e"
        kind, number = ("e", int(tag[5] or count)) if tag[2] else (tag[3], int(tag[4]))
        codes[tag[0]] = chr(_KINDS[kind][(number - 1) % len(_KINDS[kind])])

    def coded(tag: re.Match[str]) -> str:
        return "<" + tag[0][2:] if tag[1] else codes.get(tag[0], "")

    pair = TAG.sub(coded, source), TAG.sub(coded, translation)
    if inline_codes.nesting(pair[0]) == inline_codes.nesting(pair[1]):
        return pair
    marks = {ord(x): None for x in codes.values() if ord(x) < ORDERED_WORDS.start}
    pair = pair[0].translate(marks), pair[1].translate(marks)
    if amiss := [tag for tag, code in codes.items() if pair[0].count(code) != pair[1].count(code)]:
        raise DataError(f"{where}: the translation must have {amiss[0]} once, as its source does.")
    return pair


def entry_of(
    source: str, translation: str, context: str, is_approved: bool, file: str, line: int
) -> Entry:
    """A row that was read back, with its tags. One that is not approved is a draft."""
    if not translation.strip():
        return Entry(TAG.sub("", source), "", file, line, ())
    pair = ApprovedPair(*with_codes(source, translation, f"{file}, line {line}"), context or None)
    plain = [inline_codes.as_read(text, {}) for text in pair[:2] if text is not None]
    target = plain[1] if is_approved else ""
    return Entry(plain[0], target, file, line, (pair,), pair.context, is_draft=not is_approved)

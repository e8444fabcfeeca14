"""Adapts an approved translation to the same sentence with other numbers or placeholders.

From `Seite 3 von 12 → Of 12, page 3`, the text `Seite 5 von 9` gets `Of 9, page 5`.
"""

from collections import defaultdict

import regex

from nmt.memory.keys import plain
from nmt.text.format_strings import Syntax
from nmt.text.known_words import LETTER
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import Span, masked

MAY_HOLD_VALUES = regex.compile(r"[\d%{<$]")
# Digits within a word, as in mp3 or where they write tones, are spelling.
_NUMBER = regex.compile(
    rf"(?<![{LETTER}\d_])(?>\d+(?:[.,:]\d+|[ \u00a0\u202f]\d{{3}}(?!\d))*)(?![{LETTER}_])", regex.V1
)
_TAG_NAME = regex.compile(r"</?[\w:.\-]+")
_WORD = "\ufdd0"


def _values(text: str, syntax: Syntax) -> list[Span]:
    """Placeholders, tags and numbers. A message with branches is text to translate, and none."""
    spans = find_syntax(text, syntax)
    numbers = _NUMBER.finditer(masked(text, spans, " "))
    spans += [Span(x.start(), x.end(), x[0], "number") for x in numbers]
    return sorted(x for x in spans if (x.role == "word" and not x.branches) or x.text[0] == "<")


def _template(text: str, values: list[Span]) -> str:
    """The text with a blank for each value. A tag keeps its name."""
    parts, at = [], 0
    for span in values:
        name = _TAG_NAME.match(span.text)
        parts += [text[at : span.start], name[0] if name else "", _WORD]
        at = span.end
    return plain("".join(parts) + text[at:])


def adapt(wanted: str, source: str, target: str, syntax: Syntax) -> str | None:
    """`target` with the values of `wanted` in place of those of `source`.

    None if the two differ in more, or if the translator did not copy a value that differs.
    """
    new, old = _values(wanted, syntax), _values(source, syntax)
    if len(new) != len(old) or _template(wanted, new) != _template(source, old):
        return None
    places = _values(target, syntax)
    changes = defaultdict(list)
    for before, after in zip(old, new, strict=True):
        changes[before.text].append(after.text)
    edits: list[tuple[Span, str]] = []
    for value, replacements in changes.items():
        occurrences = [span for span in places if span.text == value]
        if set(replacements) == {value}:
            continue
        # Of two equal numbers that become different, nothing tells which is which.
        if len(occurrences) != len(replacements) or (
            len(set(replacements)) > 1 and not occurrences[0].ordered
        ):
            return None
        edits += zip(occurrences, replacements, strict=True)
    for span, text in sorted(edits, reverse=True):
        target = target[: span.start] + text + target[span.end :]
    return target

"""Fits an approved translation to the same text with other names for its placeholders.

From `{a} ersetzt {b} → {b} is replaced by {a}`, the text `{x} ersetzt {y}` gets `{y} is replaced by
{x}`. The text `%s ersetzt %d` gets nothing, since those placeholders count by their order.
"""

from collections import defaultdict

from nmt.memory.keys import plain
from nmt.text.format_strings import Syntax
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import Span


def renamed(wanted: str, source: str, target: str, syntax: Syntax) -> str | None:
    """`target` with the placeholders of `wanted` in place of those of `source`.

    None if the two differ in more, or if the target doesn't have each placeholder as its source
    has.
    """
    new, old, places = (_placeholders(text, syntax) for text in (wanted, source, target))
    if _blanked(wanted, new) != _blanked(source, old) or not len(new) == len(old) == len(places):
        return None
    positions: dict[str, list[int]] = defaultdict(list)
    for position, span in reversed(list(enumerate(old))):
        positions[span.text].append(position)
    # Where one name stands twice, nothing tells which of two new ones is which.
    if any(not old[x[0]].ordered and len({new[i].text for i in x}) > 1 for x in positions.values()):
        return None
    order = [positions[span.text].pop() for span in places if positions[span.text]]
    counted = [position for position in order if new[position].ordered]
    if len(order) < len(places) or counted != sorted(counted):
        return None
    return _with_texts(target, places, [new[position].text for position in order])


def _placeholders(text: str, syntax: Syntax) -> list[Span]:
    """A message with branches is text to translate, and no placeholder."""
    return [x for x in find_syntax(text, syntax) if x.role == "word" and not x.branches]


def _blanked(text: str, spans: list[Span]) -> str:
    return plain(_with_texts(text, spans, ["\ufdd0"] * len(spans)))


def _with_texts(text: str, spans: list[Span], replacements: list[str]) -> str:
    parts, at = [], 0
    for span, replacement in zip(spans, replacements, strict=True):
        parts += [text[at : span.start], replacement]
        at = span.end
    return "".join(parts) + text[at:]

"""A span: a range of the source that the model does not translate."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# A word may move freely. A mark stands between words, as a tag does, and may open or close a pair.
Role = Literal["word", "mark", "open", "close"]


class Span(NamedTuple):
    """source[start:end], in whose place `text` goes to the output.

    `kind` names the rule that found it. Spans that are `ordered`, such as %s, keep their order
    among themselves. `branches` are ranges within it that are translated, such as the forms of a
    plural.
    """

    start: int
    end: int
    text: str
    kind: str
    role: Role = "word"
    ordered: bool = False
    branches: tuple[tuple[int, int], ...] = ()


def masked(text: str, spans: Iterable[Span], word: str, mark: str = " ") -> str:
    """The text with each span filled with the character `word` or `mark`, by its role."""
    parts, at = [], 0
    for span in spans:
        filler = word if span.role == "word" else mark
        parts += [text[at : span.start], filler * (span.end - span.start)]
        at = span.end
    return "".join(parts) + text[at:]


def outermost(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, without those that start inside another.

    A span that contains an ordered one becomes ordered itself.
    """
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
        elif span.ordered:
            kept[-1] = kept[-1]._replace(ordered=True)
    return kept

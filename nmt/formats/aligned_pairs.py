"""The files that `nmt align` writes: TSV or TMX, where each pair has its confidence and places.

The confidence also marks a pair as one that nobody has reviewed. Whoever has checked it replaces
that number by anything else, or edits the unit in a translator's editor.
"""

import re
from collections.abc import Sequence

from nmt.datatypes import AlignedPair

HEADINGS = AlignedPair._fields
# Spreadsheets may save a number with a comma, or in per cent.
_CONFIDENCE = re.compile(r"(\d{1,3}(?:[.,]\d*)?|[.,]\d+) ?(%?)")


def columns(headings: Sequence[str]) -> list[int] | None:
    """Where a table that we wrote has its confidence and places, as far as it still has them."""
    names = [heading.casefold().replace(" ", "_") for heading in headings]
    if not {*HEADINGS[:3]} <= {*names} and not {*HEADINGS[2:]} <= {*names}:
        return None
    return [names.index(name) for name in HEADINGS[2:] if name in names]


def confidence_in(text: str) -> float | None:
    """None if a reviewer has put something else in its place."""
    if not (match := _CONFIDENCE.fullmatch(text.strip())):
        return None
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1)

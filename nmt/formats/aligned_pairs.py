"""Recognises the pairs that `nmt align` wrote, by their confidence.

That number also marks a pair as one that nobody has reviewed. Whoever has checked the pair clears
it, or writes a yes in its place.
"""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from nmt.datatypes import AlignedPair
from nmt.errors import DataError

_HEADINGS = AlignedPair._fields
# What people and spreadsheets write for a verdict.
YES = {"x", "yes", "y", "ok", "true", "✓", "✔", "approved", "ja", "oui", "sí", "si", "wahr", "vrai"}
NO = {"no", "n", "false", "-", "wrong", "nein", "non", "falsch", "faux"}


def columns(headings: Sequence[str]) -> list[int] | None:
    """Where a table that we wrote has its confidence and places, as far as it still has them."""
    names = [heading.casefold().replace(" ", "_") for heading in headings]
    if not {*_HEADINGS[:3]} <= {*names} and not {*_HEADINGS[2:]} <= {*names}:
        return None
    return [names.index(name) for name in _HEADINGS[2:] if name in names]


def confidence_in(cell: str, file: object, line: int) -> float | None:
    """None if a reviewer has approved the pair. A number may have a comma, or be in per cent."""
    text = unicodedata.normalize("NFKC", cell).strip().casefold()
    if not text or text in YES | NO:
        return 0.0 if text in NO else None
    with suppress(ValueError):
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if text[-1] == "%" else 1)
        if 0 <= number <= 1:
            return number
    raise DataError(
        f"{file}, line {line}: the confidence is {cell[:40]!r}. Leave our number there, or write "
        "ok or no."
    )

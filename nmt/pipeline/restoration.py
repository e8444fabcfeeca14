"""Undoes in a segment's output what the segmenter did to its source.

The label `20 HUNDE:` reached the model as `⟨a⟩ Hunde.`, and its output `⟨a⟩ dogs.` gets back its
ending, its case and its slot's content: `20 DOGS:`.
"""

import regex

from nmt.text.casing import Casing
from nmt.text.conventions import Conventions
from nmt.text.line_wrapping import wrapped
from nmt.text.segments import Case, Segment
from nmt.text.symbols import SLOTS

_SLOT = regex.compile(f"[{SLOTS}]")
_FULL_STOP = regex.compile(r" ?[.。।]?$", regex.REVERSE)


def restore(text: str, segment: Segment, contents: dict[str, str], conventions: Conventions) -> str:
    """An output's text, finished but for its slots. `contents` has the text for each of those."""
    if segment.ending is not None:
        space = conventions.spacing.before.get(segment.ending[:1], "")
        text = _FULL_STOP.sub("", text.removesuffix(segment.ending), count=1)
        text += space + segment.ending
    if segment.case:
        text = _in_case(text, segment.case, conventions.target_casing)
    if (syntax := segment.location.block.options.syntax).kinds:
        text = syntax.escape(text)
    text = _space_slots(text, contents) if contents else text
    text = conventions.spacing.apply(text, segment.source)
    return wrapped(text, segment.breaks) if segment.breaks else text


def fill_slots(text: str, contents: dict[str, str]) -> str:
    return _SLOT.sub(lambda match: contents[match[0]], text) if contents else text


def _in_case(text: str, case: Case, casing: Casing) -> str:
    if case == "upper":
        return casing.upper(text)
    if casing.capital.search(text.partition(" ")[0], 1):  # Leave iPhone and DNA alone.
        return text
    return (casing.capitalize(text[:1]) if case == "capital" else casing.lower(text[:1])) + text[1:]


def _space_slots(text: str, contents: dict[str, str]) -> str:
    """Put a space beside each slot whose content would else run into a word."""

    def spaced(match: regex.Match[str]) -> str:
        before, after = text[: match.start()][-1:], text[match.end() : match.end() + 1]
        content = contents[match[0]]
        left = " " if _would_merge(contents.get(before, before)[-1:], content[:1]) else ""
        return left + match[0] + (" " if _would_merge(content[-1:], after) else "")

    return _SLOT.sub(spaced, text).strip(" ")


def _would_merge(left: str, right: str) -> bool:
    """Would these two characters, side by side, read as parts of one word?"""
    return (left + right).isascii() and left.isalnum() and right.isalnum()

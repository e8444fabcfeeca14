"""Undoes in a segment's output what the segmenter did to its source.

The label `20 HUNDE:` reached the model as `⟨a⟩ Hunde.`, and its output `⟨a⟩ dogs.` gets back its
ending, its case and its slot's content: `20 DOGS:`.
"""

import regex

from nmt.text.casing import Casing
from nmt.text.conventions import Conventions
from nmt.text.line_wrapping import wrapped
from nmt.text.segments import Case, Segment
from nmt.text.symbols import MARK_SLOTS, SLOTS

_SLOT = regex.compile(f"[{SLOTS}]")
_SPACED_SLOT = regex.compile(f"( ?)([{SLOTS}])( ?)")
_FULL_STOP = regex.compile(r" ?[.。।]?$", regex.REVERSE)


def restore(text: str, segment: Segment, contents: dict[str, str], conventions: Conventions) -> str:
    """The finished text of an output. `contents` has the text for each slot token."""
    if segment.ending is not None:
        space = conventions.spacing.before.get(segment.ending[:1], "")
        text = _FULL_STOP.sub("", text.removesuffix(segment.ending), count=1)
        text += space + segment.ending
    if segment.case:
        text = _in_case(text, segment.case, conventions.target_casing)
    if (syntax := segment.location.block.options.syntax).kinds:
        text = syntax.escape(text)
    text = conventions.spacing.apply(_space_slots(text, segment, contents) if contents else text)
    if segment.breaks:
        text = wrapped(text, segment.breaks)
    return _SLOT.sub(lambda match: contents[match[0]], text) if contents else text


def _in_case(text: str, case: Case, casing: Casing) -> str:
    if case == "upper":
        return casing.upper(text)
    if casing.capital.search(text.partition(" ")[0], 1):  # Leave iPhone and DNA alone.
        return text
    return (casing.capitalize(text[:1]) if case == "capital" else casing.lower(text[:1])) + text[1:]


def _space_slots(text: str, segment: Segment, contents: dict[str, str]) -> str:
    """Give each slot the spaces that it needs. The model writes one on both sides of every mark."""
    result, at, attaches_to_next = "", 0, False
    for match in _SPACED_SLOT.finditer(text):
        space_before, token, space_after = match.groups()
        slot, content = segment.slots[token], contents[token]
        if attaches_to_next and at == match.start():
            space_before = ""
        result += text[at : match.start()] + space_before
        following, at, attaches_to_next = text[match.end() : match.end() + 1], match.end(), False
        if token not in MARK_SLOTS:
            if _would_merge(contents.get(result[-1:], result)[-1:], content[:1]):
                result += " "
            if _would_merge(content[-1:], following):
                space_after = " "
        elif slot.space_before != slot.space_after:
            # A tag stays attached to the word that it touched. The space goes to its other side.
            gap = " " if result.endswith(" ") or space_after else ""
            result = result.rstrip(" ") + (gap if slot.space_before else "")
            attaches_to_next = slot.space_before
            space_after = gap if slot.space_after and (space_after or following.isalnum()) else ""
        elif not slot.space_before:
            result = result.rstrip(" ")
        result += token + space_after
    return (result + text[at:]).strip(" ")


def _would_merge(left: str, right: str) -> bool:
    """Would these two characters, side by side, read as parts of one word?"""
    return (left + right).isascii() and left.isalnum() and right.isalnum()

"""The decode stage: gives segments' ids to a search, and turns its hypotheses into text."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from nmt.search.rules import Search
from nmt.text.segments import Piece, Segment, TermSentence
from nmt.text.subwords import Subwords
from nmt.text.symbols import MARK_SLOTS

# A very long line is searched a part at a time, which bounds the memory that it takes.
_SEGMENTS_AT_ONCE = 2048
_FINAL_PUNCTUATION = regex.compile(r"[\p{Sentence_Terminal}\p{Pe}\p{Pf}\"… ]*$", regex.REVERSE)


class Output(NamedTuple):
    """What the model wrote for a segment, as so many `tokens`. The text has each slot once."""

    text: str
    log_prob: float
    tokens: int
    repaired: bool = False


# Each segment's outputs, best first.
Outputs = dict[Segment, list[Output]]


class Decoded(NamedTuple):
    """The outputs of some segments, and the pieces that replace those that were segmented again."""

    outputs: Outputs
    replacements: dict[Segment | TermSentence, list[Piece]]

    def __or__(self, other: "Decoded") -> "Decoded":
        return Decoded(self.outputs | other.outputs, self.replacements | other.replacements)


def decode(
    segments: Sequence[Segment], search: Search, subwords: Subwords, beam: int, nbest: int
) -> Outputs:
    """A segment for which the search finds nothing gets its own source."""
    outputs = {}
    for at in range(0, len(segments), _SEGMENTS_AT_ONCE):
        block = segments[at : at + _SEGMENTS_AT_ONCE]
        results = search([segment.ids for segment in block], beam, nbest)
        for segment, hypotheses in zip(block, results, strict=True):
            outputs[segment] = [
                Output(_text_of(tokens, segment, subwords), log_prob, len(tokens))
                for tokens, log_prob in hypotheses
            ] or [Output(segment.source, 0.0, 0, repaired=True)]
    return outputs


def _text_of(tokens: list[int], segment: Segment, subwords: Subwords) -> str:
    text = _without_stray_codes(subwords.decode(tokens), segment)
    return _with_all_slots(text, segment) if segment.slots else text


def _without_stray_codes(text: str, segment: Segment) -> str:
    """Byte tokens can spell a slot or an inline code that the search's rules did not allow."""
    if text.isascii() or max(text) < "\ufdd0":
        return text
    kept = []
    for character in text:
        is_code = "\ufdd0" <= character <= "\ufdef" or character >= "\U000f0000"
        if not is_code or (character in segment.slots and character not in kept):
            kept.append(character)
    return "".join(kept)


def _with_all_slots(text: str, segment: Segment) -> str:
    """Add any missing slots at the end, and put those that must keep their order back in it."""
    if missing := [slot for slot in segment.slots if slot not in text]:
        punctuation = _FINAL_PUNCTUATION.search(text)
        at = punctuation.start() if punctuation else len(text)
        text = f"{text[:at]} {' '.join(missing)}{text[at:]}"
    paired = {token for pair in segment.tag_pairs for token in pair}
    ordered = [token for token, slot in segment.slots.items() if slot.ordered]
    lone_marks = [token for token in segment.slots if token in MARK_SLOTS and token not in paired]
    for in_source_order in (ordered, lone_marks):
        as_output = sorted(in_source_order, key=text.index)
        text = text.translate(dict(zip(map(ord, as_output), in_source_order, strict=True)))
    return text

"""Encodes a pair as the model meets it when it translates, so that the pair can be scored.

`1. Er hat <b>1.200</b> Hunde.` reaches the model as `Er hat ⟨a⟩ Hunde.`. So the translation
`1. He has <b>1,200</b> dogs.` is scored as `He has ⟨a⟩ dogs.`, which is what a search would write.
"""

from collections.abc import Iterator, Sequence

import regex

from nmt.corpus import truecasing
from nmt.text import layout
from nmt.text.accelerators import take_accelerator
from nmt.text.blocks import SegmentOptions
from nmt.text.brackets import edge_marks
from nmt.text.format_strings import Syntax
from nmt.text.known_words import WORD
from nmt.text.markup import take_markup
from nmt.text.segmenter import Segmenter, SentenceMemory
from nmt.text.segments import Marked, Piece, Replaced, Segment, Slot
from nmt.text.sentence_splitter import sentences_of
from nmt.text.symbols import WORD_SLOTS, normalize

# The token ids of a source and of its target.
Encoded = tuple[list[int], list[int]]

_DIGIT_MARKS = regex.compile(r"(?<=\d)[.,'’\s](?=\d)")


def encode_pair(
    segmenter: Segmenter,
    source: str,
    target: str,
    as_is: bool,
    memory: SentenceMemory | None = None,
) -> list[Encoded]:
    """One example for each sentence, if both sides have as many, and else one for all."""
    encode = segmenter.subwords.encode
    segmented = None if as_is else segmenter.segment(source, SegmentOptions(), memory)
    segments = list(_segments(segmented.pieces)) if segmented else []
    slots = [slot for segment in segments for slot in segment.slots.values()]
    if not segmented or not segments or None in map(slot_text, slots):
        return [(encode(normalize(source)), encode(normalize(target)))]

    target = layout.visible(target)
    target = take_accelerator(target, Syntax(), None)[0] if segmented.accelerator else target
    target = normalize(take_markup(target, Syntax()).plain)
    if layout.MARKER.match(take_markup(source, Syntax()).plain):
        target = layout.MARKER.sub("", target, count=1) if layout.MARKER.match(target) else target
    targets = sentences_of(target, segmenter.direction.target) if len(segments) > 1 else [target]
    if len(targets) == len(segments):
        sentences = zip(segments, targets, strict=True)
        return [(x.ids, encode(_as_output(segmenter, x, text))) for x, text in sentences]

    # The sentences become one source, in which each slot needs a token of its own.
    tokens, parts = iter(WORD_SLOTS * len(slots)), []
    for segment in segments:
        renamed = {token: next(tokens) for token in segment.slots}
        target, _ = with_slots(target, {renamed[x]: slot for x, slot in segment.slots.items()})
        parts.append(segment.source.translate(str.maketrans(renamed)))
    target = truecasing.of_target(parts[0], target, segmenter.conventions)
    return [(segmenter.encoder.encode(" ".join(parts)), encode(target))]


def _segments(pieces: Sequence[Piece]) -> Iterator[Segment]:
    for piece in pieces:
        if isinstance(piece, Marked):
            yield from _segments(piece.pieces)
        elif isinstance(piece, Segment):
            yield piece


def _as_output(segmenter: Segmenter, segment: Segment, target: str) -> str:
    """The inverse of pipeline/restoration.py."""
    conventions = segmenter.conventions
    if edge_marks(segment.source) == (0, 0):
        before, after = edge_marks(target)
        target = target[before : len(target) - after]
    target, _ = with_slots(target, segment.slots)
    if segment.ending is not None:
        target = target.removesuffix(segment.ending).rstrip() + conventions.stop
    if segment.case == "upper":
        casing, encode = conventions.target_casing, segmenter.subwords.encode

        def usual(match: regex.Match[str]) -> str:
            """The case that takes the fewest subwords is the one that the corpus had most."""
            forms = (lower := casing.lower(match[0]), casing.capitalize(lower))
            return min(forms, key=lambda form: len(encode(form)))

        target = casing.capitalize(WORD.sub(usual, target))
    return truecasing.of_target(segment.source, target, conventions)


def slot_text(slot: Slot, translated: bool = True) -> str | None:
    """What a slot puts out, or else what it stood for. None if the model writes some of that."""
    parts = [x[translated] if isinstance(x, Replaced) else x for x in slot.pieces]
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else None


def with_slots(target: str, slots: dict[str, Slot]) -> tuple[str, list[str]]:
    """Put each slot's token in place of its text. Also returns the tokens whose text is missing."""
    texts, missing = {token: slot_text(slot) or "" for token, slot in slots.items()}, []
    # The longest first, so that a number is not looked for inside an address.
    for token in sorted(texts, key=lambda token: -len(texts[token])):
        if found := _find_whole(texts[token], target):
            target = target[: found[0]] + token + target[found[1] :]
        else:
            missing.append(token)
    return target, missing


def _find_whole(text: str, target: str) -> tuple[int, int] | None:
    """Where the target first has this text, and not as part of a longer word or number.

    A number may have any marks between its digits, as translators' habits differ.
    """
    plain_text, plain = (
        _DIGIT_MARKS.sub("_", x) if _DIGIT_MARKS.search(text) else x for x in (text, target)
    )
    at = plain.find(plain_text) if text else -1
    while at >= 0:
        end = at + len(text)
        neighbours = ((target[at - 1 : at], text[0]), (target[end : end + 1], text[-1]))
        if not any(a.isascii() and a.isalnum() and b.isalnum() for a, b in neighbours):
            return at, end
        at = plain.find(plain_text, at + 1)
    return None

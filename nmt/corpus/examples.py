"""Makes training examples that look like the segments which the model will get in use.

Take the pair `1. Er hat 20 Hunde. Gut!` and `1. He has 20 dogs. Good!`:

1. Both sides have a list marker, so it goes.
2. Both have two sentences of matching lengths, so each sentence becomes an example.
3. The segmenter gives `20` a slot. The target has `20` too, so it gets the same one:
   `Er hat ⟨a⟩ Hunde.` and `He has ⟨a⟩ dogs.`
"""

import itertools
import random
from collections.abc import Iterator

import regex

from nmt.corpus import truecasing
from nmt.datatypes import Pair
from nmt.text import layout
from nmt.text.accelerators import take_accelerator
from nmt.text.blocks import SegmentOptions
from nmt.text.format_strings import Syntax
from nmt.text.protected_spans import find_syntax
from nmt.text.segmenter import Segmenter
from nmt.text.segments import Piece, Segment
from nmt.text.sentence_splitter import may_hold_sentences, sentence_starts
from nmt.text.spans import masked
from nmt.text.symbols import MARK_SLOTS, normalize

# The token ids of a source and of its target.
Encoded = tuple[list[int], list[int]]

_OPTIONS = SegmentOptions()
_STOP = regex.compile(r"(?<=[\w\ufdd0-\ufddd]) ?[.。।۔።։]$", regex.REVERSE)
_OPEN_END = regex.compile(r"[\w\ufdd0-\ufddd]$", regex.REVERSE)


def has_no_stop(source: str) -> bool:
    return _OPEN_END.search(source) is not None


class ExampleMaker:
    """`segment_rate` of the pairs are segmented, and `stop_rate` lose their final stops."""

    def __init__(
        self,
        segmenter: Segmenter,
        target_lang: str | None,
        segment_rate: float,
        stop_rate: float,
        seed: int,
    ) -> None:
        self._segmenter, self._target_lang = segmenter, target_lang
        self._segment_rate, self._stop_rate = segment_rate, stop_rate
        self._random = random.Random(seed)

    def examples(self, source: str, target: str) -> Iterator[Encoded]:
        """One example for the pair, or one for each of its sentences."""
        segmenter, encode = self._segmenter, self._segmenter.subwords.encode
        segmented = self._random.random() < self._segment_rate
        for pair in self._sentences(source, target) if segmented else [(source, target)]:
            slotted = self._with_slots(*pair) if segmented else None
            source, target = map(normalize, slotted or pair)
            if self._random.random() < self._stop_rate:
                source, target = _without_stops(source, target)
            if slotted:
                target = truecasing.of_target(source, target, segmenter.conventions)
            yield segmenter.encoder.encode(source) if slotted else encode(source), encode(target)

    def _sentences(self, source: str, target: str) -> list[Pair]:
        """Drop the layout that both sides have, and pair their sentences if those match."""
        segmenter = self._segmenter
        if "accelerator" not in segmenter.conventions.off:
            source, accelerator = take_accelerator(source, Syntax(), segmenter.known)
            target = take_accelerator(target, Syntax(), None)[0] if accelerator else target
        first = layout.MARKER.match(source)
        second = first and layout.MARKER.match(target)
        if first and second and first.end() < len(source) and second.end() < len(target):
            source, target = source[first.end() :], target[second.end() :]
        sources = sentences_of(source, segmenter.language)
        targets = sentences_of(target, self._target_lang) if len(sources) > 1 else []
        if len(sources) != len(targets):
            return [(source, target)]
        # Each target must be within a factor of two of the length that its source suggests.
        pairs, ratio = list(zip(sources, targets, strict=True)), len(target) / len(source)
        aligned = all(0.5 < (len(b) + 5) / (ratio * len(a) + 5) < 2 for a, b in pairs)
        return pairs if aligned else [(source, target)]

    def _with_slots(self, source: str, target: str) -> Pair | None:
        """Segment the source, and put each of its slots in place of the same text in the target.

        A span that the translator did not copy stays text. None if the source is not one segment.
        """
        if not self._segmenter.finder.find(source):
            return None if source.isupper() else (source, target)
        pieces = self._segmenter.segment_sentence(source, _OPTIONS)
        indices = [i for i, piece in enumerate(pieces) if not isinstance(piece, str)]
        segment = pieces[indices[0]] if len(indices) == 1 else None
        if not isinstance(segment, Segment):
            return None
        if segment.case == "upper" or segment.ending is not None:
            return None
        before, after = _text(pieces[: indices[0]]).strip(), _text(pieces[indices[0] + 1 :]).strip()
        if not (target.startswith(before) and target.endswith(after)):
            return None
        source, target = segment.source, target[len(before) : len(target) - len(after)]
        # The longest first, so that a number is not looked for inside a tag.
        for token, slot in sorted(segment.slots.items(), key=lambda x: -len(_text(x[1].pieces))):
            text = _text(slot.pieces)
            if not all(isinstance(piece, str) for piece in slot.pieces):
                return None
            if (at := _find_whole(text, target)) is None:
                source = source.replace(token, text)
                continue
            rest = target[at + len(text) :]
            spaced = f" {token} " if rest[:1].isalnum() else f" {token}"
            target = target[:at] + (spaced if token in MARK_SLOTS else token) + rest
        return (source, target) if target.strip() else None


def sentences_of(text: str, language: str | None) -> list[str]:
    if not may_hold_sentences(text):
        return [text]
    starts = sentence_starts(masked(text, find_syntax(text, Syntax()), "X", "X"), language)
    return [text[a:b].strip() for a, b in itertools.pairwise([0, *starts, len(text)])]


def _text(pieces: list[Piece]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _find_whole(text: str, target: str) -> int | None:
    """Where the target first has this text, and not as part of a longer word or number."""
    at = target.find(text)
    while at >= 0:
        neighbours = ((target[at - 1 : at], text[0]), (target[at + len(text) :][:1], text[-1]))
        if not any(a.isascii() and a.isalnum() and b.isalnum() for a, b in neighbours):
            return at
        at = target.find(text, at + 1)
    return None


def _without_stops(source: str, target: str) -> Pair:
    """Take the final stop off both sides. A target language may have none to take off."""
    source_stop, target_stop = _STOP.search(source), _STOP.search(target)
    if not source_stop or not (target_stop or has_no_stop(target)):
        return source, target
    return source[: source_stop.start()], target[: target_stop.start()] if target_stop else target

"""Makes training examples that look like the segments which the model will get in use.

Take the pair `1. Er hat 20 Hunde. Gut!` and `1. He has 20 dogs. Good!`:

1. Both sides have a list marker, so it goes. So would any markup.
2. Both have two sentences of matching lengths, so each sentence becomes an example.
3. The segmenter gives `20` a slot. The target has `20` too, so it gets the same one:
   `Er hat ⟨a⟩ Hunde.` and `He has ⟨a⟩ dogs.`
"""

import random
from collections.abc import Iterator

import regex

from nmt.corpus import truecasing
from nmt.corpus.pair_encoding import Encoded, slot_text, with_slots
from nmt.datatypes import Pair
from nmt.text import layout
from nmt.text.accelerators import take_accelerator
from nmt.text.blocks import SegmentOptions
from nmt.text.format_strings import Syntax
from nmt.text.markup import take_markup
from nmt.text.segmenter import Segmenter
from nmt.text.segments import segments_in
from nmt.text.sentence_splitter import sentences_of
from nmt.text.symbols import normalize

_OPTIONS = SegmentOptions()
_STOP = regex.compile(r"(?<=[\w\ufdd0-\ufddd]) ?[.。।۔።։]$", regex.REVERSE)
_OPEN_END = regex.compile(r"[\w\ufdd0-\ufddd]$", regex.REVERSE)


def has_no_stop(source: str) -> bool:
    return _OPEN_END.match(source) is not None


class ExampleMaker:
    """`segment_rate` of the pairs are segmented, and `stop_rate` lose their final stops."""

    def __init__(
        self,
        segmenter: Segmenter,
        segment_rate: float,
        stop_rate: float,
        seed: int,
    ) -> None:
        self._segmenter = segmenter
        self._segment_rate, self._stop_rate = segment_rate, stop_rate
        self._random = random.Random(seed)

    def restart(self, seed: int) -> None:
        self._random.seed(seed)

    def examples(self, source: str, target: str) -> Iterator[Encoded]:
        """One example for the pair, or one for each of its sentences."""
        segmenter, encode = self._segmenter, self._segmenter.subwords.encode
        target = segmenter.conventions.apostrophes.apply(target)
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
        plain = [take_markup(side, Syntax()).plain.strip() for side in (source, target)]
        source, target = plain if all(plain) else (source, target)
        first = layout.MARKER.match(source)
        second = first and layout.MARKER.match(target)
        if first and second and first.end() < len(source) and second.end() < len(target):
            source, target = source[first.end() :], target[second.end() :]
        sources = sentences_of(source, segmenter.direction.source, segmenter.known)
        targets = sentences_of(target, segmenter.direction.target) if len(sources) > 1 else []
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
        is_plain = self._segmenter.finder.is_plain(source)
        segments = (
            [] if is_plain else segments_in(self._segmenter.segment_sentence(source, _OPTIONS))
        )
        if is_plain or (segments and not segments[0].location.block.spans):
            return None if source.isupper() else (source, target)
        if len(segments) != 1 or segments[0].case == "upper" or segments[0].ending is not None:
            return None
        (segment,) = segments
        texts = {token: slot_text(x, translated=False) for token, x in segment.slots.items()}
        block, start, end = segment.location
        if None in texts.values() or block.text != source:
            return None
        target, missing = with_slots(target, segment.slots)
        # Brackets around the whole sentence stay, since the target has them too.
        source = source[:start] + segment.source + source[end:]
        restored = {ord(token): texts[token] for token in missing}
        return source.translate(restored) if restored else source, target


def _without_stops(source: str, target: str) -> Pair:
    """Take the final stop off both sides. A target language may have none to take off."""
    source_stop, target_stop = _STOP.match(source), _STOP.match(target)
    if not source_stop or not (target_stop or has_no_stop(target)):
        return source, target
    return source[: source_stop.start()], target[: target_stop.start()] if target_stop else target

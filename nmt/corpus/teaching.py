"""Training pairs as the model will meet their like in use: cut by the same segmenter."""

import itertools
import random
from collections.abc import Iterator

import regex

from nmt.corpus import truecasing
from nmt.formats.base import Pair
from nmt.text import structure
from nmt.text.accelerators import take_accelerator
from nmt.text.cutting import Block, CutOptions, Segmenter
from nmt.text.finding import find_syntax
from nmt.text.segments import Piece, Segment
from nmt.text.span import masked
from nmt.text.symbols import MARK_SLOTS, normalize
from nmt.text.syntax import Syntax

Encoded = tuple[list[int], list[int]]

_OPTIONS = CutOptions()
_STOP = regex.compile(r"(?<=[\w\ufdd0-\ufddd]) ?[.。।۔።։]$", regex.REVERSE)
_OPEN_END = regex.compile(r"[\w\ufdd0-\ufddd]$", regex.REVERSE)


def has_no_stop(source: str) -> bool:
    return _OPEN_END.search(source) is not None


class PairCutter:
    """`cut_rate` of the pairs are cut. The rest stay as they are, which --as-is depends on.

    `stop_rate` of them lose their final stop on both sides.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        target_lang: str | None,
        cut_rate: float,
        stop_rate: float,
        seed: int,
    ) -> None:
        self._segmenter, self._target_lang = segmenter, target_lang
        self._cut_rate, self._stop_rate, self._random = cut_rate, stop_rate, random.Random(seed)

    def examples(self, source: str, target: str) -> Iterator[Encoded]:
        """One for the pair, or one for each of its sentences."""
        encode = self._segmenter.subwords.encode
        cut = self._random.random() < self._cut_rate
        for pair in self._sentences(source, target) if cut else [(source, target)]:
            slotted = self._with_slots(*pair) if cut else None
            given, wanted = map(normalize, slotted or pair)
            if self._random.random() < self._stop_rate:
                given, wanted = _without_stops(given, wanted)
            if slotted:
                wanted = truecasing.of_target(given, wanted, self._segmenter.conventions)
            yield self._segmenter.encode(given) if slotted else encode(given), encode(wanted)

    def _sentences(self, source: str, target: str) -> list[Pair]:
        """Without the layout that both sides have, and sentence by sentence if theirs match."""
        segmenter = self._segmenter
        if "accelerator" not in segmenter.conventions.off:
            source, accelerator = take_accelerator(source, Syntax(), segmenter.known)
            target = take_accelerator(target, Syntax(), None)[0] if accelerator else target
        ours = structure.MARKER.match(source)
        theirs = ours and structure.MARKER.match(target)
        if ours and theirs and ours.end() < len(source) and theirs.end() < len(target):
            source, target = source[ours.end() :], target[theirs.end() :]
        sources = sentences_of(source, segmenter.language)
        targets = sentences_of(target, self._target_lang) if len(sources) > 1 else []
        if len(sources) != len(targets):
            return [(source, target)]
        pairs, ratio = list(zip(sources, targets, strict=True)), len(target) / len(source)
        aligned = all(0.5 < (len(b) + 5) / (ratio * len(a) + 5) < 2 for a, b in pairs)
        return pairs if aligned else [(source, target)]

    def _with_slots(self, source: str, target: str) -> Pair | None:
        """Each slot of the source takes the place of its text in the target too.

        A span that the translator did not copy stays text. None if the pair can't be cut so.
        """
        if not self._segmenter.finder.find(source):
            return None if source.isupper() else (source, target)
        pieces = Block(self._segmenter, source, _OPTIONS).stretch(0, len(source))
        places = [i for i, piece in enumerate(pieces) if not isinstance(piece, str)]
        segment = pieces[places[0]] if len(places) == 1 else None
        if (
            not isinstance(segment, Segment)
            or segment.case == "upper"
            or segment.ending is not None
        ):
            return None
        before, after = (_text(x).strip() for x in (pieces[: places[0]], pieces[places[0] + 1 :]))
        if not (target.startswith(before) and target.endswith(after)):
            return None
        given, wanted = segment.source, target[len(before) : len(target) - len(after)]
        # The longest first, so that a number is not looked for inside a tag.
        for token, slot in sorted(segment.slots.items(), key=lambda x: -len(_text(x[1].pieces))):
            text = _text(slot.pieces)
            if not all(isinstance(piece, str) for piece in slot.pieces):
                return None
            if (at := _find(text, wanted)) is None:
                given = given.replace(token, text)
                continue
            rest = wanted[at + len(text) :]
            spaced = f" {token} " if rest[:1].isalnum() else f" {token}"
            wanted = wanted[:at] + (spaced if token in MARK_SLOTS else token) + rest
        return (given, wanted) if wanted.strip() else None


def _text(pieces: list[Piece]) -> str:
    return "".join(piece for piece in pieces if isinstance(piece, str))


def sentences_of(text: str, language: str | None) -> list[str]:
    if not structure.may_hold_sentences(text):
        return [text]
    starts = structure.sentence_starts(
        masked(text, find_syntax(text, Syntax()), "X", "X"), language
    )
    return [text[a:b].strip() for a, b in itertools.pairwise([0, *starts, len(text)])]


def _find(text: str, target: str) -> int | None:
    """Where the target first has this text, and not as part of a longer word or number."""
    at = target.find(text)
    while at >= 0:
        joints = ((target[at - 1 : at], text[0]), (target[at + len(text) :][:1], text[-1]))
        if not any(a.isascii() and a.isalnum() and b.isalnum() for a, b in joints):
            return at
        at = target.find(text, at + 1)
    return None


def _without_stops(source: str, target: str) -> Pair:
    """A target language may have no stop to lose."""
    ours, theirs = _STOP.search(source), _STOP.search(target)
    if not ours or not (theirs or has_no_stop(target)):
        return source, target
    return source[: ours.start()], target[: theirs.start()] if theirs else target

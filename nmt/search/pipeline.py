"""From text to text: cut it into segments, search, check, and put it together again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nmt.search.checks import Checker, Fault
from nmt.search.rules import Search
from nmt.text.conventions import Conventions
from nmt.text.cutting import Cut, CutOptions, Segmenter
from nmt.text.segments import Gap, Piece, Segment, segments_in
from nmt.text.symbols import SLOTS

# A very long line is searched a part at a time, which bounds the memory that it takes.
_SEGMENTS_AT_ONCE = 2048
_SECOND_BEAM = 5


@dataclass(frozen=True)
class Translation:
    """`score` is `log_prob` for each token. Both are 0 for a line that was only copied."""

    text: str
    score: float
    log_prob: float


class _Output(NamedTuple):
    """What the model wrote for a segment, with all its slots."""

    text: str
    log_prob: float
    tokens: int


@dataclass
class _Found:
    """Each segment has either outputs, best first, or the pieces that it was cut into again."""

    outputs: dict[Segment, list[_Output]] = field(default_factory=dict)
    recut: dict[Segment, list[Piece]] = field(default_factory=dict)


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    search: Search
    checker: Checker

    def run(
        self, texts: Sequence[str], beam: int, nbest: int, options: CutOptions
    ) -> list[list[Translation]]:
        """For each text, up to `nbest` different translations, best first."""
        cuts = [self.segmenter.cut(text, options) for text in texts]
        pending = [segment for cut in cuts for segment in segments_in(cut.pieces)]
        found = _Found()
        while pending:
            found.outputs |= self._search(pending, beam, nbest)
            failed = [x for x in pending if not self._accept(x, found, options.as_is)]
            if nbest < _SECOND_BEAM:  # Further down a wider list there may be a sound one.
                found.outputs |= self._search(failed, max(beam, _SECOND_BEAM), _SECOND_BEAM)
                failed = [x for x in failed if not self._accept(x, found, options.as_is)]
            pending = [new for x in failed for new in self._give_up_on(x, found, options.as_is)]
        return [self._translations(cut, found, nbest, options) for cut in cuts]

    def _search(
        self, segments: list[Segment], beam: int, nbest: int
    ) -> dict[Segment, list[_Output]]:
        outputs, decode = {}, self.segmenter.subwords.decode
        for at in range(0, len(segments), _SEGMENTS_AT_ONCE):
            block = segments[at : at + _SEGMENTS_AT_ONCE]
            results = self.search([segment.ids for segment in block], beam, nbest)
            for segment, hypotheses in zip(block, results, strict=True):
                outputs[segment] = [
                    _Output(
                        segment.with_all_slots(_spelled(decode(tokens), segment)),
                        score,
                        len(tokens),
                    )
                    for tokens, score in hypotheses
                ] or [_Output(segment.source, 0.0, 0)]
        return outputs

    def _fault(self, segment: Segment, output: _Output, as_is: bool) -> Fault | None:
        if not as_is:
            return self.checker.fault(segment, output.text, output.tokens)
        if self.checker.breaks_markup(segment, output.text):
            return Fault.MARKUP
        return None if output.text.strip(" " + SLOTS) else Fault.DROPPED

    def _accept(self, segment: Segment, found: _Found, as_is: bool) -> bool:
        """Put the best output that has no fault first, if there is one."""
        outputs = found.outputs[segment]
        for index, output in enumerate(outputs):
            if self._fault(segment, output, as_is) is None:
                others = [
                    x
                    for x in outputs[index + 1 :]
                    if not self.checker.breaks_markup(segment, x.text)
                ]
                found.outputs[segment] = [output, *others]
                return True
        return False

    def _give_up_on(self, segment: Segment, found: _Found, as_is: bool) -> list[Segment]:
        """Cut it again where that can help, and else mend it. Gives the new segments to search."""
        outputs = found.outputs[segment]
        sound = [x for x in outputs if not self.checker.breaks_markup(segment, x.text)]
        mendable = sound and self._fault(segment, sound[0], as_is) is Fault.SURPLUS
        if not mendable and segment.recut and (pieces := segment.recut()):
            found.recut[segment] = pieces
            return list(segments_in(pieces))
        found.outputs[segment] = [
            x._replace(text=self.checker.mended(segment, x.text)) for x in sound
        ]
        return []

    def _translations(
        self, cut: Cut, found: _Found, nbest: int, options: CutOptions
    ) -> list[Translation]:
        """A text's k-th translation is made of each of its segments' k-th."""
        results: dict[str, Translation] = {}
        for rank in range(nbest):
            assembly = _Assembly(found, rank, self.segmenter.conventions)
            text = assembly.join(cut.pieces)
            if cut.accelerator:
                text = cut.accelerator.put_into(text, options.syntax)
            score = assembly.log_prob / max(1, assembly.tokens)
            results.setdefault(text, Translation(text, score, assembly.log_prob))
            if not assembly.has_more:
                break
        return sorted(results.values(), key=lambda translation: -translation.score)


def _spelled(text: str, segment: Segment) -> str:
    """Byte pieces could spell a slot, or a document's code, that the search never allowed."""
    if text.isascii() or max(text) < "\ufdd0":
        return text
    kept = []
    for character in text:
        is_slot = "\ufdd0" <= character <= "\ufdef"
        if not (is_slot or character >= "\U000f0000") or (
            character in segment.slots and character not in kept
        ):
            kept.append(character)
    return "".join(kept)


@dataclass
class _Assembly:
    """Puts one translation together, and adds up its segments' scores."""

    found: _Found
    rank: int
    conventions: Conventions
    log_prob: float = 0.0
    tokens: int = 0
    has_more: bool = False

    def join(self, pieces: list[Piece]) -> str:
        parts = [""]
        for piece in pieces:
            if isinstance(piece, Gap):
                parts.append(self.conventions.spacing.gap_after(parts[-1][-1:]))
            elif piece:
                parts.append(piece if isinstance(piece, str) else self._translate(piece))
        return "".join(parts)

    def _translate(self, segment: Segment) -> str:
        if segment in self.found.recut:
            return self.join(self.found.recut[segment])
        outputs = self.found.outputs[segment]
        output = outputs[min(self.rank, len(outputs) - 1)]
        self.log_prob += output.log_prob
        self.tokens += output.tokens + 1
        self.has_more |= self.rank + 1 < len(outputs)
        return segment.restore(output.text, self.conventions, lambda slot: self.join(slot.pieces))

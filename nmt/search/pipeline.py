"""From text to text: cut it into segments, search, check, and put it together again."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from nmt.search.assembly import Assembly, Found, Output
from nmt.search.checks import Checker, Fault
from nmt.search.confidence import Calibration
from nmt.search.ranking import Reranked
from nmt.search.rules import Search
from nmt.text.cutting import Cut, CutOptions, Segmenter
from nmt.text.glossary import lacking
from nmt.text.segments import Piece, Segment, WithTerms, segments_in, walk
from nmt.text.symbols import SLOTS
from nmt.text.translation import Translation

# A very long line is searched a part at a time, which bounds the memory that it takes.
_SEGMENTS_AT_ONCE = 2048
_SECOND_BEAM, _SPARE = 5, 4


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    search: Search
    checker: Checker
    calibration: Calibration = field(default_factory=Calibration)

    def run(
        self, texts: Sequence[str], beam: int, nbest: int, options: CutOptions
    ) -> list[list[Translation]]:
        """For each text, up to `nbest` different translations, best first."""
        cuts = [self.segmenter.cut(text, options) for text in texts]
        found = Found()
        pieces = [piece for cut in cuts for piece in cut.pieces]
        pending = segments_in(pieces)
        while True:
            self._settle(pending, found, beam, nbest, options.as_is)
            if not (options.glossary and (pending := self._force_terms(pieces, found))):
                return [self._translations(cut, found, nbest, options) for cut in cuts]

    def _settle(
        self, pending: list[Segment], found: Found, beam: int, nbest: int, as_is: bool
    ) -> None:
        """Search until every segment has a sound output, or the best that can be had."""
        while pending:
            found.outputs |= self._search(pending, beam, beam if nbest > 1 else 1)
            # Other subwords may have spelled the same text.
            few = [
                x for x in pending if nbest > 1 and len({y.text for y in found.outputs[x]}) < nbest
            ]
            for segment, more in self._search(few, beam + _SPARE, beam + _SPARE).items():
                found.outputs[segment] += more
            failed = [x for x in pending if not self._accept(x, found, as_is)]
            if nbest < _SECOND_BEAM:  # Further down a wider list there may be a sound one.
                found.outputs |= self._search(failed, max(beam, _SECOND_BEAM), _SECOND_BEAM)
                failed = [x for x in failed if not self._accept(x, found, as_is)]
            pending = [new for x in failed for new in self._give_up_on(x, found, as_is)]

    def _force_terms(self, pieces: list[Piece], found: Found) -> list[Segment]:
        """Give slots to the terms that the model did not write. Gives the new segments."""
        every = [*pieces, *(piece for recut in found.recut.values() for piece in recut)]
        sentences = [piece for piece in walk(every) if isinstance(piece, WithTerms)]
        texts = [Assembly(found, 0, self.segmenter.conventions).join([x]) for x in sentences]
        pending = []
        for sentence, text in zip(sentences, texts, strict=True):
            if missing := lacking(sentence.terms, text) - sentence.forced:
                sentence.force(missing)
                pending += segments_in(sentence.pieces)
        return pending

    def _search(
        self, segments: list[Segment], beam: int, nbest: int
    ) -> dict[Segment, list[Output]]:
        outputs, decode = {}, self.segmenter.subwords.decode
        for at in range(0, len(segments), _SEGMENTS_AT_ONCE):
            block = segments[at : at + _SEGMENTS_AT_ONCE]
            results = self.search([segment.ids for segment in block], beam, nbest)
            for segment, hypotheses in zip(block, results, strict=True):
                outputs[segment] = [
                    Output(
                        segment.with_all_slots(_spelled(decode(tokens), segment)),
                        score,
                        len(tokens),
                    )
                    for tokens, score in hypotheses
                ] or [Output(segment.source, 0.0, 0, faulty=True)]
        return outputs

    def _fault(self, segment: Segment, output: Output, as_is: bool) -> Fault | None:
        if not as_is:
            return self.checker.fault(segment, output.text, output.tokens)
        if self.checker.breaks_markup(segment, output.text):
            return Fault.MARKUP
        return None if output.text.strip(" " + SLOTS) else Fault.DROPPED

    def _accept(self, segment: Segment, found: Found, as_is: bool) -> bool:
        """Put the best output that has no fault first, if there is one."""
        outputs = found.outputs[segment]
        for index, output in enumerate(outputs):
            if self._fault(segment, output, as_is) is None:
                if len(outputs) > 1:
                    others = (
                        x
                        for x in outputs[index + 1 :]
                        if not self.checker.breaks_markup(segment, x.text)
                    )
                    found.outputs[segment] = [output, *others]
                return True
        return False

    def _give_up_on(self, segment: Segment, found: Found, as_is: bool) -> list[Segment]:
        """Cut it again where that can help, and else mend it. Gives the new segments to search."""
        outputs = found.outputs[segment]
        sound = [x for x in outputs if not self.checker.breaks_markup(segment, x.text)]
        mendable = sound and self._fault(segment, sound[0], as_is) is Fault.SURPLUS
        if not mendable and segment.recut and (pieces := segment.recut()):
            found.recut[segment] = pieces
            return segments_in(pieces)
        found.outputs[segment] = [
            x._replace(text=self.checker.mended(segment, x.text), faulty=True) for x in sound
        ]
        return []

    def _translations(
        self, cut: Cut, found: Found, nbest: int, options: CutOptions
    ) -> list[Translation]:
        """A text's k-th translation is made of each of its segments' k-th."""
        results: dict[str, Translation] = {}
        for rank in itertools.count():
            assembly = Assembly(found, rank, self.segmenter.conventions)
            text = assembly.join(cut.pieces)
            if cut.accelerator:
                text = cut.accelerator.put_into(text, options.syntax)
            results.setdefault(text, assembly.translation(text, self.calibration))
            if len(results) == nbest or rank + 1 >= assembly.ranks:
                break
        if len(results) == 1 or isinstance(self.search, Reranked):
            return list(results.values())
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

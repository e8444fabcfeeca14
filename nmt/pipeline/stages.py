"""From text to its translation, through stages that each take values and return values.

The line `1. Sie hat 20 Hunde. Guten Tag.`, with a memory that has `Guten Tag.`:

| Stage    | File              | Result |
| recall   | memory/lookup.py  | The memory lacks the whole line |
| segment  | text/segmenter.py | `1. `, the segment `Sie hat ⟨a⟩ Hunde.`, a gap, and `Hello.` |
| decode   | decoding.py       | The search's ids become the output `She has ⟨a⟩ dogs.` |
| check    | checks.py         | The output has no fault, so it is accepted |
| repair   | repair.py         | Nothing. A segment with a fault would be split and decoded again. |
| terms    | terms.py          | Nothing. A missed glossary term would get a slot, likewise. |
| assemble | assembly.py       | `1. She has 20 dogs. Hello.`, with its origin and confidence |
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nmt.datatypes import Message, Translation
from nmt.memory.lookup import MemoryLookup
from nmt.pipeline.assembly import assemble
from nmt.pipeline.checks import Checker
from nmt.pipeline.confidence import Calibration
from nmt.pipeline.decoding import Decoded, Outputs, decode
from nmt.pipeline.repair import repair
from nmt.pipeline.reranking import Reranked
from nmt.pipeline.terms import force_missing_terms
from nmt.search.rules import Search
from nmt.text.blocks import SegmentOptions
from nmt.text.segmenter import Segmenter
from nmt.text.segments import Piece, Segment, segments_in

# A segment whose outputs all have a fault is searched again, for at least this many.
_RETRY_BEAM = 5
# Different subwords can spell one text. If an n-best list is short for that, it gets so many more.
_SPARE_HYPOTHESES = 4


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    search: Search
    checker: Checker
    calibration: Calibration = field(default_factory=Calibration)

    def translate(
        self,
        messages: Sequence[Message],
        beam: int,
        nbest: int,
        options: SegmentOptions,
        memory: MemoryLookup | None = None,
    ) -> list[list[Translation]]:
        """For each message, up to `nbest` different translations, best first."""
        recalled = [memory.find_whole(message) if memory else None for message in messages]
        rest = [x.text for x, found in zip(messages, recalled, strict=True) if not found]
        translated = iter(self._translate_texts(rest, beam, nbest, options, memory))
        results = [[found] if found else next(translated) for found in recalled]
        if memory and nbest > 1:  # The model's translations follow the memory's as alternatives.
            rows = [i for i, found in enumerate(results) if found[0].origin == "memory"]
            texts = [messages[i].text for i in rows]
            alternatives = self._translate_texts(texts, beam, nbest, options, memory=None)
            for i, others in zip(rows, alternatives, strict=True):
                results[i] += [x for x in others if x.text != results[i][0].text][: nbest - 1]
        return results

    def _translate_texts(
        self,
        texts: Sequence[str],
        beam: int,
        nbest: int,
        options: SegmentOptions,
        memory: MemoryLookup | None,
    ) -> list[list[Translation]]:
        segmenter = self.segmenter
        segmented = [segmenter.segment(text, options, memory) for text in texts]
        pieces = [piece for text in segmented for piece in text.pieces]
        decoded = self._decode_all(pieces, beam, nbest, options.as_is, memory)
        while options.glossary and (
            forced := force_missing_terms(pieces, decoded, segmenter, memory)
        ):
            decoded |= Decoded({}, forced)
            new_pieces = [piece for replacement in forced.values() for piece in replacement]
            decoded |= self._decode_all(new_pieces, beam, nbest, options.as_is, memory)
        results = [
            assemble(text, decoded, nbest, options.syntax, segmenter.conventions, self.calibration)
            for text in segmented
        ]
        if nbest == 1 or isinstance(self.search, Reranked):  # Its order is not that of the scores.
            return results
        return [sorted(found, key=lambda translation: -translation.score) for found in results]

    def _decode_all(
        self, pieces: list[Piece], beam: int, nbest: int, as_is: bool, memory: MemoryLookup | None
    ) -> Decoded:
        """Decode, check and repair, until each segment has an output or has been replaced."""
        decoded, pending = Decoded({}, {}), segments_in(pieces)
        while pending:
            accepted, failed = self.checker.check(self._decode(pending, beam, nbest), as_is)
            if nbest < _RETRY_BEAM:
                retried = self._search(list(failed), max(beam, _RETRY_BEAM), _RETRY_BEAM)
                accepted_now, failed = self.checker.check(retried, as_is)
                accepted |= accepted_now
            repaired = repair(failed, self.checker, self.segmenter, as_is, memory)
            decoded |= Decoded(accepted, {}) | repaired
            pending = segments_in([x for parts in repaired.replacements.values() for x in parts])
        return decoded

    def _decode(self, segments: list[Segment], beam: int, nbest: int) -> Outputs:
        if nbest == 1:
            return self._search(segments, beam, 1)
        outputs = self._search(segments, beam, beam)
        short = [x for x in segments if len({output.text for output in outputs[x]}) < nbest]
        more = self._search(short, beam + _SPARE_HYPOTHESES, beam + _SPARE_HYPOTHESES)
        return {segment: found + more.get(segment, []) for segment, found in outputs.items()}

    def _search(self, segments: list[Segment], beam: int, nbest: int) -> Outputs:
        return decode(segments, self.search, self.segmenter.subwords, beam, nbest)

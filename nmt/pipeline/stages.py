"""From text to its translation, through stages that each take values and return values.

The line `1. Sie hat 20 <b>Hunde</b>. Guten Tag.`, with a memory that has `Guten Tag.`:

| Stage    | File              | Result |
| recall   | memory/lookup.py  | The memory lacks the whole line |
| segment  | text/segmenter.py | `1. `, marks, the segment `Sie hat ⟨a⟩ Hunde.`, a gap, `Hello.` |
| decode   | decoding.py       | The search, guided by like corrections, gives `She has ⟨a⟩ dogs.` |
| align    | word_alignment.py | `She` came from `Sie`, and so on |
| check    | checks.py         | The output has no fault, so it is accepted |
| fallback | fallback.py       | Nothing. It is for segments whose outputs all have a fault. |
| terms    | terms.py          | Nothing. It is for outputs that lack a term of the glossary. |
| assemble | assembly.py       | `1. She has 20 dogs. Hello.`, with its origin and confidence |
| place    | placement.py      | The marks go around `dogs`, which came from `Hunde` |
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from nmt.datatypes import SUSPECT, Message, Translation
from nmt.memory.lookup import MemoryLookup
from nmt.pipeline.assembly import Assembler
from nmt.pipeline.checks import Checker
from nmt.pipeline.decoding import Decoded, Decoder, Outputs
from nmt.pipeline.fallback import fall_back
from nmt.pipeline.terms import TermEnforcer
from nmt.pipeline.words import word_pairs
from nmt.search.rules import Constraint
from nmt.text.blocks import SegmentOptions
from nmt.text.format_strings import Syntax
from nmt.text.segmenter import Segmenter
from nmt.text.segments import Piece, Recalled, Segment, SegmentedText, segments_in

# A segment whose outputs all have a fault is searched again, for at least this many.
_RETRY_BEAM = 5
# Different subwords can spell one text. If an n-best list is short for that, it gets so many more.
_SPARE_HYPOTHESES = 4


class _Names(NamedTuple):
    """The memory, for one text. `taught` collects the unknown words that a correction translates.

    The model is given such a word, which it would else copy as a name. If it then doesn't write the
    correction's, it has made one up. So the text is translated again, with no `taught`.
    """

    memory: MemoryLookup
    taught: list[str] | None

    def find_part(self, text: str, syntax: Syntax) -> Recalled | None:
        return self.memory.find_part(text, syntax)

    def is_word(self, name: str) -> bool:
        if self.taught is None or not self.memory.is_word(name):
            return False
        self.taught.append(name)
        return True

    def are_followed(self, translation: str) -> bool:
        guidance = self.memory.guidance
        return not guidance or all(guidance.is_followed(x, translation) for x in self.taught or ())


@dataclass(frozen=True)
class Pipeline:
    segmenter: Segmenter
    decoder: Decoder
    checker: Checker
    enforcer: TermEnforcer | None
    assembler: Assembler

    def translate(
        self,
        messages: Sequence[Message],
        beam: int,
        nbest: int,
        options: SegmentOptions,
        memory: MemoryLookup | None = None,
    ) -> list[list[Translation]]:
        """For each message, up to `nbest` different translations, best first."""
        with memory.stores.at_once() if memory else nullcontext():
            recalled = [memory.find_whole(message) if memory else None for message in messages]
            rest = [x.text for x, found in zip(messages, recalled, strict=True) if not found]
            names = [_Names(memory, []) if memory else None for _ in rest]
            segmented = [
                self.segmenter.segment(text, options, own)
                for text, own in zip(rest, names, strict=True)
            ]
        drafts = self._translate(rest, segmented, beam, nbest, options, memory)
        for i, own in enumerate(names):
            if own and not own.are_followed(drafts[i][0].text):
                copying = self.segmenter.segment(rest[i], options, own._replace(taught=None))
                (drafts[i],) = self._translate([rest[i]], [copying], beam, nbest, options, memory)
        translated = iter(drafts)
        results = [
            [self._approved(found, options, memory)] if found and memory else next(translated)
            for found in recalled
        ]
        if memory and nbest > 1:  # The model's translations follow the memory's as alternatives.
            rows = [i for i, found in enumerate(results) if found[0].origin == "memory"]
            alternatives = self.translate([messages[i] for i in rows], beam, nbest, options)
            for i, others in zip(rows, alternatives, strict=True):
                results[i] += [x for x in others if x.text != results[i][0].text][: nbest - 1]
        return results

    def _approved(
        self, recalled: Recalled, options: SegmentOptions, memory: MemoryLookup
    ) -> Translation:
        translation = as_translation(recalled, memory)
        if not options.aligned:
            return translation
        aligned = self.assembler.align(*recalled, options.syntax)
        return replace(translation, alignment=word_pairs(recalled.source, aligned))

    def _translate(
        self,
        texts: Sequence[str],
        segmented: Sequence[SegmentedText],
        beam: int,
        nbest: int,
        options: SegmentOptions,
        memory: MemoryLookup | None,
    ) -> list[list[Translation]]:
        guidance = memory.guidance if memory else None
        guided = replace(self, decoder=replace(self.decoder, guidance=guidance))
        pieces = [piece for text in segmented for piece in text.pieces]
        decoded = guided.decode_all(pieces, beam, nbest, memory)
        if options.glossary and self.enforcer:
            enforced = self.enforcer.enforce(decoded.outputs, options.glossary, guided.decoder)
            decoded |= Decoded(enforced, {})
        if memory:
            with_other_numbers = guidance.with_other_numbers if guidance else set()
            decoded |= Decoded({}, {}, {*memory.implausible(), *with_other_numbers})
        results = []
        for text, own_pieces in zip(texts, segmented, strict=True):
            line = text if options.aligned else None
            found = self.assembler.assemble(own_pieces, decoded, nbest, options.syntax, line)
            found = sorted(found, key=lambda x: -x.score) if nbest > 1 else found
            if memory and found[0].origin != "memory" and any(x in text for x in memory.overruled):
                found = [
                    replace(x, confidence=SUSPECT * x.confidence, overrules=True) for x in found
                ]
            results.append(found)
        return results

    def decode_all(
        self, pieces: list[Piece], beam: int, nbest: int, memory: MemoryLookup | None
    ) -> Decoded:
        """Decode and check, until each segment has an output or has been replaced."""
        decoded, pending = Decoded({}, {}), segments_in(pieces)
        while pending:
            accepted, failed = self.checker.check(self._decode(pending, beam, nbest))
            if not failed:
                return decoded | Decoded(accepted, {})
            recovered, failed = self.checker.check(self._search_again(failed, beam))
            rest = fall_back(failed, self.checker, self.segmenter, memory)
            decoded |= Decoded(accepted | recovered, {}) | rest
            pending = segments_in([x for parts in rest.replacements.values() for x in parts])
        return decoded

    def _decode(self, segments: list[Segment], beam: int, nbest: int) -> Outputs:
        if nbest == 1:
            return self.decoder.decode(segments, beam, 1)
        outputs = self.decoder.decode(segments, beam, beam)
        sound, _ = self.checker.check(outputs)
        short = [x for x in sound if len({output.text for output in sound[x]}) < nbest]
        more = self.decoder.decode(short, beam + _SPARE_HYPOTHESES, beam + _SPARE_HYPOTHESES)
        return {segment: found + more.get(segment, []) for segment, found in outputs.items()}

    def _search_again(self, failed: Outputs, beam: int) -> Outputs:
        groups: dict[Constraint, list[Segment]] = defaultdict(list)
        for segment in failed:
            groups[self.checker.constraint(segment)].append(segment)
        outputs: Outputs = {}
        for constraint, segments in groups.items():
            width = max(beam, _RETRY_BEAM)
            outputs |= self.decoder.decode(segments, width, width, constraint)
        return {segment: found + failed[segment] for segment, found in outputs.items()}


def as_translation(recalled: Recalled, memory: MemoryLookup) -> Translation:
    confidence = SUSPECT if recalled in memory.implausible() else 1.0
    return Translation(recalled.text, origin="memory", confidence=confidence)

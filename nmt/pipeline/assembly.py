"""The assemble stage: joins a text's pieces, copied, recalled or decoded, into translations.

A text's k-th translation is made of the k-th output of each of its segments.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nmt.datatypes import SUSPECT, Origin, Translation
from nmt.pipeline.confidence import Calibration, features_of
from nmt.pipeline.decoding import Decoded, Decoder, Output
from nmt.pipeline.placement import Spot, marked_text, marked_words, place
from nmt.pipeline.restoration import fill_slots, restore
from nmt.pipeline.words import Aligned, Word, character_offsets, filled, joined, word_pairs
from nmt.text.conventions import Conventions
from nmt.text.format_strings import Syntax
from nmt.text.marks import Mark
from nmt.text.protected_spans import find_syntax
from nmt.text.segments import (
    Gap,
    Marked,
    Piece,
    Recalled,
    Replaced,
    Segment,
    SegmentedText,
    Unknown,
    source_of,
)
from nmt.text.spans import masked
from nmt.text.symbols import normalize

# The confidence in approved words among which we have placed the markup.
_WITH_OUR_MARKUP = 0.9


@dataclass(frozen=True)
class Assembler:
    decoder: Decoder
    conventions: Conventions
    calibration: Calibration

    def assemble(
        self,
        segmented: SegmentedText,
        decoded: Decoded,
        nbest: int,
        syntax: Syntax,
        line: str | None,
    ) -> list[Translation]:
        """Up to `nbest` different translations. Given the text's `line`, they have alignments."""
        results: dict[str, Translation] = {}
        for rank in itertools.count():
            joiner = _Joiner(self, decoded, syntax, rank)
            if line is None:
                text, alignment = joiner.join(segmented.pieces), None
            else:
                aligned = joiner.aligned(segmented.pieces)
                text, alignment = aligned.text, word_pairs(line, aligned)
            if segmented.accelerator:
                text = segmented.accelerator.put_into(text, syntax)
            results.setdefault(text, joiner.translation(text, alignment))
            if len(results) == nbest or rank + 1 >= joiner.most_outputs:
                break
        return list(results.values())

    def align(self, source: str, text: str, syntax: Syntax) -> Aligned:
        """Link the words of a translation that the model didn't write.

        A placeholder or a tag is linked to the same one in the source.
        """
        source_spans, spans = find_syntax(source, syntax), find_syntax(text, syntax)
        source_words, text_words = masked(source, source_spans, " "), masked(text, spans, " ")
        ids, words = self.decoder.subwords.encode(normalize(source_words)), []
        if ids:
            output = self.decoder.given(ids, normalize(text_words))
            words = self.decoder.words(ids, character_offsets(source_words), output, text_words)
        origins = defaultdict(list)
        for span in reversed(source_spans):
            origins[span.text].append(span.start)
        for start, end, content, *_, ordered, _ in spans:
            if origins[content]:
                words.append(
                    Word(start, end, [(origins[content].pop(), 1.0)], False, end - start, ordered)
                )
        return Aligned(source, text, sorted(words))


@dataclass(slots=True)
class _Joiner:
    """Joins pieces, taking each segment's output of one `rank`, and adds up what it has joined.

    `trust` covers what the calibration doesn't: it falls for what is suspect, and to 0 for a fault,
    or for markup whose words were not found. What `has_our_markup` is not approved as it stands.
    """

    assembler: Assembler
    decoded: Decoded
    syntax: Syntax
    rank: int
    outputs: list[tuple[Segment, Output]] = field(default_factory=list)
    unknown_words: int = 0
    trust: float = 1.0
    recalled: list[str] = field(default_factory=list)
    has_our_markup: bool = False
    most_outputs: int = 1

    def translation(self, text: str, alignment: tuple[tuple[int, int], ...] | None) -> Translation:
        if not (self.outputs or self.unknown_words):
            origin: Origin = "memory" if self.recalled else "copied"
            origin = "model" if self.has_our_markup else origin
            return Translation(text, origin=origin, confidence=self.trust, alignment=alignment)
        calibration, ranking = self.assembler.calibration, self.assembler.decoder.ranking
        log_prob, total, length = 0.0, 0.0, 0
        for segment, (_, hypothesis, *_) in self.outputs:
            own_length = ranking.length(len(segment.ids), len(hypothesis.tokens))
            log_prob += hypothesis.log_prob
            total, length = total + hypothesis.score * own_length, length + own_length
        size = len(text) - sum(len(approved) + 1 for approved in self.recalled)
        features = features_of(size, self.outputs, self.unknown_words, ranking)
        return Translation(
            text,
            total / max(1, length),
            log_prob,
            "model" if self.outputs else "copied",
            self.trust * calibration.confidence(features),
            self.unknown_words,
            alignment=alignment,
            calibrated=calibration.pairs > 0,
            features=features if self.trust else (),
        )

    def join(self, pieces: list[Piece]) -> str:
        return "".join([part.text for part in self._parts(pieces, (), False)])

    def aligned(self, pieces: list[Piece]) -> Aligned:
        return joined(list(self._parts(pieces, (), True)))

    def _parts(
        self, pieces: list[Piece], marks: Sequence[Mark], all_words: bool
    ) -> Iterator[Aligned]:
        """Each piece's translation. It has its words if a mark is within it, or `all_words`."""
        at, last = 0, ""
        for piece in self._final(pieces):
            source = source_of(piece)
            inner = marks and bisect.bisect(marks, (at + 1,)) < bisect.bisect(
                marks, (at + len(source),)
            )
            wants_words = all_words or bool(inner)
            if isinstance(piece, str):
                self.unknown_words += isinstance(piece, Unknown)
                part = Aligned(source, piece)
            elif isinstance(piece, Replaced):
                part = Aligned(*piece)
            elif isinstance(piece, Gap):
                gap = self.assembler.conventions.spacing.gap_after(last[-1:])
                part = Aligned(source, source if inner else gap)
            elif isinstance(piece, Recalled):
                self.trust *= SUSPECT if piece in self.decoded.suspects else 1
                self.trust *= _WITH_OUR_MARKUP if inner else 1
                self.has_our_markup |= bool(inner)
                self.recalled.append(piece.text)
                part = Aligned(source, piece.text)
                part = (
                    self.assembler.align(source, piece.text, self.syntax) if wants_words else part
                )
            elif isinstance(piece, Marked):
                part = self._marked(piece, wants_words)
            else:
                part = self._segment(piece, source, wants_words)
            at, last = at + len(source), part.text or last
            yield part

    def _final(self, pieces: list[Piece]) -> Iterator[Piece]:
        """The pieces, with what replaces any that were segmented again."""
        for piece in pieces:
            if isinstance(piece, Segment) and piece in self.decoded.replacements:
                yield from self._final(self.decoded.replacements[piece])
            else:
                yield piece

    def _marked(self, piece: Marked, wants_words: bool) -> Aligned:
        marks = piece.marks
        parts = list(self._parts(piece.pieces, marks, wants_words))
        spots, sure = place(parts, marks)
        self.trust *= sure
        translated = {i: self.aligned(x) for i, x in piece.translated.items()}
        if not sure:
            translated |= _emptied(piece, spots, "".join(part.source for part in parts))
        if wants_words:
            return marked_words(parts, marks, spots, translated)
        contents = [translated[i].text if i in translated else x.text for i, x in enumerate(marks)]
        return Aligned(piece.source, marked_text("".join([x.text for x in parts]), spots, contents))

    def _segment(self, segment: Segment, source: str, wants_words: bool) -> Aligned:
        outputs = self.decoded.outputs[segment]
        output = outputs[min(self.rank, len(outputs) - 1)]
        self.outputs.append((segment, output))
        self.most_outputs = max(self.most_outputs, len(outputs))
        self.trust *= 0 if output.faulty else SUSPECT if segment in self.decoded.suspects else 1
        contents = {token: self.join(slot.pieces) for token, slot in segment.slots.items()}
        text = restore(output.text, segment, contents, self.assembler.conventions)
        words = self._words(segment, source, output, text, contents) if wants_words else None
        return Aligned(source, fill_slots(text, contents), words)

    def _words(
        self, segment: Segment, source: str, output: Output, text: str, contents: dict[str, str]
    ) -> list[Word]:
        """`text` still has its slot tokens. Each is one character, in the source too."""
        characters, slot_words, at = [], {}, 0
        for token, slot in segment.slots.items():
            characters += [*character_offsets(source[at : slot.start], at), slot.start]
            at, size, width = slot.end, len(contents[token]), slot.end - slot.start
            slot_words[token] = Word(0, size, [(slot.start, 1.0)], False, width, slot.ordered)
        characters += character_offsets(source[at:], at)
        words = self.assembler.decoder.words(segment.ids, characters, output, text)
        return list(filled(text, words, slot_words)) if slot_words else words


def _emptied(piece: Marked, spots: list[Spot], plain: str) -> dict[int, Aligned]:
    """A pair that was left with no word of the translation keeps the words of its source."""
    kept = {}
    for first, second in itertools.pairwise(spots):
        opening, closing = piece.marks[first.mark], piece.marks[second.mark]
        content = plain[opening.at : closing.at].strip()
        is_empty = opening.partner == second.mark > first.mark and first.at == second.at
        if is_empty and first.mark not in piece.translated and not find_syntax(content, Syntax()):
            kept[first.mark] = Aligned(opening.text, opening.text + content)
    return kept

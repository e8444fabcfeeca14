"""The assemble stage: joins a text's pieces, copied, recalled or decoded, into translations.

A text's k-th translation is made of the k-th output of each of its segments.
"""

import itertools
from dataclasses import dataclass, replace

from nmt.datatypes import Origin, Translation
from nmt.pipeline.confidence import Calibration
from nmt.pipeline.decoding import Decoded
from nmt.pipeline.restoration import restore
from nmt.text.conventions import Conventions
from nmt.text.format_strings import Syntax
from nmt.text.glossary import missing_terms
from nmt.text.segments import Gap, Piece, Recalled, Segment, SegmentedText, TermSentence, Unknown


def assemble(
    segmented: SegmentedText,
    decoded: Decoded,
    nbest: int,
    syntax: Syntax,
    conventions: Conventions,
    calibration: Calibration,
) -> list[Translation]:
    """Up to `nbest` different translations of a text."""
    results: dict[str, Translation] = {}
    for rank in itertools.count():
        joiner = _Joiner(decoded, rank, conventions)
        text = joiner.join(segmented.pieces)
        if segmented.accelerator:
            text = segmented.accelerator.put_into(text, syntax)
        results.setdefault(text, joiner.translation(text, calibration))
        if len(results) == nbest or rank + 1 >= joiner.most_outputs:
            break
    return list(results.values())


def best_text(pieces: list[Piece], decoded: Decoded, conventions: Conventions) -> str:
    return _Joiner(decoded, 0, conventions).join(pieces)


@dataclass(slots=True)
class _Joiner:
    """Joins pieces, taking each segment's output of one `rank`, and adds up what it has joined.

    `confidence` covers all but the model's probabilities: it falls for an adapted entry of the
    memory, and to 0 for a repaired output.
    """

    decoded: Decoded
    rank: int
    conventions: Conventions
    log_prob: float = 0.0
    tokens: int = 0
    unknown_words: int = 0
    confidence: float = 1.0
    has_recalled: bool = False
    most_outputs: int = 1

    def translation(self, text: str, calibration: Calibration) -> Translation:
        if not (self.tokens or self.unknown_words):
            origin: Origin = "memory" if self.has_recalled else "copied"
            return Translation(text, origin=origin, confidence=self.confidence)
        score, unknown = self.log_prob / max(1, self.tokens), self.unknown_words
        confidence = self.confidence * calibration.confidence(self.log_prob, score, unknown)
        origin = "model" if self.tokens else "copied"
        return Translation(text, score, self.log_prob, origin, confidence, unknown)

    def join(self, pieces: list[Piece]) -> str:
        parts = [""]
        for piece in pieces:
            if isinstance(piece, str):
                text = piece
                self.unknown_words += isinstance(piece, Unknown)
            elif isinstance(piece, Gap):
                text = self.conventions.spacing.gap_after(parts[-1][-1:])
            elif isinstance(piece, Recalled):
                text = piece.text
                self.confidence, self.has_recalled = self.confidence * piece.confidence, True
            elif piece in self.decoded.replacements:
                text = self.join(self.decoded.replacements[piece])
            elif isinstance(piece, Segment):
                text = self._join_segment(piece)
            else:
                text = self._join_term_sentence(piece)
            if text:
                parts.append(text)
        return "".join(parts)

    def _join_term_sentence(self, sentence: TermSentence) -> str:
        """If the alternative of this rank lacks a term, the best translation is used instead."""
        rank = self.rank
        if rank and missing_terms(sentence.terms, replace(self).join(sentence.pieces)):
            self.rank = 0
        text, self.rank = self.join(sentence.pieces), rank
        return text

    def _join_segment(self, segment: Segment) -> str:
        outputs = self.decoded.outputs[segment]
        output = outputs[min(self.rank, len(outputs) - 1)]
        self.log_prob += output.log_prob
        self.tokens += output.tokens + 1
        self.most_outputs = max(self.most_outputs, len(outputs))
        if output.repaired:
            self.confidence = 0.0
        contents = {token: self.join(slot.pieces) for token, slot in segment.slots.items()}
        return restore(output.text, segment, contents, self.conventions)

"""Puts a translation together from its pieces: copied, recalled, or written by the model."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nmt.search.confidence import Calibration
from nmt.text.conventions import Conventions
from nmt.text.glossary import lacking
from nmt.text.segments import Gap, Piece, Recalled, Segment, Unknown, WithTerms
from nmt.text.translation import Origin, Translation


class Output(NamedTuple):
    """What the model wrote for a segment, with all its slots. A `faulty` one had to be mended."""

    text: str
    log_prob: float
    tokens: int
    faulty: bool = False


@dataclass
class Found:
    """Each segment has either outputs, best first, or the pieces that it was cut into again."""

    outputs: dict[Segment, list[Output]] = field(default_factory=dict)
    recut: dict[Segment, list[Piece]] = field(default_factory=dict)


@dataclass(slots=True)
class Assembly:
    """Takes each segment's output of this `rank`, and adds up their scores.

    `trust` is the confidence in all but the model's probabilities. `ranks` is the most outputs
    that any of the segments has.
    """

    found: Found
    rank: int
    conventions: Conventions
    log_prob: float = 0.0
    tokens: int = 0
    unknown: int = 0
    trust: float = 1.0
    has_recalled: bool = False
    ranks: int = 1

    def translation(self, text: str, calibration: Calibration) -> Translation:
        if not (self.tokens or self.unknown):
            origin: Origin = "memory" if self.has_recalled else "copied"
            return Translation(text, origin=origin, confidence=self.trust)
        score = self.log_prob / max(1, self.tokens)
        confidence = self.trust * calibration.confidence(self.log_prob, score, self.unknown)
        origin = "model" if self.tokens else "copied"
        return Translation(text, score, self.log_prob, origin, confidence, self.unknown)

    def join(self, pieces: list[Piece]) -> str:
        parts = [""]
        for piece in pieces:
            if isinstance(piece, str):
                text = piece
                self.unknown += isinstance(piece, Unknown)
            elif isinstance(piece, Segment):
                text = self._translate(piece)
            elif isinstance(piece, Gap):
                text = self.conventions.spacing.gap_after(parts[-1][-1:])
            else:
                text = self._recall(piece) if isinstance(piece, Recalled) else self._obey(piece)
            parts += [text] * bool(text)
        return "".join(parts)

    def _recall(self, piece: Recalled) -> str:
        self.trust, self.has_recalled = self.trust * piece.confidence, True
        return piece.text

    def _obey(self, sentence: WithTerms) -> str:
        """An alternative that lacks a term gives way to the best translation."""
        rank = self.rank
        if rank and lacking(sentence.terms, replace(self).join(sentence.pieces)):
            self.rank = 0
        text, self.rank = self.join(sentence.pieces), rank
        return text

    def _translate(self, segment: Segment) -> str:
        if segment in self.found.recut:
            return self.join(self.found.recut[segment])
        outputs = self.found.outputs[segment]
        output = outputs[min(self.rank, len(outputs) - 1)]
        self.log_prob += output.log_prob
        self.tokens += output.tokens + 1
        self.trust *= not output.faulty
        self.ranks = max(self.ranks, len(outputs))
        return segment.restore(output.text, self.conventions, lambda slot: self.join(slot.pieces))

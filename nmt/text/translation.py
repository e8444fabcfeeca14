"""A finished translation: its text, where it came from, and how far to trust it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Origin = Literal["memory", "model", "copied"]

_CONFIDENT = 0.5


class Match(NamedTuple):
    """An approved pair, and how like another source its own is, in per cent."""

    source: str
    target: str
    similarity: int


@dataclass(frozen=True)
class Translation:
    """`score` is `log_prob` for each token. Both are 0 where the model wrote nothing.

    `confidence` is the chance that the text needs no edit. `unknown` counts the words that were
    copied for being new to the model. In a document, a doubtful translation has the `nearest`
    approved pair.
    """

    text: str
    score: float = 0.0
    log_prob: float = 0.0
    origin: Origin = "model"
    confidence: float = 0.0
    unknown: int = 0
    nearest: Match | None = None

    @property
    def doubtful(self) -> bool:
        return self.confidence < _CONFIDENT

    @property
    def adapted(self) -> bool:
        """Is it an approved translation with other numbers or placeholders put in?"""
        return self.origin == "memory" and self.confidence < 1

    @property
    def remark(self) -> str:
        """What a reviewer is told of it."""
        if self.origin == "memory":
            return "memory, with other numbers or placeholders" if self.adapted else "memory"
        shown = int(100 * self.confidence) / 100  # Rounded down, so that 0.50 is never doubtful.
        return f"{self.origin}, confidence {shown:.2f}" + ", check" * self.doubtful

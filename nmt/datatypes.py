"""The few types that all layers share: what goes into a model, and what comes out."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from nmt.tokens import EOS, PAD

# A source sentence and its translation.
Pair = tuple[str, str]

Origin = Literal["memory", "model", "copied"]

# A translation with less confidence than this is marked for a person to check.
_CONFIDENCE_THRESHOLD = 0.5
# What a confidence is multiplied by where there is a reason to check, which no fit has weighed.
SUSPECT = 0.4
# A pair that we aligned is used without review from this confidence.
SURE = 0.8


class Direction(NamedTuple):
    """The codes of a source and a target language. None is unknown, and matches any language."""

    source: str | None = None
    target: str | None = None

    def __str__(self) -> str:
        return f"{self.source or '?'} to {self.target or '?'}"

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source)

    def filled_from(self, other: "Direction") -> "Direction":
        """This direction, with the other's language on each side that is unknown here."""
        return Direction(self.source or other.source, self.target or other.target)


class ApprovedPair(NamedTuple):
    """A pair as the translation memory stores it, with its line breaks and inline codes.

    `context` is a PO entry's msgctxt or an app string's key. It is None in formats without one.
    """

    source: str
    target: str
    context: str | None = None


class AlignedPair(NamedTuple):
    """Sentences that seem to translate each other, the chance that they do, and their places."""

    source: str
    target: str
    confidence: float
    source_place: str
    target_place: str


class Entry(NamedTuple):
    """One pair of a corpus, and the file and line (or item number) that it came from.

    The memory normally stores the pair itself. A reader sets `for_memory` to store something else:
    every form of a plural, say, or nothing for an unfinished translation. It is `unmarked` if it
    comes from a kind of file that we fill with drafts, and that cannot say who wrote a translation.
    It has a `confidence` if we aligned it and nobody has reviewed it, and is `by_line` if only its
    line's number made it a pair. One that `is_draft` is our own translation, which nobody changed:
    it has no `target`, and only `for_memory` has the text.
    """

    source: str
    target: str
    file: str
    line: int
    for_memory: tuple[ApprovedPair, ...] | None = None
    context: str | None = None
    unmarked: bool = False
    confidence: float | None = None
    by_line: bool = False
    is_draft: bool = False

    @property
    def is_unsure(self) -> bool:
        return self.confidence is not None and self.confidence < SURE

    @property
    def approved(self) -> tuple[ApprovedPair, ...]:
        """The pairs that the memory should store for this entry."""
        if self.confidence is not None or self.is_draft:
            return ()
        if self.for_memory is None:
            return (ApprovedPair(self.source, self.target, self.context),)
        return self.for_memory

    def reversed(self) -> "Entry":
        for_memory = self.for_memory and tuple(
            ApprovedPair(target, source, context) for source, target, context in self.for_memory
        )
        return self._replace(source=self.target, target=self.source, for_memory=for_memory)


class Message(NamedTuple):
    """A text to translate: a line, or a passage of a document.

    `formats` are the kinds of format string that the document declares it to be, such as "c" for
    gettext's c-format. With `may_omit_count`, it is a plural form whose translation may leave the
    number out, as "a dog" does for "%d dog".
    """

    text: str
    formats: tuple[str, ...] = ()
    context: str | None = None
    may_omit_count: bool = False


class Match(NamedTuple):
    """An approved pair whose source resembles a text. `similarity` is in per cent."""

    source: str
    target: str
    similarity: int


@dataclass(frozen=True)
class Translation:
    """A finished translation, where it came from, and how far to trust it.

    `log_prob` is the model's log-probability of it, and `score` is what the search ranks by: that,
    less any costs, for each token. Both are 0 if the model wrote none of it. `confidence` is the
    chance that it needs at most a light edit. That comes from its `features`, and is a rough guess
    unless it is `calibrated`. `unknown_words` counts the words that were copied because the model
    has never seen them. Where it can be shown, it comes with the `nearest` approved pair. It
    `overrules` a correction that lacks a term of the glossary, or would make the document invalid.
    If it was asked for, `alignment` has pairs of (source word, target word).
    """

    text: str
    score: float = 0.0
    log_prob: float = 0.0
    origin: Origin = "model"
    confidence: float = 0.0
    unknown_words: int = 0
    nearest: Match | None = None
    alignment: tuple[tuple[int, int], ...] | None = None
    calibrated: bool = True
    overrules: bool = False
    features: tuple[float, ...] = field(default=(), repr=False, compare=False)

    @property
    def low_confidence(self) -> bool:
        return self.confidence < _CONFIDENCE_THRESHOLD

    @property
    def review_note(self) -> str:
        """The note that a reviewer sees beside it in a PO or XLIFF file."""
        if self.origin == "memory":
            return "memory, implausible, check" if self.low_confidence else "memory"
        # Rounded down, so that a translation that is marked for checking never shows 0.50.
        note = f"{self.origin}, confidence {int(100 * self.confidence) / 100:.2f}"
        note += "" if self.calibrated else " uncalibrated"
        note += ", in place of a correction" if self.overrules else ""
        return f"{note}, check" if self.low_confidence else note


class Sentences:
    """Sentences of token ids, in one flat array that may be memory-mapped.

    Sentence i is tokens[starts[i] : starts[i] + lengths[i]].
    """

    def __init__(self, tokens: np.ndarray, lengths: np.ndarray, starts: np.ndarray | None = None):
        self.tokens, self.lengths = tokens, lengths
        self.starts = np.cumsum(lengths, dtype=np.int64) - lengths if starts is None else starts

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        tokens = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return cls(tokens, np.fromiter(map(len, rows), np.int32))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.tokens[self.starts[index] :][: self.lengths[index]]

    def rows(self) -> list[list[int]]:
        return [self[i].tolist() for i in range(len(self))]

    def flat(self) -> np.ndarray:
        """The tokens of all sentences, one after another."""
        ends = np.cumsum(self.lengths)
        shifts = np.repeat(self.starts - ends + self.lengths, self.lengths)
        return self.tokens[shifts + np.arange(len(shifts))]

    def with_end_tokens(self) -> np.ndarray:
        """All tokens in one array, with EOS after each sentence. Not for a result of `select`."""
        return np.insert(self.tokens, self.starts + self.lengths, EOS)

    def select(self, rows: np.ndarray) -> "Sentences":
        """Some of the sentences. They share this object's array of tokens."""
        return Sentences(self.tokens, self.lengths[rows], self.starts[rows])

    def padded(self, first: int | None = None, last: int | None = None) -> np.ndarray:
        """[sentences, time], with an optional token before and after each, then padding."""
        width, shift = int(self.lengths.max()), int(first is not None)
        out = np.full((len(self), shift + width + (last is not None)), PAD, np.int64)
        real = np.arange(width) < self.lengths[:, None]
        positions = (self.starts[:, None] + np.arange(width))[real]
        out[:, shift : shift + width][real] = self.tokens[positions]
        if first is not None:
            out[:, 0] = first
        if last is not None:
            out[np.arange(len(self)), shift + self.lengths] = last
        return out

    def counts(self, vocabulary: int) -> np.ndarray:
        """How often each token occurs in the whole array, whatever `select` chose of it."""
        total = np.zeros(vocabulary, np.int64)
        for start in range(0, len(self.tokens), 1 << 22):
            total += np.bincount(self.tokens[start : start + (1 << 22)], minlength=vocabulary)
        return total

"""Vocabularies of whole words or single characters, for language models."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

from nmt.tokens import BOS, PAD, UNK

MARKERS = ("<pad>", "<unk>", "<s>", "</s>")


class WordVocabulary:
    """A literal <unk> is the unknown word, as in Penn Treebank. Any other marker is just text."""

    def __init__(self, tokens: Iterable[str], chars: bool = False) -> None:
        self.chars = chars
        self.pieces = [*MARKERS, *tokens]
        self.banned_ids = [PAD, UNK, BOS]
        self._ids = dict(zip(self.pieces[len(MARKERS) :], itertools.count(len(MARKERS))))

    @classmethod
    def learn(cls, lines: Iterable[str], chars: bool, most: int | None = None) -> Self:
        """The vocabulary of the `most` frequent tokens in a text, or of all of them."""
        counts = Counter(itertools.chain.from_iterable(lines if chars else map(str.split, lines)))
        del counts[MARKERS[UNK]]
        return cls((token for token, _ in counts.most_common(most)), chars)

    def __len__(self) -> int:
        return len(self.pieces)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WordVocabulary) and (self.chars, self.pieces) == (
            other.chars,
            other.pieces,
        )

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        find, unknown = self._ids.get, itertools.repeat(UNK)
        return [list(map(find, line if self.chars else line.split(), unknown)) for line in lines]

    def decode(self, ids: Sequence[int]) -> str:
        return ("" if self.chars else " ").join(self.pieces[i] for i in ids)

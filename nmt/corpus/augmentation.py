"""Changes to training pairs: slots that teach copying, and subword dropout."""

import random

import numpy as np
import regex

from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences
from nmt.text.languages import UNSPACED
from nmt.text.subwords import Subwords
from nmt.text.symbols import SPACE
from nmt.tokens import FIRST_MARK, FIRST_PIECE, FIRST_SLOT

_CONTENT_WORD = regex.compile(rf"{SPACE}\p{{L}}{{3,}}|{SPACE}?[{UNSPACED}]{{2,}}")
_STARTS_WORD = regex.compile(rf"[{SPACE}\p{{P}}{UNSPACED}]")
# The commonest words never get a slot, since no name or placeholder stands where they do.
_FUNCTION_WORDS = 30


class SlotTeacher:
    """Puts slots into pairs that have none, so that any corpus teaches the model to copy them.

    If the lexicon is sure that `Hund` is `dog`, then `Der Hund bellt`/`The dog barks` may become
    `Der ⟨a⟩ bellt`/`The ⟨a⟩ barks`.
    """

    def __init__(
        self, subwords: Subwords, lexicon: Lexicon, counts: np.ndarray, rate: float
    ) -> None:
        """`counts` are those of the source's tokens. `rate` of the pairs are changed."""
        self._rate, self._random = rate, random.Random()
        pieces = subwords.pieces
        self._space = pieces.index(SPACE)
        self._spaced = [piece.startswith(SPACE) for piece in pieces]
        self._starts_word = [bool(_STARTS_WORD.match(piece)) for piece in pieces]
        content = np.array([bool(_CONTENT_WORD.fullmatch(piece)) for piece in pieces])
        sure = content & content[lexicon.targets[:, 0]] & (lexicon.chances[:, 0] > 0.4)
        sure[np.argsort(-counts, kind="stable")[: min(_FUNCTION_WORDS, sure.sum() // 8)]] = False
        self._partners = {int(token): int(lexicon.targets[token, 0]) for token in sure.nonzero()[0]}

    def restart(self, seed: int) -> None:
        self._random.seed(seed + 1)

    def apply(self, source: list[int], target: list[int]) -> tuple[list[int], list[int]]:
        chosen = self._random.random() < self._rate
        return self._swap_words(source, target) if chosen else (source, target)

    def _swap_words(self, source: list[int], target: list[int]) -> tuple[list[int], list[int]]:
        """Swap some aligned words for slots."""
        aligned = {
            target.index(partner): i
            for i, token in enumerate(source)
            if (partner := self._partners.get(token))
            and source.count(token) == target.count(partner) == 1
            and self._is_whole(source, i)
            and self._is_whole(target, target.index(partner))
        }
        shuffle = self._random.sample
        slots = [slot for slot in shuffle(range(FIRST_SLOT, FIRST_MARK), 4) if slot not in source]
        count = min(len(aligned), len(slots), self._random.choice([1, 1, 2, 2, 3, 4]))
        sides = [[token] for token in source], [[token] for token in target]
        for j, slot in zip(shuffle(list(aligned), count), slots, strict=False):
            for side, at in zip(sides, (aligned[j], j), strict=True):
                side[at] = [self._space, slot] if self._spaced[side[at][0]] else [slot]
        return sum(sides[0], []), sum(sides[1], [])  # noqa: RUF017

    def _is_whole(self, tokens: list[int], index: int) -> bool:
        return index + 1 == len(tokens) or self._starts_word[tokens[index + 1]]


class SubwordDropout:
    """Splits subwords into the two that they were merged from (after Provilkov et al., 2020)."""

    def __init__(self, subwords: Subwords) -> None:
        ids = {piece: i for i, piece in enumerate(subwords.pieces) if i >= FIRST_PIECE}
        self._halves = np.zeros((len(subwords), 2), np.int32)
        for piece, token in ids.items():
            splits = [(piece[:at], piece[at:]) for at in range(1, len(piece))]
            splits = [(left, right) for left, right in splits if left in ids and right in ids]
            if splits:
                # Merges are numbered in the order learned; single characters came before them all.
                first = min(splits, key=lambda two: max(ids[x] if len(x) > 1 else 0 for x in two))
                self._halves[token] = [ids[half] for half in first]

    def apply(self, rows: Sentences, rate: float, random: np.random.Generator) -> Sentences:
        padded = rows.padded()
        split = (random.random(padded.shape) < rate) & (self._halves[padded, 0] > 0)
        whole = np.stack([padded, np.zeros_like(padded)], axis=2)
        tokens = np.where(split[..., None], self._halves[padded], whole)
        return Sentences(tokens[tokens > 0], rows.lengths + split.sum(1))

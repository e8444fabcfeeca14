"""Changes to training pairs: slots that teach copying, and subword dropout."""

import random

import numpy as np
import regex

from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences
from nmt.text.languages import UNSPACED
from nmt.text.spans import SpanFinder
from nmt.text.subwords import Subwords
from nmt.text.symbols import FIRST_BYTE, FIRST_MARK, FIRST_PIECE, FIRST_SLOT, SPACE, WORD_SLOTS
from nmt.text.words import KnownWords

_CONTENT_WORD = regex.compile(rf"{SPACE}\p{{L}}{{3,}}|{SPACE}?[{UNSPACED}]{{2,}}")
_STARTS_WORD = regex.compile(rf"[{SPACE}\p{{P}}{UNSPACED}]")
_FUNCTION_WORDS = 30


class SlotTeacher:
    """Puts the same slot on both sides of a pair, so that the model learns to carry it across."""

    def __init__(
        self, subwords: Subwords, known: KnownWords, lexicon: Lexicon, counts: np.ndarray, seed: int
    ) -> None:
        """`counts` are those of the source's tokens."""
        self._subwords, self._random = subwords, random.Random(seed)
        self._finder = SpanFinder(known, subwords.alphabet)
        pieces = subwords.pieces
        self._space = pieces.index(SPACE)
        self._spaced = [piece.startswith(SPACE) for piece in pieces]
        self._starts_word = [bool(_STARTS_WORD.match(piece)) for piece in pieces]
        content = np.array([bool(_CONTENT_WORD.fullmatch(piece)) for piece in pieces])
        sure = content & content[lexicon.targets[:, 0]] & (lexicon.chances[:, 0] > 0.4)
        sure[np.argsort(-counts, kind="stable")[: min(_FUNCTION_WORDS, sure.sum() // 8)]] = False
        self._partners = {int(token): int(lexicon.targets[token, 0]) for token in sure.nonzero()[0]}

    def share_spans(self, source: str, target: str) -> tuple[str, str]:
        """Swap the numbers, names and placeholders that the translator copied for slots."""
        spans = self._finder.find(source)
        slots = self._random.sample(WORD_SLOTS, len(WORD_SLOTS)) if spans else []
        for span in reversed(spans):
            at = target.find(span.text)
            if span.kind == "mark" or not slots or target.count(span.text) != 1:
                continue
            before, after = target[:at], target[at + len(span.text) :]
            if not any(c.isascii() and c.isalnum() for c in before[-1:] + after[:1]):
                slot = slots.pop()
                source, target = (
                    source[: span.start] + slot + source[span.end :],
                    before + slot + after,
                )
        return source, target

    def swap_words(self, source: list[int], target: list[int]) -> tuple[list[int], list[int]]:
        """Swap some aligned words for slots, or put marks around them."""
        aligned = {
            target.index(partner): i
            for i, token in enumerate(source)
            if (partner := self._partners.get(token))
            and source.count(token) == target.count(partner) == 1
            and self._is_whole(source, i)
            and self._is_whole(target, target.index(partner))
        }
        shuffle = self._random.sample
        words = [s for s in shuffle(range(FIRST_SLOT, FIRST_MARK), 4) if s not in source]
        marks = shuffle(range(FIRST_MARK, FIRST_BYTE), FIRST_BYTE - FIRST_MARK)
        count = min(len(aligned), len(words), self._random.choice([1, 1, 2, 2, 3, 4]))
        sides = [[token] for token in source], [[token] for token in target]
        for j in shuffle(list(aligned), count):
            # A word slot; or marks on both sides of the word, or one before it.
            wanted = self._random.choices([0, 2, 1], [0.75, 0.17, 0.08])[0]
            around = [marks.pop() for _ in range(min(wanted, len(marks)))]
            word = words.pop()
            for place in (sides[0][aligned[j]], sides[1][j]):
                space = [self._space] * self._spaced[place[0]]
                if around:
                    place[:] = [
                        *space,
                        around[0],
                        *place,
                        *(space + around[1:]) * (len(around) - 1),
                    ]
                else:
                    place[:] = [*space, word]
        return sum(sides[0], []), sum(sides[1], [])  # noqa: RUF017

    def _is_whole(self, tokens: list[int], index: int) -> bool:
        return index + 1 == len(tokens) or self._starts_word[tokens[index + 1]]


class SubwordDropout:
    """Splits subwords into the two that they were merged from (after Provilkov et al., 2020)."""

    def __init__(self, subwords: Subwords) -> None:
        ids = {piece: i for i, piece in enumerate(subwords.pieces) if i >= FIRST_PIECE}
        self._halves = np.zeros((len(subwords), 2), np.int32)
        for piece, token in ids.items():
            splits = [(piece[:cut], piece[cut:]) for cut in range(1, len(piece))]
            splits = [(left, right) for left, right in splits if left in ids and right in ids]
            if splits:
                # Merges are numbered in the order learned; single characters came before them all.
                first = min(splits, key=lambda two: max(ids[x] * (len(x) > 1) for x in two))
                self._halves[token] = [ids[half] for half in first]

    def apply(self, rows: Sentences, rate: float, random: np.random.Generator) -> Sentences:
        padded = rows.padded()
        split = (random.random(padded.shape) < rate) & (self._halves[padded, 0] > 0)
        whole = np.stack([padded, np.zeros_like(padded)], axis=2)
        tokens = np.where(split[..., None], self._halves[padded], whole)
        return Sentences(tokens[tokens > 0], rows.lengths + split.sum(1))

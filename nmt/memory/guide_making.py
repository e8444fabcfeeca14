"""Turns a correction into guides: what search/guides.py needs, and the words to find them by.

`Seite 3. Monitor Type → Page 3. Monitortyp` gives one guide for each sentence. The first has the
word `seite`, the number `3`, and the model's states before the tokens of `Page ⟨a⟩.`
"""

import bisect
import functools
import itertools
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex

from nmt.corpus.convention_learning import ENDINGS
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.pair_encoding import encode_pair
from nmt.corpus.word_alignment import Alignment, align
from nmt.datatypes import Pair, Sentences
from nmt.search.guides import as_states
from nmt.search.rules import Forced, Reader
from nmt.text.format_strings import Syntax
from nmt.text.known_words import LETTER
from nmt.text.languages import UNSPACED
from nmt.text.segmenter import Segmenter
from nmt.tokens import EOS, SLOT_IDS

# Raise this when a pair would give other guides. Stored ones are then made again.
VERSION = 1

DIGITS = re.compile(r"\d+")
_WORD = regex.compile(rf"{LETTER}+|[{UNSPACED}]", regex.V1)
_UNIT = regex.compile(rf"{LETTER}+|\S", regex.V1)
_ENDINGS = "".join(ENDINGS | {".", " "})
_NO_ANCHOR = 1  # No word has this hash.
_SHORT_WORD, _MOST_NOVELTY = 3, 8  # Letters, and nats.
_STEM = 5  # Words that begin with so many letters in common count as one.
_SLOTS = frozenset(SLOT_IDS)
_MOST_TOKENS, _PAIRS_AT_ONCE = 400, 1024


class Guide(NamedTuple):
    """One sentence, as the memory stores it.

    `words` are the source's, as `word_hashes` gives them, and then the names that were translated.
    `wording` is its `wording_hash`, `loss` the model's nats for each token, and `numbers` are those
    of the pair's source. `steps` has an item of `step_type` for each token of the target, and for
    its end.
    """

    words: bytes
    wording: int
    loss: float
    numbers: str
    steps: bytes


def step_type(width: int) -> np.dtype:
    """A token and the state before it. Its `anchor` is a hash of the word that it came from.

    If it continues a word, its `novelty` is the most nats that a token before it in that word cost.
    """
    fields = [("token", "<u2"), ("anchor", "<u4"), ("novelty", "u1"), ("state", "i1", (width,))]
    return np.dtype(fields)


@functools.lru_cache(maxsize=1 << 16)
def _word_hash(word: str) -> int:
    return zlib.crc32(word.casefold()[:_STEM].encode()) & ~3


def word_hashes(text: str) -> list[int]:
    """32 bits for each word, of which the lowest two are 0."""
    return list(map(_word_hash, _WORD.findall(text)))


def split_ending(text: str) -> tuple[str, str]:
    """A text without its final punctuation, and that."""
    body = text.rstrip(_ENDINGS)
    return body, text[len(body) :].strip()


def wording_hash(text: str) -> int:
    """The same for texts that differ only in case, spacing, digits and final punctuation."""
    units = _UNIT.findall(DIGITS.sub("0", split_ending(text)[0]))
    return zlib.crc32(" ".join(units).casefold().encode())


def anchors_of(text: str) -> list[int]:
    """A hash for each word and each other character, and lastly one for how the text ends."""
    return list(map(_word_hash, [*_UNIT.findall(text), "\n" + split_ending(text)[1]]))


def name_hash(word: str) -> int:
    """For a word that the model would copy as a name, and that a person has translated."""
    return _word_hash(word) | 1


class Example(NamedTuple):
    """A sentence of the pair with index `pair`, as the model meets it."""

    pair: int
    source: list[int]
    target: list[int]
    translated_names: list[str]


class _TranslatedNames:
    """Tells the segmenter that what looks like a name is a word, if the target doesn't copy it."""

    def __init__(self, target: str) -> None:
        self._target, self.found = target, list[str]()

    def find_part(self, text: str, syntax: Syntax) -> None:
        return None

    def is_word(self, name: str) -> bool:
        if name not in self._target:
            self.found.append(name)
        return name not in self._target


@dataclass(frozen=True)
class PairReader:
    """One direction of a model, as far as approved pairs need it.

    `weights` names the model's weights. The `model` is built only if there is a pair to read.
    """

    segmenter: Segmenter
    lexicon: Lexicon
    tags: tuple[int, ...]
    as_is: bool
    weights: str
    model: Callable[[], Reader]

    def examples(self, pairs: Sequence[Pair]) -> list[Example]:
        """A pair depends on no other, so a correction that is taken back leaves no trace."""
        examples = []
        for index, (source, target) in enumerate(pairs):
            names = _TranslatedNames(target)
            for ids in encode_pair(self.segmenter, source, target, self.as_is, names):
                if all(0 < len(side) <= _MOST_TOKENS for side in ids):
                    examples.append(Example(index, *ids, names.found))
        return examples

    def sides(self, examples: Sequence[Example]) -> tuple[Sentences, Sentences]:
        sources = Sentences.of([[*self.tags, *example.source] for example in examples])
        return sources, Sentences.of([example.target for example in examples])

    def guides(self, pairs: Sequence[Pair]) -> list[list[Guide]]:
        """Each pair's guides."""
        guides: list[list[Guide]] = [[] for _ in pairs]
        for at in range(0, len(pairs), _PAIRS_AT_ONCE):
            block = self.examples(pairs[at : at + _PAIRS_AT_ONCE])
            if not (examples := list(filter(self._keeps_values, block))):
                continue
            forced = self.model().forced(*self.sides(examples))
            hypotheses = [x.hypothesis for x in forced]
            links = align([x.source for x in examples], hypotheses, self.lexicon, len(self.tags))
            for example, own_steps, alignment in zip(examples, forced, links, strict=True):
                text = self.segmenter.subwords.decode(example.source)
                words = [
                    *word_hashes(text),
                    *dict.fromkeys(map(name_hash, example.translated_names)),
                ]
                numbers = " ".join(DIGITS.findall(pairs[at + example.pair][0]))
                loss = -float(own_steps.log_probs.mean())
                steps = self._steps(example, text, own_steps, alignment)
                guides[at + example.pair].append(
                    Guide(
                        np.array(words, "<u4").tobytes(), wording_hash(text), loss, numbers, steps
                    )
                )
        return guides

    def _steps(self, example: Example, text: str, forced: Forced, links: Alignment) -> bytes:
        """`text` is the source's. Digits must come from a source, so their states never vote."""
        units, (*anchors, ending) = _UNIT.findall(text), anchors_of(text)
        widths = self.segmenter.subwords.widths
        unit_ends = list(itertools.accumulate(map(len, units)))
        token_ends = list(itertools.accumulate(widths[token] for token in example.source))
        origins = [bisect.bisect_left(unit_ends[:-1], token_ends[at]) for at in links.positions]

        # What the lexicon cannot explain is hardly the translation of a word such as `the`. If it
        # were tied to that, one free translation would change all kinds of sentences.
        sources, target = np.array(example.source)[links.positions], np.array(example.target)
        explained = (self.lexicon.chance(sources, target.astype(np.uint32)) > 0) | (
            sources == target
        )
        longest = max(range(len(units)), key=lambda i: len(units[i]), default=0)
        if units and len(units[longest]) > _SHORT_WORD:
            pairs = zip(origins, explained, strict=True)
            origins = [i if ok or len(units[i]) > _SHORT_WORD else longest for i, ok in pairs]

        novelties = np.zeros(len(target) + 1)
        for at in np.flatnonzero(self.segmenter.subwords.continues_word[target[1:]]) + 1:
            novelty = min(_MOST_NOVELTY, max(1, novelties[at - 1], -forced.log_probs[at - 1]))
            novelties[at] = 0 if explained[at] and novelty < _MOST_NOVELTY else novelty

        states = as_states(forced.readouts)
        steps = np.empty(len(states), step_type(states.shape[1]))
        steps["token"], steps["state"] = [*example.target, EOS], states
        steps["novelty"] = np.rint(novelties)
        steps["anchor"] = [*(anchors[i] if units else ending for i in origins), ending]
        steps["anchor"][self._digit_tokens[steps["token"]]] = _NO_ANCHOR
        return steps.tobytes()

    def _keeps_values(self, example: Example) -> bool:
        """`5 kg → 5 kg (11 lb)` and `2 Tage → two days` would mislead for any other number."""
        values = [
            {*DIGITS.findall(self.segmenter.subwords.decode(ids)), *_SLOTS.intersection(ids)}
            for ids in (example.source, example.target)
        ]
        return values[0] == values[1]

    @cached_property
    def _digit_tokens(self) -> np.ndarray:
        subwords = self.segmenter.subwords
        has_digit = np.zeros(len(subwords), bool)
        has_digit[subwords.ids_with("0123456789")] = True
        return has_digit

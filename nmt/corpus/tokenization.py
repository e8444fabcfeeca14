"""Turns a cleaned corpus into what training needs: arrays of token ids, and a lexicon."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nmt.config import TrainingConfig
from nmt.corpus import truecasing
from nmt.corpus.augmentation import SlotTeacher
from nmt.corpus.convention_learning import learn_casing
from nmt.corpus.examples import ExampleMaker, has_no_stop
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.pair_encoding import Encoded
from nmt.corpus.parallel_corpus import ParallelCorpus
from nmt.corpus.phrases import is_short, short_pairs
from nmt.corpus.scratch import SentenceWriter
from nmt.datatypes import Pair, Sentences
from nmt.events import Listener, Working
from nmt.processes import BLOCK, by_blocks
from nmt.text import layout
from nmt.text.known_words import KnownWords
from nmt.text.segmenter import Segmenter
from nmt.text.sentence_splitter import sentences_of
from nmt.text.symbols import normalize

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 200_000, 20_000_000
_LEXICON_PAIRS, _LEXICON_CHOICES, _LEXICON_BLOCKS = 60_000, 24, 10
# The share of pairs that are segmented as text is in use. The rest teach what --as-is needs.
_SEGMENTED, _SEGMENTED_IF_TOKENIZED = 0.8, 0.5
# Training tops a corpus up to these shares of sources with no final stop, and of very short ones.
_WITHOUT_STOP, _SHORT = 0.12, 0.1
_MOST_SHORT_PAIRS = 20_000
_NUMBERING = re.compile(r"(?:\( ?(\d\d?|[a-z]) ?\) +)+")


class TokenizedPairs(NamedTuple):
    """`overlong_rows` are the corpus's pairs that gave no example, for having too many subwords."""

    lexicon: Lexicon
    source: Sentences
    target: Sentences
    overlong_rows: list[int]


def sample_of(corpus: ParallelCorpus, tokenized: bool, among: int = 1) -> list[Pair]:
    """The pairs that the vocabulary, the conventions and the lexicon are learned from.

    The sample is smaller if it is one `among` several.
    """
    sample = corpus.sample(_SAMPLE_PAIRS // among, _SAMPLE_CHARACTERS // among)
    return list(_as_model_sees(sample, tokenized))


def lines_of(sample: list[Pair], tokenized: bool) -> list[str]:
    """Both sides, as the subwords are to be learned from them."""
    if (conventions := learn_casing(sample, None, tokenized)).truecased:
        known, _ = KnownWords.learn(sample, conventions.source_casing)
        sample = truecasing.as_trained(sample, known, conventions)
    return [normalize(side) for pair in sample for side in pair]


class _Block(NamedTuple):
    """The examples of some pairs, and the places of those pairs that gave none."""

    source: Sentences
    target: Sentences
    overlong: list[int]


@dataclass(frozen=True)
class _BlockEncoder:
    """Each block has a seed of its own, so it does not matter which process gets it."""

    maker: ExampleMaker
    teacher: SlotTeacher
    tokenized: bool
    max_length: int
    copies: int
    seed: int

    def __call__(self, number: int, pairs: list[Pair]) -> _Block:
        self.maker.restart(self.seed + (number << 32))
        self.teacher.restart(self.seed + (number << 32))
        examples, overlong = list[Encoded](), []
        for place, pair in enumerate(_as_model_sees(pairs, self.tokenized), number * BLOCK):
            own = [example for _ in range(self.copies) for example in self._examples(pair)]
            examples += own
            if not own:
                overlong.append(place)
        source, target = (Sentences.of([x[side] for x in examples]) for side in (0, 1))
        return _Block(source, target, overlong)

    def _examples(self, pair: Pair) -> list[Encoded]:
        examples = [self.teacher.apply(*example) for example in self.maker.examples(*pair)]
        fit = all(len(side) <= self.max_length for x in examples for side in x)
        return examples if fit else []


@dataclass(frozen=True)
class Tokenizer:
    """Tokenises the text of one direction, into scratch files on the disk of `near`."""

    segmenter: Segmenter
    tokenized: bool
    config: TrainingConfig
    seed: int
    near: Path
    cores: int
    listener: Listener

    def tokenize_pairs(
        self, corpus: ParallelCorpus, sample: list[Pair], copies: int, rehearsed: Sequence[Pair]
    ) -> TokenizedPairs:
        """`copies` of the training pairs, then the `rehearsed` ones, then added short pairs."""
        subwords, rows, overlong_rows = self.segmenter.subwords, corpus.rows(), []
        respell = self.segmenter.conventions.apostrophes.apply
        sample = [(normalize(a), respell(normalize(b))) for a, b in sample[:_LEXICON_PAIRS]]
        lexicon, source_counts = self._learn_lexicon(sample)
        teacher = SlotTeacher(subwords, lexicon, source_counts, self.config.slot_rate)
        maker, longest = self._example_maker(sample), self.config.max_length
        encoder = _BlockEncoder(maker, teacher, self.tokenized, longest, copies, self.seed)
        source, target = (SentenceWriter(self.near, len(subwords)) for _ in range(2))
        for number, block in enumerate(by_blocks(encoder, corpus.pairs(rows), self.cores), 1):
            source.extend(block.source)
            target.extend(block.target)
            overlong_rows += rows[block.overlong].tolist()
            self.listener(Working(min(number * BLOCK, len(rows)), len(rows), "pairs tokenised"))
        old = replace(encoder, copies=1)(len(rows), list(rehearsed))
        phrases = self._short_pairs(sample, len(rows))
        for side, writer in enumerate((source, target)):
            writer.extend(old.target if side else old.source)
            writer.extend(Sentences.of([subwords.encode(pair[side]) for pair in phrases]))
        return TokenizedPairs(lexicon, source.finish(), target.finish(), overlong_rows)

    def tokenize_monolingual(self, text: ParallelCorpus) -> Sentences:
        """Text in the target language, whose lines are paired with themselves, as sentences."""
        subwords, longest = self.segmenter.subwords, self.config.max_length
        lines = (line for line, _ in _as_model_sees(text.pairs(text.rows()), self.tokenized))
        stream: Iterator[str] = map(self.segmenter.conventions.apostrophes.apply, lines)
        if not self.tokenized:
            language = self.segmenter.direction.target
            stream = (x for line in stream for x in sentences_of(line, language))
        writer = SentenceWriter(self.near, len(subwords))
        while block := list(map(normalize, itertools.islice(stream, BLOCK))):
            rows = [row for row in subwords.encode_all(block) if 0 < len(row) <= longest]
            writer.extend(Sentences.of(rows))
        return writer.finish()

    def _learn_lexicon(self, sample: list[Pair]) -> tuple[Lexicon, np.ndarray]:
        """The lexicon, and how often the sample's sources have each subword."""
        segmenter, size = self.segmenter, len(self.segmenter.subwords)
        sides = zip(
            *truecasing.as_trained(sample, segmenter.known, segmenter.conventions), strict=True
        )
        source, target = (Sentences.of(segmenter.subwords.encode_all(side)) for side in sides)
        rows = np.flatnonzero(np.maximum(source.lengths, target.lengths) <= self.config.max_length)
        chosen = source.select(rows), target.select(rows)
        lexicon = Lexicon.learn(*chosen, size, _LEXICON_CHOICES, _LEXICON_BLOCKS)
        return lexicon, source.counts(size)

    def _example_maker(self, sample: list[Pair]) -> ExampleMaker:
        segment_rate, stop_rate = _SEGMENTED_IF_TOKENIZED, 0.0
        if not self.tokenized:
            segment_rate = _SEGMENTED
            stop_rate = _WITHOUT_STOP - np.mean([has_no_stop(source) for source, _ in sample])
        if not self.config.slot_rate:
            segment_rate = 0
        return ExampleMaker(self.segmenter, segment_rate, stop_rate, self.seed)

    def _short_pairs(self, sample: list[Pair], corpus_size: int) -> list[Pair]:
        if self.tokenized:
            return []
        lacking = _SHORT - np.mean([is_short(source) for source, _ in sample])
        count = min(_MOST_SHORT_PAIRS, int(lacking * corpus_size))
        return short_pairs(sample, self.segmenter.subwords, self.segmenter.conventions, count)


def _as_model_sees(pairs: Iterable[Pair], tokenized: bool) -> Iterator[Pair]:
    """Without invisible characters and one-sided numbering. Tokenised text is left as it is."""
    for source, target in pairs:
        shown = (source, target)
        if not tokenized:
            visible_target = _without_numbering(source, layout.visible(target).strip())
            shown = (layout.visible(source).strip(), visible_target)
        yield shown if all(shown) else (source, target)


def _without_numbering(source: str, target: str) -> str:
    """Drop a "(3)" that only the target has, as in a dictionary: a model would learn to count."""
    found = _NUMBERING.match(target)
    if not found or source.startswith("(") or layout.MARKER.match(source):
        return target
    return target if re.search(rf"\({found[1]}\)", source) else target[found.end() :]

"""From cleaned text to what training needs: a vocabulary, a lexicon and arrays of tokens."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmt.config import TrainingConfig
from nmt.corpus.augment import SlotTeacher
from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences, SentenceWriter
from nmt.formats.base import Pair
from nmt.text.subwords import Subwords, vocabulary_size
from nmt.text.words import KnownWords

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 200_000, 20_000_000
_LEXICON_PAIRS, _CHOICES = 60_000, 24
_BLOCK = 4096


@dataclass(frozen=True)
class Tokenized:
    known: KnownWords
    lexicon: Lexicon
    source: Sentences
    target: Sentences


def sample_of(corpus: ParallelCorpus) -> list[Pair]:
    """The pairs that the vocabulary and the lexicon are learned from."""
    return corpus.sample(_SAMPLE_PAIRS, _SAMPLE_CHARACTERS)


def learn_subwords(corpus: ParallelCorpus, sample: list[Pair], most: int | None) -> Subwords:
    size = most or vocabulary_size(int(corpus.sizes[corpus.rows()].sum()))
    return Subwords.learn(list(itertools.chain(*sample)), size, strict=bool(most))


def tokenize(
    corpus: ParallelCorpus, near: Path, subwords: Subwords, config: TrainingConfig, seed: int
) -> Tokenized:
    """Learn from a sample, then tokenise the training pairs in one stream."""
    sample, max_length, slot_rate = sample_of(corpus), config.max_length, config.slot_rate
    known = KnownWords.learn(sample)
    sides = [
        Sentences.of(subwords.encode_all(x)) for x in zip(*sample[:_LEXICON_PAIRS], strict=True)
    ]
    short = np.flatnonzero(np.maximum(sides[0].lengths, sides[1].lengths) <= max_length)
    lexicon = Lexicon.learn(sides[0].select(short), sides[1].select(short), len(subwords), _CHOICES)
    teacher = SlotTeacher(subwords, known, lexicon, sides[0].counts(len(subwords)), seed)
    del sample, sides

    rows = corpus.rows()
    pairs, random = corpus.read(rows), np.random.default_rng(seed)
    # Finding spans is slow, and a hundred thousand pairs teach them well enough.
    span_rate = min(0.5, 100_000 / len(rows)) if slot_rate else 0
    writers = [SentenceWriter(near, len(subwords)) for _ in range(2)]
    while block := list(itertools.islice(pairs, _BLOCK)):
        for i in np.flatnonzero(random.random(len(block)) < span_rate):
            block[i] = teacher.share_spans(*block[i])
        sources, targets = (subwords.encode_all(side) for side in zip(*block, strict=True))
        for i in np.flatnonzero(random.random(len(block)) < slot_rate):
            sources[i], targets[i] = teacher.swap_words(sources[i], targets[i])
        writers[0].extend(sources)
        writers[1].extend(targets)
    source, target = (writer.finish() for writer in writers)
    fits = np.maximum(source.lengths, target.lengths) <= max_length
    corpus.statuses[rows[~fits]] = PairStatus.OVERLONG
    return Tokenized(known, lexicon, source.select(fits), target.select(fits))

"""From cleaned text to what training needs: a vocabulary, a lexicon and arrays of tokens."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmt.corpus.augment import SlotTeacher
from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences, SentenceWriter
from nmt.errors import DataError
from nmt.text.subwords import Subwords, vocabulary_size
from nmt.text.words import KnownWords

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 200_000, 20_000_000
_LEXICON_PAIRS, _CHOICES = 60_000, 24
_BLOCK = 4096


@dataclass(frozen=True)
class Prepared:
    subwords: Subwords
    known: KnownWords
    lexicon: Lexicon
    source: Sentences
    target: Sentences


def prepare(
    corpus: ParallelCorpus,
    near: Path,
    subwords: Subwords | None,
    vocabulary: int | None,
    max_length: int,
    slot_rate: float,
    seed: int,
) -> Prepared:
    """Learn from a sample, then tokenise the training pairs in one stream."""
    sample = corpus.sample(_SAMPLE_PAIRS, _SAMPLE_CHARACTERS)
    if subwords is None:
        size = vocabulary or vocabulary_size(int(corpus.sizes[corpus.rows()].sum()))
        subwords = Subwords.learn(list(itertools.chain(*sample)), size, strict=bool(vocabulary))
    known = KnownWords.learn(sample)
    sides = [
        Sentences.of(subwords.encode_all(x)) for x in zip(*sample[:_LEXICON_PAIRS], strict=True)
    ]
    short = np.flatnonzero(np.maximum(sides[0].lengths, sides[1].lengths) <= max_length)
    if not len(short):
        raise DataError(
            f"Every pair is longer than {max_length} subwords. Put one sentence on each line, "
            "or raise --training.max-length."
        )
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
    return Prepared(subwords, known, lexicon, source.select(fits), target.select(fits))

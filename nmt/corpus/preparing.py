"""From cleaned text to what training needs: a vocabulary, a lexicon and arrays of tokens."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nmt.config import TrainingConfig
from nmt.corpus import truecasing
from nmt.corpus.augment import SlotTeacher
from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.conventions import learn_casing
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.phrases import is_short, short_pairs
from nmt.corpus.store import Sentences, SentenceWriter
from nmt.corpus.teaching import Encoded, PairCutter, has_no_stop, sentences_of
from nmt.formats.base import Pair
from nmt.text import structure
from nmt.text.cutting import Segmenter
from nmt.text.structure import visible
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize
from nmt.text.words import KnownWords

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 200_000, 20_000_000
_LEXICON_PAIRS, _CHOICES = 60_000, 24
_BLOCK = 4096
# The shares of pairs that are cut as text is in use, have no final stop, and are very short.
# A corpus that has enough of the last two gets no more.
_CUT, _CUT_IF_TOKENIZED, _WITHOUT_STOP, _SHORT = 0.8, 0.5, 0.12, 0.1
_MOST_SHORT_PAIRS = 20_000
_NUMBERING = re.compile(r"(?:\( ?(\d\d?|[a-z]) ?\) +)+")


@dataclass(frozen=True)
class Tokenized:
    lexicon: Lexicon
    source: Sentences
    target: Sentences


def _shown(pairs: Iterable[Pair], tokenized: bool) -> Iterator[Pair]:
    """Invisible characters never reach a model, unless it takes its text as it is."""
    for source, target in pairs:
        shown = (source, target)
        if not tokenized:
            shown = (visible(source).strip(), _without_numbering(source, visible(target).strip()))
        yield shown if all(shown) else (source, target)


def _without_numbering(source: str, target: str) -> str:
    """A dictionary numbers its examples on one side, and a model would learn to count on."""
    found = _NUMBERING.match(target)
    if not found or source.startswith("(") or structure.MARKER.match(source):
        return target
    return target if re.search(rf"\({found[1]}\)", source) else target[found.end() :]


def sample_of(corpus: ParallelCorpus, tokenized: bool, among: int = 1) -> list[Pair]:
    """The pairs that the vocabulary, the conventions and the lexicon are learned from."""
    sample = corpus.sample(_SAMPLE_PAIRS // among, _SAMPLE_CHARACTERS // among)
    return list(_shown(sample, tokenized))


def lines_of(sample: list[Pair], tokenized: bool) -> list[str]:
    """Both sides, as the subwords are to be learned from them."""
    if (conventions := learn_casing(sample, None, tokenized)).truecased:
        known, _ = KnownWords.learn(sample, conventions.source_casing)
        sample = truecasing.as_trained(sample, known, conventions)
    return [normalize(side) for pair in sample for side in pair]


def tokenize_text(
    text: ParallelCorpus,
    subwords: Subwords,
    language: str | None,
    tokenized: bool,
    most: int,
    near: Path,
) -> Sentences:
    """Monolingual text, whose lines are paired with themselves, as sentences of `most` subwords."""
    lines = (line for line, _ in _shown(text.read(text.rows()), tokenized))
    stream = (x for line in lines for x in ([line] if tokenized else sentences_of(line, language)))
    writer = SentenceWriter(near, len(subwords))
    while block := list(map(normalize, itertools.islice(stream, _BLOCK))):
        writer.extend(row for row in subwords.encode_all(block) if 0 < len(row) <= most)
    return writer.finish()


def tokenize(
    corpus: ParallelCorpus,
    sample: list[Pair],
    segmenter: Segmenter,
    target_lang: str | None,
    tokenized: bool,
    config: TrainingConfig,
    seed: int,
    near: Path,
    copies: int,
    rehearsed: Sequence[Pair],
) -> Tokenized:
    """Tokenise `copies` of the training pairs in one stream, then the `rehearsed` ones, and add
    the short inputs that they lack.
    """
    subwords, rows = segmenter.subwords, corpus.rows()
    plain = [(normalize(a), normalize(b)) for a, b in sample[:_LEXICON_PAIRS]]
    cased = truecasing.as_trained(plain, segmenter.known, segmenter.conventions)
    sides = [Sentences.of(subwords.encode_all(side)) for side in zip(*cased, strict=True)]
    fit = np.flatnonzero(np.maximum(sides[0].lengths, sides[1].lengths) <= config.max_length)
    lexicon = Lexicon.learn(sides[0].select(fit), sides[1].select(fit), len(subwords), _CHOICES)
    teacher = SlotTeacher(subwords, lexicon, sides[0].counts(len(subwords)), config.slot_rate, seed)

    cut_rate, stop_rate, phrases = _CUT_IF_TOKENIZED, 0.0, []
    if not tokenized:
        cut_rate = _CUT
        stop_rate = _WITHOUT_STOP - np.mean([has_no_stop(source) for source, _ in plain])
        lacking = _SHORT - np.mean([is_short(source) for source, _ in plain])
        count = min(_MOST_SHORT_PAIRS, int(lacking * len(rows)))
        phrases = short_pairs(plain, subwords, segmenter.conventions, count)
    cutter = PairCutter(segmenter, target_lang, cut_rate * bool(config.slot_rate), stop_rate, seed)
    del plain, cased, sides

    def fitting(pair: Pair) -> list[Encoded]:
        own = [teacher.apply(*example) for example in cutter.examples(*pair)]
        return own if all(len(side) <= config.max_length for x in own for side in x) else []

    def examples() -> Iterator[Encoded]:
        for row, pair in zip(rows, _shown(corpus.read(rows), tokenized), strict=True):
            own = [example for _ in range(copies) for example in fitting(pair)]
            if not own:
                corpus.statuses[row] = PairStatus.OVERLONG
            yield from own
        for pair in _shown(rehearsed, tokenized):
            yield from fitting(pair)
        for pair in phrases:
            yield subwords.encode(pair[0]), subwords.encode(pair[1])

    writers, stream = [SentenceWriter(near, len(subwords)) for _ in range(2)], examples()
    while block := list(itertools.islice(stream, _BLOCK)):
        for writer, side in zip(writers, zip(*block, strict=True), strict=True):
            writer.extend(side)
    return Tokenized(lexicon, writers[0].finish(), writers[1].finish())

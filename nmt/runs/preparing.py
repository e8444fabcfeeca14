"""The second stage: learn all of a translator but its weights, and tokenise its examples."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus import conventions as learning
from nmt.corpus import preparing
from nmt.corpus.cleaning import ParallelCorpus
from nmt.corpus.store import Sentences
from nmt.events import Listener, Note
from nmt.formats.delimited import tsv_lines
from nmt.output import replacing, writing
from nmt.runs.reading import Splits
from nmt.runs.request import TrainRequest
from nmt.search.confidence import Calibration
from nmt.store.run import LEFT_OUT, Run
from nmt.store.translation import CorpusStatistics, TranslationModel
from nmt.text.cutting import Segmenter
from nmt.text.subwords import Subwords
from nmt.text.symbols import EOS


@dataclass(frozen=True)
class Prepared:
    """`model` has no weights yet. The examples were made from this many `pairs`."""

    model: TranslationModel
    source: Sentences
    target: Sentences
    pairs: int


def prepare(
    request: TrainRequest, splits: Splits, subwords: Subwords, shape: ModelConfig
) -> Prepared:
    """A model that is trained further keeps what the first one knew."""
    init, corpus, training = request.init, splits.corpus, request.training
    source_lang = splits.source_lang or (init.source_lang if init else None)
    target_lang = splits.target_lang or (init.target_lang if init else None)
    inherited = (init.known, init.conventions) if init and splits.earlier else None
    sample = preparing.sample_of(corpus, request.tokenized)
    known, conventions = learning.learn_from(
        sample, subwords.alphabet, inherited, request.tokenized
    )
    segmenter = Segmenter(subwords, known, conventions, source_lang, training.max_length)
    settings = (request.tokenized, training, request.budget.seed, request.out)
    mix = (splits.rehearsal.copies, splits.rehearsal.pairs)
    with writing(request.out):
        data = preparing.tokenize(corpus, sample, segmenter, target_lang, *settings, *mix)

    lexicon, counts = data.lexicon, data.target.counts(len(subwords))
    counts[EOS] = len(data.target)
    # A model drops words from sentences that are longer than nearly all those that it has seen.
    longest = max(16, int(1.2 * np.quantile(data.source.lengths, 0.999)))
    ratio = float(data.target.lengths.sum() / data.source.lengths.sum())
    if init:
        lexicon = init.lexicon | lexicon
        counts += init.counts * counts.sum() // init.counts.sum()
        longest = max(longest, init.statistics.longest)
    pairs = len(corpus.rows())
    model = TranslationModel(
        config=replace(shape.filled(size=default_size(pairs, shape)), vocabulary=len(subwords)),
        statistics=CorpusStatistics(longest, ratio, request.tokenized),
        source_lang=source_lang,
        target_lang=target_lang,
        subwords=subwords,
        known=known,
        conventions=conventions,
        lexicon=lexicon,
        counts=counts,
        weights={},
        ranking=init.ranking if init and splits.earlier else None,
        calibration=init.calibration if init and splits.earlier else Calibration(),
    )
    return Prepared(model, data.source, data.target, pairs)


def default_size(pairs: int, shape: ModelConfig) -> int:
    """A width that two directions and the attention heads can share."""
    size = 256 if pairs <= 300_000 else 384 if pairs <= 1_500_000 else 512
    return math.ceil(size / (2 * shape.heads)) * 2 * shape.heads


def list_left_out(corpus: ParallelCorpus, run: Run, listener: Listener) -> None:
    if counts := corpus.left_out():
        with replacing(run.path / LEFT_OUT) as file:
            file.write(b"file\tline\treason\tsource\ttarget\n")
            file.writelines(line.encode() for line in tsv_lines(corpus.left_out_rows()))
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
        listener(Note(f"Left out: {reasons}. They are listed in {run.path / LEFT_OUT}."))

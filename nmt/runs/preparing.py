"""The second stage: learn all of a translator but its weights, and tokenise its examples."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus import conventions as learning
from nmt.corpus import preparing
from nmt.corpus.alignment import MOST_WRONG, find_misaligned
from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.mixture import Examples
from nmt.corpus.store import Sentences
from nmt.events import Note
from nmt.formats.delimited import tsv_lines
from nmt.output import replacing, writing
from nmt.runs.request import TrainRequest
from nmt.runs.splitting import Splits, titled
from nmt.search.confidence import Calibration
from nmt.store.run import LEFT_OUT, Run
from nmt.store.translation import CorpusStatistics, TranslationModel
from nmt.text import tags
from nmt.text.cutting import Segmenter
from nmt.text.subwords import Subwords
from nmt.text.symbols import EOS


@dataclass(frozen=True)
class Prepared:
    """One direction. Its `model` has no weights yet."""

    model: TranslationModel
    examples: Examples
    monolingual: Sentences | None


def leave_out_misaligned(splits: Sequence[Splits], subwords: Subwords) -> Iterator[Note]:
    for own in (own for own in splits if not own.is_reverse):
        share, rows = find_misaligned(own.corpus, subwords)
        own.corpus.statuses[rows] = PairStatus.MISALIGNED
        if share > MOST_WRONG:
            text = (
                "Most pairs look no more like translations than two sentences taken at random. "
                "Check that each line has its translation beside it."
            )
        elif rows:
            text = (
                f"About {share:.0%} of the pairs seem not to be translations. The plainest cases "
                "are left out, unless you give --training.no-check-alignment."
            )
        else:
            continue
        yield titled(Note(text, warning=not rows), own.direction, len(splits) > 1)


def prepare(
    request: TrainRequest, splits: Sequence[Splits], subwords: Subwords, shape: ModelConfig
) -> list[Prepared]:
    with writing(request.out):
        each = [_direction(request, own, subwords, len(splits)) for own in splits]
    pairs = sum(len(own.corpus.rows()) for own in splits if not own.is_reverse)
    config = replace(
        shape.filled(size=default_size(pairs, request.budget.minutes, shape)),
        vocabulary=len(subwords),
    )
    return [replace(own, model=replace(own.model, config=config)) for own in each]


def _direction(request: TrainRequest, splits: Splits, subwords: Subwords, among: int) -> Prepared:
    """A model that is trained further keeps what the first one knew of this direction."""
    corpus, training, (source_lang, target_lang) = splits.corpus, request.training, splits.direction
    first = splits.earlier.model.extended(subwords) if splits.earlier else None
    inherited = (first.known, first.conventions) if first else None
    sample = preparing.sample_of(corpus, request.tokenized)
    known, conventions = learning.learn_from(
        sample, subwords.alphabet, inherited, request.tokenized
    )
    segmenter = Segmenter(subwords, known, conventions, source_lang, training.max_length)
    settings = (request.tokenized, training, request.budget.seed, request.out)
    mix = (splits.rehearsal.copies, splits.rehearsal.pairs)
    data = preparing.tokenize(corpus, sample, segmenter, target_lang, *settings, *mix)

    lexicon, counts = data.lexicon, data.target.counts(len(subwords))
    counts[EOS] = len(data.target)
    # A model drops words from sentences that are longer than nearly all those that it has seen.
    longest = max(16, int(1.2 * np.quantile(data.source.lengths, 0.999)))
    ratio = float(data.target.lengths.sum() / data.source.lengths.sum())
    if first:
        lexicon = first.lexicon | lexicon
        counts += first.counts * counts.sum() // first.counts.sum()
        longest = max(longest, first.statistics.longest)
    text = None
    if splits.monolingual:
        limits = (request.tokenized, training.max_length, request.out)
        text = preparing.tokenize_text(splits.monolingual, subwords, target_lang, *limits)
        counts = np.maximum(counts, text.counts(len(subwords)) > 0)
    model = TranslationModel(
        config=request.model,
        statistics=CorpusStatistics(longest, ratio, request.tokenized),
        source_lang=source_lang,
        target_lang=target_lang,
        subwords=subwords,
        known=known,
        conventions=conventions,
        lexicon=lexicon,
        counts=counts,
        weights={},
        ranking=first.ranking if first else None,
        part_length=first.part_length if first else None,
        calibration=first.calibration if first else Calibration(),
        tags=tags.for_target(subwords, target_lang),
        one_of_several=among > 1,
    )
    return Prepared(model, Examples(data.source, data.target, model.tags), text or None)


def default_size(pairs: int, minutes: float | None, shape: ModelConfig) -> int:
    """A width that two directions and the attention heads can share."""
    size = 256 if pairs <= 300_000 else 384 if pairs <= 1_500_000 else 512
    if minutes and minutes < 2:  # A narrow model gets through more text, and learns more.
        size = 128
    return math.ceil(size / (2 * shape.heads)) * 2 * shape.heads


def list_left_out(corpora: Sequence[ParallelCorpus], run: Run) -> str | None:
    """Gives what to tell the user, if anything was left out."""
    if not (counts := left_out(corpora)):
        return None
    with replacing(run.path / LEFT_OUT) as file:
        file.write(b"file\tline\treason\tsource\ttarget\n")
        for corpus in corpora:
            file.writelines(line.encode() for line in tsv_lines(corpus.left_out_rows()))
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    return f"Left out: {reasons}. They are listed in {run.path / LEFT_OUT}."


def left_out(corpora: Sequence[ParallelCorpus]) -> dict[str, int]:
    return dict(sum((Counter(corpus.left_out()) for corpus in corpora), Counter()))

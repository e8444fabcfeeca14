"""The prepare stage: learns all of a translator but its weights, and tokenises its examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus import convention_learning, tokenization
from nmt.corpus.misalignment import MOST_WRONG, find_misaligned
from nmt.corpus.mixture import JOINED_LENGTHS, Examples
from nmt.corpus.parallel_corpus import PairStatus, ParallelCorpus
from nmt.datatypes import Sentences
from nmt.events import Listener, Note
from nmt.output import writing
from nmt.runs.request import TranslatorRequest
from nmt.runs.sizing import default_size
from nmt.runs.splits import DirectionData, titled, with_corpora
from nmt.store.translation_model import CorpusStatistics, DirectionProfile, ModelDefinition
from nmt.text import language_tags
from nmt.text.segmenter import Segmenter
from nmt.text.subwords import Subwords
from nmt.tokens import EOS


@dataclass(frozen=True)
class Prepared:
    """What training needs. Each list has an item for each of the model's directions."""

    definition: ModelDefinition
    data: list[DirectionData]
    examples: list[Examples]
    monolingual: list[Sentences | None]


class _PreparedDirection(NamedTuple):
    profile: DirectionProfile
    corpus: ParallelCorpus  # Without the pairs that turned out to have too many subwords.
    examples: Examples
    monolingual: Sentences | None


def prepare(
    request: TranslatorRequest,
    data: Sequence[DirectionData],
    subwords: Subwords,
    config: ModelConfig,
    cores: int | None,
    listener: Listener,
) -> Prepared:
    """`cores` are those that will train, unless a GPU will."""
    if request.training.check_alignment:
        data = with_corpora(data, [_without_misaligned(x, data, subwords, listener) for x in data])
    with writing(request.out):
        prepared = [_prepare_direction(request, part, subwords, listener) for part in data]
    data = with_corpora(data, [x.corpus for x in prepared])
    pairs = sum(len(part.corpus.rows()) for part in data if not part.is_reverse)
    config = config.filled(size=default_size(pairs, request.budget.minutes, cores, config))
    config = replace(config, vocabulary=len(subwords))
    definition = ModelDefinition(config, subwords, tuple(x.profile for x in prepared))
    return Prepared(
        definition, data, [x.examples for x in prepared], [x.monolingual for x in prepared]
    )


def _without_misaligned(
    part: DirectionData, data: Sequence[DirectionData], subwords: Subwords, listener: Listener
) -> ParallelCorpus:
    if part.is_reverse:  # It has the same pairs as the direction before it.
        return part.corpus
    share, rows = find_misaligned(part.corpus, subwords)
    if share > MOST_WRONG:
        text = (
            "Most pairs look no more like translations than two sentences taken at random. "
            "Check that each line has its translation beside it."
        )
        listener(titled(Note(text, warning=True), part.direction, data))
    elif rows:
        text = (
            f"About {share:.0%} of the pairs seem not to be translations. The plainest cases "
            "are left out, unless you give --training.no-check-alignment."
        )
        listener(titled(Note(text), part.direction, data))
    return part.corpus.with_status(rows, PairStatus.MISALIGNED)


def _prepare_direction(
    request: TranslatorRequest, part: DirectionData, subwords: Subwords, listener: Listener
) -> _PreparedDirection:
    training = request.training
    first = part.first_model and part.first_model.profile.with_vocabulary_size(len(subwords))
    inherited = (first.known, first.conventions) if first else None
    sample = tokenization.sample_of(part.corpus, request.tokenized)
    known, conventions = convention_learning.learn_from(
        sample, subwords.alphabet, inherited, request.tokenized
    )
    segmenter = Segmenter(subwords, known, conventions, part.direction, training.max_length)
    seed, cores = request.budget.seed, request.machine.cores
    tokenizer = tokenization.Tokenizer(
        segmenter, request.tokenized, training, seed, request.out, cores, listener
    )
    tokens = tokenizer.tokenize_pairs(
        part.corpus, sample, part.rehearsal.copies, part.rehearsal.pairs
    )

    counts = tokens.target.counts(len(subwords))
    counts[EOS] = len(tokens.target)
    # A model drops words from sentences that are longer than nearly all those that it has seen.
    longest = max(16, int(1.2 * np.quantile(tokens.source.lengths, 0.999)))
    longest = max(longest, JOINED_LENGTHS.stop) if training.join_rate != 0 else longest
    length_ratio = float(tokens.target.lengths.sum() / tokens.source.lengths.sum())
    statistics = CorpusStatistics(longest, length_ratio, request.tokenized)
    tags = language_tags.for_target(subwords, part.direction.target)
    profile = DirectionProfile(
        part.direction, statistics, known, conventions, tokens.lexicon, counts, tags
    )
    if first:
        profile = _inheriting(profile, first)
    text = None
    if part.monolingual:  # Its tokens will be targets too, so the search must allow them.
        text = tokenizer.tokenize_monolingual(part.monolingual)
        profile = replace(
            profile, counts=np.maximum(profile.counts, text.counts(len(subwords)) > 0)
        )
    corpus = part.corpus.with_status(tokens.overlong_rows, PairStatus.OVERLONG)
    return _PreparedDirection(
        profile, corpus, Examples(tokens.source, tokens.target, tags), text or None
    )


def _inheriting(profile: DirectionProfile, first: DirectionProfile) -> DirectionProfile:
    """A fine-tuned model keeps what the first one knew of this direction."""
    longest = max(profile.statistics.longest, first.statistics.longest)
    return replace(
        profile,
        statistics=replace(profile.statistics, longest=longest),
        lexicon=first.lexicon | profile.lexicon,
        counts=profile.counts + first.counts * profile.counts.sum() // first.counts.sum(),
        calibration=first.calibration,
        ranking=first.ranking,
    )

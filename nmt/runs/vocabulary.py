"""A run's subwords. They belong to its first stage, because limits are counted in them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmt.corpus import preparing
from nmt.errors import DataError
from nmt.formats.base import Pair
from nmt.inference.evaluation import refuse_overlong
from nmt.runs.request import TrainRequest
from nmt.runs.splitting import Splits
from nmt.text import tags
from nmt.text.subwords import Subwords, vocabulary_size

_MOST_SUBWORDS = 2**16 - 1  # A lexicon keeps them in 16 bits.
_TEXT_EACH = 250


def choose_subwords(
    request: TrainRequest, splits: Sequence[Splits], resumed: Subwords | None
) -> Subwords:
    given = [own for own in splits if not own.is_reverse]
    samples = [preparing.sample_of(own.corpus, request.tokenized, len(given)) for own in given]
    subwords = resumed or _with_tags(_learned(request, given, samples), splits)
    if len(subwords) > _MOST_SUBWORDS:
        raise DataError("The first model's vocabulary has no room for more. Leave --init out.")
    most = request.training.max_length
    for sample in samples:
        if not any(max(map(len, subwords.encode_all(pair))) <= most for pair in sample[:10_000]):
            raise DataError(
                f"Every pair is longer than {most} subwords. Put one sentence on each line, "
                "or raise --training.max-length."
            )
    refuse_overlong((entry for own in given for entry in own.valid + own.test), subwords)
    return subwords


def _learned(
    request: TrainRequest, given: Sequence[Splits], samples: Sequence[list[Pair]]
) -> Subwords:
    """A first model's subwords stay, and gain those for the characters that new languages bring."""
    new = [(own, x) for own, x in zip(given, samples, strict=True) if not own.earlier]
    if not new:
        return request.init[0].subwords
    lines = [line for _, sample in new for line in preparing.lines_of(sample, request.tokenized)]
    characters = sum(int(own.corpus.sizes[own.corpus.rows()].sum()) for own, _ in new)
    if request.init:
        learned = Subwords.learn(lines, vocabulary_size(characters))
        return request.init[0].subwords.with_characters_of(learned)
    most = request.model.vocabulary
    # Several corpora side by side have many rare words, whatever their languages are like.
    usual = default_vocabulary(lines, characters) if len(new) == 1 else vocabulary_size(characters)
    return Subwords.learn(lines, most or usual, strict=bool(most))


def default_vocabulary(lines: Sequence[str], characters: int) -> int:
    """For a corpus of so many characters, of which `lines` are a sample.

    Where many words come only once, longer subwords do better, as they share their spelling in
    training. Each still needs some text to learn from.
    """
    counts = Counter(word for line in lines for word in line.split())
    once = sum(count == 1 for count in counts.values()) / max(1, counts.total())
    larger = vocabulary_size(characters, float(np.interp(once, (0.035, 0.07), (1, 2.5))))
    return max(vocabulary_size(characters), min(larger, round(characters // _TEXT_EACH, -2)))


def _with_tags(subwords: Subwords, splits: Sequence[Splits]) -> Subwords:
    wanted = tags.needed(subwords, [own.direction.target for own in splits])
    for own in (own for own in splits if own.monolingual):
        wanted.append(tags.MADE_UP)
        if own.direction.turned() not in [x.direction for x in splits if x is not own]:
            wanted.append(tags.back_to(own.direction.source))
    return subwords.with_tags(wanted)

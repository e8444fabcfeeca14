"""Chooses a run's subwords. Limits are counted in them, so this comes before the folder is made."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmt.corpus import tokenization
from nmt.datatypes import Pair
from nmt.errors import DataError
from nmt.inference.evaluation import refuse_overlong
from nmt.runs.request import TranslatorRequest
from nmt.runs.splits import DirectionData
from nmt.text import language_tags
from nmt.text.subwords import Subwords, vocabulary_size

_MOST_SUBWORDS = 2**16 - 1  # A lexicon stores their ids in 16 bits.
# A vocabulary grows past the usual size only while each subword has so many characters of text.
_CHARACTERS_PER_SUBWORD = 250


def choose_subwords(
    request: TranslatorRequest, data: Sequence[DirectionData], resumed: Subwords | None
) -> Subwords:
    """The subwords of the run that is `resumed`, or else new ones. Overlong data is refused."""
    given = [part for part in data if not part.is_reverse]
    samples = [tokenization.sample_of(x.corpus, request.tokenized, len(given)) for x in given]
    subwords = resumed or _with_tags(_learned(request, given, samples), data)
    if len(subwords) > _MOST_SUBWORDS:
        raise DataError("The first model's vocabulary has no room for more. Leave --init out.")
    limit = request.training.max_length
    for sample in samples:
        if not any(max(map(len, subwords.encode_all(pair))) <= limit for pair in sample[:10_000]):
            raise DataError(
                f"Every pair is longer than {limit} subwords. Put one sentence on each line, "
                "or raise --training.max-length."
            )
    refuse_overlong((entry for part in given for entry in part.valid + part.test), subwords)
    return subwords


def _learned(
    request: TranslatorRequest, given: Sequence[DirectionData], samples: Sequence[list[Pair]]
) -> Subwords:
    """With --init, its subwords stay, and gain those for characters that new languages bring."""
    new = [(part, x) for part, x in zip(given, samples, strict=True) if not part.first_model]
    if request.init and not new:
        return request.init.subwords
    lines = [line for _, sample in new for line in tokenization.lines_of(sample, request.tokenized)]
    characters = sum(part.corpus.characters() for part, _ in new)
    if request.init:
        learned = Subwords.learn(lines, vocabulary_size(characters))
        return request.init.subwords.with_characters_of(learned)
    wanted = request.model.vocabulary
    # Several corpora side by side have many rare words, whatever their languages are like.
    usual = default_vocabulary(lines, characters) if len(new) == 1 else vocabulary_size(characters)
    return Subwords.learn(
        lines, wanted or usual, strict=bool(wanted), joiners=not request.tokenized
    )


def default_vocabulary(lines: Sequence[str], characters: int) -> int:
    """The number of subwords for a corpus of so many characters, of which `lines` are a sample.

    It rises to 2.5 times the usual size as the words that occur only once go from 3.5% to 7% of the
    text. With shared spelling, such a corpus does better with longer subwords.
    """
    counts = Counter(word for line in lines for word in line.split())
    once = sum(count == 1 for count in counts.values()) / max(1, counts.total())
    larger = vocabulary_size(characters, float(np.interp(once, (0.035, 0.07), (1, 2.5))))
    supported = round(characters // _CHARACTERS_PER_SUBWORD, -2)
    return max(vocabulary_size(characters), min(larger, supported))


def _with_tags(subwords: Subwords, data: Sequence[DirectionData]) -> Subwords:
    """Add the tags for several target languages, and those for back-translation."""
    tags = language_tags.needed(subwords, [part.direction.target for part in data])
    for part in (part for part in data if part.monolingual):
        tags.append(language_tags.SYNTHETIC)
        if part.direction.reversed() not in [x.direction for x in data if x is not part]:
            tags.append(language_tags.back_to(part.direction.source))
    return subwords.with_tags(tags)

"""Learning from text that has no translation (Sennrich et al., 2016).

The network that is being trained translates a batch of the text into the source language, and then
learns to give the text back. Sources are made afresh for each batch, so they improve with the
model, only the text that is used is translated, and a checkpoint needs none of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.corpus.mixture import Examples, Mixture
from nmt.datatypes import Sentences
from nmt.search.rules import Search
from nmt.store.translation_model import DirectionProfile, ModelDefinition
from nmt.text import language_tags
from nmt.text.subwords import Subwords
from nmt.tokens import EOS

# Shares of the run. Before the first, the model cannot translate yet. After the second, it settles
# on real pairs.
_BEGIN, _END = 0.35, 0.9
# The most batches of synthetic pairs for each batch of their direction's real ones.
_MOST_SYNTHETIC = 0.5
# The same for a reverse direction that only serves to back-translate: before _BEGIN, and after.
_REVERSE_AT_FIRST, _REVERSE_THEN = 1.0, 0.25
_LEXICON_PAIRS = 60_000


@dataclass(frozen=True)
class Monolingual:
    """Target-language `text` for the direction whose `real` examples these are.

    `reverse` is the direction that back-translates it. If the finished model won't offer that
    direction, it is trained only for this purpose, on `reverse_examples`.
    """

    text: Sentences
    real: Examples
    reverse: DirectionProfile
    reverse_examples: Examples | None = None

    @classmethod
    def of(
        cls, text: Sentences, real: Examples, profile: DirectionProfile, definition: ModelDefinition
    ) -> Self:
        for other in definition.profiles:
            if other is not profile and other.direction == profile.direction.reversed():
                return cls(text, real, other)
        subwords, statistics = definition.subwords, profile.statistics
        tags = (subwords.tags[language_tags.back_to(profile.direction.source)],)
        rows = np.random.default_rng(0).permutation(len(real.source))[:_LEXICON_PAIRS]
        sides = (real.target.select(rows), real.source.select(rows))
        counts = real.source.counts(len(subwords))
        counts[EOS] = len(real.source)
        reverse = replace(
            profile,
            statistics=replace(statistics, length_ratio=1 / statistics.length_ratio),
            lexicon=Lexicon.learn(*sides, len(subwords), profile.lexicon.targets.shape[1]),
            counts=counts,
            tags=tags,
        )
        return cls(text, real, reverse, Examples(real.target, real.source, tags))

    @property
    def tokens(self) -> int:
        """The target tokens of synthetic pairs in an epoch."""
        available = int(self.text.lengths.sum()) + len(self.text)
        return round(min(available, _MOST_SYNTHETIC * self.real.tokens))


class BackTranslation:
    """The further streams of batches in a run with monolingual text.

    There is one of synthetic pairs for each text, and then perhaps one of reversed real pairs.
    """

    def __init__(
        self,
        texts: Sequence[Monolingual],
        subwords: Subwords,
        search_of: Callable[[DirectionProfile], Search],
        batch_tokens: int,
        seed: int,
    ) -> None:
        self._texts, self._subwords, self._search_of = texts, subwords, search_of
        reverse = [text.reverse_examples for text in texts if text.reverse_examples]
        self._reverse_tokens = sum(examples.tokens for examples in reverse)
        self._streams = [Mixture([Examples(x.text, x.text)], batch_tokens, seed) for x in texts]
        if reverse:
            self._streams.append(Mixture(reverse, batch_tokens, seed))

    def __len__(self) -> int:
        return len(self._streams)

    def weights(self, fraction: float) -> list[float]:
        """Each stream's tokens for one epoch of real pairs, at this point of the run."""
        active = _BEGIN <= fraction < _END
        reverse = _REVERSE_AT_FIRST if fraction < _BEGIN else _REVERSE_THEN if active else 0.0
        weights = [text.tokens if active else 0.0 for text in self._texts]
        return [*weights, reverse * self._reverse_tokens][: len(self)]

    def batch(self, stream: int, index: int) -> tuple[Sentences, Sentences]:
        """The sources and targets of a stream's batch."""
        sources, targets = self._streams[stream][index]
        if stream == len(self._texts):
            return sources, targets
        text = self._texts[stream]
        tags = [self._subwords.tags[language_tags.SYNTHETIC], *text.real.tags]
        tagged = [[*text.reverse.tags, *tokens] for tokens in targets.rows()]
        found = self._search_of(text.reverse)(tagged, 1, 1)
        return Sentences.of([tags + (x[0].tokens if x else []) for x in found]), targets

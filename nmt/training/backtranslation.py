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
from nmt.corpus.store import Sentences
from nmt.search.rules import Search
from nmt.store.translation import TranslationModel
from nmt.text import tags
from nmt.text.symbols import EOS

# Shares of the run. Before the first, the model cannot translate yet. After the second, it settles
# on real pairs.
_BEGIN, _END = 0.35, 0.9
# Batches of made-up pairs for each batch of their direction's real ones, at most.
_MOST_MADE_UP = 0.5
# The same for a reverse direction that only serves to back-translate: at first, and then.
_REVERSE_AT_FIRST, _REVERSE_THEN = 1.0, 0.25
_LEXICON_PAIRS = 60_000


@dataclass(frozen=True)
class Monolingual:
    """Text for one direction, whose `real` examples these are, and the `reverse` that reads it.

    Where the model won't offer that reverse, `taught` are its examples.
    """

    text: Sentences
    real: Examples
    reverse: TranslationModel
    taught: Examples | None = None

    @classmethod
    def of(
        cls,
        text: Sentences,
        real: Examples,
        model: TranslationModel,
        models: Sequence[TranslationModel],
    ) -> Self:
        for other in models:
            if other is not model and other.direction == model.direction.turned():
                return cls(text, real, other)
        size, back = len(model.subwords), (model.subwords.tags[tags.back_to(model.source_lang)],)
        rows = np.random.default_rng(0).permutation(len(real.source))[:_LEXICON_PAIRS]
        sides = (real.target.select(rows), real.source.select(rows))
        counts = real.source.counts(size)
        counts[EOS] = len(real.source)
        reverse = replace(
            model,
            statistics=replace(model.statistics, length_ratio=1 / model.statistics.length_ratio),
            lexicon=Lexicon.learn(*sides, size, model.lexicon.targets.shape[1]),
            counts=counts,
            tags=back,
        )
        return cls(text, real, reverse, Examples(real.target, real.source, back))

    @property
    def tokens(self) -> int:
        """How many an epoch has, of made-up pairs."""
        own = int(self.text.lengths.sum()) + len(self.text)
        return round(min(own, _MOST_MADE_UP * self.real.tokens))


class BackTranslation:
    """The further batches of a run with monolingual text: made-up pairs, and reverse ones."""

    def __init__(
        self,
        texts: Sequence[Monolingual],
        search_of: Callable[[TranslationModel], Search],
        batch_tokens: int,
        seed: int,
    ) -> None:
        self._texts, self._search_of = texts, search_of
        taught = [own.taught for own in texts if own.taught]
        self._taught_tokens = sum(own.tokens for own in taught)
        self._streams = [Mixture([Examples(x.text, x.text)], batch_tokens, seed) for x in texts]
        self._streams += [Mixture(taught, batch_tokens, seed)] if taught else []

    def __len__(self) -> int:
        """How many streams of batches there are."""
        return len(self._streams)

    def weights(self, fraction: float) -> list[float]:
        """Each stream's tokens, for one epoch of real pairs, at this point of the run."""
        active = _BEGIN <= fraction < _END
        reverse = _REVERSE_AT_FIRST if fraction < _BEGIN else _REVERSE_THEN * active
        weights = [own.tokens * active for own in self._texts] + [reverse * self._taught_tokens]
        return weights[: len(self)]

    def batch(self, stream: int, index: int) -> tuple[Sentences, Sentences]:
        given, wanted = self._streams[stream][index]
        if stream == len(self._texts):
            return given, wanted
        own = self._texts[stream]
        before = [own.reverse.subwords.tags[tags.MADE_UP], *own.real.tags]
        found = self._search_of(own.reverse)([[*own.reverse.tags, *x] for x in given.rows()], 1, 1)
        return Sentences.of([before + (x[0].tokens if x else []) for x in found]), wanted

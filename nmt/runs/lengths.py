"""Where a direction's translations come out too short or too long, validation mends that."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nmt.events import Listener, Note
from nmt.formats.base import Entry
from nmt.inference import searches
from nmt.inference.translator import Translator
from nmt.metrics.scores import bleu, chrf, tokenizer_for
from nmt.search.ranking import Ranking, characters
from nmt.search.rules import Hypothesis, Search
from nmt.store.translation import TranslationModel
from nmt.text.cutting import CutOptions

_FEWEST_PAIRS, _MOST_PAIRS, _MOST_OF_SEVERAL = 200, 2500, 400
# Shares of the references' length.
_VERY_SHORT, _SHORT, _LONG = 0.93, 0.97, 1.1
# A model that has read only short sentences ends early. Then it is given parts of so many subwords.
_PARTS, _SHORT_ENOUGH_FOR_PARTS = (24, 16, 11, 8), 0.88
# Each is a reward for as many characters as a subword has on average.
_REWARDS = (0.3, 0.7, 1.1, 1.6, 2.4, 3.5)
_COVERAGE = 1.5
# A label that says a word twice is mostly wrong, where a long sentence has to.
_REPEATED = (1.0, -1.0)
_PAST_THE_PEAK = 0.1
# Ranking needs more of the beam, which takes time. That is worth a small gain in chrF + BLEU only
# where the length is far off.
_SMALL_GAIN, _LARGE_GAIN = 0.5, 2.5
_BEAM = 5


class _Trial(NamedTuple):
    model: TranslationModel
    chrf: float
    bleu: float
    share: float

    @property
    def merit(self) -> float:
        """chrF alone would reward any extra word, so BLEU counts as much, and padding costs."""
        return (self.chrf + self.bleu) * _LONG / max(self.share, _LONG)


@dataclass(frozen=True)
class _Judge:
    sources: Sequence[str]
    references: Sequence[str]

    def trial(self, model: TranslationModel, search: Search) -> _Trial:
        """`search` puts the model's tags before each source itself."""
        tokenized, references = model.statistics.tokenized, self.references
        pipeline = searches.pipeline(replace(model, tags=()), search)
        outputs = [x.text for (x,) in pipeline.run(self.sources, _BEAM, 1, CutOptions(tokenized))]
        tokenize = "none" if tokenized else tokenizer_for(model.target_lang, references)
        share = sum(map(len, outputs)) / sum(map(len, references))
        return _Trial(model, chrf(outputs, references), bleu(outputs, references, tokenize), share)

    def peak(self, models: Iterable[TranslationModel], search: Search) -> list[_Trial]:
        """Trials of these in turn, until they get worse."""
        trials: list[_Trial] = []
        for model in models:
            trials.append(self.trial(model, search))
            if len(trials) > 1 and trials[-1].merit < trials[-2].merit - _PAST_THE_PEAK:
                break
        return trials


def with_fitted_lengths(
    translator: Translator, valid: Sequence[Entry], listener: Listener
) -> Translator:
    """First how long a part the model is given, and then how its beam is ranked."""
    if len(valid) < _FEWEST_PAIRS:
        return translator
    stored = replace(translator.stored, ranking=None, part_length=None)
    plain = replace(translator, stored=stored)
    most = _MOST_OF_SEVERAL if stored.one_of_several else _MOST_PAIRS
    pairs = valid[:: math.ceil(len(valid) / most)]
    judge = _Judge([x.source for x in pairs], [x.target for x in pairs])
    search, changes = _remembering(plain.pipeline.search), []
    usual = best = judge.trial(stored, search)

    if usual.share < _SHORT_ENOUGH_FOR_PARTS:
        parts = (replace(stored, part_length=x) for x in _PARTS if x < stored.statistics.longest)
        best = _best(best, judge.peak(parts, search), _SMALL_GAIN)
    if best.model.part_length:
        changes.append(f"sentences are translated in parts of {best.model.part_length} subwords")

    if not _SHORT <= best.share <= _LONG:
        per_token = characters(stored.subwords) @ stored.counts / stored.counts.sum()
        trials = []
        for repeated in _REPEATED:
            rankings = (Ranking(round(x / per_token, 3), _COVERAGE, repeated) for x in _REWARDS)
            trials += judge.peak((replace(best.model, ranking=x) for x in rankings), search)
        best = _best(best, trials, _LARGE_GAIN if _VERY_SHORT <= best.share < 1 else _SMALL_GAIN)
    if best.model.ranking:
        changes.append("those that cover the source and have the right length are preferred")

    if changes:
        listener(
            Note(
                f"Translations had {usual.share:.0%} of the references' length, so "
                f"{', and '.join(changes)}: {best.share:.0%}, chrF {best.chrf - usual.chrf:+.1f} "
                f"and BLEU {best.bleu - usual.bleu:+.1f} on the validation set."
            )
        )
    return replace(translator, stored=best.model)


def _best(current: _Trial, trials: Sequence[_Trial], least_gain: float) -> _Trial:
    best = max(trials, key=lambda trial: trial.merit, default=current)
    return best if best.merit >= current.merit + least_gain else current


def _remembering(search: Search) -> Search:
    """Many trials meet the same sources, and each is searched once."""
    done: dict[tuple[int, int | None], dict[tuple[int, ...], list[Hypothesis]]] = {}

    def once(
        sources: Sequence[Sequence[int]], beam: int, nbest: int | None
    ) -> list[list[Hypothesis]]:
        own = done.setdefault((beam, nbest), {})
        if new := list({tuple(source) for source in sources} - own.keys()):
            own.update(zip(new, search(new, beam, nbest), strict=True))
        return [own[tuple(source)] for source in sources]

    return once

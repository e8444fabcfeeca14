"""Tunes a direction's output length on validation data, if it is too short or too long."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nmt.datatypes import Entry, Message
from nmt.events import Listener, Note
from nmt.inference.engine import Engine
from nmt.inference.runtime import build_pipeline
from nmt.metrics.scores import bleu, chrf, tokenizer_for
from nmt.pipeline.reranking import Ranking, characters
from nmt.search.rules import Hypothesis, Search
from nmt.store.translation_model import DirectionProfile
from nmt.text.blocks import SegmentOptions
from nmt.text.subwords import Subwords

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
    profile: DirectionProfile
    chrf: float
    bleu: float
    share: float

    @property
    def objective(self) -> float:
        """chrF alone would reward any extra word, so BLEU counts as much, and padding costs."""
        return (self.chrf + self.bleu) * _LONG / max(self.share, _LONG)


@dataclass(frozen=True)
class _Judge:
    subwords: Subwords
    sources: Sequence[str]
    references: Sequence[str]

    def trial(self, profile: DirectionProfile, search: Search) -> _Trial:
        tokenized, references = profile.statistics.tokenized, self.references
        pipeline = build_pipeline(self.subwords, profile, search)
        found = pipeline.translate(
            list(map(Message, self.sources)), _BEAM, 1, SegmentOptions(tokenized)
        )
        outputs = [best.text for (best,) in found]
        tokenize = tokenizer_for(profile.direction.target, references, tokenized)
        share = sum(map(len, outputs)) / sum(map(len, references))
        return _Trial(
            profile, chrf(outputs, references), bleu(outputs, references, tokenize), share
        )

    def peak(self, profiles: Iterable[DirectionProfile], search: Search) -> list[_Trial]:
        """Trials of these in turn, until they get worse."""
        trials: list[_Trial] = []
        for profile in profiles:
            trials.append(self.trial(profile, search))
            if len(trials) > 1 and trials[-1].objective < trials[-2].objective - _PAST_THE_PEAK:
                break
        return trials


def with_tuned_lengths(engine: Engine, valid: Sequence[Entry], listener: Listener) -> Engine:
    """Tune first the length of the parts that the model is given, and then its beam's ranking."""
    if len(valid) < _FEWEST_PAIRS:
        return engine
    untuned = replace(engine.profile, ranking=None, part_length=None)
    most = _MOST_OF_SEVERAL if len(engine.runtime.model.profiles) > 1 else _MOST_PAIRS
    pairs = valid[:: math.ceil(len(valid) / most)]
    judge = _Judge(engine.subwords, [x.source for x in pairs], [x.target for x in pairs])
    search, changes = _cached(engine.search), []
    usual = best = judge.trial(untuned, search)

    if usual.share < _SHORT_ENOUGH_FOR_PARTS:
        parts = (replace(untuned, part_length=x) for x in _PARTS if x < untuned.statistics.longest)
        best = _best(best, judge.peak(parts, search), _SMALL_GAIN)
    if best.profile.part_length:
        changes.append(f"sentences are translated in parts of {best.profile.part_length} subwords")

    if not _SHORT <= best.share <= _LONG:
        per_token = characters(engine.subwords) @ untuned.counts / untuned.counts.sum()
        trials = []
        for repeated in _REPEATED:
            rankings = (Ranking(round(x / per_token, 3), _COVERAGE, repeated) for x in _REWARDS)
            trials += judge.peak((replace(best.profile, ranking=x) for x in rankings), search)
        best = _best(best, trials, _LARGE_GAIN if _VERY_SHORT <= best.share < 1 else _SMALL_GAIN)
    if best.profile.ranking:
        changes.append("those that cover the source and have the right length are preferred")

    if changes:
        listener(
            Note(
                f"Translations had {usual.share:.0%} of the references' length, so "
                f"{', and '.join(changes)}: {best.share:.0%}, chrF {best.chrf - usual.chrf:+.1f} "
                f"and BLEU {best.bleu - usual.bleu:+.1f} on the validation set."
            )
        )
    return replace(engine, profile=best.profile)


def _best(current: _Trial, trials: Sequence[_Trial], least_gain: float) -> _Trial:
    best = max(trials, key=lambda trial: trial.objective, default=current)
    return best if best.objective >= current.objective + least_gain else current


def _cached(search: Search) -> Search:
    """A search that remembers its results, since many trials meet the same sources."""
    done: dict[tuple[int, int | None], dict[tuple[int, ...], list[Hypothesis]]] = {}

    def once(
        sources: Sequence[Sequence[int]], beam: int, nbest: int | None
    ) -> list[list[Hypothesis]]:
        known = done.setdefault((beam, nbest), {})
        if new := list({tuple(source) for source in sources} - known.keys()):
            known.update(zip(new, search(new, beam, nbest), strict=True))
        return [known[tuple(source)] for source in sources]

    return once

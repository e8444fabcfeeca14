"""Fits the costs of search/ranking.py to a direction's validation data.

First it is tried whether the search can keep to its shortlist, which can double its speed. Then two
typical settings are tried, for models that end a little or far too early. From the better one,
each value is moved in turn for as long as the translations improve. The result is kept if it beats
the usual costs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nmt.datatypes import Entry, Message
from nmt.events import Listener, Note
from nmt.inference.engine import Engine
from nmt.inference.evaluation import characters_per_token
from nmt.inference.runtime import build_pipeline
from nmt.metrics.scores import bleu, chrf, tokenizer_for
from nmt.search.ranking import A_LITTLE_SHORT, FAR_TOO_SHORT, USUAL, Ranking
from nmt.text.blocks import SegmentOptions

_FEWEST_PAIRS, _MOST_PAIRS, _MOST_OF_SEVERAL = 200, 1200, 300
_MOST_CHARACTERS = 90_000  # Of the sources, which are translated about a dozen times.
# The values that each field of a ranking may take. `characters` is a share of the references'.
_STEPS = {
    "characters": (0.85, 0.92, 1.0, 1.07, 1.15, 1.3),
    "shortness": (0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1.0, 1.5, 2.5),
    "omission": (0, 0.5, 1, 2, 4),
    "repetition": (0, 0.5, 1, 2, 3, 5),
}
# In chrF + BLEU: for one step, and over the usual costs. Less is noise, or padding.
_LEAST_GAIN, _LEAST_TOTAL_GAIN = 0.15, 0.5
_COST_OF_SHORTLIST = 0.4  # The most that keeping to it may lose. Less is noise.
# Outputs that are longer than this share of the references' length are padded.
_LONG = 1.05
_BEAM = 5


class _Trial(NamedTuple):
    ranking: Ranking
    chrf: float
    bleu: float
    share: float

    @property
    def objective(self) -> float:
        """chrF alone would reward any extra word, so BLEU counts as much, and padding costs."""
        return (self.chrf + self.bleu) * _LONG / max(self.share, _LONG)

    def beats(self, other: "_Trial") -> bool:
        return self.objective >= other.objective + _LEAST_GAIN


@dataclass(frozen=True)
class _Judge:
    """The references have so many `characters` for each source token."""

    engine: Engine
    sources: Sequence[str]
    references: Sequence[str]
    characters: float

    def scaled(self, ranking: Ranking) -> Ranking:
        return replace(ranking, characters=round(ranking.characters * self.characters, 3))

    def trial(self, ranking: Ranking) -> _Trial:
        engine, references = self.engine, self.references
        tokenized = engine.profile.statistics.tokenized
        profile = replace(engine.profile, ranking=self.scaled(ranking))
        found = build_pipeline(engine.subwords, profile, engine.search).translate(
            list(map(Message, self.sources)), _BEAM, 1, SegmentOptions(tokenized)
        )
        outputs = [best.text for (best,) in found]
        tokenize = tokenizer_for(profile.direction.target, references, tokenized)
        share = sum(map(len, outputs)) / sum(map(len, references))
        return _Trial(
            ranking, chrf(outputs, references), bleu(outputs, references, tokenize), share
        )

    def climb(self, start: _Trial, name: str) -> _Trial:
        """Raise one value step by step while that gains, or else lower it."""
        at, best = _STEPS[name].index(getattr(start.ranking, name)), start
        for values in (_STEPS[name][at + 1 :], _STEPS[name][:at][::-1]):
            for value in values if best is start else ():
                if not (trial := self.trial(replace(best.ranking, **{name: value}))).beats(best):
                    break
                best = trial
        return best


def _trusting(engine: Engine, trusts: bool) -> Engine:
    return replace(engine, profile=replace(engine.profile, trusts_shortlist=trusts))


def with_tuned_costs(engine: Engine, valid: Sequence[Entry], listener: Listener) -> Engine:
    if len(valid) < _FEWEST_PAIRS:
        return engine
    most = _MOST_OF_SEVERAL if len(engine.runtime.model.profiles) > 1 else _MOST_PAIRS
    too_many = max(len(valid) / most, sum(len(x.source) for x in valid) / _MOST_CHARACTERS)
    step = min(math.ceil(too_many), len(valid) // _FEWEST_PAIRS)
    pairs = [(x.source, x.target) for x in valid[::step]]
    characters = characters_per_token(engine.subwords, engine.profile, pairs)
    sources, references = zip(*pairs, strict=True)
    careful, quick = (
        _Judge(_trusting(engine, trusts), sources, references, characters)
        for trusts in (False, True)
    )
    judge, usual = quick, quick.trial(USUAL)
    if (whole := careful.trial(USUAL)).objective > usual.objective + _COST_OF_SHORTLIST:
        judge, usual = careful, whole
    engine = judge.engine
    best = max(map(judge.trial, (A_LITTLE_SHORT, FAR_TOO_SHORT)), key=lambda trial: trial.objective)
    for name in _STEPS:
        best = judge.climb(best, name)
    if best.objective < usual.objective + _LEAST_TOTAL_GAIN:
        return replace(engine, profile=replace(engine.profile, ranking=USUAL))
    listener(
        Note(
            "The search's costs for omissions, repeats and short outputs were tuned on the "
            f"validation set: chrF {best.chrf - usual.chrf:+.1f}, "
            f"BLEU {best.bleu - usual.bleu:+.1f}, and {best.share:.0%} of the references' length, "
            f"from {usual.share:.0%}."
        )
    )
    return replace(engine, profile=replace(engine.profile, ranking=judge.scaled(best.ranking)))

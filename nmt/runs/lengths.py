"""Where a model's translations come out short, validation chooses another ranking for them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from nmt.events import Listener, Note
from nmt.formats.base import Entry
from nmt.inference import searches
from nmt.inference.translator import Translator
from nmt.metrics.scores import Scores, score_systems, tokenizer_for
from nmt.search.ranking import Ranking, characters
from nmt.search.rules import Hypothesis, Search
from nmt.text.cutting import CutOptions

_FEWEST_PAIRS, _MOST_PAIRS = 200, 2500
_SHORT = 0.97
# Each is a reward for as many characters as a subword has on average.
_REWARDS = (0.3, 0.7, 1.1, 1.6, 2.4, 3.5)
_COVERAGE = 1.5
# A label that says a word twice is mostly wrong, where a long sentence has to.
_REPEATED = (1.0, -1.0)
_PAST_THE_PEAK = 0.1
# Ranking needs the whole beam, unpruned, and so half as long again. That is worth a small gain in
# chrF + BLEU only where whole words are often missing.
_VERY_SHORT, _SMALL_GAIN, _LARGE_GAIN = 0.93, 0.5, 2.5
_BEAM = 5


def with_fitted_ranking(
    translator: Translator, valid: Sequence[Entry], listener: Listener
) -> Translator:
    """chrF alone would reward any extra word, so BLEU counts as much."""
    if len(valid) < _FEWEST_PAIRS:
        return translator
    stored = replace(translator.stored, ranking=None)
    plain, tokenized = replace(translator, stored=stored), stored.statistics.tokenized
    sources, references = zip(*(entry[:2] for entry in valid[:_MOST_PAIRS]), strict=True)
    outputs = plain.translate(sources, memory=False)
    share = sum(map(len, outputs)) / sum(map(len, references))
    if share >= _SHORT:
        return plain
    tokenize = "none" if tokenized else tokenizer_for(stored.target_lang, references)
    usual = best = score_systems([outputs], [references], tokenize)[0]
    search, chosen = _remembering(plain.pipeline.search), stored
    per_token = characters(stored.subwords) @ stored.counts / stored.counts.sum()
    for repeated in _REPEATED:
        last = -math.inf
        for reward in _REWARDS:
            ranking = Ranking(round(reward / per_token, 3), _COVERAGE, repeated)
            trial = replace(stored, ranking=ranking)
            pipeline = searches.pipeline(replace(trial, tags=()), search)  # `search` adds them.
            found = pipeline.run(sources, _BEAM, 1, CutOptions(tokenized))
            (scores,) = score_systems([[x.text for (x,) in found]], [references], tokenize)
            if _merit(scores) > _merit(best):
                best, chosen = scores, trial
            if _merit(scores) < last - _PAST_THE_PEAK:
                break
            last = _merit(scores)
    if _merit(best) < _merit(usual) + (_SMALL_GAIN if share < _VERY_SHORT else _LARGE_GAIN):
        return plain
    listener(
        Note(
            f"Translations had {share:.0%} of the references' length, so longer and fuller ones "
            f"are now preferred: chrF {best.chrf - usual.chrf:+.1f} and BLEU "
            f"{best.bleu - usual.bleu:+.1f} on the validation set."
        )
    )
    return replace(translator, stored=chosen)


def _merit(scores: Scores) -> float:
    return scores.chrf + scores.bleu


def _remembering(search: Search) -> Search:
    """Every trial ranks the same beams, so each source is searched once."""
    done: dict[tuple[int, ...], list[Hypothesis]] = {}

    def once(sources: Sequence[Sequence[int]], beam: int, nbest: int) -> list[list[Hypothesis]]:
        if new := list({tuple(source) for source in sources} - done.keys()):
            done.update(zip(new, search(new, beam, nbest), strict=True))
        return [done[tuple(source)] for source in sources]

    return once

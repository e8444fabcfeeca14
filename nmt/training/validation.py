"""Scoring a translator on its validation sets while it is being trained."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, geometric_mean

import torch

from nmt.formats.base import Pair
from nmt.inference import evaluation, searches
from nmt.metrics.perplexity import Likelihood
from nmt.metrics.scores import bleu, chrf, tokenizer_for
from nmt.models.scoring import TranslationNetwork
from nmt.models.seq2seq import Seq2Seq
from nmt.search.beam import BeamSearch
from nmt.search.rules import Search
from nmt.store.translation import TranslationModel
from nmt.text.cutting import CutOptions
from nmt.text.symbols import normalize
from nmt.training.task import ValidationResult

_SAMPLES = 3
# Pairs that are scored where they choose nothing, and those that several directions share.
_ONLY_WATCHED, _SHARED = 200, 2000


def current_search(model: Seq2Seq, direction: TranslationModel) -> Search:
    """Over the weights as they are now."""
    network, search = TranslationNetwork(model), None
    if network.device.type == "cpu":
        weights = {name: weight.numpy() for name, weight in model.state_dict().items()}
        search = searches.compiled_search(
            replace(direction, weights=weights), torch.get_num_threads()
        )
    return search or BeamSearch(network, searches.rules(direction))


class Validator:
    """One that `keeps_last` gives no merit, so that the latest weights are kept."""

    def __init__(
        self, directions: Sequence[TranslationModel], sets: Sequence[list[Pair]], keeps_last: bool
    ) -> None:
        self._directions, self._keeps_last = directions, keeps_last
        if keeps_last:
            sets = [pairs[:_ONLY_WATCHED] for pairs in sets]
        elif len(sets) > 1:
            sets = [pairs[:: math.ceil(len(pairs) * len(sets) / _SHARED)] for pairs in sets]
        self._sets = [[(normalize(a), normalize(b)) for a, b in pairs] for pairs in sets]

    def validate(self, model: Seq2Seq) -> ValidationResult:
        """Greedy BLEU is noisy and perplexity is not the goal, so the merit weighs both."""
        each, samples = [], list[Pair]()
        for direction, pairs in zip(self._directions, self._sets, strict=True):
            sources, targets = zip(*pairs, strict=True)
            own, outputs = _scores(model, direction, sources, targets)
            languages = {"source_lang": direction.source_lang, "target_lang": direction.target_lang}
            each.append((languages, own))
            samples += zip(sources, outputs, strict=True)
        scores = each[0][1]
        if len(each) > 1:
            means = {"perplexity": geometric_mean, "bleu": fmean, "chrf": fmean}
            scores = {key: mean([own[key] for _, own in each]) for key, mean in means.items()}
        merit = None if self._keeps_last else scores["bleu"] - 10 * math.log(scores["perplexity"])
        shown = samples[:: max(1, len(samples) // _SAMPLES)][:_SAMPLES]
        return ValidationResult(scores, merit, shown, [a | b for a, b in each if len(each) > 1])


def _scores(
    model: Seq2Seq, direction: TranslationModel, sources: Sequence[str], targets: Sequence[str]
) -> tuple[dict[str, float], list[str]]:
    subwords, tokenized = direction.subwords, direction.statistics.tokenized
    given = evaluation.encode(sources, subwords, direction.tags)
    wanted = evaluation.encode(targets, subwords)
    log_prob = TranslationNetwork(model).log_probs(given, wanted).sum()
    perplexity = Likelihood.of(log_prob, wanted.lengths.sum() + len(targets), targets).perplexity
    pipeline = searches.pipeline(direction, current_search(model, direction))
    outputs = [best.text for best, *_ in pipeline.run(sources, 1, 1, CutOptions(tokenized))]
    tokenize = "none" if tokenized else tokenizer_for(direction.target_lang, targets)
    scores = {"bleu": bleu(outputs, targets, tokenize), "chrf": chrf(outputs, targets)}
    return {"perplexity": perplexity} | scores, outputs

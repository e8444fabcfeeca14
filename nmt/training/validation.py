"""Scores a translator on its validation sets while it is being trained.

The search is greedy, for speed. So BLEU here is a point or two below the final figure, which is
from beam search.
"""

import math
from collections.abc import Sequence
from statistics import fmean, geometric_mean

import torch

from nmt.datatypes import Message, Pair
from nmt.inference.evaluation import EncodedPairs, likelihood
from nmt.inference.runtime import Runtime, build_pipeline, search_rules
from nmt.machine import Machine
from nmt.metrics.scores import bleu, chrf, tokenizer_for
from nmt.models.networks import TranslationNetwork
from nmt.models.seq2seq import Seq2Seq
from nmt.search.beam import BeamSearch
from nmt.search.rules import Search
from nmt.store.results import direction_record
from nmt.store.translation_model import DirectionProfile, ModelDefinition, TranslationModel
from nmt.text.blocks import SegmentOptions
from nmt.text.symbols import normalize
from nmt.training.task import ValidationResult

_SAMPLES = 3
# The most pairs that are scored: if the scores choose nothing, for one direction, and among
# several. Scoring 3,000 sentences of news would take a third of a run of twenty minutes.
_PAIRS_IF_ONLY_SHOWN, _PAIRS_IF_ONE, _PAIRS_IF_SEVERAL = 200, 1200, 2000
_MEANS = {"perplexity": geometric_mean, "bleu": fmean, "chrf": fmean}


def current_search(
    model: Seq2Seq, definition: ModelDefinition, profile: DirectionProfile
) -> Search:
    """A search over the weights as they are now."""
    network, search = TranslationNetwork(model), None
    if network.device.type == "cpu":
        weights = {name: weight.numpy() for name, weight in model.state_dict().items()}
        now = TranslationModel(definition.config, definition.subwords, definition.profiles, weights)
        search = Runtime(now, Machine("cpu", torch.get_num_threads())).compiled_search(profile)
    attention = network.attention if definition.config.attention else None
    rules = search_rules(definition.subwords, profile)
    return search or BeamSearch(network, rules, attention=attention)


class Validator:
    """`sets` has each direction's pairs. With `keeps_last`, the latest weights count as best."""

    def __init__(
        self, definition: ModelDefinition, sets: Sequence[list[Pair]], keeps_last: bool
    ) -> None:
        self._definition, self._keeps_last = definition, keeps_last
        self._encoded: dict[DirectionProfile, EncodedPairs] = {}
        if keeps_last:
            sets = [pairs[:_PAIRS_IF_ONLY_SHOWN] for pairs in sets]
        else:
            most = _PAIRS_IF_SEVERAL if len(sets) > 1 else _PAIRS_IF_ONE
            sets = [x[:: math.ceil(len(x) * len(sets) / most)] for x in sets]
        self._sets = [[(normalize(a), normalize(b)) for a, b in pairs] for pairs in sets]

    def validate(self, model: Seq2Seq) -> ValidationResult:
        """Greedy BLEU is noisy and perplexity is not the goal, so the merit weighs both."""
        directions, samples = [], list[Pair]()
        for profile, pairs in zip(self._definition.profiles, self._sets, strict=True):
            sources, targets = zip(*pairs, strict=True)
            scores, outputs = self._scores(model, profile, sources, targets)
            directions.append(direction_record(profile.direction, scores))
            samples += zip(sources, outputs, strict=True)
        means = {key: mean([x[key] for x in directions]) for key, mean in _MEANS.items()}
        merit = None if self._keeps_last else means["bleu"] - 10 * math.log(means["perplexity"])
        shown = samples[:: max(1, len(samples) // _SAMPLES)][:_SAMPLES]
        return ValidationResult(means, merit, shown, directions)

    def _scores(
        self,
        model: Seq2Seq,
        profile: DirectionProfile,
        sources: Sequence[str],
        targets: Sequence[str],
    ) -> tuple[dict[str, float], list[str]]:
        """One direction's scores, and its translations."""
        subwords, tokenized = self._definition.subwords, profile.statistics.tokenized
        search = current_search(model, self._definition, profile)
        pipeline = build_pipeline(subwords, profile, search)
        if profile not in self._encoded:
            self._encoded[profile] = EncodedPairs.of(pipeline.segmenter, profile, sources, targets)
        pair_scores = self._encoded[profile].scores(TranslationNetwork(model))
        found = pipeline.translate(
            list(map(Message, sources)), 1, 1, SegmentOptions(tokenized), None
        )
        outputs = [best.text for best, *_ in found]
        tokenize = tokenizer_for(profile.direction.target, targets, tokenized)
        scores = {"bleu": bleu(outputs, targets, tokenize), "chrf": chrf(outputs, targets)}
        return {"perplexity": likelihood(pair_scores, targets).perplexity} | scores, outputs

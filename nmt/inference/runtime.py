"""What all directions of a loaded model share: its weights, and how they are searched."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from nmt.fast import loader
from nmt.fast.compiled_search import CompiledSearch, Members
from nmt.machine import Machine
from nmt.pipeline.checks import Checker
from nmt.pipeline.reranking import Reranked
from nmt.pipeline.stages import Pipeline
from nmt.search.beam import BeamSearch
from nmt.search.rules import Hypothesis, Rules, Search
from nmt.search.scorers import Scorer, WeightedSum
from nmt.store.translation_model import DirectionProfile, TranslationModel
from nmt.text.segmenter import Segmenter
from nmt.text.subwords import Subwords

if TYPE_CHECKING:
    from nmt.inference.language_model import LanguageModel
    from nmt.models.networks import TranslationNetwork

# The most subwords in a word that a language may reduplicate.
_LONGEST_WORD = 8


@dataclass(frozen=True, eq=False, repr=False)
class Runtime:
    """A model, with any `ensemble` of further models and any `lm` that take part in its search."""

    model: TranslationModel
    machine: Machine = Machine()
    exact: bool = False
    batch_tokens: int = 1024
    ensemble: tuple[TranslationModel, ...] = ()
    lm: "LanguageModel | None" = None
    lm_weight: float = 0.1

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone. The networks are built again when they are needed."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def network(self) -> "TranslationNetwork":
        """The main model in torch."""
        return self._in_torch(self.model)

    @cached_property
    def _ensemble_networks(self) -> list["TranslationNetwork"]:
        return list(map(self._in_torch, self.ensemble))

    def _in_torch(self, model: TranslationModel) -> "TranslationNetwork":
        from nmt.fast.arithmetic import pick_device
        from nmt.models.networks import TranslationNetwork

        return TranslationNetwork.of(model.config, model.weights, pick_device(self.machine.device))

    @property
    def wants_kernels(self) -> bool:
        return not self.exact and self.machine.device in ("auto", "cpu")

    def compiled_search(self, profile: DirectionProfile) -> Search | None:
        """The fast search for a direction. None if it isn't wanted, or there are no kernels."""
        if not self.wants_kernels or (kernels := loader.load("search")) is None:
            return None
        translators = [(model.config, model.weights) for model in (self.model, *self.ensemble)]
        members = Members(translators, self.lm.stored if self.lm else None, self.lm_weight)
        rules, threads = search_rules(self.model.subwords, profile), self.machine.threads
        return CompiledSearch(kernels, members, profile.lexicon, profile.counts, rules, threads)

    def reference_search(self, profile: DirectionProfile) -> Search:
        """Beam search in torch, over the whole vocabulary."""
        networks = [self.network, *self._ensemble_networks]
        members: list[tuple[Scorer, float]] = [(x, 1 / len(networks)) for x in networks]
        if self.lm:
            members.append((self.lm.predictor.scorer, self.lm_weight))
        scorer = WeightedSum(members) if len(members) > 1 else self.network
        return BeamSearch(scorer, search_rules(self.model.subwords, profile), self.batch_tokens)


def search_rules(subwords: Subwords, profile: DirectionProfile) -> Rules:
    rules = Rules(subwords.banned_ids, profile.statistics.length_ratio)
    if profile.conventions.reduplicates:  # Two copies of a word are then no loop.
        return replace(rules, short_period=_LONGEST_WORD)
    return rules


def build_pipeline(subwords: Subwords, profile: DirectionProfile, search: Search) -> Pipeline:
    """A direction's text handling around a search, to which it adds its tags and its ranking."""
    conventions, statistics = profile.conventions, profile.statistics
    longest = profile.part_length or statistics.longest
    segmenter = Segmenter(subwords, profile.known, conventions, profile.direction.source, longest)
    checker = Checker(subwords, conventions, profile.lexicon, statistics.length_ratio)
    if profile.tags:
        search = partial(_search_with_tags, search, profile.tags)
    if profile.ranking:
        search = Reranked(search, profile.ranking, subwords, profile.lexicon)
    return Pipeline(segmenter, search, checker, profile.calibration)


def _search_with_tags(
    search: Search,
    tags: tuple[int, ...],
    sources: Sequence[Sequence[int]],
    beam: int,
    nbest: int | None,
) -> list[list[Hypothesis]]:
    return search([[*tags, *source] for source in sources], beam, nbest)

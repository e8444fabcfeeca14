"""What all directions of a loaded model share: its weights, and how they are searched."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nmt.datatypes import Sentences
from nmt.fast import loader
from nmt.fast.compiled_search import CompiledSearch, Members, Shortcuts
from nmt.machine import Machine
from nmt.pipeline.assembly import Assembler
from nmt.pipeline.checks import Checker
from nmt.pipeline.decoding import Decoder
from nmt.pipeline.stages import Pipeline
from nmt.pipeline.terms import TermEnforcer
from nmt.search.beam import BeamSearch
from nmt.search.ranking import CostTables
from nmt.search.rules import Forced, Hypothesis, Reader, Rules, Search
from nmt.search.scorers import Scorer, WeightedSum
from nmt.store.translation_model import DirectionProfile, TranslationModel
from nmt.text.brackets import BRACKET_KINDS
from nmt.text.segmenter import Segmenter
from nmt.text.subwords import Subwords

if TYPE_CHECKING:
    from nmt.inference.language_model import LanguageModel
    from nmt.models.networks import TranslationNetwork

# The most subwords in a word that a language may reduplicate.
_LONGEST_WORD = 8
# A model that has written fewer pairs of a kind of bracket fills them with words of its own.
_FEWEST_ASIDES = 200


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

    def compiled_search(self, profile: DirectionProfile) -> CompiledSearch | None:
        """The fast search for a direction. None if it isn't wanted, or there are no kernels."""
        if not self.wants_kernels or (kernels := loader.load("search")) is None:
            return None
        translators = [(model.config, model.weights) for model in (self.model, *self.ensemble)]
        members = Members(translators, self.lm.stored if self.lm else None, self.lm_weight)
        rules, threads = search_rules(self.model.subwords, profile), self.machine.threads
        shortcuts = Shortcuts(rescore_odds=math.inf) if profile.trusts_shortlist else Shortcuts()
        lexicon, counts = profile.lexicon, profile.counts
        return CompiledSearch(kernels, members, lexicon, counts, rules, threads, shortcuts)

    def reference_search(self, profile: DirectionProfile) -> Search:
        """Beam search in torch, over the whole vocabulary."""
        networks = [self.network, *self._ensemble_networks]
        members: list[tuple[Scorer, float]] = [(x, 1 / len(networks)) for x in networks]
        if self.lm:
            members.append((self.lm.predictor.scorer, self.lm_weight))
        scorer = WeightedSum(members) if len(members) > 1 else self.network
        attention = self.network.attention if self.model.config.attention else None
        rules = search_rules(self.model.subwords, profile)

        def readouts(state: Any) -> np.ndarray:
            return self.network.last_readouts(state[0] if len(members) > 1 else state)

        return BeamSearch(scorer, rules, self.batch_tokens, attention, readouts)


@dataclass(frozen=True)
class ReferenceReader:
    """A `Reader` in torch."""

    network: "TranslationNetwork"

    def forced(self, sources: Sentences, targets: Sentences) -> list[Forced]:
        hypotheses = [Hypothesis(tokens, 0.0, 0.0) for tokens in targets.rows()]
        maps = (
            self.network.attention(sources, targets) if self.network.model.config.attention else []
        )
        for hypothesis, with_ends in zip(hypotheses, maps, strict=False):
            hypothesis.attend(with_ends)
        steps = self.network.steps(sources, targets)
        return [Forced(hypothesis, *x) for hypothesis, x in zip(hypotheses, steps, strict=True)]


def search_rules(subwords: Subwords, profile: DirectionProfile) -> Rules:
    lexicon = profile.lexicon
    tables = CostTables.of(lexicon.targets, lexicon.chances, subwords.lengths)
    rules = Rules(subwords.banned_ids, profile.statistics.length_ratio, tables=tables)
    if profile.conventions.reduplicates:  # Two copies of a word are then no loop.
        return replace(rules, short_period=_LONGEST_WORD)
    return rules


def build_segmenter(subwords: Subwords, profile: DirectionProfile) -> Segmenter:
    unfamiliar = "".join(
        brackets
        for brackets in BRACKET_KINDS
        if profile.counts[subwords.ids_with(brackets)].sum() < 2 * _FEWEST_ASIDES
    )
    known, longest = profile.known, profile.statistics.longest
    return Segmenter(subwords, known, profile.conventions, profile.direction, longest, unfamiliar)


def build_pipeline(
    subwords: Subwords,
    profile: DirectionProfile,
    search: Search,
    reader: Callable[[], Reader] | None = None,
) -> Pipeline:
    """A direction's text handling around a search. Only a glossary needs the `reader`."""
    segmenter = build_segmenter(subwords, profile)
    decoder = Decoder(search, subwords, profile.lexicon, profile.ranking, profile.tags)
    checker = Checker(decoder, profile.statistics.length_ratio)
    enforcer = TermEnforcer(checker, segmenter.encoder, reader) if reader else None
    assembler = Assembler(decoder, profile.conventions, profile.calibration)
    return Pipeline(segmenter, decoder, checker, enforcer, assembler)

"""The compiled beam search, which needs no torch. nmt/search/beam.py is its reference.

It is faster for three reasons. Matrix products take 8-bit inputs. The output layer covers only a
shortlist: frequent tokens, and those that the lexicon gives for the source's. And hypotheses that
are far behind the best one are pruned.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences
from nmt.fast.bindings import Fields, Library, Structure
from nmt.fast.packing import Packer, Weights, ngram_fields
from nmt.machine import available_threads, in_parallel, outside_python
from nmt.search.guides import Guides
from nmt.search.ranking import Ranking
from nmt.search.rules import (
    ATTENDED,
    LONGEST_PERIOD,
    MISSING_SLOT_COST,
    Constraint,
    Forced,
    Hypothesis,
    Rules,
)
from nmt.store.stored_lm import StoredLanguageModel
from nmt.tokens import BOS, EOS, FIRST_SLOT, SLOT_IDS

_SENTENCES_PER_TASK = 256
# Costs keep hypotheses alive for longer. So much less margin makes up the time, for about 0.1 BLEU.
_MARGIN_FOR_COSTS = 1.0
_MARGIN_FOR_GUIDES = 1.0  # A guide's word may be unlikely at first, and then all but sure.


@dataclass(frozen=True)
class Shortcuts:
    """What the search leaves out.

    `frequent` is the share of the vocabulary always on the list, and a source token's translations
    join it from the `least_chance` up. kernels/kernels.h has the rest.
    """

    frequent: float = 0.08
    least_chance: float = 0.007
    margin: float = 3.0
    grace: float = 2.0
    rescore_odds: float = -2.5


@dataclass(frozen=True)
class Members:
    """Translators whose log-probabilities are averaged, and a language model that is added."""

    translators: Sequence[tuple[ModelConfig, Weights]]
    lm: StoredLanguageModel | None = None
    lm_weight: float = 0.0


class CompiledSearch:
    """Sentences are searched on several threads, and none affects another's result.

    It is also a `Reader`, for the first of its translators.
    """

    def __init__(
        self,
        kernels: Library,
        members: Members,
        lexicon: Lexicon,
        counts: np.ndarray,
        rules: Rules,
        threads: int | None = None,
        shortcuts: Shortcuts = Shortcuts(),
    ) -> None:
        self._kernels, self._rules, self._shortcuts = kernels, rules, shortcuts
        self._threads = threads or available_threads()
        config, weights = members.translators[0]
        self._attends, self._size = config.attention, weights["embedding.weight"].shape[1]
        allowed, common = np.ones(len(counts), bool), np.zeros(len(counts), bool)
        allowed[list(rules.banned)] = False
        frequent = max(300, int(shortcuts.frequent * len(counts)))
        common[np.argsort(-counts, kind="stable")[:frequent]] = True
        common[SLOT_IDS] = common[EOS] = True
        lists = {
            "common": np.flatnonzero(allowed & common).astype(np.int32),
            "whole": np.flatnonzero(allowed & (common | (counts > 0))).astype(np.int32),
        }
        share = {"weight": 1 / len(members.translators)}
        networks = [
            Packer(kernels, weights, lists).translator(config) | share
            for config, weights in members.translators
        ]
        fields = {name: {"count": len(tokens), "tokens": tokens} for name, tokens in lists.items()}
        lm = members.lm if members.lm_weight else None
        if lm and lm.config.kind == "ngram":
            fields["ngrams"] = ngram_fields(lm.ngrams(), members.lm_weight)
        elif lm:
            network = Packer(kernels, lm.weights, lists).language_model(lm.config, lm.network)
            networks.append(network | {"weight": members.lm_weight})
            # It knows nothing of the source, so much of its probability is off any shortlist.
            self._shortcuts = replace(shortcuts, rescore_odds=-math.inf)
        sizes = {"vocabulary": len(counts), "members": len(networks), "networks": networks}
        shortlists = {
            "choices": lexicon.targets.shape[1],
            "lexicon": np.where(lexicon.chances < shortcuts.least_chance, EOS, lexicon.targets),
            "optional": (allowed & ~common).astype(np.uint8),
        }
        self._model = Structure("Model", fields | sizes | shortlists)

    def __call__(
        self,
        sources: Sequence[Sequence[int]],
        beam: int,
        nbest: int,
        ranking: Ranking = Ranking(),
        constraint: Constraint = Constraint(),
        guides: Guides | None = None,
    ) -> list[list[Hypothesis]]:
        settings = Structure("Search", self._settings(beam, nbest, ranking, constraint))

        def search(rows: Sequence[int]) -> list[list[Hypothesis]]:
            chosen = guides.select(list(rows)) if guides else None
            return self._search([sources[i] for i in rows], chosen, settings, beam, nbest)

        rows = range(len(sources))
        return in_parallel(
            search, rows, lambda i: len(sources[i]), self._threads, _SENTENCES_PER_TASK
        )

    def forced(self, sources: Sentences, targets: Sentences) -> list[Forced]:
        pairs = list(zip(sources.rows(), targets.rows(), strict=True))
        return in_parallel(
            self._force, pairs, lambda x: len(x[0]), self._threads, _SENTENCES_PER_TASK
        )

    def _force(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Forced]:
        sources, targets = map(Sentences.of, zip(*pairs, strict=True))
        steps = len(targets.tokens) + len(targets)
        readouts, log_probs = np.empty((steps, self._size), np.float32), np.empty(steps, np.float32)
        positions, weights = (np.empty((steps, ATTENDED), x) for x in (np.int32, np.float32))
        job = {
            "pairs": len(pairs),
            "start": BOS,
            "end": EOS,
            "sources": sources.tokens,
            "source_lengths": sources.lengths,
            "targets": targets.tokens,
            "target_lengths": targets.lengths,
            "out_readouts": readouts,
            "out_positions": positions,
            "out_weights": weights,
            "out_log_probs": log_probs,
        }
        with outside_python():
            self._kernels.run("force", self._model, job)

        found, start = [], 0
        for _, target in pairs:
            end = start + len(target)
            attention = (positions[start:end], weights[start:end]) if self._attends else ()
            hypothesis, own = Hypothesis(target, 0.0, 0.0, *attention), slice(start, end + 1)
            found.append(Forced(hypothesis, readouts[own], log_probs[own]))
            start = end + 1
        return found

    def _settings(self, beam: int, nbest: int, ranking: Ranking, constraint: Constraint) -> Fields:
        """An n-best list needs the hypotheses that pruning would drop."""
        covering, gains, widths = self._rules.tables or (None, None, None)
        margin = self._shortcuts.margin - _MARGIN_FOR_COSTS * (ranking != Ranking())
        return vars(ranking if self._rules.tables else Ranking()) | {
            "beam": beam,
            "start": BOS,
            "end": EOS,
            "first_slot": FIRST_SLOT,
            "slots": len(SLOT_IDS),
            "ordered_slots": sum(1 << slot - FIRST_SLOT for slot in constraint.ordered_slots),
            "banned": {
                "count": len(constraint.banned),
                "tokens": np.array(constraint.banned, np.int32),
            },
            "stop_loops": self._rules.stop_loops,
            "short_period": self._rules.short_period,
            "longest_period": LONGEST_PERIOD,
            "missing_slot": MISSING_SLOT_COST,
            "covering": covering,
            "gains": gains,
            "widths": widths,
            "margin": margin if nbest == 1 else math.inf,
            "grace": self._shortcuts.grace if nbest == 1 else math.inf,
            "rescore_odds": self._shortcuts.rescore_odds,
        }

    def _search(
        self,
        sources: Sequence[Sequence[int]],
        guides: Guides | None,
        settings: Structure,
        beam: int,
        nbest: int,
    ) -> list[list[Hypothesis]]:
        batch = Sentences.of(sources)
        limits = np.array([self._rules.max_length(len(source)) for source in sources], np.int32)
        shape = (len(sources), min(beam, nbest), int(limits.max()))
        tokens, lengths = np.empty(shape, np.int32), np.zeros(shape[:2], np.int32)
        log_probs, scores = np.zeros((2, *shape[:2]), np.float32)
        positions, weights = (np.empty((*shape, ATTENDED), x) for x in (np.int32, np.float32))
        job = dict(zip(("sentences", "kept", "width"), shape, strict=True)) | {
            "tokens": batch.tokens,
            "lengths": batch.lengths,
            "limits": limits,
            "guides": _guide_fields(guides) if guides else {},
            "out_tokens": tokens,
            "out_lengths": lengths,
            "out_log_probs": log_probs,
            "out_scores": scores,
            "out_positions": positions,
            "out_weights": weights,
        }
        arguments = (self._model, settings, Structure("Job", job))
        with outside_python():
            self._kernels.run("translate", *arguments)

        results: list[list[Hypothesis]] = [[] for _ in sources]
        columns = (*lengths.nonzero(), *(x[lengths > 0] for x in (lengths, log_probs, scores)))
        for i, j, length, log_prob, score in zip(*(x.tolist() for x in columns), strict=True):
            attention = (positions[i, j, :length], weights[i, j, :length]) if self._attends else ()
            results[i].append(
                Hypothesis(tokens[i, j, :length].tolist(), log_prob, score, *attention)
            )
        return results


def _guide_fields(guides: Guides) -> Fields:
    arrays = {name: array for name, array in vars(guides).items() if name != "voting"}
    sizes = {"width": guides.states.shape[1], "margin": _MARGIN_FOR_GUIDES}
    return arrays | sizes | guides.voting._asdict()

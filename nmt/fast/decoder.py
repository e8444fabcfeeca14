"""The compiled decoder: 8-bit products, a shortlist and pruned beams. It needs no torch."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences
from nmt.fast import native
from nmt.fast.packing import Packer
from nmt.machine import available_threads
from nmt.search.rules import LONGEST_PERIOD, MISSING_SLOT, Hypothesis, Rules
from nmt.text.symbols import BOS, EOS, FIRST_SLOT, SLOTS

_SENTENCES_PER_TASK = 128


@dataclass(frozen=True)
class Shortcuts:
    """What the search leaves out.

    `frequent` is the share of the vocabulary always on the list. kernels/kernels.h has the rest.
    """

    frequent: float = 0.08
    margin: float = 3.0
    grace: float = 2.0
    doubt: float = -2.5


def library(*flags: str) -> native.Library | None:
    return native.build("search", *flags)


class CompiledSearch:
    """Sentences are searched on several threads, and none affects another's result."""

    def __init__(
        self,
        kernels: native.Library,
        config: ModelConfig,
        weights: Mapping[str, np.ndarray],
        lexicon: Lexicon,
        counts: np.ndarray,
        rules: Rules,
        threads: int | None = None,
        shortcuts: Shortcuts = Shortcuts(),
    ) -> None:
        self._kernels, self._rules, self._shortcuts = kernels, rules, shortcuts
        self._threads = threads or available_threads()
        c, packer = kernels.constants, Packer(config, weights, kernels)
        listing = np.full(len(counts), c.SOMETIMES, np.uint8)
        frequent = max(300, int(shortcuts.frequent * len(counts)))
        listing[np.argsort(-counts, kind="stable")[:frequent]] = listing[EOS] = c.ALWAYS
        listing[list(rules.banned)] = c.NEVER
        learned = (counts > 0) | (listing == c.ALWAYS)
        learned[FIRST_SLOT : FIRST_SLOT + len(SLOTS)] = True
        shortlists = {
            "choices": lexicon.targets.shape[1],
            "lexicon": np.ascontiguousarray(lexicon.targets),
            "listing": listing,
            "whole": packer.shortlist(learned & (listing != c.NEVER)),
        }
        self._model = native.Structure("Model", packer.network() | shortlists)

    def __call__(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int
    ) -> list[list[Hypothesis]]:
        size = max(1, min(_SENTENCES_PER_TASK, len(sources) // self._threads))
        tasks = [sources[at : at + size] for at in range(0, len(sources), size)]
        if len(tasks) == 1:
            return self._search(tasks[0], beam, nbest)
        pool = ThreadPoolExecutor(self._threads)
        try:
            parts = pool.map(lambda task: self._search(task, beam, nbest), tasks)
            return [found for part in parts for found in part]
        finally:
            pool.shutdown(cancel_futures=True)

    def _settings(self, beam: int, nbest: int) -> native.Structure:
        pruned = nbest == 1  # An n-best list wants the hypotheses that pruning would drop.
        fields = {
            "beam": beam,
            "start": BOS,
            "end": EOS,
            "first_slot": FIRST_SLOT,
            "slots": len(SLOTS),
            "stop_loops": self._rules.stop_loops,
            "short_period": self._rules.short_period,
            "longest_period": LONGEST_PERIOD,
            "missing_slot": MISSING_SLOT,
            "margin": self._shortcuts.margin if pruned else math.inf,
            "grace": self._shortcuts.grace if pruned else math.inf,
            "doubt": self._shortcuts.doubt,
        }
        return native.Structure("Search", fields)

    def _search(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int
    ) -> list[list[Hypothesis]]:
        given = Sentences.of(sources)
        limits = np.array([self._rules.most_tokens(len(source)) for source in sources], np.int32)
        tokens = np.empty((len(sources), beam, int(limits.max())), np.int32)
        lengths = np.zeros(tokens.shape[:2], np.int32)
        scores = np.full(tokens.shape[:2], -np.inf, np.float32)
        inputs = (len(sources), given.tokens, given.lengths, limits, tokens.shape[2])
        settings = self._settings(beam, nbest)
        self._kernels.call("translate", self._model, settings, *inputs, tokens, lengths, scores)
        ranks = np.argsort(-scores / (lengths + 1), kind="stable")[:, :nbest].tolist()
        sizes, totals = lengths.tolist(), scores.tolist()
        return [
            [Hypothesis(tokens[i, j, :n].tolist(), totals[i][j]) for j in row if (n := sizes[i][j])]
            for i, row in enumerate(ranks)
        ]

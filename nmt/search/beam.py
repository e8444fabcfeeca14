"""Batched beam search over any scorer: the reference for the compiled decoder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nmt.corpus.batching import Batches
from nmt.corpus.store import Sentences
from nmt.search.rules import MISSING_SLOT, Hypothesis, Rules, has_loop, looping_tokens
from nmt.search.scorers import Scorer
from nmt.text.symbols import BOS, EOS, FIRST_BYTE, FIRST_SLOT

_SLOT_IDS = np.arange(FIRST_SLOT, FIRST_BYTE)


@dataclass(frozen=True)
class BeamSearch:
    """A hypothesis that ends keeps its place, so a sentence is done when `beam` have ended."""

    scorer: Scorer
    rules: Rules
    batch_tokens: int = 1024

    def __call__(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int
    ) -> list[list[Hypothesis]]:
        results: list[list[Hypothesis]] = [[] for _ in sources]
        if sources:
            sentences = Sentences.of(sources)
            tokens = max(1, self.batch_tokens * 5 // max(5, beam))
            for rows in Batches(sentences.lengths, tokens, seed=0).epoch():
                for row, found in zip(
                    rows, self._search(sentences.select(rows), beam), strict=True
                ):
                    results[row] = sorted(found, key=lambda h: -h.score)[:nbest]
        return results

    def _search(self, sources: Sentences, beam: int) -> list[list[Hypothesis]]:
        count = len(sources)
        ended: list[list[Hypothesis]] = [[] for _ in range(count)]
        limits = np.array([self.rules.most_tokens(n) for n in sources.lengths])
        guarded = np.array([self.rules.stop_loops and not has_loop(row) for row in sources.rows()])
        owed = (sources.padded()[..., None] == _SLOT_IDS).any(1).repeat(beam, 0)
        active, state = np.arange(count), self.scorer.start(sources, beam)
        history = np.full((count * beam, 1), BOS)
        scores = np.tile(np.array([0] + [-np.inf] * (beam - 1), np.float32), count)
        while len(active):
            log_probs, state = self.scorer.step(history[:, -1], state)
            owners = active.repeat(beam)
            self._restrict(log_probs, history[:, 1:], owed, limits[owners], guarded[owners])
            totals = (log_probs + scores[:, None]).reshape(len(active), -1)
            best = np.argpartition(-totals, beam - 1)[:, :beam]
            order = np.argsort(-np.take_along_axis(totals, best, 1), kind="stable")
            best = np.take_along_axis(best, order, 1)
            chosen = np.take_along_axis(totals, best, 1)
            chosen[np.arange(beam) >= np.array([[beam - len(ended[i])] for i in active])] = -np.inf
            rows, tokens = np.divmod(best, log_probs.shape[1])
            rows += beam * np.arange(len(active))[:, None]
            for i, j in zip(*np.nonzero((tokens == EOS) & (chosen > -np.inf)), strict=True):
                ended[active[i]].append(
                    Hypothesis(history[rows[i, j], 1:].tolist(), float(chosen[i, j]))
                )
                chosen[i, j] = -np.inf
            going = np.flatnonzero((chosen > -np.inf).any(1))
            rows, tokens, scores = (x[going].ravel() for x in (rows, tokens, chosen))
            history = np.column_stack([history[rows], tokens])
            owed = owed[rows] & (tokens[:, None] != _SLOT_IDS)
            active, state = active[going], self.scorer.select(state, rows, going)
        return ended

    def _restrict(
        self,
        log_probs: np.ndarray,
        history: np.ndarray,
        owed: np.ndarray,
        limits: np.ndarray,
        guarded: np.ndarray,
    ) -> None:
        ending = log_probs[:, EOS] - MISSING_SLOT * owed.sum(1)
        log_probs[:, self.rules.banned] = -np.inf
        log_probs[:, FIRST_SLOT:FIRST_BYTE][~owed] = -np.inf
        for rows, tokens in looping_tokens(history):
            log_probs[rows[guarded[rows]], tokens[guarded[rows]]] = -np.inf
        log_probs[history.shape[1] >= limits] = -np.inf
        log_probs[:, EOS] = ending if history.shape[1] else -np.inf

"""Beam search: keep the `beam` likeliest beginnings at each step, and extend them all.

With a beam of 2 and these probabilities, greedy search would take `A`, and end with 0.30:

    step 1   A 0.6          The 0.4
    step 2   The dog 0.36   A dog 0.30      dropped: A cat 0.18, The cat 0.04
    step 3   both end, and `The dog` wins

Each step has five stages: score the next token of every hypothesis, restrict those scores by the
rules, choose each sentence's best continuations, retire those that end, and extend the rest. The
ended ones are ranked as ranking.py says, and guides.py tells how corrections change the scores.
Many sentences are searched at once.

This is the reference for the compiled search, fast/kernels/search.c.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nmt.batching import Batches
from nmt.datatypes import Sentences
from nmt.search.guides import Guides, Voters
from nmt.search.ranking import Costs, Ranking
from nmt.search.rules import (
    MISSING_SLOT_COST,
    Constraint,
    Hypothesis,
    Rules,
    has_loop,
    looping_tokens,
)
from nmt.search.scorers import Scorer
from nmt.tokens import BOS, EOS, FIRST_BYTE, FIRST_SLOT, SLOT_IDS

_SLOT_IDS = np.array(SLOT_IDS)


class Beams(NamedTuple):
    """The live hypotheses. Each sentence that is still being searched has `beam` adjacent rows."""

    sentences: np.ndarray  # [sentences], their places in the batch
    tokens: np.ndarray  # [rows, time], from the start token on
    totals: np.ndarray  # [rows], log-probability less what was paid, or minus infinity if unused
    pending_slots: np.ndarray  # [rows, slots], true for a slot of the source that is still to come
    limits: np.ndarray  # [rows], the most tokens
    stop_loops: np.ndarray  # [rows]


class Candidates(NamedTuple):
    """Each sentence's best continuations, best first. All are [sentences, beam]."""

    parents: np.ndarray  # the row that is continued
    tokens: np.ndarray
    totals: np.ndarray


@dataclass(frozen=True)
class BeamSearch:
    """A hypothesis that ends keeps its place in the beam, so a sentence is done when all have.

    `attention` gives a model's weights for sources and targets, each as [target, source]. Guides
    need `readouts`, which gives those of the scorer's last step from its state.
    """

    scorer: Scorer
    rules: Rules
    batch_tokens: int = 1024
    attention: Callable[[Sentences, Sentences], list[np.ndarray]] | None = None
    readouts: Callable[[Any], np.ndarray] | None = None

    def __call__(
        self,
        sources: Sequence[Sequence[int]],
        beam: int,
        nbest: int,
        ranking: Ranking = Ranking(),
        constraint: Constraint = Constraint(),
        guides: Guides | None = None,
    ) -> list[list[Hypothesis]]:
        results: list[list[Hypothesis]] = [[] for _ in sources]
        if sources:
            sentences = Sentences.of(sources)
            tokens = max(1, self.batch_tokens * 5 // max(5, beam))
            for rows in Batches(sentences.lengths, tokens, seed=0).epoch():
                voters = [Voters(guides, row) for row in rows] if guides else []
                ended = self._search(sentences.select(rows), beam, ranking, constraint, voters)
                for row, found in zip(rows, ended, strict=True):
                    results[row] = sorted(found, key=lambda h: -h.score)[:nbest]
            self._add_attention(sentences, results)
        return results

    def _search(
        self,
        sources: Sentences,
        beam: int,
        ranking: Ranking,
        constraint: Constraint,
        voters: list[Voters],
    ) -> list[list[Hypothesis]]:
        ended: list[list[Hypothesis]] = [[] for _ in range(len(sources))]
        costs = [Costs(ranking, self.rules.tables, source) for source in sources.rows()]
        beams, state = _begin(sources, beam, self.rules), self.scorer.start(sources, beam)
        while len(beams.sentences):
            scores, state = self.scorer.step(beams.tokens[:, -1], state)
            live = [
                (row, beams.sentences[row // beam], beams.tokens[row, 1:].tolist())
                for row in np.flatnonzero(beams.totals > -np.inf)
            ]
            if voters:
                assert self.readouts
                readouts = self.readouts(state)
                for row, sentence, output in live:
                    voters[sentence].vote(readouts[row], output, scores[row])
            _restrict(scores, beams, self.rules, constraint)
            for row, sentence, output in live:
                costs[sentence].charge(output, scores[row])
            candidates = _choose(scores, beams, ended, beam)
            _retire(candidates, beams, ended, costs)
            beams, parents, unfinished = _extend(candidates, beams)
            state = self.scorer.select(state, parents, unfinished)
        return ended

    def _add_attention(self, sources: Sentences, results: list[list[Hypothesis]]) -> None:
        hypotheses = [hypothesis for found in results for hypothesis in found]
        if not self.attention or not hypotheses:
            return
        rows = np.repeat(np.arange(len(results)), list(map(len, results)))
        maps = self.attention(sources.select(rows), Sentences.of([x.tokens for x in hypotheses]))
        for hypothesis, with_ends in zip(hypotheses, maps, strict=True):
            hypothesis.attend(with_ends)


def _begin(sources: Sentences, beam: int, rules: Rules) -> Beams:
    """One empty hypothesis for each sentence."""
    totals = np.full((len(sources), beam), -np.inf, np.float32)
    totals[:, 0] = 0
    slots = (sources.padded()[..., None] == _SLOT_IDS).any(1)
    limits = np.array([rules.max_length(length) for length in sources.lengths])
    repeats = np.array([has_loop(row, rules.short_period) for row in sources.rows()])
    stop_loops = rules.stop_loops & ~repeats
    return Beams(
        sentences=np.arange(len(sources)),
        tokens=np.full((len(sources) * beam, 1), BOS),
        totals=totals.ravel(),
        pending_slots=slots.repeat(beam, 0),
        limits=limits.repeat(beam),
        stop_loops=stop_loops.repeat(beam),
    )


def _restrict(log_probs: np.ndarray, beams: Beams, rules: Rules, constraint: Constraint) -> None:
    """Give minus infinity to each token of [rows, vocabulary] that may not come next."""
    history = beams.tokens[:, 1:]
    time = history.shape[1]
    ending = log_probs[:, EOS] - MISSING_SLOT_COST * beams.pending_slots.sum(1)
    log_probs[:, [*rules.banned, *constraint.banned]] = -np.inf
    ordered = beams.pending_slots & np.isin(_SLOT_IDS, constraint.ordered_slots)
    too_early = ordered & (ordered.cumsum(1) > 1)
    log_probs[:, FIRST_SLOT:FIRST_BYTE][~beams.pending_slots | too_early] = -np.inf
    for rows, tokens in looping_tokens(history, rules.short_period):
        stopped = beams.stop_loops[rows]
        log_probs[rows[stopped], tokens[stopped]] = -np.inf
    log_probs[time >= beams.limits] = -np.inf
    log_probs[:, EOS] = ending if time else -np.inf


def _choose(
    scores: np.ndarray, beams: Beams, ended: list[list[Hypothesis]], beam: int
) -> Candidates:
    """Each sentence's best continuations, as many as its beam has room left for."""
    count, vocabulary = len(beams.sentences), scores.shape[1]
    totals = (scores + beams.totals[:, None]).reshape(count, beam * vocabulary)
    best = np.argpartition(-totals, beam - 1)[:, :beam]
    order = np.argsort(-np.take_along_axis(totals, best, 1), kind="stable")
    best = np.take_along_axis(best, order, 1)
    chosen = np.take_along_axis(totals, best, 1)
    room = np.array([beam - len(ended[sentence]) for sentence in beams.sentences])
    chosen[np.arange(beam) >= room[:, None]] = -np.inf
    parents, tokens = np.divmod(best, vocabulary)
    return Candidates(parents + beam * np.arange(count)[:, None], tokens, chosen)


def _retire(
    candidates: Candidates, beams: Beams, ended: list[list[Hypothesis]], costs: list[Costs]
) -> None:
    """Move the candidates that end to their sentence's results."""
    ending = (candidates.tokens == EOS) & (candidates.totals > -np.inf)
    for i, j in zip(*np.nonzero(ending), strict=True):
        sentence, tokens = beams.sentences[i], beams.tokens[candidates.parents[i, j], 1:].tolist()
        log_prob = float(candidates.totals[i, j]) + costs[sentence].paid(tokens)
        ended[sentence].append(
            Hypothesis(tokens, log_prob, costs[sentence].score(tokens, log_prob))
        )
    candidates.totals[ending] = -np.inf


def _extend(candidates: Candidates, beams: Beams) -> tuple[Beams, np.ndarray, np.ndarray]:
    """The next step's hypotheses, the row that each continues, and the sentences that go on."""
    unfinished = np.flatnonzero((candidates.totals > -np.inf).any(1))
    parents, tokens, totals = (part[unfinished].ravel() for part in candidates)
    extended = Beams(
        sentences=beams.sentences[unfinished],
        tokens=np.column_stack([beams.tokens[parents], tokens]),
        totals=totals,
        pending_slots=beams.pending_slots[parents] & (tokens[:, None] != _SLOT_IDS),
        limits=beams.limits[parents],
        stop_loops=beams.stop_loops[parents],
    )
    return extended, parents, unfinished

"""Greedy search: at each step, take the likeliest next token.

    y(t) = argmax p(y | y(1..t-1), x)

For `Ein Hund läuft`, the model gives `A` 0.8 and `One` 0.1, so the output starts with `A`. Given
that, `dog` is likeliest, then `runs`, and then the end token. A choice is never taken back, so the
result need not be the likeliest sentence: that is what beam.py improves on.

This is the plain reference, for one sentence at a time. Tests hold the batched and the compiled
search to it at a beam of 1.
"""

from collections.abc import Sequence

import numpy as np

from nmt.datatypes import Sentences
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
from nmt.tokens import BOS, EOS, SLOT_IDS


def greedy_search(
    scorer: Scorer,
    source: Sequence[int],
    rules: Rules,
    ranking: Ranking = Ranking(),
    constraint: Constraint = Constraint(),
) -> Hypothesis:
    state = scorer.start(Sentences.of([source]), copies=1)
    costs = Costs(ranking, rules.tables, source)
    output: list[int] = []
    token, total = BOS, 0.0
    while True:
        log_probs, state = scorer.step(np.array([token]), state)
        allowed = _allowed(log_probs[0], source, output, rules, constraint)
        scores = allowed.copy()
        costs.charge(output, scores)
        token = int(scores.argmax())
        total += float(allowed[token])
        if token == EOS:
            return Hypothesis(output, total, costs.score(output, total))
        output.append(token)


def _allowed(
    log_probs: np.ndarray,
    source: Sequence[int],
    output: list[int],
    rules: Rules,
    constraint: Constraint,
) -> np.ndarray:
    """The next token's log-probabilities, with minus infinity for each that the rules forbid."""
    scores = log_probs.copy()
    scores[[*rules.banned, *constraint.banned]] = -np.inf

    # A slot may come once, and only if the source has it.
    pending = {token for token in source if token in SLOT_IDS} - set(output)
    scores[[token for token in SLOT_IDS if token not in pending]] = -np.inf
    scores[sorted(pending.intersection(constraint.ordered_slots))[1:]] = -np.inf

    # No token may complete a loop, unless the source has one too.
    if rules.stop_loops and not has_loop(source, rules.short_period):
        for _, tokens in looping_tokens(np.array([output], int), rules.short_period):
            scores[tokens] = -np.inf

    # The output must end at its limit, and must not end before it has begun.
    if len(output) >= rules.max_length(len(source)):
        scores[:] = -np.inf
    scores[EOS] = log_probs[EOS] - MISSING_SLOT_COST * len(pending) if output else -np.inf
    return scores

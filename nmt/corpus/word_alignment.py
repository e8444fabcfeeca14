"""The align stage: links each token of an output to the source token that it translates.

For `ein rotes Hemd` and `a red shirt`, attention offers four source tokens for `red`. It often
looks one word ahead, so `Hemd` may come first. Three more kinds of evidence weigh the offers:

1. The lexicon knows that `rotes` becomes `red`, and that `Hemd` hardly does.
2. Neighbours stay together: `a` came from the token before `rotes`.
3. A source token that other outputs claim, as `shirt` does `Hemd`, has less to give.

Without attention, as for an approved translation, the lexicon and position make the offers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences
from nmt.search.rules import ATTENDED, Hypothesis
from nmt.tokens import FIRST_BYTE

# These were chosen on Multi30k's validation set. The floors keep one kind of evidence from ruling
# an offer out alone.
_SHARPNESS, _LEXICON_FLOOR, _NEIGHBOUR_FLOOR, _CLAIM_FLOOR = 1.5, 0.01, 0.1, 0.1
_SAME_TOKEN = 0.5  # The chance that a token is copied, as a name's are.
# A neighbour's support, by how many places it is out of line.
_SUPPORT = np.exp(-2.0 * np.arange(5), dtype=np.float32)
# Without attention, offers come from so many tokens off the diagonal, and fade with the distance.
_REACH, _FADING = 32, 2.5


class Alignment(NamedTuple):
    """For each output token: its source's position, and how sure that link is, from 0 to 1."""

    positions: list[int]
    strengths: list[float]


def align(
    sources: Sequence[Sequence[int]], hypotheses: Sequence[Hypothesis], lexicon: Lexicon, tags: int
) -> list[Alignment]:
    """Align each hypothesis to the source in the same row, which was searched after some `tags`."""
    if not sources:
        return []
    source, target = Sentences.of(sources), Sentences.of([x.tokens for x in hypotheses])
    offers = [
        (x.positions, x.weights) if x.weights is not None else _offers(ids, x.tokens, lexicon, tags)
        for ids, x in zip(sources, hypotheses, strict=True)
    ]
    # From here on, arrays are [all output tokens, offers].
    positions, weights = (np.concatenate(side) for side in zip(*offers, strict=True))
    weights = np.where(positions >= tags, weights, 0)
    positions = np.maximum(positions - tags, 0)
    rows = np.repeat(np.arange(len(target)), target.lengths)
    places = source.starts[rows, None] + positions

    chances = _chances(source.tokens[places], target.tokens[:, None], lexicon)
    scores = _shares(weights**_SHARPNESS * chances)
    scores = _shares(scores * _neighbours(positions, scores, rows))
    claims = np.bincount(places.ravel(), scores.ravel(), len(source.tokens))
    scores = _shares(scores / (claims[places] + _CLAIM_FLOOR))

    best = np.arange(len(scores)), scores.argmax(1)
    # A link that the lexicon knows nothing of counts half.
    trust = chances[best] / (chances[best] + _LEXICON_FLOOR)
    links, strengths = positions[best].tolist(), (scores[best] * trust).tolist()
    bounds = zip(target.starts.tolist(), target.lengths.tolist(), strict=True)
    return [Alignment(links[at : at + n], strengths[at : at + n]) for at, n in bounds]


def _shares(scores: np.ndarray) -> np.ndarray:
    return scores / (scores.sum(1, keepdims=True) + 1e-20)


def _chances(sources: np.ndarray, targets: np.ndarray, lexicon: Lexicon) -> np.ndarray:
    """A slot is the translation of itself, and of nothing else."""
    same = sources == targets
    chances = np.maximum(lexicon.chance(sources, targets), _SAME_TOKEN * same) + _LEXICON_FLOOR
    return np.where(np.minimum(sources, targets) < FIRST_BYTE, same, chances)


def _neighbours(positions: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How well each offer continues those of the token before, and leads to those of the next."""
    # [tokens - 1, this token's offers, the next one's]
    jumps = positions[1:, None, :] - positions[:-1, :, None] - 1
    support = _SUPPORT.take(np.abs(jumps), mode="clip") * (rows[1:] == rows[:-1])[:, None, None]
    before, after = _SUPPORT.take(positions, mode="clip"), np.zeros_like(scores)
    follows = np.flatnonzero(rows[1:] == rows[:-1])
    before[follows + 1] = np.einsum("ti,tij->tj", scores[:-1], support)[follows]
    after[:-1] = np.einsum("tij,tj->ti", support, scores[1:])
    return (before + _NEIGHBOUR_FLOOR) * (after + _NEIGHBOUR_FLOOR)


def _offers(
    source: Sequence[int], target: Sequence[int], lexicon: Lexicon, tags: int
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights, as a hypothesis would have them from attention."""
    size, width = len(source), max(ATTENDED, min(len(source), 2 * _REACH))
    diagonal = (np.arange(len(target)) + 0.5) * size / max(1, len(target)) - 0.5
    first = np.clip(diagonal.astype(int) - _REACH, 0, max(0, size - width))
    positions = first[:, None] + np.arange(width)
    weights = np.exp(-_FADING * np.abs(positions - diagonal[:, None]) / size) * (positions < size)
    positions = np.minimum(positions, size - 1)
    weights *= _chances(np.array(source)[positions], np.array(target, int)[:, None], lexicon)
    best = np.argsort(-weights, kind="stable")[:, :ATTENDED]
    return np.take_along_axis(positions, best, 1) + tags, np.take_along_axis(weights, best, 1)

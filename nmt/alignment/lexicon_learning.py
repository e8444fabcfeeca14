"""Learns a lexicon from the links that were found, to find better ones (Moore, 2002).

This is IBM Model 1 as in corpus/lexicon.py, but for one thing. A lexicon would confirm any link
that it was learned from, right or wrong. So two words that met in n links keep only (n - 1) / n of
their count: what the other links say of them. It also prefers words at like places in their
sentences (Dyer et al., 2013), which tells most where there is little text.
"""

from collections.abc import Sequence

import numpy as np

from nmt.alignment.links import Link
from nmt.alignment.words import Table
from nmt.datatypes import Sentences

_MOST_MEETINGS = 2_500_000  # Of a source word and a target word, in all the links that are used.
_ROUNDS = 4
_TENSION = 4.0  # How sharply like places are preferred.
_ADDED = 3.0  # To each word's count, so that a rare one doesn't claim all that stood near it.
_FROM_NOTHING = 0.2  # The weight of the language at large, as the source of a word.
_ALIKE = 0.3  # What is added to the chance that a word becomes itself.


def learn_tables(sides: Sequence[Sentences], links: Sequence[Link], vocabulary: int) -> list[Table]:
    """From source to target, and back."""
    source = _groups(sides[0], [link.source for link in links])
    target = _groups(sides[1], [link.target for link in links])
    meetings = source.lengths.astype(np.int64) * target.lengths
    rows = np.flatnonzero((np.cumsum(meetings) <= _MOST_MEETINGS) & (meetings > 0))
    source, target, meetings = source.select(rows), target.select(rows), meetings[rows]

    # From here on, arrays have an item for each meeting.
    link = np.arange(len(rows), dtype=np.int32).repeat(meetings)
    within = np.arange(len(link)) - (np.cumsum(meetings) - meetings)[link]
    places = np.divmod(within.astype(np.int32), target.lengths[link])
    both = list(zip((source, target), places, strict=True))
    shares = [((at + 0.5) / side.lengths[link]).astype(np.float32) for side, at in both]
    nearness = np.exp(-_TENSION * np.abs(shares[0] - shares[1]))
    uses = [(np.cumsum(side.lengths) - side.lengths)[link] + at for side, at in both]
    tokens = [side.flat() for side in (source, target)]
    keys = tokens[0][uses[0]].astype(np.int64) * vocabulary + tokens[1][uses[1]]
    order = np.argsort(keys, kind="stable")
    keys, link, nearness = keys[order], link[order], nearness[order]
    uses = [x[order] for x in uses]
    is_new = np.diff(keys, prepend=-1) > 0
    pair = np.cumsum(is_new) - 1
    met = np.bincount(pair, is_new | (np.diff(link, prepend=-1) != 0))
    words = np.divmod(keys[is_new], vocabulary)
    tables = []
    for given, other in ((0, 1), (1, 0)):
        chances = _chances(
            words[given], words[other], met, pair, uses[other], tokens[other], nearness
        )
        tables.append(Table.of(words[given], words[other], chances, vocabulary))
    return tables


def _chances(
    given: np.ndarray,
    explained: np.ndarray,
    met: np.ndarray,
    pair: np.ndarray,
    use: np.ndarray,
    tokens: np.ndarray,
    nearness: np.ndarray,
) -> np.ndarray:
    """p(explained | given) for each pair of words, which `met` in so many links.

    Each meeting has its `pair`, and the `use` of the explained word: its place in `tokens`.
    """
    by_chance = (np.bincount(tokens) / max(1, len(tokens)))[tokens]
    nearness = nearness / np.bincount(use, nearness)[use]
    kept = (met - 1) / met
    chances = np.ones(len(given))
    for _ in range(_ROUNDS):
        weights = (chances + _ALIKE * (given == explained))[pair] * nearness
        weights /= (np.bincount(use, weights) + _FROM_NOTHING * by_chance)[use]
        counts = np.bincount(pair, weights)
        chances = kept * counts / (np.bincount(given, counts)[given] + _ADDED)
    return chances


def _groups(side: Sentences, groups: Sequence[range]) -> Sentences:
    """Each group of sentences as one."""
    firsts, lasts = (np.array([group[at] for group in groups], int) for at in (0, -1))
    starts = side.starts[firsts]
    lengths = side.starts[lasts] + side.lengths[lasts] - starts
    return Sentences(side.tokens, lengths.astype(np.int32), starts)

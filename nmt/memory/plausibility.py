"""Finds the pairs of a corpus that the model does not believe, such as lines that have slipped.

A true translation is far likelier given its source than given as many random tokens: by 2 to 5
nats for each of its tokens, with the models that were tried. A sentence that stands beside the
wrong source gains under 1, even after the model was trained on that pair.
"""

from collections.abc import Sequence

import numpy as np

from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Pair, Sentences
from nmt.memory.guide_making import PairReader
from nmt.search.rules import log_probs_of

# In nats for each token. Of captions and messages, that marks up to 5% of the true pairs, and 82%
# to 97% of the wrong ones.
_LEAST_GAIN = 1.3


def random_source(lexicon: Lexicon, length: int) -> list[int]:
    """Tokens that the corpus's sources have, and always the same ones."""
    return np.random.default_rng(0).choice(np.flatnonzero(lexicon.chances[:, 0]), length).tolist()


def implausible(reader: PairReader, pairs: Sequence[Pair]) -> set[Pair]:
    """A text that was copied, or has no letters, needs no model to vouch for it."""
    rated = [x for x in dict.fromkeys(pairs) if x[0] != x[1] and any(map(str.isalpha, x[0]))]
    if not (examples := reader.examples(rated)):
        return set()
    sources, targets = reader.sides(examples)
    noise = random_source(reader.lexicon, max(len(example.source) for example in examples))
    decoys = Sentences.of([[*reader.tags, *noise[: len(x.source)]] for x in examples])
    gains = np.subtract(*(log_probs_of(reader.model(), x, targets) for x in (sources, decoys)))
    rows = [example.pair for example in examples]
    margins = np.bincount(rows, gains - _LEAST_GAIN * (targets.lengths + 1))
    return {rated[row] for row in np.flatnonzero(margins < 0)}

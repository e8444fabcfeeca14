import numpy as np
import pytest

from nmt.corpus import lexicon
from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Sentences


@pytest.mark.parametrize(("blocks", "learned"), [(1, 20), (4, 40)])
def test_further_blocks_teach_words_that_the_first_lacks(monkeypatch, blocks, learned):
    """Word w translates as w + 50. Words from 20 on come only in the second half."""
    monkeypatch.setattr(lexicon, "_LINKS_IN_A_BLOCK", 100 * 16)
    random = np.random.default_rng(0)
    rows = [random.choice(20 if i < 200 else 40, 4, replace=False) for i in range(400)]
    found = Lexicon.learn(Sentences.of(rows), Sentences.of([x + 50 for x in rows]), 100, 3, blocks)
    assert found.targets[:learned, 0].tolist() == list(range(50, 50 + learned))
    assert (found.chances.sum(1) <= 1).all()
    assert not found.chances[learned:].any()

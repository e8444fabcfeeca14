from collections import Counter

import numpy as np

from nmt.corpus.mixture import Examples, Mixture
from nmt.datatypes import Sentences
from nmt.tokens import FIRST_SLOT

TAG = 299


def epoch(mixture, number):
    batches = (mixture[number * len(mixture) + index] for index in range(len(mixture)))
    return [row for a, b in batches for row in zip(a.rows(), b.rows(), strict=True)]


def test_an_epoch_has_each_example_and_some_joined_with_new_partners():
    sizes = np.random.default_rng(0).integers(6, 10, 400)
    rows = [[FIRST_SLOT, *[1000 + i] * size] for i, size in enumerate(sizes)]
    part = Examples(Sentences.of(rows), Sentences.of(rows), (TAG,))
    mixture, partners = Mixture([part], 256, seed=1, join_rate=0.25), []
    for number in (0, 1):
        shown = epoch(mixture, number)
        assert all(source == [TAG, *target] for source, target in shown)
        members = [tuple(dict.fromkeys(x for x in target if x >= 1000)) for _, target in shown]
        counts = Counter(x for row in members for x in row)
        assert Counter(counts.values()) == {1: 350, 2: 50}
        assert 90 < sum(len(row) for row in members if len(row) > 1) <= 100
        partners.append({row for row in members if len(row) > 1})
        slots = [[x for x in target if x < 1000] for _, target in shown]
        assert all(len(set(row)) == min(8, len(row)) for row in slots)
    assert len(partners[0]) > 15 and not partners[0] & partners[1]
    assert epoch(Mixture([part], 256, seed=1, join_rate=0.25), 1) == epoch(mixture, 1)

"""The search for links, on the demo's grammar."""

import itertools
import math
import random

import numpy as np
import pytest
from helpers import PAIRS

from nmt.alignment import paths
from nmt.alignment.aligner import Aligner
from nmt.alignment.drift import find_drift
from nmt.alignment.lexicon_learning import learn_tables
from nmt.alignment.links import Link, Region, Sentence
from nmt.alignment.shapes import SHAPES
from nmt.alignment.tokens import Tokenized
from nmt.alignment.words import Table, Words
from nmt.datatypes import SURE, Sentences

DISTINCT = list(dict(PAIRS).items())


def aligned(groups, least=SURE):
    """For (source sentences, target sentences) in order: the links found, and the true ones."""
    sides, true = ([], []), set()
    for group in groups:
        rows = [range(len(side), len(side) + len(x)) for side, x in zip(sides, group, strict=True)]
        true |= {tuple(rows)} if all(rows) else set()
        for side, own in zip(sides, group, strict=True):
            side += (x if isinstance(x, Sentence) else Sentence(x) for x in own)
    (found,) = Aligner(sides, [Region(*(range(len(side)) for side in sides))]).align()
    return {link[:2] for link in found.links if link.confidence >= least}, true


def singles(pairs):
    return [([a], [b]) for a, b in pairs]


@pytest.mark.parametrize("size", [(3, 4), (4, 2), (1, 1)])
def test_chances_are_the_sums_over_all_paths(size):
    scores = np.random.default_rng(0).normal(size=(len(SHAPES), *size)).astype("f4")
    skips, expected = paths.Skips(-1.0, -2.0, -1.5), np.zeros((len(SHAPES), *size))

    def between(down, right):
        step = {(0, 0): 1, (1, 0): math.exp(skips.source), (0, 1): math.exp(skips.target)}
        return step.get((down, right), 0) + math.exp(skips.gap)

    def walk(row, column, weight, taken):
        total = weight * between(size[0] - row, size[1] - column)
        for link in taken:
            expected[link] += total
        for k, i, j in np.ndindex(scores.shape):
            (a, b), link = SHAPES[k], (k, i, j)
            if row <= i <= size[0] - a and column <= j <= size[1] - b:
                more = weight * between(i - row, j - column) * math.exp(scores[link])
                total += walk(i + a, j + b, more, [*taken, link])
        return total

    total, found = walk(0, 0, 1.0, []), paths.chances(scores, SHAPES, skips)
    assert found.total == pytest.approx(math.log(total), abs=1e-4)
    assert found.links == pytest.approx(expected / total, abs=1e-4)


def test_a_word_gains_by_how_much_likelier_its_source_makes_it():
    sides = [Sentences.of([[0, 1], [1, 1]]), Sentences.of([[2], [3], [3], [3]])]
    forward = Table(np.array([[2], [0], [0], [0]]), np.array([[0.5], [0], [0], [0]]))
    nothing = Table(np.zeros((4, 1), int), np.zeros((4, 1)))
    scores = np.zeros((1, 2, 4), "f4")
    Words(sides, [forward, nothing], 1).add_to(scores, Region(range(2), range(4)), [(1, 1)])
    # Word 2 is a quarter of its side. The table accounts for half of that, and is trusted to 85%.
    rest = 1 - 0.85 / 2
    expected = np.log([[rest + 0.85 * 0.5 / 2 * 4, 1, 1, 1], [rest, 1, 1, 1]])
    assert scores[0] == pytest.approx(expected, abs=0.01)


def test_a_lexicon_has_only_what_two_links_agree_on():
    pairs = [("Hund rennt", "dog runs"), ("Hund bellt", "dog barks"), ("Katze", "cat")]
    sides, size = Tokenized(zip(*pairs, strict=True)).stems()
    links = [Link(range(i, i + 1), range(i, i + 1), 1) for i in range(3)]
    forward, _ = learn_tables(sides, links, size)
    assert np.argwhere(forward.chances).tolist() == [[sides[0][0][0], 0]]
    assert forward.translations[sides[0][0][0], 0] == sides[1][0][0]


def test_groups_are_found_and_what_one_side_lacks_is_skipped():
    rng, rest, groups = random.Random(0), iter(DISTINCT), []
    for kind in rng.choices(["1-1", "1-2", "2-1", "1-3", "1-0", "0-1"], [20, 2, 2, 1, 1, 1], k=300):
        a, b = map(int, kind.split("-"))
        source, target = zip(*(next(rest) for _ in range(max(a, b))), strict=True)
        joined = [
            [" ".join(x)[: 10_000 * n]] * n if n < 2 else x for x, n in ((source, a), (target, b))
        ]
        groups.append(joined)
    found, true = aligned(groups)
    assert len(found & true) > 0.97 * len(found) and len(found & true) > 0.93 * len(true)
    assert {(len(a), len(b)) for a, b in found & true} == {(1, 1), (1, 2), (2, 1), (1, 3)}


def test_two_sentences_that_are_split_elsewhere_are_one_link():
    german, english = (" ".join(side).split() for side in zip(*DISTINCT[100:103], strict=True))
    crossed = [[" ".join(x[:at]), " ".join(x[at:])] for x, at in ((german, 5), (english, -5))]
    found, _ = aligned([*singles(DISTINCT[:100]), crossed, *singles(DISTINCT[103:200])])
    assert (range(100, 102), range(100, 102)) in found


def test_long_stretches_that_one_side_lacks():
    groups = singles(DISTINCT[:2400])
    groups[300:1100] = [(source, []) for source, _ in groups[300:1100]]
    groups[1500:2100] = [([], target) for _, target in groups[1500:2100]]
    found, true = aligned(groups)
    assert len(found - true) <= 2 and len(true - found) <= 6


def test_structure_and_times_tell_where_nothing_else_does():
    kinds = ["h1", "p", "li", "li", "h2", "p", "td", "td", "h3", "p"] * 3
    groups = [([Sentence("Aaaa", 0, x)], [Sentence("Bbbb", 0, x)]) for x in kinds]
    groups[14] = (groups[14][0], [])
    found, true = aligned(groups, 0.5)
    assert found == true

    rng = random.Random(0)
    ends = np.cumsum([rng.uniform(1, 7) for _ in range(81)])
    times = [(a, b - 0.2) for a, b in itertools.pairwise(ends)]
    later = [(1.04 * a + 30, 1.04 * b + 30) for a, b in times]
    groups = [
        ([Sentence("Aaaa", 0, "", x)], [Sentence("Bbbb", 0, "", y)])
        for x, y in zip(times, later, strict=True)
    ]
    groups[20], groups[50] = (groups[20][0], []), ([], groups[50][1])
    found, true = aligned(groups)
    assert found == true


def drift_in(sources, targets):
    pairs = list(zip(sources, targets, strict=True))
    sizes = np.array([(len(a), len(b)) for a, b in pairs])
    return find_drift(sizes, lambda rows: (pairs[row] for row in rows))


@pytest.mark.parametrize(("start", "stop"), [(700, 760), (0, 100), (900, 2500), (30, 2000)])
def test_drift_is_found_where_it_starts_and_ends(start, stop):
    sources, targets = map(list, zip(*DISTINCT[:2500], strict=True))
    targets[start:stop] = [*targets[start + 1 : stop], "The end."]
    (found,) = drift_in(sources, targets)
    assert start - 2 <= found.start <= start and stop <= found.stop <= stop + 2


def test_noise_is_no_drift():
    sources, targets = map(list, zip(*DISTINCT[:1500], strict=True))
    assert drift_in(sources, targets) == []
    targets[500:600] = [target for _, target in DISTINCT[2000:2100]]
    targets[900:920] = [""] * 20
    assert drift_in(sources, targets) == []

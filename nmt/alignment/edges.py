"""Evidence from structure and punctuation: how sentences begin and end.

A heading's translation is a heading, and a question's a question. A group seldom runs from one
paragraph into the next, and often over a semicolon. All of that is assumed at first, and then
counted in the links that were found.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
import regex

from nmt.alignment.links import Link, Region, Sentence, Shape, group_sums, part

_LAST_MARK = regex.compile(r"(\p{P})?[\s\p{Pe}\p{Pi}\p{Pf}\"']*+$", regex.REVERSE)
_SAME_MARKS = str.maketrans("。।։۔؟،、؛…", "....?,,;.")
_FIRST_SIGN = regex.compile(r"(?P<small>\p{Ll})|(?P<digit>\d)|(?P<dash>\p{Pd})|(?P<capital>\p{L})")
# The assumed share of links that begin or end alike for a reason, and how many links it counts as.
_ALIKE, _TRUST = 0.6, 8
# How much likelier than usual it is assumed to be that a group runs on: into another block, and
# where the sentence seems unfinished.
_ACROSS_BLOCKS, _UNFINISHED = 0.05, 2.5
_USUALLY_JOINED, _TRUST_IN_JOINS = 0.12, 10
_WEIGHT, _WEIGHT_OF_JOINS = 0.7, 1.0


class Edges:
    """Each sentence's kind of start and of end, as numbers that both sides share."""

    def __init__(self, sides: Sequence[Sequence[Sentence]]) -> None:
        self.start_names, self.starts = _numbered([list(map(_start, side)) for side in sides])
        self.end_names, self.ends = _numbered([list(map(_end, side)) for side in sides])


class EdgeEvidence:
    def __init__(self, edges: Edges, links: Sequence[Link]) -> None:
        self._edges = edges
        firsts, lasts = (
            np.array([(x.source[at], x.target[at]) for x in links], int).reshape(-1, 2)
            for at in (0, -1)
        )
        self._starts, self._ends = _agreement(edges.starts, firsts), _agreement(edges.ends, lasts)
        self._joins = [_joins(edges, side, links) for side in (0, 1)]

    def add_to(self, scores: np.ndarray, region: Region, shapes: Sequence[Shape]) -> None:
        starts, ends = (
            table[part(kinds[0], region.source)][:, part(kinds[1], region.target)]
            for table, kinds in ((self._starts, self._edges.starts), (self._ends, self._edges.ends))
        )
        scores += starts
        joins = [part(self._joins[side], region[side]) for side in (0, 1)]
        for own, (a, b) in zip(scores, shapes, strict=True):
            last = ends[a - 1 :, b - 1 :]
            own[: last.shape[0], : last.shape[1]] += last
            if a > 1:
                own += group_sums(joins[0], a - 1)[:, None]
            if b > 1:
                own += group_sums(joins[1], b - 1)


def _start(sentence: Sentence) -> str:
    if sentence.opens:
        return f"<{sentence.opens}>"
    sign = _FIRST_SIGN.search(sentence.text)
    return str(sign.lastgroup) if sign else ""


def _end(sentence: Sentence) -> str:
    last = _LAST_MARK.search(sentence.text)
    mark = unicodedata.normalize("NFKC", (last[1] or "").translate(_SAME_MARKS)) if last else ""
    return mark if mark in (".", "?", "!", ":", ";", ",") else ""


def _numbered(sides: list[list[str]]) -> tuple[list[str], list[np.ndarray]]:
    numbers: dict[str, int] = {}
    kinds = [np.array([numbers.setdefault(x, len(numbers)) for x in side]) for side in sides]
    return list(numbers), kinds


def _agreement(kinds: list[np.ndarray], linked: np.ndarray) -> np.ndarray:
    """[source's kind, target's kind]: the log of how much likelier the two are in a link."""
    size = 1 + max(side.max() for side in kinds)
    source, target = ((np.bincount(x, minlength=size) + 0.5) / (len(x) + size / 2) for x in kinds)
    counts = np.zeros((size, size))
    np.add.at(counts, (kinds[0][linked[:, 0]], kinds[1][linked[:, 1]]), 1)
    same = _ALIKE * np.minimum(source, target)
    assumed = np.diag(same) + np.outer(source - same, target - same) / (1 - same.sum())

    def given_row(counts: np.ndarray, assumed: np.ndarray) -> np.ndarray:
        smoothed = counts + _TRUST * assumed / assumed.sum(1, keepdims=True)
        return np.log(smoothed / smoothed.sum(1, keepdims=True) / assumed.sum(0))

    both_ways = given_row(counts, assumed) + given_row(counts.T, assumed.T).T
    return (_WEIGHT * both_ways / 2).astype(np.float32)


def _joins(edges: Edges, side: int, links: Sequence[Link]) -> np.ndarray:
    """For each sentence, the log of how much likelier than usual its group goes on after it."""
    factors = np.array(
        [
            _ACROSS_BLOCKS
            if start.startswith("<")
            else _UNFINISHED
            if start == "small" or end in (",", ";", ":")
            else 1
            for start in edges.start_names
            for end in edges.end_names
        ]
    )
    kinds = np.roll(edges.starts[side], -1) * len(edges.end_names) + edges.ends[side]
    groups = [link.target if side else link.source for link in links]
    inside = np.bincount(kinds[[i for x in groups for i in x[:-1]]], minlength=len(factors))
    outside = np.bincount(kinds[[x[-1] for x in groups]], minlength=len(factors))
    usual = (inside.sum() + _TRUST_IN_JOINS * _USUALLY_JOINED) / (outside.sum() + _TRUST_IN_JOINS)
    assumed = usual * factors / max(1, factors[kinds].mean())
    share = assumed / (1 + assumed)
    odds = (inside + _TRUST_IN_JOINS * share) / (outside + _TRUST_IN_JOINS * (1 - share))
    return (_WEIGHT_OF_JOINS * np.log(odds / usual))[kinds].astype(np.float32)

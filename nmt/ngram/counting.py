"""Counts n-grams by sorting. An n-gram's key is (its context's index one order down, its word)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nmt.corpus.store import Sentences
from nmt.text.symbols import BOS, EOS


@dataclass(frozen=True)
class Counts:
    """The n-grams of one order, sorted by key. Order 1 has every token, seen or not.

    `contexts` and `suffixes` index the order below: the n-gram without its last, and without
    its first token. `opens` marks those that begin with the start of a sentence.
    """

    keys: np.ndarray
    counts: np.ndarray
    contexts: np.ndarray
    suffixes: np.ndarray
    opens: np.ndarray


def framed(sentences: Sentences) -> np.ndarray:
    """All tokens in a row, with the start and end tokens around each sentence."""
    ended = sentences.ended()
    return np.insert(ended, np.r_[0, np.flatnonzero(ended == EOS)[:-1] + 1], BOS)


def sort_pairs(keys: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The int64 keys in order, each with its place. Both are at least 0. `keys` is used up."""
    bits = int(places.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return keys[order], places[order]
    # Sorting one packed number is several times faster than finding the order.
    keys <<= bits
    keys |= places
    keys.sort()
    places = keys & ((1 << bits) - 1)
    keys >>= bits
    return keys, places


def count(sentences: Sentences, vocabulary: int, order: int) -> Iterator[Counts]:
    tokens = framed(sentences)
    every, root = np.arange(vocabulary), np.zeros(vocabulary, np.int32)
    level = Counts(every, np.bincount(tokens, minlength=vocabulary), root, root, every == BOS)
    level.counts[BOS] = 0  # It is never predicted.
    yield level
    # The index of the n-gram that ends at each position, or -1 too near a sentence's start.
    ending = tokens.astype(np.int32)
    for _ in range(1, order):
        places = np.flatnonzero((ending[:-1] >= 0) & (tokens[1:] != BOS)) + 1
        keys = ending[places - 1].astype(np.int64) * vocabulary + tokens[places]
        keys, places = sort_pairs(keys, places)
        new = np.diff(keys, prepend=-1) != 0
        firsts = np.flatnonzero(new)
        keys, counts = keys[firsts], np.diff(firsts, append=len(places))
        contexts = (keys // vocabulary).astype(np.int32)
        level = Counts(keys, counts, contexts, ending[places[firsts]], level.opens[contexts])
        yield level
        ending = np.full(len(tokens), -1, np.int32)
        ending[places] = np.cumsum(new, dtype=np.int32) - 1

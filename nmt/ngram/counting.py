"""Counts n-grams by sorting, one order at a time.

An n-gram's key is its context's index in the order below, times the vocabulary's size, plus its
last token. With 10 tokens, if `the cat` is bigram number 7 and `sat` is token 4, then `the cat sat`
has the key 74. Sorting the keys at all positions puts equal n-grams together, ready to be counted.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nmt.datatypes import Sentences
from nmt.tokens import BOS, EOS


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
    ended = sentences.with_end_tokens()
    return np.insert(ended, np.r_[0, np.flatnonzero(ended == EOS)[:-1] + 1], BOS)


def sort_pairs(keys: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The int64 keys in order, each with its position. None is negative. `keys` is overwritten."""
    bits = int(positions.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return keys[order], positions[order]
    # Sorting one packed number is several times faster than finding the order.
    keys <<= bits
    keys |= positions
    keys.sort()
    positions = keys & ((1 << bits) - 1)
    keys >>= bits
    return keys, positions


def count(sentences: Sentences, vocabulary: int, order: int) -> Iterator[Counts]:
    tokens = framed(sentences)
    every, root = np.arange(vocabulary), np.zeros(vocabulary, np.int32)
    level = Counts(every, np.bincount(tokens, minlength=vocabulary), root, root, every == BOS)
    level.counts[BOS] = 0  # It is never predicted.
    yield level
    # The index of the n-gram that ends at each position, or -1 too near a sentence's start.
    ending = tokens.astype(np.int32)
    for _ in range(1, order):
        positions = np.flatnonzero((ending[:-1] >= 0) & (tokens[1:] != BOS)) + 1
        keys = ending[positions - 1].astype(np.int64) * vocabulary + tokens[positions]
        keys, positions = sort_pairs(keys, positions)
        new = np.diff(keys, prepend=-1) != 0
        firsts = np.flatnonzero(new)
        keys, counts = keys[firsts], np.diff(firsts, append=len(positions))
        contexts = (keys // vocabulary).astype(np.int32)
        level = Counts(keys, counts, contexts, ending[positions[firsts]], level.opens[contexts])
        yield level
        ending = np.full(len(tokens), -1, np.int32)
        ending[positions] = np.cumsum(new, dtype=np.int32) - 1

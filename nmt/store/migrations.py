"""What folders of earlier formats lack. They are completed as they are read, and never changed."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from nmt.corpus.conventions import ENDINGS, learn_conventions
from nmt.corpus.lexicon import Lexicon
from nmt.errors import ModelError
from nmt.store.folder import Folder
from nmt.text.casing import Casing
from nmt.text.conventions import Conventions
from nmt.text.subwords import Subwords
from nmt.text.symbols import EOS, FIRST_PIECE
from nmt.text.words import KnownWords

_VALIDATION_PAIRS = 300


def conventions_of_format_1(
    folder: Folder,
    subwords: Subwords,
    words: list[str],
    capital_nouns: bool,
    lexicon: Lexicon,
    counts: np.ndarray,
) -> Conventions:
    """Format 1 has none, so they are learned from what the folder keeps of its corpus."""
    # Each target subword, a number of times that grows with its count.
    weights = np.minimum(counts, 1 + counts * 20_000 // counts.sum())[FIRST_PIECE:].tolist()
    targets = "".join(x * n for x, n in zip(subwords.pieces[FIRST_PIECE:], weights, strict=True))
    # The list has each word in its usual case, so it may well have no capitals.
    source_casing = replace(Casing.learn(" ".join(words)), only_lower=())
    conventions = Conventions(source_casing=source_casing, target_casing=Casing.learn(targets))
    pairs = []
    with suppress(ModelError, KeyError, TypeError):  # The model works without this file.
        records = folder.read_records("valid.jsonl")[:_VALIDATION_PAIRS]
        pairs = [(str(record["source"]), str(record["reference"])) for record in records]
    known = KnownWords(words, capital_nouns, source_casing)
    conventions = learn_conventions(pairs, known, subwords.alphabet, conventions)
    return _with_endings(conventions, subwords, lexicon, counts)


def _with_endings(
    conventions: Conventions, subwords: Subwords, lexicon: Lexicon, counts: np.ndarray
) -> Conventions:
    """Format 1 was not taught short inputs. If it always saw a full stop, it is given one."""
    seen = dict.fromkeys(ENDINGS | {"."}, 0)
    for piece, count in zip(subwords.pieces, counts.tolist(), strict=True):
        if piece[-1] in seen:
            seen[piece[-1]] += count
    stop = subwords.pieces.index(".") if "." in subwords.pieces else None
    sentences = counts[EOS]
    if (
        stop is None
        or stop not in lexicon.targets[stop, :3]
        or sum(seen[x] for x in ".?!") < 0.9 * sentences
    ):
        return conventions
    # Of commas and colons, the counts don't tell how many ended a sentence.
    rare = {mark for mark in "?!" if seen[mark] < 0.002 * sentences} | {"", *"…:;,."}
    return replace(conventions, rare_endings=frozenset(rare), stop=".")

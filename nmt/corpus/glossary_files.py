"""Reads a glossary: a term base, or a file in any format that a corpus may have.

A word list's entry `Hund → hound; cur (n.)` gives two terms, of which the model will choose one.
"""

import os
import re

from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.datatypes import Direction, Pair
from nmt.errors import DataError
from nmt.files import PathLike
from nmt.formats.base import ReadOptions
from nmt.text import languages
from nmt.text.symbols import normalize

# A semicolon that ends no entity, and a remark in brackets that stands apart, at the end.
_BETWEEN_SENSES = re.compile(r";(?<!&amp;)(?<!&nbsp;) | \| ")
_REMARK = re.compile(
    r" (?:\((?:[a-z]{1,5}\.?[ ,/]{0,2}){1,3}\)|\[[^\[\]]{1,30}\]|\{[a-z., ]{1,9}\})$"
)
_INFINITIVE = re.compile(r"^to (?=[a-z])")


def read_terms(path: PathLike, direction: Direction, encoding: str) -> tuple[list[Pair], Direction]:
    """The terms, and their languages as far as those are known."""
    stream = read_corpus(CorpusSpec((os.fspath(path),)), ReadOptions(*direction), encoding)
    is_english = [languages.same_language(code, "en") for code in stream.direction]
    terms = [
        (source, target)
        for pair in stream.pairs
        for source in _senses(pair[0], is_english[0], pair[1])
        for target in _senses(pair[1], is_english[1], pair[0])
    ]
    if not terms:
        raise DataError(f"{path} has no terms. Give a source and a target term on each row.")
    return terms, stream.direction


def _senses(cell: str, is_english: bool, other_side: str) -> list[str]:
    """`to jog` is a verb if the other side is one small word. In `to do list`, `to` stays."""
    senses = [_REMARK.sub("", x.strip()) for x in _BETWEEN_SENSES.split(normalize(cell))]
    if is_english and other_side.strip().isalpha() and other_side.islower():
        senses = [_INFINITIVE.sub("", sense) for sense in senses]
    return list(filter(None, senses))

"""Links the sentences of documents to those of their translations.

Each possible link, of up to four sentences a side, gets a score: the log of how much likelier its
sentences are as translations than by chance. Several kinds of `Evidence` add to it. search.py then
finds each link's chance, given all the others.

The first pass knows only lengths, structure, and what both sides spell alike, such as names and
numbers. Its links then teach a lexicon, the ratio of lengths and how often sentences are joined.
So each pass finds better links for the next. All documents teach one lexicon.

The weights were chosen on Text+Berg's development set, Cherokee's training set and newstest2013.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt.alignment import lexicon_learning
from nmt.alignment.edges import EdgeEvidence, Edges
from nmt.alignment.lengths import Lengths
from nmt.alignment.links import Evidence, Link, Region, Sentence
from nmt.alignment.search import Search
from nmt.alignment.shapes import Priors
from nmt.alignment.times import Times
from nmt.alignment.tokens import Tokenized
from nmt.alignment.words import Table, Words
from nmt.datatypes import Sentences
from nmt.events import Listener, Working, ignore
from nmt.text.subwords import Subwords

_LEARNING_PASSES = 3
_MOST_LINKS = 3000  # A learning pass ends when it has so many, which bounds its time.
_TEACHES = 0.75  # The confidence from which a link teaches the lexicon.
_WEIGHT_OF_SPELLING, _WEIGHT_OF_LEXICON, _WEIGHT_OF_MODEL = 0.15, 0.35, 0.3
_SPELLED_ALIKE = 0.5  # The chance that letters which both sides have come through unchanged.
# A side with so many words in small letters is untranslated if the other has this share of them.
_FEWEST_WORDS, _UNTRANSLATED = 4, 0.8
_SMALL_WORD = regex.compile(r"(?<!\S)\p{Ll}{2,}+(?=\p{P}?(?!\S))")


class ModelLexicon(NamedTuple):
    """What a trained model knows of words: a table from its source's subwords to its target's.

    It `is_reversed` if the model translates from the documents' target into their source.
    """

    subwords: Subwords
    table: Table
    is_reversed: bool = False


class Alignment(NamedTuple):
    """One pair of documents. `odds` is the log-odds that they are translations of each other."""

    links: list[Link]
    untranslated: list[Link]
    odds: float


class Aligner:
    """Each side has the sentences of all documents. `documents` says which belong together."""

    def __init__(
        self,
        sides: Sequence[Sequence[Sentence]],
        documents: Sequence[Region],
        model: ModelLexicon | None = None,
    ) -> None:
        self._sides, self._documents, self._edges = sides, documents, Edges(sides)
        self._sizes = [np.array([len(x.text) - x.text.count(" ") for x in y]) for y in sides]
        self._seconds = None
        if all(any(x.seconds for x in side) for side in sides):
            self._seconds = [np.array([x.seconds or (np.nan,) * 2 for x in y]) for y in sides]
        tokenized = Tokenized((x.text for x in side) for side in sides)
        self._stems, self._vocabulary = tokenized.stems()
        self._fixed: list[Evidence] = [_spelling(*tokenized.letter_groups())]
        if model:
            subwords = tokenized.subwords(model.subwords.encode_all)
            counts = subwords[model.is_reversed].counts(len(model.subwords))
            tables = [model.table, model.table.reversed(counts)][:: -1 if model.is_reversed else 1]
            self._fixed.append(Words(subwords, tables, _WEIGHT_OF_MODEL))

    def align(self, listener: Listener = ignore) -> Iterator[Alignment]:
        """The alignment of each pair of documents, in order."""
        total, links = len(self._sides[0]), list[Link]()
        shuffled = random.Random(0).sample(self._documents, len(self._documents))
        for _ in range(_LEARNING_PASSES):
            listener(Working(0, total, "sentences aligned"))
            parts = itertools.chain.from_iterable(map(self._search(links).align, shuffled))
            found = (x for own in parts for x in own.links if not self._is_untranslated(x))
            links = sorted(itertools.islice(found, _MOST_LINKS), key=lambda x: x.source.start)
        search = self._search(links)
        for document in self._documents:
            links, untranslated, odds = [], list[Link](), 0.0
            for aligned in search.align(document):
                for link in aligned.links:
                    (untranslated if self._is_untranslated(link) else links).append(link)
                odds += aligned.odds
                listener(Working(aligned.region.source.stop, total, "sentences aligned"))
            yield Alignment(links, untranslated, odds)

    def _search(self, links: Sequence[Link]) -> Search:
        """A search with all that these links teach."""
        evidence = [*self._fixed, Lengths(self._sizes, links), EdgeEvidence(self._edges, links)]
        if sure := [link for link in links if link.confidence >= _TEACHES]:
            tables = lexicon_learning.learn_tables(self._stems, sure, self._vocabulary)
            evidence.append(Words(self._stems, tables, _WEIGHT_OF_LEXICON))
        if self._seconds and sure:
            evidence.append(Times(self._seconds, sure))
        elif self._seconds and not any(np.isnan(side).any() for side in self._seconds):
            evidence.append(Lengths([np.diff(x).ravel().clip(0.1) for x in self._seconds], links))
        return Search(evidence, Priors.learn(links), len(self._sides[0]))

    def _is_untranslated(self, link: Link) -> bool:
        """Is a sentence of the target a copy of the source, or nearly so?"""
        sources = [x.text for x in self._sides[0][link.source.start : link.source.stop]]
        targets = [x.text for x in self._sides[1][link.target.start : link.target.stop]]
        if " ".join(sources).casefold() == " ".join(targets).casefold():
            return any(map(str.isalpha, " ".join(sources)))
        chunks = set(" ".join(sources).split())
        for target in targets:
            # This spares nearly all sentences the slower test below.
            if 2 * len(chunks.intersection(own := target.split())) >= len(set(own)):
                words, known = (
                    _SMALL_WORD.findall(target),
                    {*_SMALL_WORD.findall(" ".join(sources))},
                )
                share = sum(word in known for word in words) / max(1, len(words))
                if len(words) >= _FEWEST_WORDS and share >= _UNTRANSLATED:
                    return True
        return False


def _spelling(sides: list[Sentences], vocabulary: int) -> Words:
    """Each group of letters translates itself, as far as both sides have it."""
    counts = [side.counts(vocabulary) for side in sides]
    itself, shared = np.arange(vocabulary, dtype=np.int32)[:, None], np.minimum(*counts)
    tables = [Table(itself, (_SPELLED_ALIKE * shared / x.clip(1))[:, None]) for x in counts]
    return Words(sides, tables, _WEIGHT_OF_SPELLING)

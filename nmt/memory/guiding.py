"""Gives each segment the states that guide it, from the corrections that are most like it.

A state votes only if the segment has the word that it came from. So of `Search monitored sites →
Überwachte Seiten durchsuchen`, the states before `Seiten` have no say in `Search monitored hosts`.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nmt.datatypes import Sentences
from nmt.memory.database import damaged
from nmt.memory.guide_index import GuideIndex
from nmt.memory.guide_making import (
    DIGITS,
    Guide,
    PairReader,
    anchors_of,
    name_hash,
    split_ending,
    step_type,
    word_hashes,
    wording_hash,
)
from nmt.memory.store import Store
from nmt.search.guides import Guides
from nmt.text.segments import Segment, source_of
from nmt.text.subwords import Subwords
from nmt.tokens import EOS

# What is added to a state's fit for each unit of its source's similarity.
_PRIOR = 0.8
_LEAST_SHARE_OF_A_WORD = 0.5
# Where the model is lost, as in another subject, its states are much alike and would vote anywhere.
# So the higher a guide's loss is above the usual, the more similar its source must be.
_USUAL_LOSS, _SIMILARITY_FOR_A_NAT, _MOST_NEEDED = 2.0, 0.1, 0.4
# The bonuses for going on as a guide does: within a word, for each nat of its novelty; with any
# next token; and with a correction that has the very same words, which is all but sure to be
# followed.
_WITHIN_A_WORD, _NEXT_WORD, _SAME_WORDS = 0.6, 0.6, 30.0

# A guide's `wording`, `loss`, `numbers` and `steps`.
_Fetched = tuple[int, float, str, bytes]


class _Shelf(NamedTuple):
    """One store's guides: the `ids` of their stored states, or else the guides, `made` here."""

    words: list[bytes]
    ids: list[int]
    made: list[Guide]


@dataclass(frozen=True)
class _Catalogue:
    """The shelves of some stores, oldest first, with their revisions, and the index of them all."""

    revisions: list[object]
    shelves: list[_Shelf]
    index: GuideIndex


class GuideCache:
    """Keeps the index of the corrections from call to call, until they change."""

    def __init__(self, reader: PairReader, width: int) -> None:
        """`width` is that of the model's states."""
        self._reader, self._width = reader, width
        self._catalogue = _Catalogue([], [], GuideIndex([]))

    def guidance(self, corrections: list[Store]) -> "Guidance | None":
        """None if there is nothing to guide by."""
        stores, known = corrections[::-1], self._catalogue
        revisions: list[object] = [(store.path, store.revision()) for store in stores]
        if revisions != known.revisions:
            kept = dict(zip(known.revisions, known.shelves, strict=True))
            shelves = [kept.get(x) or self._read(y) for x, y in zip(revisions, stores, strict=True)]
            index = GuideIndex([words for shelf in shelves for words in shelf.words])
            self._catalogue = known = _Catalogue(revisions, shelves, index)
        if not any(shelf.words for shelf in known.shelves):
            return None
        return Guidance(stores, known, self._reader.segmenter.subwords, step_type(self._width))

    def _read(self, store: Store) -> _Shelf:
        """Guides that were made with other weights, or never, are made here and not stored."""
        if store.revision()[1] != self._reader.weights:
            pairs = [(row.source, row.target) for row in store.rows()]
            made = [guide for guides in self._reader.guides(pairs) for guide in guides]
            return _Shelf([guide.words for guide in made], [], made)
        rows = store.query(
            f"SELECT CAST(words AS BLOB), id FROM guides WHERE {store.scope} ORDER BY id"
        )
        words = [words for words, _ in rows]
        if any(length % 4 for length in set(map(len, words))):
            raise damaged(store.path, "a guide is cut short")
        return _Shelf(words, [number for _, number in rows], [])


@dataclass(frozen=True)
class Guidance:
    """The guides of some open stores.

    `with_other_numbers` collects the segments that are a correction but for their numbers. They
    will follow its wording, which may be wrong for them: `1 window` is no guide to `5 windows`.
    """

    _stores: list[Store]
    _catalogue: _Catalogue
    _subwords: Subwords
    _step_type: np.dtype
    with_other_numbers: set[Segment] = field(default_factory=set)

    def is_word(self, name: str) -> bool:
        """Has a correction translated this word, which the model would copy as a name?"""
        return len(self._catalogue.index.guides_with(name_hash(name))) > 0

    def is_followed(self, name: str, translation: str) -> bool:
        """Has the translation a word that some correction has for this one, which `is_word`?"""
        anchor, written = anchors_of(name)[0], set(word_hashes(translation))
        for *_, blob in self._fetch(self._catalogue.index.guides_with(name_hash(name))).values():
            steps = np.frombuffer(blob, self._step_type)
            tokens = steps["token"].clip(max=len(self._subwords) - 1)
            word = np.cumsum(~self._subwords.continues_word[tokens])
            own = tokens[np.isin(word, word[steps["anchor"] == anchor])].tolist()
            longest = max(self._subwords.decode(own).split(), key=len, default="")
            if written.intersection(word_hashes(longest)):
                return True
        return False

    def choose(self, segments: Sequence[Segment]) -> Guides | None:
        texts = [self._subwords.decode(segment.ids) for segment in segments]
        found, similarities = self._catalogue.index.choose(list(map(word_hashes, texts)))
        if not (fetched := self._fetch(np.unique(found[found >= 0]))):
            return None
        wordings, losses, numbers, blobs = map(list, zip(*fetched.values(), strict=True))

        # Each segment with each of its guides. One that was just taken back was not fetched.
        places = np.array(list(fetched))
        segment, rank = np.nonzero(np.isin(found, places))
        guide = places.searchsorted(found[segment, rank])
        needed = _SIMILARITY_FOR_A_NAT * (np.array(losses)[guide] - _USUAL_LOSS)
        is_near = similarities[segment, rank] >= needed.clip(max=_MOST_NEEDED)
        segment, rank, guide = segment[is_near], rank[is_near], guide[is_near]
        is_same = np.array(wordings)[guide] == np.array(list(map(wording_hash, texts)))[segment]
        priors = _PRIOR * similarities[segment, rank]
        for at in np.flatnonzero(is_same).tolist():
            i, same = int(segment[at]), int(guide[at])
            if not set(DIGITS.findall(source_of(segments[i]))) <= set(numbers[same].split()):
                self.with_other_numbers.add(segments[i])
            if other := self._with_ending_of(texts[i], blobs[same]):
                guide[at] = len(blobs)
                blobs.append(other)
        steps = np.frombuffer(b"".join(blobs), self._step_type)
        lengths = np.array(list(map(len, blobs))) // self._step_type.itemsize

        # Each segment with each step of those whose anchor it has.
        rows = Sentences(np.arange(len(steps), dtype=np.int32), lengths).select(guide).flat()
        segment, priors, is_same = (x.repeat(lengths[guide]) for x in (segment, priors, is_same))
        anchors = np.sort([i << 32 | x for i, text in enumerate(texts) for x in anchors_of(text)])
        wanted = segment.astype(np.int64) << 32 | steps["anchor"][rows]
        votes = anchors.take(anchors.searchsorted(wanted), mode="clip") == wanted
        votes = _for_whole_words(votes, steps["novelty"][rows] == 0)
        bounds = segment[votes].searchsorted(np.arange(len(segments) + 1)).astype(np.int32)
        rows, tokens = (
            rows[votes],
            steps["token"].astype(np.int32).clip(max=len(self._subwords) - 1),
        )
        after_two = _NEXT_WORD * (tokens[rows - 1] != EOS) + _SAME_WORDS * is_same[votes]
        after_one = _WITHIN_A_WORD * steps["novelty"][rows]
        return Guides(
            tokens,
            np.ascontiguousarray(steps["state"]),
            bounds[:-1],
            bounds[1:],
            rows,
            *(x.astype(np.float32) for x in (priors[votes], after_one, after_two)),
        )

    def _with_ending_of(self, text: str, blob: bytes) -> bytes | None:
        """For `Type:`, the guide `Type → Typ` as `Type: → Typ:`. None if the two end alike."""
        steps, anchor = np.frombuffer(blob, self._step_type), anchors_of(text)[-1]
        if not len(steps) or steps["anchor"][-1] == anchor:
            return None
        old = steps["token"].clip(max=len(self._subwords) - 1).tolist()
        body, _ = split_ending(self._subwords.decode(old))
        tokens = [*self._subwords.encode(body + split_ending(text)[1]), EOS]
        kept = len(list(itertools.takewhile(bool, map(int.__eq__, old, tokens))))
        changed = np.zeros(len(tokens), self._step_type)
        changed["token"], changed["anchor"], changed[:kept] = tokens, anchor, steps[:kept]
        return changed.tobytes()

    def _fetch(self, places: np.ndarray) -> dict[int, _Fetched]:
        """The guides at these places of the index, in order."""
        fetched, first = dict[int, _Fetched](), 0
        for store, shelf in zip(self._stores, self._catalogue.shelves, strict=True):
            own = places[(places >= first) & (places < first + len(shelf.words))].tolist()
            if shelf.made:
                fetched |= {place: shelf.made[place - first][1:] for place in own}
            elif own:
                place_of = {shelf.ids[place - first]: place for place in own}
                rows = store.query(
                    "SELECT id, wording + 0, loss + 0, CAST(numbers AS TEXT), CAST(steps AS BLOB) "
                    f"FROM states WHERE id IN ({','.join(map(str, place_of))}) ORDER BY id"
                )
                if any(len(row[-1]) % self._step_type.itemsize for row in rows):
                    raise damaged(store.path, "a guide is cut short")
                fetched |= {place_of[row[0]]: row[1:] for row in rows}
            first += len(shelf.words)
        return fetched


def _for_whole_words(anchored: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Half a new word is worse than none. All its steps vote if the first and most are anchored."""
    word = np.cumsum(is_first) - 1
    shares = np.bincount(word, anchored) / np.bincount(word)
    return (anchored[is_first] & (shares >= _LEAST_SHARE_OF_A_WORD))[word]

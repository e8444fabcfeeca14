"""Looks a text up among the corrections, and if they lack it, in the corpus.

Only the same text is found. Its spacing, its invisible characters and the names of its placeholders
may differ. Once a source is corrected, the corpus's pairs for it are never used.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nmt.datatypes import Message, Pair
from nmt.formats import inline_codes
from nmt.formats.base import is_valid_translation
from nmt.memory import keys, plausibility
from nmt.memory.guide_making import PairReader
from nmt.memory.guiding import Guidance
from nmt.memory.placeholders import renamed
from nmt.memory.store import Row, Store, Stores
from nmt.text.format_strings import Syntax
from nmt.text.glossary import Glossary
from nmt.text.layout import on_one_line
from nmt.text.protected_spans import find_syntax
from nmt.text.segments import Recalled


def ranked(rows: Iterable[Row], are_corrections: bool, text: str = "") -> list[Row]:
    """Entries best first: the very same text, then the newest correction or the commonest pair."""
    listed, plain = list(rows), keys.plain(text)
    if len(listed) < 2:
        return listed
    copies: Counter[str] = Counter()
    for row in listed:
        copies[row.target.strip()] += row.copies

    def priority(row: Row) -> tuple:
        is_same = (keys.plain(row.source) == plain, row.source == text)
        if are_corrections:
            return (*is_same, not row.context, row.id)
        return (*is_same, copies[row.target.strip()], -row.id)

    return sorted(listed, key=priority, reverse=True)


class _Entries(NamedTuple):
    """A text's rows, best first, and the stores that they are from."""

    rows: list[Row]
    stores: list[Store]
    are_corrections: bool


class MemoryLookup:
    """Finds approved translations for one call's texts.

    Only the texts of a `document` may come back with line breaks. `overruled` collects the texts
    whose correction could not be used. The `reader` judges the corpus's pairs.
    """

    def __init__(
        self,
        stores: Stores,
        glossary: Glossary | None,
        document: bool,
        guidance: Guidance | None = None,
        reader: PairReader | None = None,
    ) -> None:
        self.stores, self._glossary, self._document = stores, glossary, document
        self.guidance, self._reader = guidance, reader
        self._entries: dict[str, _Entries] = {}
        self._from_corpus: dict[Recalled, Pair] = {}
        self._implausible: set[Recalled] = set()
        self.overruled: set[str] = set()

    def find_whole(self, message: Message) -> Recalled | None:
        """The best entry for a message, skipping any that would make its document invalid."""
        text = message.text
        for row, target in self._candidates(text, Syntax(message.formats), message.context):
            if not self._document or is_valid_translation(message, target):
                return self._used(text, row, target)
        return None

    def find_part(self, text: str, syntax: Syntax) -> Recalled | None:
        """The best entry for a sentence within a text, with the same placeholders and tags."""
        for row, target in self._candidates(text, syntax, None):
            has_its_codes = _codes(text, syntax) == _codes(target, syntax)
            if has_its_codes and is_valid_translation(Message(text, syntax.kinds), target):
                return self._used(text, row, target)
        return None

    def is_word(self, name: str) -> bool:
        return self.guidance is not None and self.guidance.is_word(name)

    def implausible(self) -> set[Recalled]:
        """Of all that was found so far, what the corpus gave and the model doesn't believe."""
        if self._reader and self._from_corpus:
            pairs = plausibility.implausible(self._reader, list(self._from_corpus.values()))
            self._implausible |= {x for x, pair in self._from_corpus.items() if pair in pairs}
            self._from_corpus.clear()
        return self._implausible

    def _used(self, text: str, row: Row, target: str) -> Recalled:
        recalled = Recalled(text, target)
        self.overruled.discard(text)
        if not self._entries[text].are_corrections:
            self._from_corpus[recalled] = (row.source, row.target)
        return recalled

    def _fetch(self, text: str) -> _Entries:
        if not (pattern := keys.pattern(text)):
            return _Entries([], [], False)
        key, (corrections, corpus) = keys.hashed(pattern), self.stores
        for stores, are_corrections in ((corrections, True), ([corpus] if corpus else [], False)):
            rows: list[Row] = []
            for store in stores:
                if filed := store.filed_with(text, key):
                    same = (row for row in filed if keys.pattern(row.source) == pattern)
                    rows += ranked(same, are_corrections, text)
            if rows:
                return _Entries(rows, stores, are_corrections)
        return _Entries([], [], False)

    def _candidates(
        self, text: str, syntax: Syntax, context: str | None
    ) -> Iterator[tuple[Row, str]]:
        """The entries for a text, best first, without those that don't use the glossary's terms."""
        if text not in self._entries:
            self._entries[text] = self._fetch(text)
        rows, stores, are_corrections = self._entries[text]
        if rows and context is not None:
            in_context = [row for row in rows if row.context == context] or [
                row for store in stores for row in store.in_context(text, context)
            ]
            rows = ranked(in_context, are_corrections, text) + rows
        for row in rows:
            if (target := _fitted(row, text, syntax)) is None:
                continue
            if are_corrections:
                self.overruled.add(text)  # Until it is used.
            if not (self._glossary and self._glossary.is_broken_by(text, target)):
                yield row, self._with_layout_of(target, text, row.source)

    def _with_layout_of(self, target: str, text: str, source: str) -> str:
        """The target with the text's indentation."""
        if not (self._document and text == source):
            start, end = len(text) - len(text.lstrip()), len(text.rstrip())
            target = text[:start] + target.strip() + text[end:]
        return target if self._document else on_one_line(target.replace("\r\n", "\n"))


def _fitted(row: Row, text: str, syntax: Syntax) -> str | None:
    """The row's target for this text. None if the text has its formatting on other words."""
    source, target = row.source, row.target
    if source == text:
        return target
    if keys.without_marks(text) == text:
        source, target = keys.without_marks(source), keys.without_marks(target)
    elif not inline_codes.is_same(keys.blanked(source), keys.blanked(text)):
        return None
    return (
        target if keys.plain(source) == keys.plain(text) else renamed(text, source, target, syntax)
    )


def _codes(text: str, syntax: Syntax) -> tuple[list[str], Counter[str]]:
    spans = find_syntax(text, syntax)
    return [x.text for x in spans if x.ordered], Counter(x.text for x in spans)

"""Looks a text up in the memory: first as it is, and then with other numbers or placeholders."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from nmt.datatypes import Message, Translation
from nmt.formats.base import is_valid_translation
from nmt.memory import keys
from nmt.memory.database import Row, select
from nmt.memory.value_substitution import MAY_HOLD_VALUES, adapt
from nmt.text.format_strings import Syntax
from nmt.text.glossary import Glossary, missing_terms
from nmt.text.layout import on_one_line
from nmt.text.protected_spans import find_syntax
from nmt.text.segments import Recalled

# With another number, a word may need another ending. So this is not quite approved.
_ADAPTED = 0.9
_KEYS_AT_ONCE, _MOST_TEMPLATES = 500, 8
_LONGEST_TEMPLATE = 2000


def ranked(rows: Iterable[Row], source: str = "", context: str | None = None) -> list[Row]:
    """Entries best first: corrections, then the same context, the later corpus, the commonest."""
    listed = list(rows)
    copies: Counter[str] = Counter()
    for row in listed:
        copies[row.target.strip()] += row.copies

    def priority(row: Row) -> tuple:
        order = (row.learned, row.context == context, row.serial, row.source == source)
        return (*order, copies[row.target.strip()], -row.id)

    return sorted(listed, key=priority, reverse=True)


class MemoryLookup:
    """Finds approved translations for one call's `texts`, which are fetched at the start.

    Only the texts of a `document` may come back with line breaks.
    """

    def __init__(
        self,
        database: sqlite3.Connection,
        texts: Sequence[str],
        glossary: Glossary | None,
        document: bool,
    ) -> None:
        self._database, self._glossary, self._document = database, glossary, document
        self._same: dict[str, list[Row]] = {}
        self._missing: set[tuple[str, Syntax]] = set()
        for at in range(0, len(texts), _KEYS_AT_ONCE):
            self._fetch(texts[at : at + _KEYS_AT_ONCE])

    def find_whole(self, message: Message) -> Translation | None:
        """The best entry for a message, skipping any that would make its document invalid."""
        syntax = Syntax(message.formats)
        for found in self._candidates(message.text, syntax, message.context):
            if not self._document or is_valid_translation(message, found.text):
                return Translation(found.text, origin="memory", confidence=found.confidence)
        self._missing.add((message.text, syntax))
        return None

    def find_part(self, text: str, syntax: Syntax) -> Recalled | None:
        """The best entry for a sentence within a text, with the same placeholders and tags."""
        if (text, syntax) not in self._missing:
            for found in self._candidates(text, syntax, None):
                before, after = (_codes(x, syntax) for x in (text, found.text))
                if before == after and is_valid_translation(
                    Message(text, syntax.kinds), found.text
                ):
                    return found
            self._missing.add((text, syntax))
        return None

    def _fetch(self, texts: Sequence[str]) -> None:
        filed = [keys.key(text) for text in texts]
        rows: dict[int, list[Row]] = {}
        for row in select(self._database, f"key IN ({','.join('?' * len(filed))})", *filed):
            rows.setdefault(row.key, []).append(row)
        for text, key in zip(texts, filed, strict=True):
            same = (x for x in rows.get(key, []) if keys.plain(x.source) == keys.plain(text) != "")
            self._same[text] = list(same)

    def _candidates(self, text: str, syntax: Syntax, context: str | None) -> Iterator[Recalled]:
        """The entries for a text, best first, without those that don't use the glossary's terms."""
        if text not in self._same:
            self._fetch([text])
        found = [(row, row.target, 1.0) for row in ranked(self._same[text], text, context)]
        for row, target, confidence in found or self._adapted(text, syntax, context):
            terms = [term.text for term in self._glossary.find(text)] if self._glossary else []
            if not missing_terms(terms, target):
                yield Recalled(text, self._with_layout_of(target, text, row.source), confidence)

    def _adapted(
        self, text: str, syntax: Syntax, context: str | None
    ) -> Iterator[tuple[Row, str, float]]:
        if len(text) <= _LONGEST_TEMPLATE and MAY_HOLD_VALUES.search(text):
            head, _ = keys.head_and_tail(text)
            newest = f"head = ? ORDER BY learned DESC, id DESC LIMIT {_MOST_TEMPLATES}"
            for row in ranked(select(self._database, newest, head) if head else [], text, context):
                if target := adapt(text, row.source, row.target, syntax):
                    yield row, target, _ADAPTED

    def _with_layout_of(self, target: str, text: str, source: str) -> str:
        """The target with the text's indentation, and inline codes only if the text has some."""
        if keys.without_marks(text) == text:
            target = keys.without_marks(target)
        if not (self._document and text == source):
            start, end = len(text) - len(text.lstrip()), len(text.rstrip())
            target = text[:start] + target.strip() + text[end:]
        return target if self._document else on_one_line(target.replace("\r\n", "\n"))


def _codes(text: str, syntax: Syntax) -> tuple[list[str], Counter[str]]:
    spans = find_syntax(text, syntax)
    return [x.text for x in spans if x.ordered], Counter(x.text for x in spans)

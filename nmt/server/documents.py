"""An uploaded document that stays open, so that its passages can be listed and corrected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from nmt.datatypes import Message, Translation
from nmt.errors import DataError
from nmt.events import Listener, Note
from nmt.files import Input
from nmt.formats.base import is_valid_translation
from nmt.formats.review.rows import tagged, with_codes
from nmt.inference.files.content import FileOptions, Source
from nmt.inference.files.summary import Summary
from nmt.server.served_direction import ServedDirection, details_of

MOST_LISTED = 5000


@dataclass
class OpenDocument:
    """`listed` are the numbers of the passages that the page shows, those to check first."""

    entry: ServedDirection
    file: Input
    options: FileOptions
    source: Source
    translations: list[Translation]
    listed: list[int]
    notes: list[str]

    @classmethod
    def translate(
        cls, entry: ServedDirection, file: Input, options: FileOptions, listener: Listener
    ) -> Self:
        source, notes, summary = Source.open(entry.engine, file, options), [], Summary()
        messages = source.document.segments()
        if not messages:
            raise DataError(f"Nothing in {file} lacks a translation.")

        def listen(event: Any) -> None:
            notes.extend([event.text] if isinstance(event, Note) else [])
            listener(event)

        is_listed_whole = len(messages) <= MOST_LISTED
        decoding = replace(source.options.decoding, alignments=is_listed_whole)
        source = replace(source, options=replace(source.options, decoding=decoding))
        translations = source.translate(listen, is_listed_whole)
        summary.add(translations)
        order = sorted(range(len(messages)), key=lambda row: not translations[row].low_confidence)
        notes = [str(summary), *notes, *source.document.warnings]
        return cls(entry, file, options, source, translations, order[:MOST_LISTED], notes)

    def passages(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        messages = self.source.document.segments()
        texts = {number: messages[number].text for number in numbers}
        corrected = self.entry.corrected(
            [texts[x] for x in numbers if self.translations[x].origin == "memory"]
        )
        return [
            dict(zip(("source", "text"), tagged(texts[x], self.translations[x].text), strict=True))
            | {"number": x, "key": messages[x].context}
            | details_of(self.translations[x], texts[x] in corrected)
            for x in numbers
        ]

    def refreshed(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        """These passages, translated again with the present corrections."""
        messages = self.source.document.segments()
        again = self.source.translate(lambda _: None, True, [messages[x] for x in numbers])
        for number, translation in zip(numbers, again, strict=True):
            self.translations[number] = translation
        return self.passages(numbers)

    def rendered(self, edits: Mapping[int, str]) -> bytes:
        """The file with a person's texts for some passages. Rendering uses a document up."""
        document = Source.open(self.entry.engine, self.file, self.options).document
        messages, translations = document.segments(), list(self.translations)
        for number, edit in edits.items():
            text = _as_in_the_file(messages[number], edit, f"Passage {number + 1}")
            translations[number] = Translation(text, origin="memory", confidence=1)
        return document.render(translations)


def _as_in_the_file(message: Message, edit: str, where: str) -> str:
    """An edit with codes for its tags, and with the spaces that its source has around it."""
    source = message.text
    same, text = with_codes(tagged(source, "")[0], edit.strip(), where)
    before, after = source[: len(source) - len(source.lstrip())], source[len(source.rstrip()) :]
    if not text or same != source or not is_valid_translation(message, before + text + after):
        raise DataError(f"{where}: the translation is empty, or lacks a tag or placeholder.")
    return before + text + after

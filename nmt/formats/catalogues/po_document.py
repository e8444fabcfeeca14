"""Fills the empty entries of a PO file. Only the lines that have to change are rewritten."""

import re
from collections.abc import Sequence

import polib

from nmt.datatypes import Message, Translation
from nmt.files import Input
from nmt.formats.base import Document, Place, ReadOptions
from nmt.formats.catalogues import plural_forms
from nmt.formats.catalogues.po import (
    CHARSET,
    context_of,
    is_header,
    languages_of,
    load,
    messages,
    skip,
    text_of,
)
from nmt.text import languages
from nmt.text.format_strings import Syntax
from nmt.text.symbols import normalize

_COMMENT_PREFIX = "# nmt: "
_UNPRINTABLE = re.compile("[\x00-\x1f\U000f0000-\U0010ffff]")


class PoDocument(Document):
    shows_matches = True

    def __init__(self, file: Input, options: ReadOptions) -> None:
        self._file = file
        self._lines, catalogue = load(file)
        self.languages = languages_of(catalogue, file)
        self._header = dict(catalogue.metadata)
        self._additions = self._missing_header_fields(
            catalogue, self.languages[1] or options.target_lang or ""
        )
        forms = plural_forms.forms_of((self._header | self._additions).get("Plural-Forms", ""))
        # For each entry with a gap: its msgid's line, and each form's message and present text.
        self._todo: list[tuple[int, polib.POEntry, list[tuple[Message, str]]]] = []
        for start, entry in messages(self._lines, catalogue):
            formats = Syntax.of_flags(entry.flags).kinds
            slots = [(Message(text_of(entry), formats, context_of(entry, 0)), entry.msgstr)]
            if entry.msgid_plural:
                assumed = plural_forms.assumed_forms(max(2, len(entry.msgstr_plural)))
                slots = [
                    (
                        Message(_source(entry, form), formats, context_of(entry, i), form.rare),
                        entry.msgstr_plural.get(i, ""),
                    )
                    for i, form in enumerate(forms or assumed)
                ]
            if not all(text for _, text in slots):
                self._todo.append((start, entry, slots))

    def _missing_header_fields(self, catalogue: polib.POFile, language: str) -> dict[str, str]:
        """The fields that a template's header needs to become a catalogue's."""
        fields = {}
        if "Content-Type" not in self._header:
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if not self._header.get("Language") and (code := languages.standard(language)):
            fields["Language"] = code.replace("-", "_")
        rule = self._header.get("Plural-Forms", "")
        plural = [entry for entry in catalogue if entry.msgid_plural and not entry.obsolete]
        # Forms that are there already may follow some other rule.
        is_free = not any(text for entry in plural for text in entry.msgstr_plural.values())
        if (rule or plural) and is_free and not plural_forms.forms_of(rule):
            fields["Plural-Forms"] = (
                known := plural_forms.rule_for(language)
            ) or plural_forms.USUAL_RULE
            if plural and not known:
                self.warn(
                    f"{self._file} has no Plural-Forms, and no rule is known for its language. "
                    "It gets that of English: check it."
                )
        return fields

    def segments(self) -> list[Message]:
        return [message for _, _, forms in self._todo for message, text in forms if not text]

    def places(self) -> list[Place]:
        return [Place(start + 1) for start, _, forms in self._todo for _, x in forms if not x]

    def render(self, translations: Sequence[Translation]) -> bytes:
        lines, remaining = list(self._lines), list(translations)
        for start, entry, forms in reversed(self._todo):
            results = [remaining.pop() for _, text in forms if not text][::-1]
            texts = (translation.text for translation in results)
            new = []
            for index, (_, text) in enumerate(forms):
                key = f"msgstr[{index}]" if entry.msgid_plural else "msgstr"
                new.append(f'{key} "{polib.escape(text or next(texts))}"')
            _replace_msgstr(lines, start, new)
            _mark_for_review(lines, start, min(results, key=lambda x: x.confidence), entry.fuzzy)
        if self._todo and self._additions:
            _write_header(lines, self._header | self._additions)
        return self._file.with_same_line_ends([CHARSET.sub(r"\1UTF-8", "\n".join(lines), count=1)])


def _source(entry: polib.POEntry, form: plural_forms.Form) -> str:
    """The text to translate for a plural form: msgid_plural wherever gettext would refuse msgid.

    gettext checks every form against the directives of msgid_plural. A form may leave out only
    Python's named directives, and in other formats some at the end.
    """
    syntax, text = Syntax.of_flags(entry.flags), form.source(entry)
    (ordered, named), (all_ordered, all_named) = map(syntax.arguments, (text, entry.msgid_plural))
    whole = all_ordered if "python" in syntax.kinds else all_ordered[: len(ordered)]
    return text if ordered == whole and named <= all_named else str(entry.msgid_plural)


def _replace_msgstr(lines: list[str], msgid: int, new: list[str]) -> None:
    first = skip(lines, msgid, r"(?!\s*msgstr)")
    lines[first : skip(lines, first, r'\s*(msgstr|")')] = new


def _write_header(lines: list[str], fields: dict[str, str]) -> None:
    new = ['msgstr ""', *(f'"{polib.escape(": ".join(field))}\\n"' for field in fields.items())]
    msgid = next((at for at in range(len(lines)) if is_header(lines, at)), None)
    if msgid is None:
        lines[:0] = ['msgid ""', *new, ""]
        return
    _replace_msgstr(lines, msgid, new)
    if msgid and lines[msgid - 1].strip() == "#, fuzzy":  # That marks a template's header.
        del lines[msgid - 1]


def _mark_for_review(
    lines: list[str], msgid: int, translation: Translation, is_fuzzy: bool
) -> None:
    """Make an entry fuzzy, and say why in translator's comments, which msgmerge keeps."""
    end = msgid
    while end and lines[end - 1].lstrip().startswith('"'):
        end -= 1
    end = end - 1 if end and lines[end - 1].lstrip().startswith("msgctxt") else msgid
    start = end
    while start and lines[start - 1].startswith("#") and not lines[start - 1].startswith("#~"):
        start -= 1
    comments = [line for line in lines[start:end] if not line.startswith(_COMMENT_PREFIX)]
    if not is_fuzzy:
        at = skip(comments, 0, r"#(?![,|])")
        flags = comments.pop(at)[2:] if comments[at:] and comments[at].startswith("#,") else None
        comments.insert(at, "#, fuzzy" if flags is None else f"#, fuzzy,{flags}")
    notes = [translation.review_note]
    if match := translation.nearest:
        source, target = (normalize(x) for x in (match.source, match.target))
        notes.append(f'nearest approved, {match.similarity}%: "{source}" = "{target}"')
    at = skip(comments, 0, r"#(?![.:,|])")
    comments[at:at] = [_COMMENT_PREFIX + _UNPRINTABLE.sub("", note) for note in notes]
    lines[start:end] = comments

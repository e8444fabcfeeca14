"""Fills the empty entries of a PO file. Only the lines that have to change are rewritten."""

import re
from collections.abc import Container, Sequence
from typing import Self

import polib

from nmt.datatypes import Message, Translation
from nmt.files import Input
from nmt.formats.base import Place, ReadOptions, Unit, Updatable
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


class PoDocument(Updatable):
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
        self._entries = {_key(x): (start, x) for start, x in messages(self._lines, catalogue)}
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

    def units(self) -> dict[str, Unit]:
        return {key: _unit(entry) for key, (_, entry) in self._entries.items()}

    def merged(self, source: Self, ours: Container[str]) -> Input:
        def block(key: str) -> list[str]:
            start = source._entries[key][0]
            return source._lines[_start_of(source._lines, start)[0] : _end_of(source._lines, start)]

        lines, at, new = list[str](), 0, source.units()
        for key, (start, entry) in self._entries.items():
            first, end, unit = (
                _start_of(self._lines, start)[0],
                _end_of(self._lines, start),
                _unit(entry),
            )
            lines += self._lines[at:first]
            own, at = self._lines[first:end], end
            if key in ours and key not in new:
                own, at = [], end + (self._lines[end : end + 1] == [""])
            elif key in new and (key in ours or not unit.translation):
                if new[key] != (unit.source, ""):
                    own = block(key)
                elif unit.translation:  # Only our text goes, so that anyone's comments stay.
                    _replace_msgstr(
                        own, start - first, ['msgstr[0] ""' if entry.msgid_plural else 'msgstr ""']
                    )
            lines += own
        at = at if self._entries else len(self._lines)
        lines = lines if self._entries else list(self._lines)
        lines += (line for key in new if key not in self._entries for line in ["", *block(key)])
        text = self._file.with_same_line_ends(lines + self._lines[at:]).decode("utf-8-sig")
        return self._file.with_text(text)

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


def _key(entry: polib.POEntry) -> str:
    return f"{entry.msgctxt}: {entry.msgid}" if entry.msgctxt else str(entry.msgid)


def _unit(entry: polib.POEntry) -> Unit:
    """Taking the fuzzy mark off counts as an edit."""
    texts = [entry.msgstr, *(text for _, text in sorted(entry.msgstr_plural.items()))]
    translation = repr((texts, entry.fuzzy)) if any(texts) else ""
    return Unit(
        repr((text_of(entry), entry.msgid_plural, sorted({*entry.flags} - {"fuzzy"}))), translation
    )


def _start_of(lines: list[str], msgid: int) -> tuple[int, int]:
    """The lines at which an entry's comments start and end."""
    end = msgid
    while end and lines[end - 1].lstrip().startswith('"'):
        end -= 1
    start = end = end - 1 if end and lines[end - 1].lstrip().startswith("msgctxt") else msgid
    while start and lines[start - 1].startswith("#") and not lines[start - 1].startswith("#~"):
        start -= 1
    return start, end


def _end_of(lines: list[str], msgid: int) -> int:
    return skip(lines, skip(lines, msgid, r"(?!\s*msgstr)"), r'\s*(msgstr|")')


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
    lines[skip(lines, msgid, r"(?!\s*msgstr)") : _end_of(lines, msgid)] = new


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
    start, end = _start_of(lines, msgid)
    comments = [line for line in lines[start:end] if not line.startswith(_COMMENT_PREFIX)]
    if not is_fuzzy:
        at = skip(comments, 0, r"#(?![,|])")
        flags = comments.pop(at)[2:] if comments[at:] and comments[at].startswith("#,") else None
        comments.insert(at, "#, fuzzy" if flags is None else f"#, fuzzy,{flags}")
    notes = [translation.review_note]
    if match := translation.nearest:
        source, target = (normalize(x) for x in (match.source, match.target))
        notes.append(f'nearest approved, {match.similarity}%: "{source}" = "{target}"')
    at = skip(comments, 0, r"#(?![.:,|=])")
    comments[at:at] = [_COMMENT_PREFIX + _UNPRINTABLE.sub("", note) for note in notes]
    lines[start:end] = comments

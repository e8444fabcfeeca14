"""Finds the source and target columns of a table from its headings and the user's flags.

Given the headings `id, English, note, de_DE`, two of them name languages, so `pick_columns` takes
columns 2 and 4, in that order unless --source-lang says `de`. Headings such as `source` and
`translation` count too. Where more than one reading is possible, it asks for --columns.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nmt.errors import ConfigError, DataError
from nmt.formats.base import ReadOptions
from nmt.settings import suggestion
from nmt.text import languages

_SOURCE_WORDS = {"source", "src", "original", "input", "msgid", "term", "quelle"}
_TARGET_WORDS = {"target", "tgt", "trg", "translation", "translated", "output", "msgstr", "ziel"}
_PLAIN_WORDS = {"text", "sentence", "segment", "string", "term", "lang", "language"}
# Headings of a column of numbers. They are also the codes of Indonesian, Norwegian and Ndebele.
_ID_WORDS = {"id", "no", "nr"}


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.casefold())


def _heading_language(heading: str) -> languages.NamedLanguage | None:
    """The language in a heading such as de-DE, German, text_de or English (US)."""
    if whole := languages.named_by(heading):
        return whole._replace(code=heading.strip()) if re.search("[-_]", heading) else whole
    words = [w for w in _words(re.sub(r"\(\w\w\)", "", heading)) if w not in _PLAIN_WORDS]
    words = [word for word in words if word not in _SOURCE_WORDS | _TARGET_WORDS]
    if len(words) == 1 and words[0] not in _ID_WORDS and not re.search(r"[.!?,]", heading):
        return languages.named_by(words[0])
    return None


def heading_languages(
    headings: Sequence[str], options: ReadOptions, allow_uncertain: bool = True
) -> list[str | None]:
    """The language that each heading names, or None.

    A three-letter code may be an ordinary word. It counts if the user asked for that language, or,
    with `allow_uncertain`, if the other headings don't name two languages.
    """
    found = [_heading_language(heading) for heading in headings]
    certain = sum(
        named.certain
        for named, heading in zip(found, headings, strict=True)
        if named and heading.casefold() not in _ID_WORDS
    )
    lenient = allow_uncertain and certain < 2
    return [
        named.code
        if named and (named.certain or lenient or languages.is_among(named.code, options.direction))
        else None
        for named in found
    ]


def heading_side(heading: str) -> int | None:
    """0 for a heading such as `source text`, 1 for one such as `translation`, and else None."""
    words = set(_words(heading))
    rest = {w for w in words - _PLAIN_WORDS if w in _ID_WORDS or not languages.named_by(w)}
    if words & {"lang", "language"} or re.search(r"[.!?,]", heading):
        return None
    if rest and rest <= _TARGET_WORDS:
        return 1
    return 0 if words & _SOURCE_WORDS and rest <= _SOURCE_WORDS else None


def looks_like_header(cells: Sequence[str], options: ReadOptions, word_list: bool) -> bool:
    """Is this row a header? It must have two cells that name a language, a side or an id.

    In a `word_list`, a row such as `dog,cat` is data, though both words are codes of languages.
    """
    folded = [cell.strip().casefold() for cell in cells]
    names = [str(c).casefold() for c in options.columns or () if not str(c).isdecimal()]
    if names:
        return any(name in folded for name in names) or _find_language(names[0], cells) is not None
    wanted = [languages.tag(x) for x in (options.source_lang, options.target_lang) if x]
    codes = heading_languages(cells, options, not word_list)
    found = {languages.tag(code) for code in codes if code} | ({*wanted} & {*folded})
    roles = {heading_side(cell) for cell in cells} - {None}
    plain = {cell for cell in folded if cell in _PLAIN_WORDS | {"id", "key"}}
    return len(found - plain) + len(roles) + len(plain) >= 2


def _find_language(code: str, headings: Sequence[str]) -> int | None:
    """The index of the one column that is in this language, if there is exactly one."""
    codes = heading_languages(headings, ReadOptions(code))
    found = languages.best_matches(
        code, [named or heading for named, heading in zip(codes, headings, strict=True)]
    )
    return found[0] if len(found) == 1 else None


def find_column(column: str | int, headings: Sequence[str], where: str) -> int:
    """The index of a column that --columns gives by its name, its language or its number from 1."""
    name = str(column).strip()
    folded = [heading.strip().casefold() for heading in headings]
    if name.isdecimal():
        if 1 <= int(name) <= len(headings):
            return int(name) - 1
        raise ConfigError(f"{where} has columns 1 to {len(headings)}, so it has no column {name}.")
    if folded.count(name.casefold()) == 1:
        return folded.index(name.casefold())
    if (index := _find_language(name, headings)) is not None:
        return index
    hint = suggestion(name, headings) if any(headings) else "It has no header, so give numbers."
    raise ConfigError(f"{where} has no single column {name!r} for --columns. {hint}")


@dataclass(frozen=True)
class PickedColumns:
    """The indices of the source and target columns, and their languages if those are known."""

    source: int
    target: int
    source_lang: str | None
    target_lang: str | None


def pick_columns(
    headings: Sequence[str], options: ReadOptions, where: str, texts: Iterable[int] | None = None
) -> PickedColumns:
    """Choose the source and target columns, or raise an error that asks for them.

    `texts` are the indices of the columns that hold text, as opposed to ids or numbers. `where`
    names the table in messages.
    """
    codes = heading_languages(headings, options)
    wanted = (options.source_lang, options.target_lang)
    candidates = list(range(len(headings)) if texts is None else texts)
    named = [i for i, code in enumerate(codes) if code]
    if len(named) > 2 or len(candidates) >= 2:
        named = [i for i in named if headings[i].casefold() not in _ID_WORDS or len(codes) == 2]
    picked: list[int | None]
    if options.columns:
        picked = [find_column(column, headings, where) for column in options.columns]
        if len(picked) != 2 or picked[0] == picked[1]:
            raise ConfigError("--columns takes two different columns: the source, then the target.")
    else:
        picked = [_find_language(code, headings) if code else None for code in wanted]
        roles = [heading_side(heading) for heading in headings]
        for side in (0, 1):
            if picked[side] is None and roles.count(side) == 1 and roles.index(side) not in picked:
                picked[side] = roles.index(side)
        rest = [i for i in (named if len(named) >= 2 else candidates) if i not in picked]
        # If only one heading names a language, any other column might hold notes.
        ambiguous = len(named) == 1 and len(headings) > 2 and not {*rest} <= {*named}
        if len(rest) == picked.count(None) and not ambiguous:
            picked = [rest.pop(0) if index is None else index for index in picked]
    source, target = picked
    clash = not options.columns and any(
        want and i is not None and (code := codes[i]) and not languages.same_language(want, code)
        for want, i in zip(wanted, picked, strict=True)
    )
    if source is None or target is None or source == target or clash:
        listed = ", ".join(headings) if any(headings) else f"{len(headings)} columns and no header"
        asked = " and ".join(filter(None, wanted)) if any(headings) else ""
        raise DataError(
            f"{where} has {listed}: which are the {asked or 'source and the target'}? "
            "Say so with --source-lang and --target-lang, or with --columns, as in --columns 1 2."
        )
    return PickedColumns(source, target, wanted[0] or codes[source], wanted[1] or codes[target])

"""The language resolver: what a language code means, and whether two codes name one language.

`de`, `de-DE`, `DE_de`, `deu` and `German` all name German. A region narrows a language: `pt-BR`
matches `pt-PT` only where no closer code is on offer. A script sets languages apart: `zh-Hans` is
not `zh-TW`, which is written in Hant, while a bare `zh` matches either. The facts about codes come
from the langcodes package.
"""

import functools
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import regex

# Scripts that put no spaces between words, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"

_CODE = re.compile(
    r"[a-z]{2,3}(?P<script>-[a-z]{4})?(?P<region>-(?:[a-z]{2}|\d{3}))?(?:-[a-z\d]{5,8})?"
)
# ISO 639-3 has assigned most three-letter words. In the name of a corpus file, or in a table's
# header, these ones mean something else.
_NOT_LANGUAGES = set(
    "src tgt trg tok bpe spm txt raw ref hyp sys out dev val tst trn all new old bak tmp log dat "  # noqa: SIM905
    "seg low mix key uid url tag row num idx len doc msg label mono".split()
)
_SCRIPT_MODIFIERS = {"latin": "Latn", "latn": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva"}
_RIGHT_TO_LEFT = ("Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Syrc", "Thaa")
_UNSPACED_END = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uff60]$")


class Closeness(IntEnum):
    """How well two codes match. Every value but DIFFERENT counts as the same language."""

    DIFFERENT = 0  # de and en; zh-Hans and zh-TW
    OTHER_REGION = 1  # pt-BR and pt-PT
    COMPATIBLE = 2  # de, deu and de-DE
    IDENTICAL = 3  # de-DE and DE_de


class NamedLanguage(NamedTuple):
    """A language found in a file's name or a heading.

    It is not `certain` if it has only a three-letter code, since that may be some other word.
    """

    code: str
    certain: bool


def tag(code: str) -> str:
    """The code in lower case, with hyphens."""
    return code.strip().lower().replace("_", "-")


@functools.lru_cache(maxsize=1024)
def _by_code(code: str) -> str | None:
    """The shortest code of the language, without its region or script. None if it is no code."""
    if not _CODE.fullmatch(code):
        return None
    from langcodes import Language

    language = Language.get(code.partition("-")[0]).prefer_macrolanguage()
    return language.language if language.is_valid() else None


@functools.lru_cache(maxsize=1024)
def _by_name(name: str) -> str | None:
    """The code of the language that has this name in English, in German or in itself."""
    if len(name) < 4 or len(name) > 30:
        return None
    from langcodes import Language

    try:
        language = Language.find(name)  # This also accepts words that only begin like a name.
    except LookupError:
        return None
    names = (language.display_name(), language.display_name("de"), language.autonym())
    return _by_code(language.language or "") if name in map(tag, names) else None


def primary(code: str) -> str:
    """The bare language of a code or a name: `de` for `de-AT`, `deu` and `German`."""
    first = tag(code).partition("-")[0]
    return _by_code(first) or _by_name(first) or first


def without_region(code: str) -> str:
    """`de` for `de-AT`. What tells the script stays: `sr-Latn`, and `zh-TW` too."""
    match = _CODE.fullmatch(tag(code))
    tells_script = match and (match["script"] or (match["region"] and primary(code) == "zh"))
    is_unusual = match and script(code) != script(primary(code))
    return (standard(code) if tells_script or is_unusual else None) or primary(code)


def standard(code: str) -> str | None:
    """The code as BCP 47 writes it, such as pt-BR. None if it has no such form."""
    from langcodes import standardize_tag

    resolved = tag(code) if _by_code(tag(code)) else primary(code)
    return standardize_tag(resolved) if _CODE.fullmatch(resolved) else None


def from_locale(locale: str) -> str:
    """The code of a gettext locale. A modifier that names a script is kept: sr@latin is sr_Latn."""
    code, _, modifier = locale.partition("@")
    if script_code := _SCRIPT_MODIFIERS.get(modifier.lower()):
        language, *region = re.split("[-_]", code, maxsplit=1)
        return "_".join([language, script_code, *region])
    return code


def name(code: str) -> str:
    """The language's name in English, or its code if it has none."""
    from langcodes import Language

    language = Language.get(resolved) if (resolved := standard(code)) else None
    return language.display_name() if language and language.is_valid() else code


@functools.lru_cache(maxsize=1024)
def script(code: str) -> str | None:
    """The script that the code names, or else the usual one there, such as Hant for zh-TW."""
    from langcodes import Language

    return Language.get(resolved).maximize().script if (resolved := standard(code)) else None


def is_right_to_left(code: str) -> bool:
    return script(code) in _RIGHT_TO_LEFT


def named_by(word: str) -> NamedLanguage | None:
    """The language that a file ending or a column heading names, if it names one."""
    word = tag(word)
    code = None if word in _NOT_LANGUAGES else _by_code(word) or _by_name(word)
    if code is None:
        return None
    first = word.partition("-")[0]
    return NamedLanguage(first if len(first) == 2 else code, len(first) == 2 or len(code) == 2)


def closeness(first: str, second: str) -> Closeness:
    if tag(first) == tag(second):
        return Closeness.IDENTICAL
    if primary(first) != primary(second):
        return Closeness.DIFFERENT
    a, b = (_CODE.fullmatch(tag(code)) for code in (first, second))
    if a and b and any(a.groups()) and any(b.groups()):
        if script(first) != script(second):
            return Closeness.DIFFERENT
        if a["region"] and b["region"] and a["region"] != b["region"]:
            return Closeness.OTHER_REGION
    return Closeness.COMPATIBLE


def same_language(first: str | None, second: str | None) -> bool:
    """Are both codes known, and of one language in one script?"""
    return bool(first and second and closeness(first, second))


def is_among(code: str | None, codes: Iterable[str | None]) -> bool:
    return any(same_language(code, other) for other in codes)


def best_matches(wanted: str | None, codes: Sequence[str | None]) -> list[int]:
    """The indices of the codes that match the wanted language most closely, if any match."""
    ranks = [closeness(wanted, code) if wanted and code else 0 for code in codes]
    best = max(ranks, default=0)
    return [index for index, rank in enumerate(ranks) if best and rank == best]


def join(parts: Sequence[str]) -> str:
    """Sentences or clauses as one line: with spaces, except after Chinese or Japanese."""
    spaced = [part if _UNSPACED_END.search(part[-1:]) else part + " " for part in parts if part]
    return "".join(spaced).rstrip()

"""Language codes, through langcodes: `de`, `de-DE`, `DE_de`, `deu` and `German` all name German."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import regex

# Scripts that put no spaces between words, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"

_CODE = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-([a-z]{2}|\d{3}))?(-[a-z\d]{5,8})?")
# ISO 639-3 has given out most three-letter words. Beside a corpus, these mean something else.
_NO_LANGUAGES = set(
    "src tgt trg tok bpe spm txt raw ref hyp sys out dev val tst trn all new old bak tmp log dat "  # noqa: SIM905
    "seg low mix key uid url tag row num idx len doc msg label mono".split()
)


class Named(NamedTuple):
    """A language that is not `sure` has only a three-letter code, which may be some other word."""

    code: str
    sure: bool


def tag(code: str) -> str:
    return code.strip().lower().replace("_", "-")


@functools.lru_cache(maxsize=1024)
def _by_code(code: str) -> str | None:
    """The shortest code of the language, without its region or script."""
    if not _CODE.fullmatch(code):
        return None
    from langcodes import Language

    language = Language.get(code.partition("-")[0]).prefer_macrolanguage()
    return language.language if language.is_valid() else None


@functools.lru_cache(maxsize=1024)
def _by_name(name: str) -> str | None:
    """The language that is called so in English, in German or in itself."""
    if len(name) < 4 or len(name) > 30:
        return None
    from langcodes import Language

    try:
        language = Language.find(name)  # It also takes names that only begin like one.
    except LookupError:
        return None
    names = (language.display_name(), language.display_name("de"), language.autonym())
    return _by_code(language.language or "") if name in map(tag, names) else None


def primary(code: str) -> str:
    """What the codes and names of one language have in common."""
    first = tag(code).partition("-")[0]
    return _by_code(first) or _by_name(first) or first


def standard(code: str) -> str | None:
    """The tag as BCP 47 writes it, such as pt-BR. None if it has no such form."""
    from langcodes import standardize_tag

    own = tag(code) if _by_code(tag(code)) else primary(code)
    return standardize_tag(own) if _CODE.fullmatch(own) else None


def name(code: str) -> str:
    """In English. A language that has none is called by its code."""
    from langcodes import Language

    language = Language.get(own) if (own := standard(code)) else None
    return language.display_name() if language and language.is_valid() else code


def script(code: str) -> str | None:
    """The one that the tag names, or else its language's usual one there, as Hant for zh-TW."""
    from langcodes import Language

    return Language.get(own).maximize().script if (own := standard(code)) else None


def is_right_to_left(code: str) -> bool:
    return script(code) in ("Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Syrc", "Thaa")


def named_by(word: str) -> Named | None:
    """The language that a file ending or a column heading names, if it names one."""
    word = tag(word)
    code = None if word in _NO_LANGUAGES else _by_code(word) or _by_name(word)
    if code is None:
        return None
    first = word.partition("-")[0]
    return Named(first if len(first) == 2 else code, len(first) == 2 or len(code) == 2)


def matching(wanted: str, codes: Sequence[str]) -> list[int]:
    """Where `codes` has this language: with the same region if any has it, else with any."""
    exact = [i for i, code in enumerate(codes) if tag(code) == tag(wanted)]
    return exact or [i for i, code in enumerate(codes) if primary(code) == primary(wanted)]


_UNSPACED_END = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uff60]$")


def join(parts: Sequence[str]) -> str:
    """Sentences or clauses as one line: with spaces, except after Chinese or Japanese."""
    spaced = [part if _UNSPACED_END.search(part[-1:]) else part + " " for part in parts if part]
    return "".join(spaced).rstrip()

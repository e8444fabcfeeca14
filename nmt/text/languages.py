"""Language codes: `de`, `de-DE` and `DE_de` all name German."""

import re
from collections.abc import Sequence

import regex

# Scripts that put no spaces between words, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"

_CODE = re.compile(r"([a-z]{2,3})([-_]([a-z]{2}|[a-z]{4}|\d{3}))*", re.IGNORECASE)
_TWO_LETTERS = set(
    "aa ab af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cv cy da de dv "  # noqa: SIM905
    "dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi hr ht hu hy ia id ig "
    "ii is it iu ja jv ka kg ki kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh "
    "mi mk ml mn mr ms mt my na nb nd ne nl nn no nr nv ny oc oj om or os pa pl ps pt qu rm rn ro "
    "ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts "
    "tt tw ty ug uk ur uz ve vi wa wo xh yi yo za zh zu".split()
)
# Three-letter codes and names that corpora and spreadsheet headers commonly use.
_OTHER_NAMES = {
    "ar": "ara arabic",
    "cs": "ces cze czech",
    "da": "dan danish",
    "de": "deu ger german deutsch",
    "el": "ell greek",
    "en": "eng english englisch",
    "es": "spa spanish español",
    "fa": "fas pes persian",
    "fi": "fin finnish",
    "fr": "fra fre french français",
    "he": "heb hebrew",
    "hi": "hin hindi",
    "hu": "hun hungarian",
    "it": "ita italian italiano",
    "ja": "jpn japanese",
    "ko": "kor korean",
    "nl": "nld dutch",
    "pl": "pol polish",
    "pt": "por portuguese",
    "ro": "ron romanian",
    "ru": "rus russian",
    "sv": "swe swedish",
    "th": "tha thai",
    "tr": "tur turkish",
    "uk": "ukr ukrainian",
    "vi": "vie vietnamese",
    "zh": "zho cmn chi chinese",
}
_ALIASES = {name: code for code, names in _OTHER_NAMES.items() for name in names.split()}


def tag(code: str) -> str:
    return code.strip().lower().replace("_", "-")


def primary(code: str) -> str:
    """The language without its region or script."""
    first = tag(code).partition("-")[0]
    return _ALIASES.get(first, first)


def named_by(word: str) -> str | None:
    """The language that a file ending or a column heading names, if it names one."""
    word = word.strip()
    plausible = _CODE.fullmatch(word) or word.lower() in _ALIASES
    return primary(word) if plausible and primary(word) in _TWO_LETTERS else None


def matching(wanted: str, codes: Sequence[str]) -> list[int]:
    """Where `codes` has this language: with the same region if any has it, else with any."""
    exact = [i for i, code in enumerate(codes) if tag(code) == tag(wanted)]
    return exact or [i for i, code in enumerate(codes) if primary(code) == primary(wanted)]


_UNSPACED_END = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uff60]$")


def join(parts: Sequence[str]) -> str:
    """Sentences or clauses as one line: with spaces, except after Chinese or Japanese."""
    spaced = [part if _UNSPACED_END.search(part[-1:]) else part + " " for part in parts if part]
    return "".join(spaced).rstrip()

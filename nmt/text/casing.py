"""Capitals are translated in ordinary case, and given back as capitals."""

import regex

from nmt.text.words import WORD, KnownWords

_CAPITALS = regex.compile(r"\b\p{Lu}{2,}\b")


def is_shouted(text: str) -> bool:
    return text.isupper() and _CAPITALS.search(text) is not None


def usual_case(text: str, known: KnownWords) -> str:
    """Put words that are in capitals into the case that training saw them in."""
    shouted = is_shouted(text)
    if not shouted and not _CAPITALS.search(text):
        return text
    first = WORD.search(text)

    def recase(match: regex.Match[str]) -> str:
        word = match[0]
        if not word.isupper() or (len(word) == 1 and not shouted):
            return word
        form = known.forms.get(word.casefold())
        if form is None:
            form = word.capitalize() if known.capital_nouns else word.lower()
        return form[0].upper() + form[1:] if first and match.start() == first.start() else form

    return WORD.sub(recase, text)

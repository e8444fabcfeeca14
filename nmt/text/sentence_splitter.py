"""Finds where sentences begin, with the rules that the sentencex package has for a language."""

import functools
import itertools
from collections.abc import Iterable

import regex
import sentencex

from nmt.text import languages
from nmt.text.format_strings import Syntax
from nmt.text.known_words import KnownWords
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import Span

_AFTER_A_STOP = regex.compile(r"(?<=\p{L}{4}[.!?] )\p{Ll}")
_MAY_HOLD_SENTENCES = regex.compile(r"[\p{Sentence_Terminal}…]\W{0,40}\w")
# sentencex joins a sentence in brackets to the next one.
_IN_BRACKETS = regex.compile(
    r"[(\[（][^()\[\]（）]*\p{Sentence_Terminal}[)\]）] *+(?=[\p{Lu}\p{Lo}\p{Ps}\p{Pi}\"])"
)
_NUMBER_AND_STOP = regex.compile(r"(?:(\p{L}+) )?(?<!\w)\d{1,3}\. +$", regex.REVERSE)
_WORD = regex.compile(r"\p{L}+")


def may_hold_sentences(text: str) -> bool:
    """A quick test. If it is false, the text is certainly no more than one sentence."""
    return _MAY_HOLD_SENTENCES.search(text) is not None


def sentence_starts(mask: str, language: str | None, known: KnownWords | None = None) -> list[int]:
    """The offset of each sentence but the first. In `mask`, protected spans hold no punctuation."""
    starts, at = [], 0
    if may_hold_sentences(mask):
        flat, rules = mask.replace("\n", " "), _rules_for(language)
        if flat.islower():  # The splitter looks for capitals, and some people type none.
            flat = _AFTER_A_STOP.sub("X", flat)
        has_ordinals = rules == "de" or (known is not None and known.capital_nouns)
        for sentence in filter(None, map(str.strip, sentencex.segment(rules, flat))):
            if (start := flat.find(sentence, at)) < 0:
                continue
            # A ? or ! with no space after it ends nothing: some languages spell with them.
            is_start = at and flat[start - 1] not in "?!" and any(map(str.isalnum, sentence))
            if is_start and not (has_ordinals and _follows_an_ordinal(flat, start, known)):
                starts.append(start)
            at = start + len(sentence)
            while bracketed := _IN_BRACKETS.match(flat, start, at):
                starts.append(start := bracketed.end())
    return starts


def sentences_of(text: str, language: str | None, known: KnownWords | None = None) -> list[str]:
    if not may_hold_sentences(text):
        return [text]
    starts = sentence_starts(for_splitting(text, find_syntax(text, Syntax())), language, known)
    return [text[a:b].strip() for a, b in itertools.pairwise([0, *starts, len(text)])]


def for_splitting(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """text[start:end], where a span reads as a number before a stop, and else as a word.

    Names stay as they are, since they may be initials.
    """
    parts = []
    for span in spans:
        if span.kind != "name":
            filler = "0" if text[span.end : span.end + 1] == "." else "X"
            parts += [text[start : span.start], filler * (span.end - span.start)]
            start = span.end
    return "".join(parts) + text[start:end]


@functools.lru_cache(maxsize=256)
def _rules_for(language: str | None) -> str:
    """sentencex knows only bare codes, and gives any other spelling its English rules."""
    return languages.primary(language) if language else "en"


def _follows_an_ordinal(text: str, at: int, known: KnownWords | None) -> bool:
    """German has `der 2. Weltkrieg` in one sentence, but `die Nummer 2. Kinder spielen` in two."""
    number, following = _NUMBER_AND_STOP.search(text, max(0, at - 60), at), _WORD.match(text, at)
    if not number or not following:
        return False

    def is_noun(word: str) -> bool:
        return ((known and known.usual_form(word)) or word)[0].isupper()

    return is_noun(following[0]) and not (number[1] and is_noun(number[1]))

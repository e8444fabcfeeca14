"""Finds where sentences begin, with the rules that the sentencex package has for a language."""

import regex
import sentencex

_AFTER_A_STOP = regex.compile(r"(?<=\p{L}{4}[.!?] )\p{Ll}")
_MAY_HOLD_SENTENCES = regex.compile(r"[\p{Sentence_Terminal}…]\W{0,40}\w")


def may_hold_sentences(text: str) -> bool:
    """A quick test. If it is false, the text is certainly no more than one sentence."""
    return _MAY_HOLD_SENTENCES.search(text) is not None


def sentence_starts(mask: str, language: str | None) -> list[int]:
    """The offset of each sentence but the first. In `mask`, letters stand for protected spans."""
    starts, at = [], 0
    if may_hold_sentences(mask):
        flat = mask.replace("\n", " ")
        if flat.islower():  # The splitter looks for capitals, and some people type none.
            flat = _AFTER_A_STOP.sub("X", flat)
        for sentence in filter(None, map(str.strip, sentencex.segment(language or "en", flat))):
            if (start := flat.find(sentence, at)) >= 0:
                # A ? or ! with no space after it ends nothing: some languages spell with them.
                if at and flat[start - 1] not in "?!":
                    starts.append(start)
                at = start + len(sentence)
    return starts

"""The characters that have a special meaning here, and the normal form of text."""

import re
import unicodedata

# The characters of the slot tokens in nmt/tokens.py. Unicode sets them aside for internal use.
SLOTS = "".join(map(chr, range(0xFDD0, 0xFDDE)))
WORD_SLOTS = SLOTS[:8]

# Documents pass their inline codes to the translator as characters of the private-use planes: marks
# that stand alone, marks that open a pair, marks that close the last one opened, and words.
INLINE_MARKS = range(0xF0000, 0xF5000)
INLINE_OPENINGS = range(0xF5000, 0xFA000)
INLINE_CLOSINGS = range(0xFA000, 0xFF000)
INLINE_WORDS = range(0x100000, 0x110000)
# Some words may be placeholders that count by position. Others, such as code, may change places.
ORDERED_WORDS, FREE_WORDS = INLINE_WORDS[:0x8000], INLINE_WORDS[0x8000:]

SPACE = "▁"  # How a subword shows that it starts a word.
JOINER = "\ufdde"  # Ends a subword whose next word follows with no space.
NO_BREAK_SPACES = "\u00a0\u202f\u2009"

_SPACES = re.compile(r"\s+")


def one_of(codes: range) -> str:
    """A pattern for any of these characters."""
    return f"[{chr(codes[0])}-{chr(codes[-1])}]"


def normalize(text: str) -> str:
    """The text in NFC, with a single space for any white space or line break."""
    text = unicodedata.normalize("NFC", text)
    if text.isprintable() and "  " not in text:  # The only printable white space is a space.
        return text.strip()
    return " ".join(text.split())


def tidy(text: str) -> str:
    """As `normalize`, but a lone no-break space is kept, so that its use can be learned."""
    if text.isascii() or not any(space in text for space in NO_BREAK_SPACES):
        return normalize(text)
    composed = unicodedata.normalize("NFC", text).strip()
    return _SPACES.sub(lambda run: run[0] if run[0] in set(NO_BREAK_SPACES) else " ", composed)

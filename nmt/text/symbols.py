"""The tokens that every vocabulary reserves, and the normal form of text."""

import unicodedata

PAD, UNK, BOS, EOS = range(4)

# A slot stands for text that is copied. Unicode sets these code points aside for internal use.
# A word slot takes the place of a word; a mark slot stands between words, as a tag does.
WORD_SLOTS = "".join(map(chr, range(0xFDD0, 0xFDD8)))
MARK_SLOTS = "".join(map(chr, range(0xFDD8, 0xFDDE)))
SLOTS = WORD_SLOTS + MARK_SLOTS
FIRST_SLOT = EOS + 1
FIRST_MARK = FIRST_SLOT + len(WORD_SLOTS)
FIRST_BYTE = FIRST_SLOT + len(SLOTS)
FIRST_PIECE = FIRST_BYTE + 256

# Documents pass their inline codes to the translator as characters of the private-use planes.
FIRST_INLINE_MARK = 0xF0000
FIRST_INLINE_WORD = 0x100000

SPACE = "▁"


def normalize(text: str) -> str:
    """Composed accents, and single spaces in place of any white space or line break."""
    return " ".join(unicodedata.normalize("NFC", text).split())

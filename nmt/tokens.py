"""The token ids that every vocabulary reserves.

A subword vocabulary is laid out as: 4 markers, 8 slots, 6 spare slots, 256 bytes, and then the
learned subwords. A slot is a token that stands in for a word which is copied, such as a number or a
placeholder. No input has a spare one, so a search never outputs one.
"""

PAD, UNK, BOS, EOS = range(4)

FIRST_SLOT = EOS + 1
FIRST_MARK = FIRST_SLOT + 8
FIRST_BYTE = FIRST_MARK + 6
FIRST_PIECE = FIRST_BYTE + 256

SLOT_IDS = range(FIRST_SLOT, FIRST_BYTE)

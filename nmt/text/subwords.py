"""The subword tokenizer: byte-pair encoding through sentencepiece."""

import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import sentencepiece

from nmt.errors import ConfigError
from nmt.text.symbols import BOS, EOS, FIRST_BYTE, FIRST_PIECE, PAD, SLOTS, SPACE, UNK, normalize

_MOST_CHARACTERS = 6000
# What byte pieces can spell and no output should hold.
_BROKEN = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufffd]")


def vocabulary_size(characters: int) -> int:
    """A vocabulary that suits a corpus of this many characters: 4,000 for four million."""
    return min(16000, 100 * round(math.sqrt(characters) / 50))


class Subwords:
    """Cuts text into subword ids and joins them again. Unseen characters become bytes."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)

    @classmethod
    def learn(cls, lines: Sequence[str], size: int, *, strict: bool = False) -> Self:
        """Learn up to `size` subwords. Unless `strict`, the size grows to hold the alphabet."""
        counts = Counter("".join(lines))
        alphabet = counts.most_common(_MOST_CHARACTERS)
        least = FIRST_PIECE + len(alphabet) + 2
        if strict and size < least:
            raise ConfigError(
                f"--model.vocabulary {size} cannot hold this corpus's characters and the "
                f"{FIRST_PIECE} reserved tokens. Give at least {least}, or leave it out."
            )
        coverage = sum(count for _, count in alphabet) / counts.total()
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=size if strict else max(size, least + max(200, size // 2)),
            hard_vocab_limit=False,
            character_coverage=max(coverage, 0.98),
            byte_fallback=True,
            # The default would rewrite superscripts, Chinese punctuation and Persian joiners.
            normalization_rule_name="identity",
            user_defined_symbols=list(SLOTS),
            max_sentence_length=1 << 22,
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
            num_threads=1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    def __len__(self) -> int:
        return len(self._processor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subwords) and self.pieces == other.pieces

    @cached_property
    def pieces(self) -> list[str]:
        return self._processor.id_to_piece(list(range(len(self))))

    @cached_property
    def alphabet(self) -> set[str]:
        """The characters that have subwords of their own."""
        return set("".join(self.pieces[FIRST_PIECE:])) - {SPACE}

    @cached_property
    def banned_ids(self) -> list[int]:
        """The ids that are never output: markers, and bytes that are control characters."""
        return [PAD, UNK, BOS, *(FIRST_BYTE + byte for byte in (*range(0x21), 0x7F))]

    def encode(self, text: str) -> list[int]:
        """Ids of text that is in normal form."""
        return self._processor.encode(text)

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        return self._processor.encode(list(lines), num_threads=1)

    def decode(self, ids: Sequence[int]) -> str:
        """One line of whole characters."""
        return normalize(_BROKEN.sub("", self._processor.decode(list(ids))))

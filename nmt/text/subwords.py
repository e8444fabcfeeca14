"""The subword tokenizer: byte-pair encoding through sentencepiece."""

import io
import itertools
import math
import re
import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import sentencepiece

from nmt.errors import ConfigError
from nmt.text.symbols import BOS, EOS, FIRST_BYTE, FIRST_PIECE, PAD, SLOTS, SPACE, UNK, normalize

_MOST_CHARACTERS = 6000
_KEPT_WORDS, _LONGEST_KEPT = 30_000, 32
# What byte pieces can spell and no output should hold.
_BROKEN = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufffd]")
_NORMAL, _CONTROL = 1, 3  # The kinds of piece in sentencepiece_model.proto.


def vocabulary_size(characters: int, factor: float = 1.0) -> int:
    """A vocabulary that suits a corpus of this many characters: 4,000 for four million."""
    return min(16000, 100 * round(factor * math.sqrt(characters) / 50))


class _WordIds(dict[str, list[int]]):
    """No subword crosses a space, so a word is cut once, and then looked up."""

    def __init__(self, processor: sentencepiece.SentencePieceProcessor) -> None:
        self._processor = processor

    def __missing__(self, word: str) -> list[int]:
        ids = self._processor.encode(word)
        if len(word) <= _LONGEST_KEPT and len(self) < _KEPT_WORDS:
            self[word] = ids
        return ids


class Subwords:
    """Cuts text into subword ids and joins them again. Unseen characters become bytes."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._words = _WordIds(self._processor)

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

    def with_tags(self, tags: Iterable[str]) -> "Subwords":
        """Those that it lacks are added at the end."""
        return self._with([tag for tag in dict.fromkeys(tags) if tag not in self.tags], _CONTROL)

    def with_characters_of(self, other: "Subwords") -> "Subwords":
        """Adds the other's subwords that have a new character. Text with none is cut as before."""
        new = other.alphabet - self.alphabet
        return self._with([x for x in other.pieces[FIRST_PIECE:] if new.intersection(x)], _NORMAL)

    def _with(self, pieces: Sequence[str], kind: int) -> "Subwords":
        """A model is a protocol buffer, so a piece that is written after it joins its list.

        sentencepiece's own classes for this need the very protobuf release that built them.
        """

        def first_field(data: bytes) -> bytes:
            return bytes([0x0A, len(data) & 0x7F | 0x80, len(data) >> 7]) + data

        # A lower score is merged later. 0x15 and 0x18 begin the fields of the score and the kind.
        added = (
            first_field(first_field(piece.encode()) + struct.pack("<BfBB", 0x15, -rank, 0x18, kind))
            for rank, piece in enumerate(pieces, len(self))
        )
        return Subwords(self.model + b"".join(added)) if pieces else self

    def __reduce__(self) -> tuple[type[Self], tuple[bytes]]:
        return type(self), (self.model,)

    def __len__(self) -> int:
        return len(self._processor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subwords) and self.pieces == other.pieces

    @cached_property
    def pieces(self) -> list[str]:
        return self._processor.id_to_piece(list(range(len(self))))

    @cached_property
    def tags(self) -> dict[str, int]:
        """The ids of the tokens of tags.py. No other piece has a space."""
        return {piece: i for i, piece in enumerate(self.pieces) if " " in piece}

    @cached_property
    def alphabet(self) -> set[str]:
        """The characters that have subwords of their own."""
        return set("".join(x for x in self.pieces[FIRST_PIECE:] if x not in self.tags)) - {SPACE}

    @cached_property
    def banned_ids(self) -> list[int]:
        """The ids that are never output: markers, tags, and bytes that are control characters."""
        controls = (FIRST_BYTE + byte for byte in (*range(0x21), 0x7F))
        return [PAD, UNK, BOS, *controls, *self.tags.values()]

    @cached_property
    def _spellings(self) -> list[bytes]:
        spellings = [b"" if x in self.tags else x.replace(SPACE, " ").encode() for x in self.pieces]
        spellings[FIRST_BYTE:FIRST_PIECE] = [bytes([byte]) for byte in range(256)]
        spellings[PAD] = spellings[UNK] = spellings[BOS] = spellings[EOS] = b""
        return spellings

    def encode(self, text: str) -> list[int]:
        """Ids of text that is in normal form."""
        words = [text] if SPACE in text else text.split(" ")
        return list(itertools.chain.from_iterable(map(self._words.__getitem__, words)))

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        return list(map(self.encode, lines))

    def decode(self, ids: Sequence[int]) -> str:
        """One line of whole characters."""
        text = b"".join(map(self._spellings.__getitem__, ids)).decode(errors="ignore")
        return normalize(_BROKEN.sub("", text))

"""The subword tokenizer: byte-pair encoding (Sennrich et al., 2016), through sentencepiece.

A rare word is spelled from commoner parts, as `Hundehütte` from `▁Hunde`, `h` and `ütte`, where `▁`
marks the start of a word. A character that the corpus never had is spelled as its bytes.

A translator's word has that mark after punctuation too, which then ends in a joiner that takes the
space back: `(Hunde` is `▁(‿` and `▁Hunde`. Else the model would have to learn each word twice.
"""

import io
import itertools
import math
import re
import struct
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import regex
import sentencepiece

from nmt.errors import ConfigError
from nmt.text.languages import UNSPACED
from nmt.text.symbols import JOINER, SLOTS, SPACE, normalize
from nmt.text.word_cache import WordCache
from nmt.tokens import BOS, EOS, FIRST_BYTE, FIRST_PIECE, PAD, UNK

_MOST_CHARACTERS = 6000
# What byte pieces can spell and no output should hold.
_BROKEN = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ufffd]")
_MARK_BEFORE_A_WORD = regex.compile(rf"\p{{P}}(?=[\p{{L}}{SLOTS}])(?![{UNSPACED}])")
_ELISION = regex.compile(rf"(?<!\S)\p{{L}}+['’]{JOINER}")
_SUBWORDS_PER_ELISION, _FEWEST_ELISIONS = 250, 20
_NORMAL, _CONTROL = 1, 3  # The kinds of piece in sentencepiece_model.proto.


def vocabulary_size(characters: int, factor: float = 1.0) -> int:
    """A vocabulary that suits a corpus of this many characters: 4,000 for four million."""
    return min(16000, 100 * round(factor * math.sqrt(characters) / 50))


def _with_joiners(text: str) -> str:
    return text if text.isalpha() else _MARK_BEFORE_A_WORD.sub(rf"\g<0>{JOINER} ", text)


def _elisions(lines: Iterable[str], most: int) -> list[str]:
    """The commonest words with their apostrophes, such as `l'`, which sentencepiece keeps apart."""
    counts = Counter(x for line in lines if JOINER in line for x in _ELISION.findall(line))
    return [SPACE + x for x, count in counts.most_common(most) if count >= _FEWEST_ELISIONS]


class Subwords:
    """Encodes text as subword ids, and decodes them again."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        # No subword crosses a space, so words can be encoded alone. Bytes are quickest to join.
        encode = self._processor.encode
        split = str if self._processor.piece_to_id(JOINER) == UNK else _with_joiners
        self._words = WordCache(lambda word: array("i", encode(split(word))).tobytes())

    @classmethod
    def learn(
        cls, lines: Sequence[str], size: int, *, strict: bool = False, joiners: bool = False
    ) -> Self:
        """Learn up to `size` subwords. Unless `strict`, the size grows to hold the alphabet."""
        lines = list(map(_with_joiners, lines)) if joiners else lines
        counts = Counter("".join(lines))
        alphabet = counts.most_common(_MOST_CHARACTERS)
        least = FIRST_PIECE + len(alphabet) + 2
        if strict and size < least:
            raise ConfigError(
                f"--model.vocabulary {size} cannot hold this corpus's characters and the "
                f"{FIRST_PIECE} reserved tokens. Give at least {least}, or leave it out."
            )
        coverage = sum(count for _, count in alphabet) / counts.total()
        size = size if strict else max(size, least + max(200, size // 2))
        elisions = _elisions(lines, (size - least) // _SUBWORDS_PER_ELISION)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=size - len(elisions),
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
        return cls(model.getvalue()).with_pieces(elisions, _NORMAL)

    def with_tags(self, tags: Iterable[str]) -> "Subwords":
        """This vocabulary with the language tags that it lacks added at the end."""
        return self.with_pieces(
            [tag for tag in dict.fromkeys(tags) if tag not in self.tags], _CONTROL
        )

    def with_characters_of(self, other: "Subwords") -> "Subwords":
        """Add the other's subwords that have a new character. Other text is encoded as before."""
        new = other.alphabet - self.alphabet
        return self.with_pieces(
            [x for x in other.pieces[FIRST_PIECE:] if new.intersection(x)], _NORMAL
        )

    def with_pieces(self, pieces: Sequence[str], kind: int) -> Self:
        """Append pieces to the model, a protocol buffer, in which a repeated field may go on later.

        sentencepiece's classes for this would need the very protobuf release that built them.
        """

        def first_field(data: bytes) -> bytes:
            return bytes([0x0A, len(data) & 0x7F | 0x80, len(data) >> 7]) + data

        # A lower score is merged later. 0x15 and 0x18 begin the fields of the score and the kind.
        added = (
            first_field(first_field(piece.encode()) + struct.pack("<BfBB", 0x15, -rank, 0x18, kind))
            for rank, piece in enumerate(pieces, len(self))
        )
        return type(self)(self.model + b"".join(added)) if pieces else self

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
        """The id of each language tag. They are the only pieces with a space in them."""
        return {piece: i for i, piece in enumerate(self.pieces) if " " in piece}

    @cached_property
    def alphabet(self) -> set[str]:
        """The characters that have subwords of their own."""
        return set("".join(x for x in self.pieces[FIRST_PIECE:] if x not in self.tags)) - {
            SPACE,
            JOINER,
        }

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

    @cached_property
    def widths(self) -> list[int]:
        """How many characters each id spells, spaces aside. Of several bytes, the first counts."""
        widths = [len(x.decode(errors="ignore").strip(" " + JOINER)) for x in self._spellings]
        widths[FIRST_BYTE + 0xC0 : FIRST_PIECE] = [1] * 0x40
        return widths

    @cached_property
    def lengths(self) -> list[int]:
        """As `widths`, with the space before a word, and without the one that a joiner takes."""
        spaces = (piece.startswith(SPACE) - piece.endswith(JOINER) for piece in self.pieces)
        return [max(0, x + y) for x, y in zip(self.widths, spaces, strict=True)]

    def label(self, token: int) -> str:
        """A token as people are shown it."""
        return self.pieces[token].strip(SPACE + JOINER)

    @cached_property
    def continues_word(self) -> np.ndarray:
        """For each id, whether it is letters with no space before them, or a byte."""
        return np.array(
            [x.isalpha() or FIRST_BYTE <= i < FIRST_PIECE for i, x in enumerate(self.pieces)]
        )

    def ids_with(self, characters: str) -> list[int]:
        """The ids that spell any of these characters."""
        pattern = re.compile(b"|".join(re.escape(x.encode()) for x in characters))
        return list(itertools.compress(itertools.count(), map(pattern.search, self._spellings)))

    def encode(self, text: str) -> list[int]:
        """The ids of a text that `normalize` has been applied to."""
        words = [text] if SPACE in text else text.split(" ")
        return array("i", b"".join(map(self._words.__getitem__, words))).tolist()

    def encode_all(self, lines: Sequence[str]) -> list[list[int]]:
        return list(map(self.encode, lines))

    def decode(self, ids: Sequence[int]) -> str:
        """The text of some ids, as one line. Bytes that spell no whole character are dropped."""
        text = b"".join(map(self._spellings.__getitem__, ids)).decode(errors="ignore")
        return normalize(_BROKEN.sub("", text.replace(JOINER + " ", "").replace(JOINER, "")))

"""Sentences as token ids in a memory-mapped file, so that a corpus need not fit in memory."""

import itertools
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Self

import numpy as np

from nmt.text.symbols import EOS, PAD


def scratch_file(near: Path) -> IO[bytes]:
    """A file with no name on the disk of `near`. It is gone when the process is, even if killed."""
    folder = next(path for path in (near, *near.absolute().parents) if path.is_dir())
    return tempfile.TemporaryFile(dir=folder)


class Sentences:
    """Sentence i is tokens[starts[i] : starts[i] + lengths[i]]."""

    def __init__(self, tokens: np.ndarray, lengths: np.ndarray, starts: np.ndarray | None = None):
        self.tokens, self.lengths = tokens, lengths
        self.starts = np.cumsum(lengths, dtype=np.int64) - lengths if starts is None else starts

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        tokens = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return cls(tokens, np.fromiter(map(len, rows), np.int32))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.tokens[self.starts[index] :][: self.lengths[index]]

    def rows(self) -> list[list[int]]:
        return [self[i].tolist() for i in range(len(self))]

    def ended(self) -> np.ndarray:
        """All tokens in a row, with the end token after each sentence. None may be left out."""
        return np.insert(self.tokens, self.starts + self.lengths, EOS)

    def select(self, rows: np.ndarray) -> "Sentences":
        return Sentences(self.tokens, self.lengths[rows], self.starts[rows])

    def padded(self, first: int | None = None, last: int | None = None) -> np.ndarray:
        """[sentences, time], with an optional token before and after each, then padding."""
        width, shift = int(self.lengths.max()), int(first is not None)
        out = np.full((len(self), shift + width + (last is not None)), PAD, np.int64)
        real = np.arange(width) < self.lengths[:, None]
        places = (self.starts[:, None] + np.arange(width))[real]
        out[:, shift : shift + width][real] = self.tokens[places]
        if first is not None:
            out[:, 0] = first
        if last is not None:
            out[np.arange(len(self)), shift + self.lengths] = last
        return out

    def counts(self, vocabulary: int) -> np.ndarray:
        """How often each token occurs in the underlying file."""
        total = np.zeros(vocabulary, np.int64)
        for start in range(0, len(self.tokens), 1 << 22):
            total += np.bincount(self.tokens[start : start + (1 << 22)], minlength=vocabulary)
        return total


class SentenceWriter:
    """Appends sentences to a scratch file."""

    def __init__(self, near: Path, vocabulary: int) -> None:
        self._file = scratch_file(near)
        self._type = np.min_scalar_type(vocabulary)
        self._lengths = [np.zeros(0, np.int32)]

    def extend(self, rows: Iterable[Sequence[int]]) -> None:
        block = Sentences.of(list(rows))
        self._file.write(block.tokens.astype(self._type).tobytes())
        self._lengths.append(block.lengths)

    def finish(self) -> Sentences:
        with self._file:
            self._file.flush()
            empty = self._file.tell() == 0
            tokens = np.zeros(0, self._type) if empty else np.memmap(self._file, self._type, "r")
        return Sentences(np.asarray(tokens), np.concatenate(self._lengths))

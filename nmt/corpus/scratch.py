"""Scratch files, which let a corpus be larger than memory."""

import tempfile
from pathlib import Path
from typing import IO

import numpy as np

from nmt.datatypes import Sentences


def scratch_file(near: Path) -> IO[bytes]:
    """A file with no name on the disk of `near`. It is gone when the process is, even if killed."""
    folder = next(path for path in (near, *near.absolute().parents) if path.is_dir())
    return tempfile.TemporaryFile(dir=folder)


class SentenceWriter:
    """Appends sentences of token ids to a scratch file, and then maps the file into memory."""

    def __init__(self, near: Path, vocabulary: int) -> None:
        self._file = scratch_file(near)
        self._type = np.min_scalar_type(vocabulary)
        self._lengths = [np.zeros(0, np.int32)]

    def extend(self, block: Sentences) -> None:
        self._file.write(block.tokens.astype(self._type).tobytes())
        self._lengths.append(block.lengths)

    def finish(self) -> Sentences:
        with self._file:
            self._file.flush()
            empty = self._file.tell() == 0
            tokens = np.zeros(0, self._type) if empty else np.memmap(self._file, self._type, "r")
        return Sentences(np.asarray(tokens), np.concatenate(self._lengths))

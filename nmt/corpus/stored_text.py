"""A corpus's text in a scratch file, with the hashes by which its pairs are compared."""

import hashlib
import itertools
import json
import re
from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from nmt.corpus.scratch import scratch_file
from nmt.datatypes import ApprovedPair, Entry
from nmt.events import Listener, Working
from nmt.processes import by_blocks
from nmt.text.symbols import tidy

_PUNCTUATION_AND_SPACES = regex.compile(r"[\p{P} ]+")
_OF_ASCII = bytes(code for code in range(128) if _PUNCTUATION_AND_SPACES.match(chr(code)))
_RESERVED = re.compile("[\ufdd0-\ufdef]")


def sentence_key(text: str) -> bytes:
    """A hash that is the same for sentences that differ only in case, spacing or punctuation."""
    if text.isascii():  # The same, and far quicker.
        return _digest(text.lower().encode().translate(None, _OF_ASCII).decode() or text)
    return _digest(_PUNCTUATION_AND_SPACES.sub("", text.casefold()) or text)


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def _first_with_same(digests: bytearray) -> np.ndarray:
    """For each row, the first row that has the same digest."""
    _, firsts, groups = np.unique(np.frombuffer(digests, np.uint64), True, True)
    return firsts[groups].astype(np.uint32)


# A source, a target, the numbers of their file and line, what the memory stores if that is not just
# this pair, and whether the pair is unsure. A plain tuple is quickest to pickle.
_Given = tuple[str, str, int, int, tuple[ApprovedPair, ...] | None, bool]


class _Block(NamedTuple):
    """Some pairs' records, eight bytes of each digest and key for each, and their sides' sizes."""

    records: bytearray
    pair_digests: bytearray
    memory_digests: bytearray
    source_keys: bytearray
    sizes: array


def _written(_: int, given: list[_Given]) -> _Block:
    block = _Block(bytearray(), bytearray(), bytearray(), bytearray(), array("I"))
    for raw_source, raw_target, number, line, approved, is_unsure in given:
        source, target = tidy(_RESERVED.sub("", raw_source)), tidy(_RESERVED.sub("", raw_target))
        # The memory's entries are written down only if they are not just this pair.
        entries = ((raw_source, raw_target, None),) if approved is None else approved
        for_memory = "" if entries == ((source, target, None),) else json.dumps(entries)
        block.records.extend(f"{source}\t{target}\t{number}\t{line}\t{for_memory}\n".encode())
        block.memory_digests.extend(_digest(for_memory or f"{source}\t{target}"))
        source, target = " ".join(source.split()), " ".join(target.split())
        block.pair_digests.extend(_digest(f"{source}\t{target}\n" + ("?" if is_unsure else "")))
        block.source_keys.extend(sentence_key(source))
        block.sizes.extend((len(source), len(target)))
    return block


class StoredText:
    """The pairs in a scratch file, one record a line, and what is known of each without reading it.

    `originals` gives the first row with the same pair. `copies` says how often a row's memory
    entries occur, at the first row that has them, and is 0 at the others. `aligned` counts the
    pairs that we aligned, of which some rows are `unsure`. `by_line` has the rows of each two files
    that are paired line for line.
    """

    def __init__(
        self, entries: Iterable[Entry], near: Path, cores: int, listener: Listener
    ) -> None:
        self.file, file_numbers = scratch_file(near), dict[str, int]()
        self.aligned, self.unsure, self.by_line = 0, list[int](), list[range]()

        def noted() -> Iterator[_Given]:
            for row, entry in enumerate(entries):
                is_unsure = entry.is_unsure
                self.aligned += entry.confidence is not None
                if is_unsure:
                    self.unsure.append(row)
                if entry.by_line:
                    first = row if entry.line == 1 else self.by_line.pop().start
                    self.by_line.append(range(first, row + 1))
                number = file_numbers.setdefault(entry.file, len(file_numbers))
                approved = entry.approved
                is_plain = approved == ((entry.source, entry.target, None),)
                yield (
                    entry.source,
                    entry.target,
                    number,
                    entry.line,
                    None if is_plain else approved,
                    is_unsure,
                )

        pair_digests, memory_digests, source_keys = bytearray(), bytearray(), bytearray()
        sizes = array("I")
        for block in by_blocks(_written, noted(), cores):
            self.file.write(block.records)
            pair_digests += block.pair_digests
            memory_digests += block.memory_digests
            source_keys += block.source_keys
            sizes += block.sizes
            listener(Working(len(sizes) // 2, None, "pairs read"))
        self.file_names = list(file_numbers)
        self.fingerprint = hashlib.sha256(pair_digests).hexdigest()
        self.source_keys = np.frombuffer(source_keys, np.uint64)
        self.sizes = np.frombuffer(sizes, np.uint32).reshape(-1, 2)
        self.originals = _first_with_same(pair_digests)
        copies = np.bincount(_first_with_same(memory_digests), minlength=len(self.sizes))
        self.copies = copies.astype(np.uint32)

    @cached_property
    def target_keys(self) -> np.ndarray:
        records = self.records(np.arange(len(self.sizes)))
        return np.frombuffer(b"".join(sentence_key(record[1]) for record in records), np.uint64)

    def records(self, rows: np.ndarray) -> Iterator[list[str]]:
        """These rows, in the corpus's order: source, target, file number, line, memory entries."""
        wanted = np.zeros(len(self.sizes), bool)
        wanted[rows] = True
        self.file.seek(0)
        for record in itertools.compress(self.file, wanted.tobytes()):
            yield record[:-1].decode().split("\t")

"""Reading files: the one place where bytes become text."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, cast

from nmt.errors import ConfigError, DataError

PathLike = str | os.PathLike[str]

MAX_LINE_CHARS = 1_000_000

COMPRESSION: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an office file",
    b"\xd0\xcf\x11\xe0": "an old or encrypted office file",
    b"%PDF-1.": "a PDF",
    b"%PDF-2.": "a PDF",
}


@dataclass(frozen=True)
class Input:
    """A file to read, which may be compressed or be a member of a zip archive.

    With `content`, nothing is read from disk, and `path` only names the file. An `ending` takes the
    place of its name's.
    """

    path: Path
    encoding: str = "utf-8"
    member: str | None = None
    content: bytes | None = field(default=None, repr=False)
    ending: str | None = None
    _opened: set[Path] = field(default_factory=set, compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> Path:
        """The file's name without the ending of its compression."""
        name = Path(Path(self.member or self.path).name)
        return name.with_suffix("") if name.suffix.lower() in COMPRESSION else name

    @property
    def suffix(self) -> str:
        return self.ending or self.name.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.content is not None:
            yield io.BytesIO(self.content)
            return
        if self.path in self._opened and self.path.is_fifo():
            raise DataError(f"{self} is a pipe, but has to be read twice. Save it as a file first.")
        self._opened.add(self.path)
        try:
            if self.member:
                with zipfile.ZipFile(self.path) as archive, archive.open(self.member) as stream:
                    yield stream
            else:
                with COMPRESSION.get(self.path.suffix.lower(), open)(self.path, "rb") as stream:
                    yield stream
        except FileNotFoundError:
            raise DataError(f"{self} does not exist. Check the path.") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise DataError(f"{self} cannot be read: {reason(error)}.") from None

    def head(self) -> bytes:
        """The first bytes, where a format may declare its encoding."""
        with self.open() as stream:
            return stream.read(4096)

    @property
    def is_rereadable(self) -> bool:
        """Can it be looked into and still be read whole? A pipe cannot."""
        return self.content is not None or self.path.is_file()

    def begins_with(self, text: str) -> bool:
        return next(self.chunks()).lstrip().startswith(text)

    def with_same_line_ends(self, lines: Iterable[str]) -> bytes:
        """New content for this file, with its line ends."""
        text = "".join(line + "\n" for line in lines)
        if next(self.chunks()).partition("\n")[0].endswith("\r"):
            text = text.replace("\n", "\r\n")
        return self.encoded(text)

    def encoded(self, text: str) -> bytes:
        """New content for this file in UTF-8, with a byte-order mark if it has one."""
        return text.encode(
            "utf-8-sig" if self.head().startswith(tuple(_BYTE_ORDER_MARKS)) else "utf-8"
        )

    def with_text(self, text: str) -> "Input":
        """This file with other content. Under this name of UTF-8, no declaration overrules it."""
        return replace(self, content=self.encoded(text), encoding="utf_8")

    def with_declared_encoding(self, encoding: bytes) -> "Input":
        """This file in the encoding that it declares in ASCII, unless the user named another."""
        name = encoding.decode("ascii", "replace")
        try:
            usable = "a".encode(name) == b"a" and self.encoding == "utf-8"
        except LookupError:
            usable = False
        return replace(self, encoding=name) if usable else self

    def chunks(self) -> Iterator[str]:
        with self.open() as stream:
            yield from _decode(stream, str(self), self.encoding)

    def text(self) -> str:
        return "".join(self.chunks())

    def blocks(self) -> Iterator[list[str]]:
        """The lines, several at a time."""
        return _split(self.chunks(), str(self))

    def lines(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self.blocks())


def read_lines(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """Every line of a file that must hold some text."""
    lines = list(Input(Path(path), encoding).lines())
    if not any(line.strip() for line in lines):
        raise DataError(f"{path} is empty. Give a file with one sentence on each line.")
    return lines


def stream_blocks(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[list[str]]:
    """The lines of a pipe. Each block holds those that have arrived, without waiting for more."""
    try:
        yield from _split(_decode(stream, name, encoding), name)
    except OSError as error:
        raise DataError(f"{name} cannot be read: {reason(error)}.") from None


def _decode(stream: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    read = cast(io.BufferedIOBase, stream).read1
    data = read(1 << 16)
    while any(mark.startswith(data) and mark != data for mark in _BYTE_ORDER_MARKS) and (
        more := read(4)
    ):
        data += more
    if kind := next((kind for start, kind in _NOT_TEXT.items() if data.startswith(start)), None):
        raise DataError(
            f"{name} is {kind}, not text. Give it the ending of its format, if that is one that "
            "can be read here, or else save its text in another."
        )
    encoding = next(
        (codec for mark, codec in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), encoding
    )
    try:
        "".encode(encoding)
    except LookupError:
        raise ConfigError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    while True:
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object[: error.start].decode(error.encoding, "ignore").count("\n")
            raise DataError(
                f"{name}, line {line}: these bytes are not {encoding.removesuffix('-sig')}. "
                "Name the file's encoding with --encoding, such as --encoding cp1252."
            ) from None
        if line == 1 and text.partition("\n")[0].count("\0") > 2:
            raise DataError(
                f"{name}, line 1: it is full of NUL bytes, so it is not {encoding} text. "
                "Name the file's encoding with --encoding, such as --encoding utf-16-le."
            )
        line += text.count("\n")
        yield text
        if not data:
            return
        data = read(1 << 16)


def _split(chunks: Iterable[str], name: str) -> Iterator[list[str]]:
    """Only a line feed ends a line: any other break would misalign a parallel corpus."""
    rest, count, first = "", 0, ""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split("\n")
        unfinished = lines[0] if lines else rest
        first = first if count else unfinished
        if len(unfinished) > MAX_LINE_CHARS:
            _refuse_carriage_returns(unfinished, name)
            raise DataError(
                f"{name}, line {count + 1}: it is longer than the limit of {MAX_LINE_CHARS:,} "
                "characters. Put each sentence or paragraph on a line of its own."
            )
        if lines:
            count += len(lines)
            yield [line.removesuffix("\r") for line in lines]
    if count + bool(rest) == 1:
        _refuse_carriage_returns(first, name)
    if rest:
        yield [rest.removesuffix("\r")]


def _refuse_carriage_returns(only_line: str, name: str) -> None:
    """A file that is one line with carriage returns in it may or may not be meant as many."""
    if "\r" in only_line.strip():
        raise DataError(
            f"{name} has carriage returns but no line feeds between its lines. "
            "Save it with LF or CRLF line ends."
        )


def reason(error: BaseException) -> str:
    """An error's text without its number."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__

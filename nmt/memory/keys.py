"""The keys that a source is filed under. Memories on disk hold them, so they must never change."""

import hashlib
import re
import zlib

from nmt.text.layout import visible
from nmt.text.symbols import INLINE_MARKS, INLINE_WORDS, normalize

_MARKS = re.compile(f"[{chr(INLINE_MARKS[0])}-{chr(INLINE_WORDS[0] - 1)}]")
# Tags and placeholders are passed over. Scripts with no spaces are taken two letters at a time.
_WORDS = re.compile(r"<[^<>]*>|\{[^{}]*\}|[%$][!-~]*|([\u0e00-\u109f\u3040-\u9fff]{1,2}|[^\W\d_]+)")
_HEAD_WORDS, _TAIL_WORDS = 24, 6
# This only files texts together. placeholders.py decides whether they are the same.
_PLACEHOLDERS = re.compile(
    r"%(?:\(\w{1,99}\)|\d{1,3}\$)?[-+#\d.]{0,9}l{0,2}[A-Za-z@]|%\d\d?|\[X\d{1,9}X\]"
    r"|[$%]?\{{1,3} ?[^{} ]{0,99} ?\}{1,3}|\$\w{1,99}\$?"
    f"|[{chr(INLINE_WORDS[0])}-{chr(INLINE_WORDS[-1])}]"
)


def without_marks(text: str) -> str:
    """The text without the inline codes for formatting. Codes that stand for words stay."""
    return text if text.isascii() else _MARKS.sub("", text)


def plain(text: str) -> str:
    """A form shared by texts that differ only in spacing, invisible characters or formatting."""
    return normalize(visible(without_marks(text)))


def blanked(text: str) -> str:
    """The text with one and the same character for whatever looks like a placeholder."""
    return _PLACEHOLDERS.sub("\ufdd0", text)


def pattern(text: str) -> str:
    """A form that is also shared by texts that differ in the names of their placeholders."""
    return blanked(plain(text))


def hashed(form: str) -> int:
    digest = hashlib.blake2b(form.encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def key(text: str) -> int:
    """64 bits for the text's pattern."""
    return hashed(pattern(text))


def head_and_tail(text: str) -> tuple[bytes, bytes]:
    """Two bytes of hash for each word: from the first word on, and from the last word back.

    Sources that differ only in numbers or placeholders have the same head. Sorted by head, sources
    that begin alike are neighbours. Sorted by tail, those that end alike are.
    """
    words = filter(None, _WORDS.findall(plain(text).lower()))
    hashes = [(zlib.crc32(word.encode()) & 0xFFFF).to_bytes(2) for word in words]
    return b"".join(hashes[:_HEAD_WORDS]), b"".join(hashes[: -_TAIL_WORDS - 1 : -1])

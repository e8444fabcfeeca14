"""Translated documents, kept in memory for a short while under names that cannot be guessed."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TypeVar
from urllib.parse import quote

import regex
from starlette.responses import Response

from nmt.server.parameters import Refusal
from nmt.server.queues import RequestLimit
from nmt.text import languages

T = TypeVar("T")

LIFE_SECONDS = 600
_MOST_BYTES, _MOST_KEPT = 200_000_000, 1000
_UPLOADS_AT_ONCE = 8
_SECONDS_TO_FETCH, _SECONDS_TO_DRAIN = 3, 60
# The two joiners are part of the spelling in Persian and in India's scripts.
_UNSAFE = regex.compile(r"[^\p{L}\p{M}\p{N}\u200c\u200d_ .()+,-]")
_LANGUAGE = regex.compile(r"(?<=^|[._-])[A-Za-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_][A-Z]{2})?$")


def plain_name(sent: str) -> str:
    """An upload's name without its folder, and with nothing that means something in a header."""
    return _UNSAFE.sub("_", regex.split(r"[/\\]", sent)[-1])[-100:].strip(". ") or "document.txt"


def translated_name(name: str, source: str, target: str) -> str:
    """The name with the target language in place of the source's, or else before its ending."""
    path = PurePosixPath(name)
    for stem, ending in ((name, ""), (path.stem, path.suffix)):
        if (named := _LANGUAGE.search(stem)) and languages.same_language(named[0], source):
            return plain_name(stem[: named.start()] + target + ending)
    return plain_name(f"{path.stem}.{target}{path.suffix}")


def attachment(name: str, content: bytes) -> Response:
    """Always a download, so that a browser never shows a user's HTML as this server's."""
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    return Response(content, headers=headers, media_type="application/octet-stream")


@dataclass
class _Kept:
    name: str
    content: object
    size: int
    expiry: asyncio.TimerHandle
    since: float = field(default_factory=time.monotonic)
    fetched: bool = False


class Downloads:
    """`uploads` counts the documents that are being received or translated."""

    def __init__(self) -> None:
        self.uploads = RequestLimit(_UPLOADS_AT_ONCE)
        self._kept: dict[str, _Kept] = {}

    def check_room(self) -> None:
        size = sum(kept.size for kept in self._kept.values())
        if size >= _MOST_BYTES or len(self._kept) >= _MOST_KEPT:
            raise Refusal(429, "The server holds too many documents. Try again in some minutes.")

    def keep(self, name: str, content: object, size: int) -> str:
        """Keep a file's bytes, or an open document. Returns the secret name to ask for it by."""
        secret = secrets.token_urlsafe(24) + quote(PurePosixPath(name).suffix).replace("%", "")
        self._kept[secret] = _Kept(name, content, size, self._expiry(secret))
        return secret

    def has(self, secret: str) -> bool:
        return secret in self._kept

    def get(self, secret: str, kind: type[T]) -> tuple[str, T]:
        """Its name and its content. An open document's time starts anew."""
        if not (kept := self._kept.get(secret)) or not isinstance(kept.content, kind):
            cause = f"There is no such file. Each is kept for {LIFE_SECONDS // 60} minutes."
            raise Refusal(400, cause)
        kept.fetched = True
        self.renew(secret)
        return kept.name, kept.content

    def renew(self, secret: str) -> None:
        if (kept := self._kept.get(secret)) and not isinstance(kept.content, bytes):
            kept.expiry.cancel()
            kept.expiry = self._expiry(secret)

    def drop(self, secret: str) -> None:
        if kept := self._kept.pop(secret, None):
            kept.expiry.cancel()

    def _expiry(self, secret: str) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(LIFE_SECONDS, self.drop, secret)

    async def drain(self, gives_up: Callable[[], bool]) -> None:
        """Refuse new uploads, and wait until those in progress are translated and fetched."""
        self.uploads.most, deadline = 0, time.monotonic() + _SECONDS_TO_DRAIN
        while self.uploads.taken or any(map(_is_awaited, self._kept.values())):
            if gives_up() or time.monotonic() > deadline:
                break
            await asyncio.sleep(0.05)


def _is_awaited(kept: _Kept) -> bool:
    return not kept.fetched and time.monotonic() - kept.since < _SECONDS_TO_FETCH

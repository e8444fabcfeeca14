"""Translated documents, kept in memory for a short while under names that cannot be guessed."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from urllib.parse import quote

from starlette.responses import Response

from nmt.server.parameters import Refusal
from nmt.server.queues import RequestLimit

LIFE_SECONDS = 600
_MOST_BYTES, _MOST_KEPT = 200_000_000, 1000
_UPLOADS_AT_ONCE = 8
_SECONDS_TO_FETCH = 3
_UNSAFE = re.compile(r"[^\w .()+,-]")


def plain_name(sent: str) -> str:
    """An upload's name without its folder, and with nothing that means something in a header."""
    return _UNSAFE.sub("_", re.split(r"[/\\]", sent)[-1])[-100:].strip(". ") or "document.txt"


@dataclass
class _Kept:
    name: str
    content: bytes
    since: float = field(default_factory=time.monotonic)
    fetched: bool = False


class Downloads:
    """`uploads` counts the documents that are being received or translated."""

    def __init__(self) -> None:
        self.uploads = RequestLimit(_UPLOADS_AT_ONCE)
        self._kept: dict[str, _Kept] = {}

    def check_room(self) -> None:
        size = sum(len(kept.content) for kept in self._kept.values())
        if size >= _MOST_BYTES or len(self._kept) >= _MOST_KEPT:
            raise Refusal(429, "The server holds too many documents. Try again in some minutes.")

    def keep(self, name: str, language: str, content: bytes) -> str:
        """Keep a translated document, and return the secret name to fetch it by."""
        path = PurePosixPath(name)
        secret = secrets.token_urlsafe(24) + quote(path.suffix).replace("%", "")
        self._kept[secret] = _Kept(plain_name(f"{path.stem}.{language}{path.suffix}"), content)
        asyncio.get_running_loop().call_later(LIFE_SECONDS, self._kept.pop, secret)
        return secret

    def response(self, secret: str) -> Response:
        """Always a download, so that a browser never shows a user's HTML as this server's."""
        if not (kept := self._kept.get(secret)):
            raise Refusal(
                400, f"There is no such file. Each is kept for {LIFE_SECONDS // 60} minutes."
            )
        kept.fetched = True
        headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(kept.name)}"}
        return Response(kept.content, headers=headers, media_type="application/octet-stream")

    async def drain(self, gives_up: Callable[[], bool]) -> None:
        """Refuse new uploads, and wait until those in progress are translated and fetched."""
        self.uploads.most = 0
        while not gives_up() and (self.uploads.taken or any(map(_is_awaited, self._kept.values()))):
            await asyncio.sleep(0.05)


def _is_awaited(kept: _Kept) -> bool:
    return not kept.fetched and time.monotonic() - kept.since < _SECONDS_TO_FETCH

"""The routes that store, list and take back corrections. They answer only with --learn."""

from typing import Any

from starlette.requests import Request
from starlette.routing import Route

from nmt.datatypes import ApprovedPair
from nmt.formats.review.rows import tagged, with_codes
from nmt.inference import corrections
from nmt.server.parameters import Parameters, Refusal
from nmt.server.queues import WorkQueue
from nmt.server.served_direction import ServedDirection
from nmt.server.service import REQUESTS_AT_ONCE, Service

_PAGE = 50


class CorrectionRoutes:
    def __init__(self, service: Service) -> None:
        self._service, self._changes = service, WorkQueue(1, REQUESTS_AT_ONCE)

    def routes(self) -> list[Route]:
        paths = {"/suggest": self._suggest, "/corrections": self._list, "/forget": self._forget}
        return [self._service.route(path, handler) for path, handler in paths.items()]

    async def _admitted(self, request: Request) -> tuple[Parameters, ServedDirection]:
        given = await self._service.admitted(request)
        if not self._service.learns:
            raise Refusal(403, "This server takes no corrections. It would with --learn.")
        served, detects = self._service.served(given)
        if detects and len(served) > 1:
            raise Refusal(400, "A correction needs its source language, which auto may get wrong.")
        return given, served[0]

    async def _suggest(self, request: Request) -> dict[str, bool]:
        """An empty translation takes the source's corrections back."""
        given, entry = await self._admitted(request)
        engines, engine = entry.translator.engines, entry.engine
        if given.text("s").strip():
            await self._changes.run(
                corrections.change, engines, {engine: [_pair(given, given.text("s"))]}, {}
            )
        else:
            await self._changes.run(corrections.take_back, engines, engine, _pair(given))
        return {"success": True}

    async def _forget(self, request: Request) -> dict[str, int]:
        given, entry = await self._admitted(request)
        arguments = entry.translator.engines, entry.engine, _pair(given)
        return {"takenBack": await self._changes.run(corrections.take_back, *arguments)}

    async def _list(self, request: Request) -> dict[str, Any]:
        given, entry = await self._admitted(request)
        words, first = given.text("q", ""), given.count("offset", 10**9)
        total, pairs = await self._service.long.run(
            entry.engine.memory.search_corrections, words, first, _PAGE
        )
        listed = []
        for pair in pairs:
            source, target = tagged(pair.source, pair.target)
            listed.append({"q": source, "s": target, "key": pair.context})
        return {"total": total, "corrections": listed}


def _pair(given: Parameters, target: str | None = None) -> ApprovedPair:
    """With `tagged`, the texts have a document's markup as tags. `key` is an app string's."""
    source, key = given.text("q"), None if given.values.get("key") is None else given.text("key")
    if not source.strip():
        raise Refusal(400, "q is empty. Give the text that s translates.")
    if given.is_on("tagged"):
        source, target = with_codes(source, source if target is None else target, "s")
    return ApprovedPair(source, target or "", key)

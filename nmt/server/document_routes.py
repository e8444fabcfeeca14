"""The routes for documents: LibreTranslate's two, and those by which the page corrects one."""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from nmt.events import Event, Note, Translated
from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.files.content import FileOptions, is_document, translate_bytes
from nmt.inference.files.summary import Summary
from nmt.server import advice, guard, parameters
from nmt.server.documents import OpenDocument
from nmt.server.downloads import attachment, plain_name, translated_name
from nmt.server.parameters import Parameters, Refusal
from nmt.server.queues import WorkQueue, unless_gone
from nmt.server.served_direction import ServedDirection
from nmt.server.service import LONG_AT_ONCE, Service

_SECONDS_BETWEEN_REPORTS = 0.25
_MOST_REFRESHED = 200
# What an open document is taken to need in memory, for each byte and for each passage.
_FOR_A_BYTE, _FOR_A_PASSAGE = 4, 2000


@dataclass
class _Job:
    """An upload. Its thread hears of progress, and stops there if nobody `is_waiting` any more."""

    file: Input
    options: FileOptions
    served: list[ServedDirection]
    detects: bool
    progress: Translated = Translated(0, None)
    is_waiting: bool = True

    def listen(self, event: Event) -> None:
        if not self.is_waiting:
            raise Refusal(400, "The upload was cancelled.")
        self.progress = event if isinstance(event, Translated) else self.progress


class DocumentRoutes:
    def __init__(self, service: Service) -> None:
        self._service, self._kept = service, service.documents
        self._files, self._rendering = WorkQueue(1, LONG_AT_ONCE), WorkQueue(1, LONG_AT_ONCE)

    def routes(self) -> list[Route]:
        paths = {
            "/translate_file": self._translate_file,
            "/documents": self._open,
            "/documents/status": self._status,
            "/documents/passages": self._passages,
            "/documents/download": self._download_edited,
        }
        routes = [self._service.route(path, handler) for path, handler in paths.items()]
        return [*routes, self._service.route("/download_file/{name}", self._download, "GET")]

    async def _received(self, request: Request) -> tuple[Parameters, _Job]:
        self._kept.check_room()
        given = await self._service.admitted(request, parameters.MOST_UPLOADED)
        (name, content), (served, detects) = given.upload("file"), self._service.served(given)
        if not content.strip():
            raise Refusal(400, f"{plain_name(name)} is empty.")
        columns = given.texts("columns") if given.values.get("columns") else None
        header = given.is_on("header") if "header" in given.values else None
        reading = ReadOptions(None, None, columns, header, given.text("separator", "") or None)
        options = FileOptions(reading=reading, encoding=given.word("encoding", "utf-8"))
        return given, _Job(
            Input(Path(plain_name(name)), options.encoding, content=content),
            options,
            served,
            detects,
        )

    def _prepared(self, job: _Job) -> tuple[ServedDirection, FileOptions]:
        entry = (
            self._service.registry.for_file(job.served, job.file, job.options.reading)
            if job.detects
            else job.served[0]
        )
        # A source language that the request names overrules the file's own.
        reading = replace(
            job.options.reading, source_lang=None if job.detects else entry.engine.direction.source
        )
        return entry, replace(
            job.options, reading=reading, decoding=DecodeOptions(glossary=entry.glossary)
        )

    async def _translate_file(self, request: Request) -> dict[str, Any]:
        def translate() -> tuple[ServedDirection, bytes]:
            entry, options = self._prepared(job)

            def listen(event: Event) -> None:
                notes.extend([event.text] if isinstance(event, Note) else [])
                job.listen(event)

            content = job.file.content or b""
            return entry, translate_bytes(
                entry.engine, content, str(job.file), options, listen, summary
            )

        with self._kept.uploads.one():
            (given, job), notes, summary = await self._received(request), list[str](), Summary()
            try:
                entry, content = await unless_gone(request, self._files.run(translate))
            finally:
                job.is_waiting = False
            secret = self._kept.keep(
                translated_name(str(job.file), entry.source, entry.target), content, len(content)
            )
        address = guard.public_address(request, self._service.origins)
        answer = {"translatedFileUrl": f"{address}/download_file/{secret}"}
        return answer | ({"details": [str(summary), *notes]} if given.is_on("details") else {})

    async def _download(self, request: Request) -> Response:
        name, content = self._kept.get(request.path_params["name"], bytes)
        return attachment(name, content)

    async def _open(self, request: Request) -> Response:
        """The answer is JSON Lines: progress, and lastly the result. Hanging up cancels it."""
        with self._kept.uploads.one():
            _, job = await self._received(request)
        lines = (json.dumps(report) + "\n" async for report in self._reports(request, job))
        return StreamingResponse(lines, 200, {"x-accel-buffering": "no"}, "application/jsonl")

    async def _reports(self, request: Request, job: _Job) -> AsyncIterator[dict[str, Any]]:
        def translate() -> OpenDocument:
            entry, options = self._prepared(job)
            is_document(job.file, [entry.engine.direction], options)  # It refuses other kinds.
            return OpenDocument.translate(entry, job.file, options, job.listen)

        work = None
        try:
            with self._kept.uploads.one():
                work = asyncio.ensure_future(unless_gone(request, self._files.run(translate)))
                while not (await asyncio.wait([work], timeout=_SECONDS_BETWEEN_REPORTS))[0]:
                    yield {"done": job.progress.done, "total": job.progress.total}
                document = work.result()
            entry, count = document.entry, len(document.translations)
            name = translated_name(str(job.file), entry.source, entry.target)
            size = _FOR_A_BYTE * len(job.file.content or b"") + _FOR_A_PASSAGE * count
            about = {"name": name, "source": entry.source, "target": entry.target, "total": count}
            yield about | {"id": self._kept.keep(name, document, size), "notes": document.notes}
        except Exception as error:
            cause = self._service.refusal(error, "/documents").cause
            yield await asyncio.to_thread(advice.for_the_page, cause, job.file, job.options.reading)
        finally:
            job.is_waiting = False
            if work:
                work.cancel()

    async def _status(self, request: Request) -> dict[str, list[bool]]:
        """Which of some documents are still there. `using` keeps one, and `drop` removes one."""
        given = await self._service.admitted(request)
        self._kept.renew(given.text("using", ""))
        self._kept.drop(given.text("drop", ""))
        return {"kept": [self._kept.has(secret) for secret in given.texts("ids")]}

    async def _passages(self, request: Request) -> dict[str, Any]:
        """All that are listed, or else those with the `numbers`, translated again."""
        given = await self._service.admitted(request)
        _, document = self._kept.get(given.text("id"), OpenDocument)
        if "numbers" not in given.values:
            return {"passages": await self._rendering.run(document.passages, document.listed)}
        numbers = given.numbers("numbers", len(document.translations), _MOST_REFRESHED)
        return {
            "passages": await unless_gone(
                request, self._service.long.run(document.refreshed, numbers)
            )
        }

    async def _download_edited(self, request: Request) -> Response:
        given = await self._service.admitted(request, parameters.MOST_UPLOADED)
        name, document = self._kept.get(given.text("id"), OpenDocument)
        count = len(document.translations)
        numbers, texts = (
            given.numbers("numbers", count, count),
            given.texts("texts", parameters.MOST_UPLOADED, count),
        )
        if len(numbers) != len(texts):
            raise Refusal(400, "numbers and texts must be equally many.")
        edits = dict(zip(numbers, texts, strict=True))
        return attachment(name, await self._rendering.run(document.rendered, edits))

"""LibreTranslate's routes. spec.json describes them."""

import hashlib
import hmac
import traceback
from collections.abc import Awaitable, Callable, Sequence
from importlib import resources
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt.errors import ConfigError, DataError, NmtError
from nmt.events import Listener, Note
from nmt.server import parameters, weblate
from nmt.server.downloads import Downloads, plain_name
from nmt.server.parameters import Parameters, Refusal
from nmt.server.queues import Batcher, RequestLimit, WorkQueue
from nmt.server.registry import ENDINGS, Registry, ServedDirection

_MOST_ALTERNATIVES = 10
# A request is short if its characters, times the translations wanted of each text, are this few.
_SHORT = 2000
_REQUESTS_AT_ONCE, _LONG_AT_ONCE = 256, 32
_TYPING_MILLISECONDS = 200
_FILES = {
    "/": ("page/index.html", "text/html"),
    "/page.js": ("page/page.js", "text/javascript"),
    "/page.css": ("page/page.css", "text/css"),
    "/spec": ("spec.json", "application/json"),
}

Handler = Callable[[Request], Awaitable[Any]]


class Service:
    def __init__(
        self, registry: Registry, key: str | None, learns: bool, listener: Listener
    ) -> None:
        self._registry, self._learns, self._listener = registry, learns, listener
        self._languages = list(map(registry.describe_language, registry.languages))
        self._key = _digest(key) if key else None
        self._requests, self.documents = RequestLimit(_REQUESTS_AT_ONCE), Downloads()
        self._sentences = Batcher(_translate_together, threads=2)
        self._short, self._corrections = (WorkQueue(1, _REQUESTS_AT_ONCE) for _ in range(2))
        self._long, self._files = (WorkQueue(1, _LONG_AT_ONCE) for _ in range(2))

    def application(self) -> Starlette:
        fixed = {
            "/languages": self._languages,
            "/frontend/settings": self._settings(),
            "/health": {"status": "ok"},
        }
        responses: dict[str, Response] = {path: JSONResponse(x) for path, x in fixed.items()}
        for path, (name, kind) in _FILES.items():
            content = resources.files("nmt.server").joinpath(name).read_bytes()
            responses[path] = Response(content, media_type=kind)
        routes = [
            self._route("POST", "/translate", self._translate),
            self._route("POST", "/detect", self._detect),
            self._route("POST", "/suggest", self._suggest),
            self._route("POST", "/translate_file", self._translate_file),
            self._route("POST", "/languages", self._list_languages),
            self._route("GET", "/download_file/{name}", self._download),
            *(_fixed(path, response) for path, response in responses.items()),
        ]
        application = Starlette(routes=routes, exception_handlers={HTTPException: _no_route})
        application.router.redirect_slashes = False
        return application

    def _route(self, method: str, path: str, handler: Handler) -> Route:
        async def answer(request: Request) -> Response:
            try:
                with self._requests.one():
                    result = await handler(request)
                return result if isinstance(result, Response) else JSONResponse(result)
            except Refusal as refusal:
                return refusal.response()
            except (ConfigError, DataError) as error:
                return Refusal(400, str(error)).response()
            except Exception as error:
                self._listener(Note(f"{path} failed: {_without_users_text(error)}", warning=True))
                return Refusal(500, "The server failed. Its log says why.").response()

        return Route(path, answer, methods=[method])

    def _settings(self) -> dict[str, Any]:
        registry = self._registry
        first = next(iter(registry.served.values()))
        source, target = map(registry.describe_language, (first.source, first.target))
        return {
            "charLimit": parameters.MOST_CHARACTERS,
            "frontendTimeout": _TYPING_MILLISECONDS,
            "apiKeys": bool(self._key),
            "keyRequired": bool(self._key),
            "suggestions": self._learns,
            "filesTranslation": True,
            "supportedFilesFormat": ENDINGS,
            "language": {
                "source": {"code": source["code"], "name": source["name"]},
                "target": {"code": target["code"], "name": target["name"]},
            },
            "fileLimit": parameters.MOST_UPLOADED,
            "rightToLeft": registry.right_to_left(),
            "models": [entry.describe() for entry in registry.served.values()],
        }

    async def _admitted(self, request: Request, most: int = parameters.MOST_BYTES) -> Parameters:
        """A request's parameters, once its key has been checked."""
        given = await Parameters.of(request, most)
        key = given.values.get("api_key")
        if self._key and not (
            isinstance(key, str) and hmac.compare_digest(_digest(key), self._key)
        ):
            raise Refusal(403, "The api_key is wrong or missing.")
        return given

    def _served(self, given: Parameters) -> tuple[list[ServedDirection], bool]:
        """The directions that a request may mean, and whether its source is to be detected."""
        source, target = given.word("source"), given.word("target")
        detects = source.lower() == "auto"
        return self._registry.matching(None if detects else source, target), detects

    def _choose(
        self, served: list[ServedDirection], text: str
    ) -> tuple[ServedDirection, dict[str, Any]]:
        language, chance = self._registry.detect(text, [entry.source for entry in served])[0]
        return next(x for x in served if x.source == language), _detected(language, chance)

    async def _translate(self, request: Request) -> dict[str, Any]:
        given = await self._admitted(request)
        texts = given.texts("q")
        if not weblate.is_asking(request):
            columns = await self._translations(given, texts)
        elif weblate.is_checking(given) and ("en", "de") not in self._registry.served:
            columns = {"translatedText": texts}
        else:
            columns = await self._translations(given, list(map(weblate.with_placeholders, texts)))
            columns["translatedText"] = list(map(weblate.as_sent, columns["translatedText"]))
        is_list = isinstance(given.values["q"], list)
        return {name: column if is_list else column[0] for name, column in columns.items()}

    async def _translations(self, given: Parameters, texts: list[str]) -> dict[str, list[Any]]:
        """The answer as columns: each of its keys, with a value for each text."""
        served, detects = self._served(given)
        kind, alternatives = (
            given.word("format", "text"),
            given.count("alternatives", _MOST_ALTERNATIVES),
        )
        if kind not in ("text", "html"):
            raise Refusal(400, "format must be text or html.")
        is_short = sum(len(text) + 1 for text in texts) * (1 + alternatives) <= _SHORT
        queue, chosen = self._short if is_short else self._long, [served[0]] * len(texts)
        columns: dict[str, list[Any]] = {}
        if detects:
            found = await queue.run(lambda: [self._choose(served, text) for text in texts])
            chosen, columns["detectedLanguage"] = [x for x, _ in found], [x for _, x in found]
        if kind == "html":
            pages = await queue.run(
                lambda: list(map(ServedDirection.translate_html, chosen, texts))
            )
            columns |= {"translatedText": pages, "alternatives": [[] for _ in pages]}
        else:
            results: list[Any] = [None] * len(texts)
            for entry in dict.fromkeys(chosen):
                rows = [row for row, item in enumerate(chosen) if item is entry]
                job = (
                    (entry, 1 + alternatives, given.is_on("details")),
                    [texts[row] for row in rows],
                )
                work = (
                    self._sentences.run(*job) if is_short else queue.run(_translate_together, *job)
                )
                for row, result in zip(rows, await work, strict=True):
                    results[row] = result
            columns["translatedText"] = [item[0].text for item in results]
            columns["alternatives"] = [[x.text for x in item[1:]] for item in results]
            if given.is_on("details"):
                columns["details"] = [
                    {"origin": x.origin, "confidence": x.confidence, "doubtful": x.low_confidence}
                    | ({} if x.calibrated else {"calibrated": False})
                    | ({"nearest": x.nearest._asdict()} if x.nearest else {})
                    for x, *_ in results
                ]
        if not alternatives:
            del columns["alternatives"]
        return columns

    async def _list_languages(self, request: Request) -> list[dict[str, Any]]:
        """libretranslatepy 2.1.1 asks with a POST."""
        await self._admitted(request)
        return self._languages

    async def _detect(self, request: Request) -> list[dict[str, Any]]:
        text = " ".join((await self._admitted(request)).texts("q"))
        (best, *others) = await self._short.run(self._registry.detect, text)
        return [_detected(*x) for x in (best, *(x for x in others if x[1] >= 0.01))]

    async def _suggest(self, request: Request) -> dict[str, bool]:
        given = await self._admitted(request)
        if not self._learns:
            raise Refusal(403, "This server takes no corrections. It would with --learn.")
        source, target, (served, detects) = given.text("q"), given.text("s"), self._served(given)
        if not source.strip():
            raise Refusal(400, "q is empty. Give the text that s translates.")
        if detects and len(served) > 1:
            raise Refusal(400, "A correction needs its source language, which auto may get wrong.")
        await self._corrections.run(served[0].learn, source, target)
        return {"success": True}

    async def _translate_file(self, request: Request) -> dict[str, Any]:
        self.documents.check_room()
        with self.documents.uploads.one():
            given = await self._admitted(request, parameters.MOST_UPLOADED)
            upload, (served, _) = given.upload("file"), self._served(given)
            name = plain_name(upload.name)

            def translate() -> tuple[bytes, list[str]]:
                entry = self._registry.for_file(served, name, upload.content)
                return entry.translate_file(name, upload.content)

            content, notes = await self._files.run(translate)
            secret = self.documents.keep(name, served[0].target, content)
        answer = {"translatedFileUrl": f"{request.base_url}download_file/{secret}"}
        return answer | ({"details": notes} if given.is_on("details") else {})

    async def _download(self, request: Request) -> Response:
        return self.documents.response(request.path_params["name"])


def _translate_together(key: tuple[ServedDirection, int, bool], texts: Sequence[str]) -> list[Any]:
    entry, nbest, nearest = key
    return entry.translate(texts, nbest, nearest)


def _detected(language: str, chance: float) -> dict[str, Any]:
    return {"confidence": round(100 * chance, 1), "language": language}


def _digest(key: str) -> bytes:
    """Keys are compared as digests, so that the time it takes doesn't reveal even their length."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()


def _fixed(path: str, response: Response) -> Route:
    async def answer(_: Request) -> Response:
        return Response(response.body, media_type=response.media_type)

    return Route(path, answer)


async def _no_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    cause = f"{error.detail}. /spec lists the routes and their methods."
    return JSONResponse({"error": cause}, error.status_code, error.headers)


def _without_users_text(error: Exception) -> str:
    """An error for the log. Ours only name the model's files; any other's might quote a user."""
    if isinstance(error, NmtError):
        return str(error)
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"

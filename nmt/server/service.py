"""What all routes share: the key, the limit on requests, and how a failure is answered."""

import hashlib
import hmac
import traceback
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt.errors import ConfigError, DataError, ModelError, NmtError
from nmt.events import Listener, Note
from nmt.server import parameters
from nmt.server.downloads import Downloads
from nmt.server.parameters import Parameters, Refusal
from nmt.server.queues import RequestLimit, WorkQueue
from nmt.server.registry import Registry
from nmt.server.served_direction import ServedDirection

REQUESTS_AT_ONCE, LONG_AT_ONCE = 256, 32


class Service:
    """It is not healthy from a failure to read a model's files until text is next translated."""

    def __init__(
        self,
        registry: Registry,
        key: str | None,
        learns: bool,
        origins: Sequence[str],
        listener: Listener,
    ) -> None:
        self.registry, self.learns, self.origins = registry, learns, origins
        self.needs_key, self._key, self._listener = bool(key), _digest(key or ""), listener
        self.is_healthy, self.documents = True, Downloads()
        self.short, self.long = WorkQueue(1, REQUESTS_AT_ONCE), WorkQueue(1, LONG_AT_ONCE)
        self._requests = RequestLimit(REQUESTS_AT_ONCE)

    def route(
        self, path: str, handler: Callable[[Request], Awaitable[Any]], method: str = "POST"
    ) -> Route:
        async def answer(request: Request) -> Response:
            try:
                with self._requests.one():
                    result = await handler(request)
                return result if isinstance(result, Response) else JSONResponse(result)
            except Exception as error:
                return self.refusal(error, path).response()

        return Route(path, answer, methods=[method])

    def refusal(self, error: Exception, path: str) -> Refusal:
        """Our own errors only name the model's files. Any other's text might quote a user."""
        if isinstance(error, Refusal):
            return error
        if isinstance(error, ConfigError | DataError):
            return Refusal(400, str(error))
        self.is_healthy &= not isinstance(error, ModelError)
        trace = "".join(traceback.format_tb(error.__traceback__))
        cause = str(error) if isinstance(error, NmtError) else f"{type(error).__name__}\n{trace}"
        self._listener(Note(f"{path} failed: {cause}", warning=True))
        return Refusal(500, "The server failed. Its log says why.")

    async def admitted(self, request: Request, most: int = parameters.MOST_BYTES) -> Parameters:
        """A request's parameters, once its key has been checked."""
        given = await Parameters.of(request, most)
        key = given.values.get("api_key")
        if self.needs_key and not (
            isinstance(key, str) and hmac.compare_digest(_digest(key), self._key)
        ):
            # Clients look for these very words of LibreTranslate's.
            missing = "Please contact the server operator to get an API key"
            raise Refusal(403, "Invalid API key" if key else missing)
        return given

    def served(self, given: Parameters) -> tuple[list[ServedDirection], bool]:
        """The directions that a request may mean, and whether its source is to be detected."""
        source, target = given.word("source"), given.word("target")
        detects = source.lower() == "auto"
        return self.registry.matching(None if detects else source, target), detects


def _digest(key: str) -> bytes:
    """Keys are compared as digests, so that the time it takes doesn't reveal even their length."""
    return hashlib.sha256(key.strip().encode(errors="surrogatepass")).digest()

"""The queues that requests wait in. Each kind has its own, so that none holds up another."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from starlette.requests import Request

from nmt.machine import TurnTakingPool
from nmt.server.parameters import Refusal

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

# A batch of one takes about a third of the time of a batch of sixteen.
_GATHERING_SECONDS = 0.003


async def unless_gone(request: Request, work: Awaitable[T]) -> T:
    """The work's result. If the sender hangs up first, work that has not begun never does."""

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    result, gone = asyncio.ensure_future(work), asyncio.ensure_future(hung_up())
    try:
        await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise Refusal(400, "The sender has left.")
        return result.result()
    finally:
        result.cancel()
        gone.cancel()


class RequestLimit:
    """Refuses a request while `most` are in progress. Only the event loop's thread uses it."""

    def __init__(self, most: int) -> None:
        self.most, self.taken = most, 0

    @contextmanager
    def one(self) -> Iterator[None]:
        if self.taken >= self.most:
            raise Refusal(429, "The server is busy. Try again in a moment.")
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


class WorkQueue:
    """Runs blocking work on its own threads, for a limited number of requests at once."""

    def __init__(self, threads: int, places: int) -> None:
        self._pool, self._places = ThreadPoolExecutor(threads), RequestLimit(places)

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        with self._places.one():
            return await asyncio.wrap_future(self._pool.submit(work, *arguments))


class Batcher(Generic[K, T]):
    """Translates together the requests that arrive while its threads are busy.

    A request waits for others to arrive only if a batch is running. `work` takes a key and texts,
    and returns a result for each text. Only requests with the same key are batched.
    """

    def __init__(self, work: Callable[[K, Sequence[str]], list[T]], threads: int) -> None:
        self._work, self._idle, self._pool = work, threads, TurnTakingPool(threads)
        self._threads = threads
        self._waiting: dict[K, list[tuple[Sequence[str], asyncio.Future[list[T]]]]] = {}

    async def run(self, key: K, texts: Sequence[str]) -> list[T]:
        answer = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(key, []).append((texts, answer))
        if self._idle == self._threads:
            self._begin()
        elif self._idle:
            asyncio.get_running_loop().call_later(_GATHERING_SECONDS, self._begin)
        return await answer

    def _begin(self) -> None:
        if not (self._idle and self._waiting):
            return
        key = next(iter(self._waiting))  # The one that has waited longest.
        requests, answers = zip(*self._waiting.pop(key), strict=True)

        def end(done: asyncio.Future[list[list[T] | Exception]]) -> None:
            self._idle += 1
            self._begin()
            for answer, result in zip(answers, done.result(), strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)

        self._idle -= 1
        asyncio.wrap_future(self._pool.submit(self._together, key, requests)).add_done_callback(end)

    def _together(self, key: K, requests: Sequence[Sequence[str]]) -> list[list[T] | Exception]:
        """Work on a batch. If it fails, each request is tried alone, so that only the bad one
        fails.
        """
        try:
            results = iter(self._work(key, [text for texts in requests for text in texts]))
        except Exception as error:
            if len(requests) == 1:
                return [error]
            return [self._together(key, [texts])[0] for texts in requests]
        return [[next(results) for _ in texts] for texts in requests]

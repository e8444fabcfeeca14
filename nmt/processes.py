"""Shares work in Python among several processes, as threads cannot."""

import itertools
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

BLOCK = 4096
# Starting the processes takes about as long as so many blocks, and each takes about 100 MB.
_BLOCKS_WITHOUT_PROCESSES, _MOST_PROCESSES = 12, 6

_work: Callable[[int, list[Any]], Any]


def by_blocks(
    work: Callable[[int, list[Item]], Result], items: Iterable[Item], cores: int
) -> Iterator[Result]:
    """What `work` gives for each block's number and its items, in order. It must pickle.

    Only a few blocks are read ahead, so the memory does not grow with the number of items.
    """
    stream = iter(items)
    blocks = enumerate(iter(lambda: list(itertools.islice(stream, BLOCK)), []))
    first = list(itertools.islice(blocks, _BLOCKS_WITHOUT_PROCESSES))
    is_little = len(first) < _BLOCKS_WITHOUT_PROCESSES
    blocks_again = itertools.chain(iter(first), blocks)
    del first
    if cores == 1 or is_little:
        yield from itertools.starmap(work, blocks_again)
        return

    # Unlike the standard library's, these processes don't run the user's script again.
    from loky import ProcessPoolExecutor

    count, pending = min(cores, _MOST_PROCESSES), deque[Future[Result]]()
    with ProcessPoolExecutor(count, initializer=_start, initargs=(work, os.getpid())) as pool:
        for block in blocks_again:
            pending.append(pool.submit(_run, *block))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _start(work: Callable[[int, list[Any]], Any], parent: int) -> None:
    """Ctrl-C is for the parent to handle. If that is killed, this process ends too."""
    import psutil

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


def _run(number: int, items: list[Any]) -> Any:
    return _work(number, items)

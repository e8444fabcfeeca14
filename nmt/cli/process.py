"""The process around a command: its standard streams and its signals."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _Terminated(BaseException):
    """Unwinds the command as Ctrl-C would, so that no half-written file stays."""


@contextmanager
def standard_streams() -> Iterator[None]:
    """UTF-8 results, and no traceback from a stream that is closed, full or has no reader."""
    # A closed stream's number would go to the next file that is opened. So the null device takes
    # it, opened the wrong way round, and using the stream fails as other I/O does.
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
    finally:
        # Python flushes once more on its way out, which would repeat a failure to write.
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def clean_termination() -> Iterator[None]:
    """SIGTERM and SIGHUP still end the process, but only after the command has cleaned up."""

    def unwind(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        raise _Terminated(number)

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands.
            signal.signal(number, unwind)
    try:
        yield
    except _Terminated as stop:
        signal.raise_signal(stop.args[0])
        raise SystemExit(128 + stop.args[0]) from None  # A container's first process lives on.

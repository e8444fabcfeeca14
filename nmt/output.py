"""Writing results: a file appears whole or not at all, and never in place of an input."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from nmt.errors import ConfigError, OutputError
from nmt.files import COMPRESSION, PathLike, reason


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into a clear error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(
            f"{path} cannot be written: {reason(error)}. "
            "Make room or choose another place, then run the command again."
        ) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all. Its ending decides its compression."""
    target = Path(path)
    with writing(path):
        if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            with target.open("wb") as device:
                yield device
            return
        target = Path(os.path.realpath(target))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
        try:
            with partial.open("wb") as stream:
                if target.exists():  # Before any text is written, since it may be private.
                    with suppress(PermissionError):  # Some file systems have no modes.
                        partial.chmod(stat.S_IMODE(target.stat().st_mode))
                if compress := COMPRESSION.get(target.suffix.lower()):
                    with compress(stream, "wb") as compressed:
                        yield compressed
                else:
                    yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_file(path: PathLike, content: bytes | str) -> None:
    with replacing(path) as stream:
        # A file name that is not UTF-8 can reach a run's records as lone surrogates.
        stream.write(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )


def remove_partials(folder: Path) -> None:
    """Remove what a killed process left of its attempts to write files here."""
    for partial in folder.glob(".*.*.partial"):
        partial.unlink()


def _identity(path: PathLike | None, stream: IO[str] | None) -> tuple[int, int] | None:
    """A regular file's device and inode, which no link or alias changes. With no path, the
    stream's.
    """
    try:
        if path is not None:
            found = os.stat(os.path.realpath(path))
        elif stream is not None:
            found = os.fstat(stream.fileno())
        else:
            return None
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


def refuse_overwrite(output: PathLike | None, inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is one of the inputs. None is standard output, or standard input."""
    written = _identity(output, sys.stdout)
    if written and any(_identity(path, sys.stdin) == written for path in inputs):
        name = "Standard output goes to a file that" if output is None else f"The output {output}"
        raise ConfigError(f"{name} is also an input. Choose another name for the output.")

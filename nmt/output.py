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


def allowed_mode(paths: Iterable[Path]) -> int:
    """The widest mode for a copy of what these hold: none for those who cannot read them all."""
    mode = 0o777
    for path in paths:
        real = Path(os.path.realpath(path))
        own, folder = real.stat().st_mode, real.parent.stat().st_mode
        for reading, entering, all_bits in ((0o040, 0o010, 0o070), (0o004, 0o001, 0o007)):
            if not (own & reading and folder & entering):
                mode &= ~all_bits
    return mode


@contextmanager
def building(path: PathLike, mode: int = 0o666) -> Iterator[Path]:
    """An empty file that takes the place of `path` when this context ends, and else is removed.

    It has the mode of the file that it replaces, and at most `mode`, before any text is written.
    """
    with writing(path):
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
        try:
            partial.touch(mode & 0o666, exist_ok=False)
            kept = stat.S_IMODE(target.stat().st_mode) & (mode | 0o7111) if target.exists() else 0
            _set_mode(partial, kept and kept | stat.S_IWUSR)
            yield partial
            _set_mode(partial, kept)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _set_mode(path: Path, mode: int) -> None:
    if mode:
        with suppress(PermissionError):  # Some file systems have no modes.
            path.chmod(mode)


@contextmanager
def replacing(path: PathLike, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all. Its ending decides its compression."""
    target = Path(path)
    with writing(path):
        if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            with target.open("wb") as device:
                yield device
            return
    with building(path, mode) as partial, partial.open("wb") as stream:
        if compress := COMPRESSION.get(Path(os.path.realpath(path)).suffix.lower()):
            with compress(stream, "wb") as compressed:
                yield compressed
        else:
            yield stream
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def opened(output: PathLike | None) -> Iterator[IO[bytes]]:
    """A result's file, as `replacing` gives it. None is standard output."""
    if output is None:
        with writing("Standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    else:
        with replacing(output) as stream:
            yield stream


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

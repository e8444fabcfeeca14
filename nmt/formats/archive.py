"""Reads the members of a zip archive without unpacking it to disk."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from nmt.errors import DataError
from nmt.files import Input, reason

MAX_MEMBERS = 10_000
MAX_BYTES = 100 << 30
# Text packs about fivefold. Far more, in an archive of some size, is not a corpus.
MAX_RATIO, _SMALL = 200, 50 << 20

_NOT_DATA = re.compile(r"[._].*|(readme|licen[cs]e|copying|citation)\b.*|about(\.txt)?|.*\.ids")


def check_limits(source: Path | io.BytesIO, name: str) -> list[zipfile.ZipInfo]:
    """The archive's entries. One that would unpack to too much is refused before it is read."""
    try:
        with zipfile.ZipFile(source) as archive:
            entries = archive.infolist()
    except (OSError, zipfile.BadZipFile, NotImplementedError) as error:
        raise DataError(f"{name} cannot be unpacked: {reason(error)}. Get it again.") from None
    size, packed = (sum(getattr(e, key) for e in entries) for key in ("file_size", "compress_size"))
    if len(entries) > MAX_MEMBERS or size > min(MAX_BYTES, max(_SMALL, MAX_RATIO * packed)):
        raise DataError(
            f"{name} unpacks to {len(entries):,} files of {size:,} bytes. The limit is "
            f"{MAX_MEMBERS:,} files, {MAX_BYTES >> 30} GB and {MAX_RATIO} times its packed size. "
            "Unpack the files that you need, and name those."
        )
    return entries


def members(file: Input) -> list[Input]:
    """The files in an archive, without read-me files and what file managers add."""
    file.head()
    found = []
    for entry in sorted(check_limits(file.path, str(file)), key=lambda entry: entry.filename):
        path = PurePosixPath(entry.filename.lower())
        if entry.is_dir() or "__macosx" in path.parts or _NOT_DATA.fullmatch(path.name):
            continue
        if path.suffix in (".zip", ".gz", ".bz2", ".xz") or entry.flag_bits & 1:
            raise DataError(
                f"{file} holds {entry.filename}, which is encrypted or packed again. Archives "
                "are read one level deep: unpack it first."
            )
        found.append(replace(file, member=entry.filename))
    if not found:
        raise DataError(f"{file} holds no corpus. Check that it is the right archive.")
    return found

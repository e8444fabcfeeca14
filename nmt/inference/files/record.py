"""The record that tells our own drafts from a person's work, in files that we wrote before.

It is one hidden file, kept with the output. For each string or whole file, it has a hash of the
source, and one of the translation with a mark for whose that is. With no record, all is a person's.
"""

import functools
import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import Unit
from nmt.output import write_file

NAME = ".nmt-record.json"
_OURS, _THEIRS = "draft", "kept"


class Verdict(NamedTuple):
    """The keys of a file's units that are `ours`, and of those that are `kept` as a person's.

    Of the latter, some are `outdated`: their source has changed, and they have not.
    """

    ours: set[str]
    kept: set[str]
    outdated: list[str]


def digest(content: str | bytes | Path) -> str:
    hasher = functools.partial(hashlib.blake2b, digest_size=6)
    if isinstance(content, Path):
        with content.open("rb") as stream:
            return hashlib.file_digest(stream, hasher).hexdigest()
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return hasher(data).hexdigest()


class Record:
    """That of an output folder. A folder above may hold it, if it has files of this one."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._changed = Path(os.path.abspath(folder)), set[str]()
        self._files = self._read(self._folder)
        for above in () if self._files else self._folder.parents:
            prefix = f"{self._folder.relative_to(above).as_posix()}/"
            with suppress(DataError, OSError):  # It may be a stranger's.
                files = self._read(above)
                if any(name.startswith(prefix) for name in files):
                    self._folder, self._files = above, files
                    break

    @staticmethod
    def _read(folder: Path) -> dict[str, dict[str, str]]:
        if not (path := folder / NAME).is_file():
            return {}
        try:
            files = json.loads(Input(path).text())["files"]
            return {
                name: {key: str(x) for key, x in units.items()} for name, units in files.items()
            }
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise DataError(
                f"{path} is damaged, perhaps by a merge. Restore it, or delete it: all that is "
                "translated there then counts as a person's."
            ) from None

    def _name(self, output: Path) -> str:
        return Path(os.path.abspath(output)).relative_to(self._folder).as_posix()

    def judge(
        self, output: Path, sources: Mapping[str, str], present: Mapping[str, Unit]
    ) -> Verdict:
        """`present` are the output's units, and `sources` what they should translate now."""
        known, verdict = self._files.get(self._name(output), {}), Verdict(set(), set(), [])
        for key, unit in present.items():
            source, translation, owner = [*known.get(digest(key), "").split(), "", "", ""][:3]
            if owner == _OURS and translation == digest(unit.translation):
                verdict.ours.add(key)
            elif unit.translation:
                verdict.kept.add(key)
                # A file with both sides shows by itself which source its translation is for.
                source = source or (digest(unit.source) if unit.source != unit.translation else "")
                was_updated = owner == _THEIRS and translation != digest(unit.translation)
                if key in sources and source not in ("", digest(sources[key])) and not was_updated:
                    verdict.outdated.append(key)
        return verdict

    def note(
        self,
        output: Path,
        sources: Mapping[str, str],
        written: Mapping[str, Unit],
        verdict: Verdict,
    ) -> None:
        """An outdated unit keeps its old source, so that it is named until someone edits it."""
        name, units, outdated = self._name(output), {}, set(verdict.outdated)
        for key, unit in written.items():
            if unit.translation and key in sources:
                source = "outdated" if key in outdated else digest(sources[key])
                owner = _THEIRS if key in verdict.kept else _OURS
                units[digest(key)] = f"{source} {digest(unit.translation)} {owner}"
        if units != self._files.get(name, {}):
            self._files[name] = units
            self._changed.add(name)

    def save(self) -> None:
        """What another run has recorded meanwhile, of other files, stays."""
        if self._changed:
            files = self._read(self._folder) | {name: self._files[name] for name in self._changed}
            write_file(
                self._folder / NAME, json.dumps({"files": files}, indent=1, sort_keys=True) + "\n"
            )
            self._changed.clear()

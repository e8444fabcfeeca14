"""A folder that is being trained into: who holds it, what it was asked for, and its checkpoint."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import filelock

from nmt.errors import ModelError
from nmt.files import PathLike
from nmt.output import remove_partials, write_file, writing
from nmt.store.folder import CARD, FORMAT, LOG, REQUEST, RESULTS, WEIGHTS, Arrays, Folder
from nmt.text import languages
from nmt.text.directions import Direction

LEFT_OUT = "left-out.tsv"
CHECKPOINT = "checkpoint.safetensors"
# Stands in a recorded command for data that had no file.
FROM_PYTHON = "PAIRS_FROM_PYTHON"
_LOCK = ".lock"
_TEST_DATA = "test data"


def own_results(results: Mapping[str, Any], direction: Direction) -> dict[str, Any]:
    """A run's results, or a record of its log, as if this had been its only direction."""
    found = dict(results)
    for own in found.pop("directions", ()):
        if (own["source_lang"], own["target_lang"]) == direction:
            found |= own
    return found


class Run(Folder):
    """run.json is written first and results.json last; between them, a run can be resumed."""

    def __init__(self, path: PathLike, command: str = "") -> None:
        super().__init__(path)
        self._command = command
        self._lock = filelock.FileLock(self.path / _LOCK, timeout=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release(force=True)

    @property
    def finished(self) -> bool:
        return self.has(RESULTS)

    @property
    def has_progress(self) -> bool:
        """Until it has, a run has nothing to lose, and another request may take its folder."""
        return any(map(self.has, (CHECKPOINT, WEIGHTS, RESULTS)))

    def request(self) -> dict[str, Any] | None:
        return self.read_json(REQUEST) if self.has(REQUEST) else None

    def check(self, asked: Mapping[str, Any]) -> None:
        """Refuse a folder that is in use, is not a run, or was asked for something else."""
        if not self.path.exists():
            return
        request = self.request() if self.path.is_dir() else None
        if request is None and (self.path.is_file() or any(self.path.glob("[!.]*"))):
            raise ModelError(f"{self.path} exists and is not a training run. Choose another --out.")
        if self.has(CARD):
            self.card()
        if self.has(_LOCK) and not self.finished:
            self._hold()
        with self.reading(REQUEST):
            before = request["asked"] if request and self.has_progress else {}
        for key in sorted(before.keys() & asked.keys()):
            if self._differs(key, before[key], asked[key]):
                old, new = ("unset" if x[key] is None else x[key] for x in (before, asked))
                change = f"{key} is {old}, not {new}" if key[0] == "-" else f"the {key} differs"
                raise ModelError(
                    f"{self.path} holds another run: there, {change}. Repeat its command to go "
                    "on with it, or choose another --out. To train it further, use --init."
                )

    def _differs(self, key: str, before: Any, now: Any) -> bool:
        if key == _TEST_DATA and not self.finished:  # It plays no part until the end.
            return False
        if key.endswith(" data") and not self.finished and self._is_older_twin():
            return False
        if key.endswith("-lang"):  # A run may have begun without knowing its languages.
            return bool(before and now and not languages.matching(before, [now]))
        return bool(before != now)

    def _is_older_twin(self) -> bool:
        """Did an older release begin this very command? It may have read the files otherwise."""
        request = self.read_json(REQUEST)
        words = (sorted(command.split()) for command in (request["command"], self._command))
        named = FROM_PYTHON not in self._command
        return named and self.card()["format"] < FORMAT and next(words) == next(words)

    def _hold(self) -> None:
        with writing(self.path):
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise ModelError(
                    f"Another process is training in {self.path}. Wait for it to end, or choose "
                    "another --out."
                ) from None

    def claim(self, asked: Mapping[str, Any]) -> None:
        """Take the folder, unless its run is finished."""
        self.check(asked)
        if not self.finished:
            with writing(self.path):
                self.path.mkdir(parents=True, exist_ok=True)
            self._hold()
            self.check(asked)
            remove_partials(self.path)

    def begin(self, asked: Mapping[str, Any], details: Mapping[str, Any]) -> None:
        """Record the request. One that is resumed keeps the details of its first start."""
        record = {**details, "asked": dict(asked)}
        first = self.request() if self.has_progress else None
        if first is None:
            (self.path / LEFT_OUT).unlink(missing_ok=True)
            self.write_json(REQUEST, record)
        elif first["asked"] != asked:
            self.write_json(REQUEST, first | {"command": details["command"], "asked": dict(asked)})

    def read_checkpoint(self) -> bytes | None:
        with self.reading_checkpoint() as path:
            return path.read_bytes() if path.exists() else None

    def reading_checkpoint(self) -> AbstractContextManager[Path]:
        return self.reading(CHECKPOINT)

    def write_checkpoint(self, data: bytes) -> None:
        write_file(self.path / CHECKPOINT, data)

    def write_weights(self, weights: Arrays) -> None:
        self.write_arrays(WEIGHTS, weights)

    def write_log(self, records: list[dict[str, Any]]) -> None:
        self.write_records(LOG, records)

    def finish(self, results: Mapping[str, Any]) -> None:
        self.write_json(RESULTS, results)
        self._lock.release(force=True)  # Windows deletes no file that is open.
        for name in (CHECKPOINT, _LOCK):
            (self.path / name).unlink(missing_ok=True)

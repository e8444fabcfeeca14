"""A folder that is being trained into: its lock, its request, its checkpoint and its logs."""

import hashlib
import itertools
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import filelock

from nmt.errors import ModelError
from nmt.files import PathLike
from nmt.output import remove_partials, replacing, write_file, writing
from nmt.store import migrations
from nmt.store.folder import Folder
from nmt.store.raw_folder import (
    CARD,
    CHECKPOINT,
    REQUEST,
    RESULTS,
    UPDATES,
    WEIGHTS,
    json_lines,
)
from nmt.text import languages

# What makes two runs the same run: flags with their values, and data with its fingerprint. The
# keys are the words that messages use, such as "--seed" and "training data".
Identity = dict[str, Any]

_LOCK = ".lock"
_BUDGET = {"--minutes", "--epochs"}
_TO_GROW = " Once it is finished, a larger budget trains it further."


class RunFolder(Folder):
    """run.json is written first and results.json last. Between those, the run can be resumed.

    One that `may_grow` goes on from its end if it gets a larger budget. Its results then move to
    `earlier` in run.json, and it is unfinished again.
    """

    def __init__(self, path: PathLike, command: str = "", may_grow: bool = False) -> None:
        super().__init__(path)
        self._command, self._may_grow = command, may_grow
        self._lock = filelock.FileLock(self.path / _LOCK, timeout=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release(force=True)

    @property
    def finished(self) -> bool:
        """A run that has grown may have been killed before its earlier results were removed."""
        if not self.has(RESULTS):
            return False
        with self.reading(RESULTS):
            earlier = self.earlier()
            return not earlier or self.read_json(RESULTS)["steps"] > earlier["steps"]

    def earlier(self) -> dict[str, Any] | None:
        """What a run that has grown had done before: its steps, seconds and tokens_per_second."""
        with self.reading(REQUEST):
            return self.read_json(REQUEST).get("earlier") if self.has(REQUEST) else None

    def grows(self, identity: Identity) -> bool:
        """Is it finished, and asked for more than its budget was?"""
        if not (self._may_grow and self.finished):
            return False
        with self.reading(REQUEST):
            budget, results = self.read_json(REQUEST)["budget"], self.read_json(RESULTS)
            minutes = budget["minutes"] or results["seconds"] / 60
            epochs = budget["epochs"] or results["epochs"]
        return bool((identity["--minutes"] or 0) > minutes or (identity["--epochs"] or 0) > epochs)

    @property
    def has_progress(self) -> bool:
        """Has the run saved anything? If not, another request may take its folder."""
        return any(map(self.has, (CHECKPOINT, WEIGHTS, RESULTS)))

    def check(self, identity: Identity) -> None:
        """Refuse a folder that is in use, is not a run, or holds a run with another identity."""
        if not self.path.exists():
            return
        if not self.has(REQUEST) and (self.path.is_file() or any(self.path.glob("[!.]*"))):
            raise ModelError(f"{self.path} exists and is not a training run. Choose another --out.")
        if self.has(CARD):
            self.card()
        if self.has(_LOCK) and not self.finished:
            self._acquire_lock()
        if not self.has_progress:
            return
        with self.reading(REQUEST):
            recorded = migrations.identity_of_run(self, self._command, identity)
        for key in sorted(identity.keys() - _BUDGET if self.grows(identity) else identity):
            if self._differs(key, recorded[key], identity[key]):
                old, new = ("unset" if x[key] is None else x[key] for x in (recorded, identity))
                change = f"{key} is {old}, not {new}" if key[0] == "-" else f"the {key} differs"
                raise ModelError(
                    f"{self.path} holds another run: there, {change}. Repeat its command to "
                    f"resume it, or choose another --out.{_TO_GROW if self._may_grow else ''}"
                )

    def _differs(self, key: str, before: Any, now: Any) -> bool:
        if key == "test data" and not self.finished:  # It plays no part until the end.
            return False
        if key.endswith("-lang"):  # A run may have begun without knowing its languages.
            return bool(before and now and not languages.same_language(before, now))
        return bool(before != now)

    def _acquire_lock(self) -> None:
        with writing(self.path):
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise ModelError(
                    f"Another process is training in {self.path}. Wait for it to end, or choose "
                    "another --out."
                ) from None

    def claim(self, identity: Identity) -> None:
        """Make the folder and lock it, unless its run is finished."""
        self.check(identity)
        if not self.finished or self.grows(identity):
            with writing(self.path):
                self.path.mkdir(parents=True, exist_ok=True)
            self._acquire_lock()
            self.check(identity)
            remove_partials(self.path)

    def id_for(self, identity: Identity) -> str:
        """The model's id. A command that is repeated gets the same, and so its own sibling."""
        if self.has(CARD):
            return self.model_id()
        name = os.path.basename(os.path.realpath(self.path))
        return hashlib.sha256(json.dumps([name, identity], sort_keys=True).encode()).hexdigest()[
            :32
        ]

    def begin(self, identity: Identity, details: Mapping[str, Any]) -> None:
        """Write run.json. A run that is resumed keeps the details of its first start."""
        if not self.has_progress:
            self.write_json(REQUEST, {**details, "asked": identity})
        elif (first := self.read_json(REQUEST))["asked"] != identity:
            changes = {"command": details["command"], "asked": identity}
            if self.grows(identity):
                results = self.read_json(RESULTS)
                earlier = {key: results[key] for key in ("steps", "seconds", "tokens_per_second")}
                changes |= {"budget": details["budget"], "earlier": earlier}
                (self.path / CHECKPOINT).unlink(missing_ok=True)  # A kill may have left it.
            self.write_json(REQUEST, first | changes)
        if not self.finished:
            (self.path / RESULTS).unlink(missing_ok=True)

    def read_checkpoint(self) -> bytes | None:
        with self.reading(CHECKPOINT) as path:
            return path.read_bytes() if path.exists() else None

    def write_checkpoint(self, data: bytes) -> None:
        write_file(self.path / CHECKPOINT, data)

    def append_updates(self, records: Sequence[Mapping[str, Any]]) -> None:
        """Add to updates.jsonl. Do so before the checkpoint that covers these updates."""
        with writing(self.path / UPDATES), (self.path / UPDATES).open("ab") as file:
            file.write(json_lines(records).encode())
            file.flush()
            os.fsync(file.fileno())

    def drop_updates_after(self, step: int) -> None:
        """Forget the updates that a stopped run made after its checkpoint, and will make again."""
        with self.reading(UPDATES) as path:
            lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
            # A kill may have cut the last line off.
            whole = (line for line in lines if line.endswith(b"\n"))
            kept = list(itertools.takewhile(lambda line: json.loads(line)["step"] <= step, whole))
        if len(kept) < len(lines):
            with replacing(path) as file:
                file.writelines(kept)

    def finish(self, results: Mapping[str, Any]) -> None:
        self.write_json(RESULTS, results)
        self._lock.release(force=True)  # Windows deletes no file that is open.
        for name in (CHECKPOINT, _LOCK):
            (self.path / name).unlink(missing_ok=True)

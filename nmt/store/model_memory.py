"""A model's memory on disk: its corrections in its folder, and its corpus in the sibling.

The files are opened anew for each use, so a correction counts as soon as any process has made it.
All directions share one file of corrections, so that one transaction changes them all.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from nmt.errors import ModelError
from nmt.memory import database, version_1
from nmt.memory.database import Owner
from nmt.memory.store import Store, Stores
from nmt.memory.version_1 import Version1Store
from nmt.output import allowed_mode, building, writing
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.folder import Folder
from nmt.store.raw_folder import CARD, CORRECTIONS, MEMORY
from nmt.store.translation_model import ModelDefinition
from nmt.text.directions import describe_directions

_SCHEMAS = {1: version_1.SCHEMA, database.VERSION: database.SCHEMA}


class ModelMemory:
    """A direction is given as its index among the model's.

    It serves only the model that it was opened for, even if another is put at that path.
    """

    def __init__(self, folder: Folder, model: ModelDefinition) -> None:
        self.folder = Folder(os.path.realpath(folder.path))
        self._card = self._card_on_disk()
        self.owner = Owner(folder.model_id(), describe_directions(model.directions))
        self.sibling = CorpusFolder(folder.path, self.owner.model)
        self.corrections = self.folder.path / CORRECTIONS
        self._names = [model.file_name(MEMORY, direction) for direction in model.directions]
        self._has_corrections = os.path.lexists(self.corrections)

    def corpus(self, direction: int) -> Path | None:
        folder = self.sibling.holding(self._names[direction])
        return folder.path / self._names[direction] if folder else None

    def files(self) -> list[Path]:
        """Those that exist."""
        paths = [self.corrections, *map(self.corpus, range(len(self._names)))]
        return [path for path in paths if path and path.exists()]

    def _card_on_disk(self) -> object:
        with suppress(OSError):
            found = os.stat(self.folder.path / CARD)
            return found.st_ino, found.st_mtime_ns, found.st_size
        return None

    def is_in_place(self) -> bool:
        """Is the model still at its path?"""
        if (card := self._card_on_disk()) != self._card:
            if card is None or self.folder.model_id() != self.owner.model:
                return False
            self._card = card
        return True

    def require_in_place(self) -> None:
        if not self.is_in_place():
            raise ModelError(
                f"{self.folder.path} was moved or replaced after it was opened, and its memory "
                "with it. Put it back, or start again."
            )

    @contextmanager
    def reading(self, direction: int) -> Iterator[Stores]:
        """A model that has lost its corpus goes on without it, but not without its corrections."""
        if self._has_corrections:
            self.require_in_place()
        elif not self.is_in_place():
            yield Stores([], None)
            return
        with ExitStack() as opened:
            corrections: list[Store] = []
            corpus: Store | None = None
            if path := self.corpus(direction):
                connection = opened.enter_context(database.connected(path))
                if self._version(connection, path) == database.VERSION:
                    corpus = Store(connection, path, direction)
                else:
                    corpus = Version1Store(connection, path, learned=False)
                    older = Version1Store(connection, path, learned=True)
                    corrections += [older] if older.query(version_1.HAS_CORRECTIONS) else []
            if self._has_corrections or os.path.lexists(self.corrections):
                connection = opened.enter_context(database.connected(self.corrections))
                self._version(connection, self.corrections, database.VERSION)
                corrections.append(Store(connection, self.corrections, direction))
            self._has_corrections |= os.path.lexists(self.corrections)
            yield Stores(corrections, corpus)

    def _version(self, connection: sqlite3.Connection, path: Path, only: int = 0) -> int:
        version = database.version_of(
            connection, path, {only: _SCHEMAS[only]} if only else _SCHEMAS
        )
        if version > 1:
            database.check_owner(connection, path, self.owner)
        return version

    @contextmanager
    def changing(self, quoting: Iterable[Path] = ()) -> Iterator[list[Store]]:
        """Each direction's corrections, in one transaction.

        A new file is no more open than those that it will be `quoting`.
        """
        self.require_in_place()
        if not os.path.lexists(self.corrections):
            self._create_corrections(allowed_mode(quoting))
        with database.connected(self.corrections, writing=True) as connection:
            self._version(connection, self.corrections, database.VERSION)
            with database.transaction(connection):
                yield [Store(connection, self.corrections, i) for i in range(len(self._names))]
        self._has_corrections = True

    def _create_corrections(self, mode: int) -> None:
        """The file appears with its tables, so an empty one is always damaged."""
        import filelock

        lock = self.folder.path / ".corrections.lock"
        with writing(self.corrections):
            with filelock.FileLock(lock):
                if not os.path.lexists(self.corrections):
                    self.folder.record_id(self.owner.model)
                    with self._new_file(self.corrections, mode):
                        pass
            with suppress(OSError):  # Whoever waits for it will find the file there.
                lock.unlink()

    @contextmanager
    def writing_corpus(self, direction: int, quoting: Sequence[Path] = ()) -> Iterator[Store]:
        """A new and empty store, which takes the place of the old one when this context ends."""
        path = self.sibling.path / self._names[direction]
        self.sibling.claim(quoting)
        with self._new_file(path, allowed_mode(quoting)) as connection:
            yield Store(connection, path, direction)

    @contextmanager
    def _new_file(self, path: Path, mode: int) -> Iterator[sqlite3.Connection]:
        with building(path, mode) as partial, database.connected(partial, True) as connection:
            connection.execute("PRAGMA journal_mode = OFF")
            with database.transaction(connection):
                database.create(connection, self.owner)
                yield connection

    @contextmanager
    def scratch(self, direction: int) -> Iterator[Store]:
        """An empty store that is never on the disk."""
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
            database.create(connection, self.owner)
            yield Store(connection, Path(":memory:"), direction)

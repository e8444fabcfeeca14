"""The sibling folder, NAME.corpus, which has every file that quotes the corpus of the model NAME.

So a model folder can be handed to someone without its corpus. The sibling names its model, and one
that names another is never read or changed. In an older release's model, these files stand in the
model folder itself, and are found there.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nmt.errors import ModelError
from nmt.output import allowed_mode, remove_partials, writing
from nmt.store.folder import Folder
from nmt.store.raw_folder import LEFT_OUT, MEMORY, OUTPUTS, REPORT, RawFolder, is_kind

_CARD = "corpus.json"
_KINDS = (MEMORY, LEFT_OUT, *OUTPUTS.values())


class CorpusFolder(RawFolder):
    def __init__(self, model: Path, model_id: str) -> None:
        self._model, self._model_id = Path(os.path.realpath(model)), model_id
        super().__init__(f"{self._model}.corpus")

    @classmethod
    def of(cls, folder: Folder) -> "CorpusFolder":
        return cls(folder.path, folder.model_id())

    @property
    def is_own(self) -> bool:
        """Is it there, and this model's?"""
        with suppress(ModelError, LookupError, TypeError):
            return bool(self.read_json(_CARD)["model"] == self._model_id)
        return False

    def holding(self, name: str) -> RawFolder | None:
        """The folder that has the model's file of this name, if one has."""
        if os.path.lexists(self._model / name):
            return RawFolder(self._model)
        return self if os.path.lexists(self.path / name) and self.is_own else None

    def own_files(self) -> list[Path]:
        return self.files() if self.is_own else []

    def check_free(self) -> None:
        is_empty = self.path.is_dir() and not any(self.path.glob("[!.]*"))
        if os.path.lexists(self.path) and not is_empty and not self.is_own:
            raise ModelError(
                f"{self.path} is where the corpus of {self._model.name} would be kept, and it "
                "holds another model's, or something else. Delete it or move it away."
            )

    def claim(self, quoting: Iterable[Path] = ()) -> None:
        """Make it, no more open than the model's folder and the files that it will be `quoting`."""
        self.check_free()
        if not self.is_own:
            with writing(self.path):
                self.path.mkdir(allowed_mode([self._model, *quoting]), exist_ok=True)
            self.write_json(_CARD, {"model": self._model_id})
        remove_partials(self.path)

    def discard(self) -> None:
        """Remove what we wrote here, and then the folder if that was all."""
        if self.is_own:
            with writing(self.path):
                for path in [*quoting_files(self.path), self.path / REPORT, self.path / _CARD]:
                    path.unlink(missing_ok=True)
            with suppress(OSError):
                self.path.rmdir()

    def take(self, files: Iterable[Path]) -> None:
        """Move files here from the model folder. Each is always in one of the two."""
        for path in files:
            with writing(self.path):
                shutil.move(path, self.path / path.name)


def quoting_files(folder: Path) -> list[Path]:
    """Those of a folder's files that are of a kind that quotes the corpus. A report may not."""
    return [path for path in folder.iterdir() if any(is_kind(path.name, x) for x in _KINDS)]

"""Brings an earlier translation up to date. Our drafts are refreshed, and a person's work stays."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nmt.errors import DataError
from nmt.events import Listener, Note
from nmt.files import Input
from nmt.formats.base import Unit, Updatable
from nmt.inference.files.content import Source
from nmt.inference.files.record import Record, Verdict, digest
from nmt.inference.files.summary import Summary
from nmt.output import building, write_file


@dataclass(frozen=True)
class Updater:
    """The record is saved when this context ends. Until then, new drafts count as a person's."""

    record: Record
    overwrite: bool
    listener: Listener
    summary: Summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.record.save()

    def update_strings(self, source: Source, output: Path) -> None:
        """For app strings, PO and XLIFF, each string is ours or a person's."""
        assert isinstance(source.document, Updatable)
        sources = {key: unit.source for key, unit in source.document.units().items()}
        before, verdict = _content(output), Verdict(set(), set(), [])
        file = replace(source.file, path=output, encoding="utf-8")
        if before and before.strip() and not self.overwrite:
            earlier = source.earlier(replace(file, content=before))
            verdict = self.record.judge(output, sources, earlier.units())
            source = source.within(earlier, verdict.ours, verdict.kept)
        after = source.translated(self.listener, self.summary)
        written = source.earlier(replace(file, content=after)).units()
        _replace(output, before, after)
        self.record.note(output, sources, written, verdict)
        self.summary.kept += len(verdict.kept)
        if verdict.outdated:
            names = "".join(f"\n  {key[:200]}" for key in verdict.outdated)
            text = f"In {output}, a person's translation stays though its source has changed:"
            self.listener(Note(text + names, warning=True))

    def update_whole(self, source: Input, output: Path, translate: Callable[[], bytes]) -> None:
        """Any other file is ours or a person's as a whole."""
        before = after = _content(output)
        sources = {"": _fingerprint(source.content or b"")}
        verdict = self._judge(source.path, output, sources, _fingerprint(before) if before else "")
        if verdict.kept:
            self.summary.kept_files += 1
        else:
            _replace(output, before, after := translate())
        self.record.note(output, sources, {"": Unit("", _fingerprint(after or b""))}, verdict)

    def copy(self, source: Path, output: Path) -> None:
        """Someone may have put a picture with translated text in place of our copy."""
        new, present = (digest(x) if x.is_file() else "" for x in (source, output))
        verdict = self._judge(source, output, {"": new}, present if present != new else "")
        if present != new and not verdict.kept:
            with building(output, source.stat().st_mode) as partial:
                shutil.copyfile(source, partial)
        self.record.note(
            output, {"": new}, {"": Unit("", present if verdict.kept else new)}, verdict
        )

    def _judge(self, source: Path, output: Path, sources: dict[str, str], present: str) -> Verdict:
        units = {} if self.overwrite else {"": Unit(present, present)}
        if (verdict := self.record.judge(output, sources, units)).outdated:
            text = f"{output} stays as a person left it, though {source} has changed."
            self.listener(Note(text, warning=True))
        return verdict


def _fingerprint(content: bytes) -> str:
    """Git may change a file's line ends, which is no edit."""
    return digest(content.replace(b"\r\n", b"\n"))


def _content(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with Input(path).open() as stream:
        return stream.read()


def _replace(path: Path, before: bytes | None, after: bytes) -> None:
    """A file that would stay the same is not touched, nor one that changed while we translated."""
    if after == before:
        return
    if _content(path) != before:
        raise DataError(f"{path} changed while it was being translated. Run the command again.")
    write_file(path, after)

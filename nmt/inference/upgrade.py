"""Brings an older release's folder to today's format, in which it quotes no corpus.

Opening a folder never does this. After each step the model is whole, so a kill loses nothing, and
doing it again ends the work.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nmt.inference.corrections import files_of, move_older_corrections
from nmt.inference.engine import Engine
from nmt.inference.translator import Translator
from nmt.memory import version_1
from nmt.output import writing
from nmt.store.corpus_folder import quoting_files
from nmt.store.raw_folder import FORMAT, MEMORY, REPORT, is_kind


def move_corpus_out(translator: Translator) -> Path:
    """Returns the sibling folder. What was learned from the validation pairs is written down."""
    engines, files = translator.engines, files_of(translator.engines)
    folder, sibling = files.folder, files.sibling
    sibling.claim(quoting_files(folder.path))
    move_older_corrections(engines)
    if folder.card()["format"] < FORMAT:
        sibling.take([folder.path / REPORT] if folder.has(REPORT) else [])
        profiles = (
            replace(x.profile, calibration=x.pipeline.assembler.calibration) for x in engines
        )
        replace(engines[0].runtime.model, profiles=tuple(profiles)).write(folder, files.owner.model)
    sibling.take(quoting_files(folder.path))
    return sibling.path


def remove_older_corpus(engines: Sequence[Engine]) -> None:
    """For a run that an older release began. Its corrections stay, and the rest is written anew."""
    folder = files_of(engines).folder
    for path in quoting_files(folder.path):
        if is_kind(path.name, MEMORY):
            version_1.remove_if_empty(path)
    move_older_corrections(engines)
    with writing(folder.path):
        for path in quoting_files(folder.path):
            path.unlink()

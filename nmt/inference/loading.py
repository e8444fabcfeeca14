"""Opens a model folder as engines, with the other models that take part in its search."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from nmt.errors import ModelError
from nmt.files import PathLike
from nmt.inference import diagnostics
from nmt.inference.engine import Engine
from nmt.inference.memory_access import DirectionMemory
from nmt.inference.runtime import Runtime
from nmt.machine import Machine
from nmt.settings import check_number
from nmt.store.corpus_folder import CorpusFolder
from nmt.store.folder import Folder
from nmt.store.model_memory import ModelMemory
from nmt.store.raw_folder import CORRECTIONS, FORMAT, OUTPUTS, RESULTS
from nmt.store.results import for_direction
from nmt.store.translation_model import TranslationModel
from nmt.text import languages


class Loaded(NamedTuple):
    """An engine for each direction, the whole run's results, its files, and what it lacks."""

    engines: tuple[Engine, ...]
    results: dict[str, Any]
    files: tuple[Path, ...]
    notes: tuple[str, ...]


def load(
    path: PathLike,
    machine: Machine,
    exact: bool,
    batch_tokens: int,
    ensemble: Sequence[PathLike],
    lm: PathLike | None,
    lm_weight: float,
) -> Loaded:
    folder, member_folders = Folder(path), list(map(Folder, ensemble))
    model = TranslationModel.read(folder)
    members = tuple(_read_member(other, model, folder) for other in member_folders)
    runtime = Runtime(model, machine, exact, batch_tokens, members)
    warnings, files = diagnostics.unfinished_warnings(folder), _files(folder)
    for other, member in zip(member_folders, members, strict=True):
        warnings += diagnostics.unfinished_warnings(other)
        for index in range(len(member.profiles)):
            warnings += _direction_warnings(other, member, index)
        files += _files(other)
    if lm is not None:
        runtime = _with_language_model(runtime, lm, lm_weight, folder)
        assert runtime.lm
        warnings += runtime.lm.warnings
        files += runtime.lm.files
    results, engines, memory = folder.results(), [], ModelMemory(folder, model)
    for index, profile in enumerate(model.profiles):
        all_warnings = (*warnings, *_direction_warnings(folder, model, index))
        outputs = model.file_name(OUTPUTS["valid"], profile.direction)
        holder = None if profile.calibration.pairs else memory.sibling.holding(outputs)
        valid = holder.read_pairs(outputs) if holder else []
        own_memory, own_results = DirectionMemory(memory, index), for_direction(results, index)
        engines.append(Engine(runtime, profile, own_memory, own_results, all_warnings, valid))
    return Loaded(tuple(engines), results, tuple(files), _notes(folder, memory, engines))


def _notes(folder: Folder, memory: ModelMemory, engines: Sequence[Engine]) -> tuple[str, ...]:
    lacking = (x for x in engines if "memory" in x.results and not memory.corpus(x.memory.index))
    if folder.card()["format"] < FORMAT or not any(lacking):
        return ()
    sibling = memory.sibling
    problem = "has no memory" if sibling.is_own else "is not its own"
    problem = problem if sibling.path.exists() else "is missing"
    return (
        f"{folder.path} works without the pairs of its corpus, since {sibling.path} {problem}.",
    )


def _files(folder: Folder) -> list[Path]:
    corrections = folder.path.absolute() / CORRECTIONS
    return [*folder.files(), corrections, *CorpusFolder.of(folder).own_files()]


def _direction_warnings(folder: Folder, model: TranslationModel, index: int) -> list[str]:
    profile = model.profiles[index]
    with folder.reading(RESULTS):
        results = for_direction(folder.results(), index)
        title = model.title(folder.path, profile.direction)
        return diagnostics.unlearned_warnings(title, results, profile.counts)


def _read_member(folder: Folder, main: TranslationModel, main_folder: Folder) -> TranslationModel:
    """A further model of an ensemble. It needs the main one's subwords and target languages."""
    member = TranslationModel.read(folder)
    if member.subwords != main.subwords:
        raise ModelError(
            f"{folder.path} has another vocabulary than {main_folder.path}, so they cannot be an "
            "ensemble. Train both on the same corpus with the same --model.vocabulary."
        )
    targets = [direction.target for direction in member.directions]
    for _, wanted in main.directions:
        if wanted and all(targets) and not languages.is_among(wanted, targets):
            raise ModelError(
                f"{folder.path} translates into {', '.join(map(str, targets))}, and "
                f"{main_folder.path} into {wanted}."
            )
    return member


def _with_language_model(runtime: Runtime, path: PathLike, weight: float, main: Folder) -> Runtime:
    from nmt.inference.language_model import LanguageModel

    check_number("--lm-weight", weight, float, 0, 100)
    lm = LanguageModel.load(path, device=runtime.machine.device, threads=runtime.machine.threads)
    if lm.stored.vocabulary != runtime.model.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main.path}. "
            f"Train it with: nmt lm train --tokenizer {main.path} ..."
        )
    return replace(runtime, lm=lm, lm_weight=weight)

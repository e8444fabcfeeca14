"""Opening a model folder, with the other models that take part in its search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from nmt.config import check_number
from nmt.errors import ModelError
from nmt.files import PathLike
from nmt.inference import health
from nmt.machine import Machine
from nmt.store.folder import MEMORY, RESULTS, Folder
from nmt.store.run import own_results
from nmt.store.translation import TranslationModel, read_directions
from nmt.text.directions import Direction, fitting

if TYPE_CHECKING:
    from nmt.inference.translator import Translator

T = TypeVar("T", bound="Translator")


def load(
    kind: type[T],
    path: PathLike,
    machine: Machine,
    ensemble: Sequence[PathLike],
    lm: PathLike | None,
    settings: dict[str, Any],
) -> T:
    """`settings` are further fields of the translator."""
    folder, hardware = Folder(path), vars(machine)
    models = read_directions(folder)
    members = {name: kind.load(name, **hardware) for name in ensemble}
    fused = None
    if lm is not None:
        from nmt.inference.language_model import LanguageModel

        check_number("--lm-weight", settings["lm_weight"], float, 0, 100)
        fused = LanguageModel.load(lm, **hardware)
        _check_language_model(fused.stored.vocabulary, lm, models[0], path)
    others: list[Translator | LanguageModel] = [*members.values(), *filter(None, [fused])]
    warnings = (*health.unfinished(folder), *(x for other in others for x in other.warnings))
    memories = [folder.path.absolute() / stored.file(MEMORY) for stored in models]
    files = (*folder.files(), *memories, *(x for other in others for x in other.files))
    each, results = [], folder.results()
    for stored, memory in zip(models, memories, strict=True):
        with folder.reading(RESULTS):
            own = own_results(results, stored.direction)
            unlearned = health.unlearned(stored.title(path), own, stored.counts)
        translator = kind(
            stored,
            machine,
            ensemble=tuple(_member(members[name], name, stored, path) for name in ensemble),
            lm=fused,
            results=own,
            warnings=(*warnings, *unlearned),
            files=files,
            memory=memory,
            **settings,
        )
        each.append(translator)
    if len(each) == 1:
        return each[0]
    return replace(each[0], results=results, warnings=warnings, branches=tuple(each))


def _member(
    other: "Translator", path: PathLike, first: TranslationModel, main: PathLike
) -> "Translator":
    """The other model's direction that can join the first in an ensemble."""
    if other.stored.subwords != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}, so they cannot be an ensemble. "
            "Train both on the same corpus with the same --model.vocabulary."
        )
    each = list(other.each)
    found = fitting(first.direction, each) or fitting(Direction(None, first.target_lang), each)
    if not found:
        theirs = ", ".join(str(direction.target) for direction in each)
        raise ModelError(f"{path} translates into {theirs}, and {main} into {first.target_lang}.")
    return other.each[found[0]]


def _check_language_model(
    vocabulary: object, path: PathLike, first: TranslationModel, main: PathLike
) -> None:
    if vocabulary != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}. "
            f"Train it with: nmt lm train --tokenizer {main} ..."
        )

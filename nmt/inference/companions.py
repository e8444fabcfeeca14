"""Whether another model can take part in a translator's search."""

from typing import TYPE_CHECKING

from nmt.errors import ModelError
from nmt.files import PathLike
from nmt.store.translation import TranslationModel
from nmt.text.directions import Direction, fitting

if TYPE_CHECKING:
    from nmt.inference.translator import Translator


def member(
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


def check_language_model(
    vocabulary: object, path: PathLike, first: TranslationModel, main: PathLike
) -> None:
    if vocabulary != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}. "
            f"Train it with: nmt lm train --tokenizer {main} ..."
        )

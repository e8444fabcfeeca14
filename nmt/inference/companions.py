"""Whether another model can take part in a translator's search."""

from nmt.errors import ModelError
from nmt.files import PathLike
from nmt.store.translation import TranslationModel
from nmt.text import languages


def check_member(
    member: TranslationModel, path: PathLike, first: TranslationModel, main: PathLike
) -> None:
    if member.subwords != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}, so they cannot be an ensemble. "
            "Train both on the same corpus with the same --model.vocabulary."
        )
    ours, theirs = first.target_lang, member.target_lang
    if ours and theirs and not languages.matching(ours, [theirs]):
        raise ModelError(f"{path} translates into {theirs}, and {main} into {ours}.")


def check_language_model(
    vocabulary: object, path: PathLike, first: TranslationModel, main: PathLike
) -> None:
    if vocabulary != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}. "
            f"Train it with: nmt lm train --tokenizer {main} ..."
        )

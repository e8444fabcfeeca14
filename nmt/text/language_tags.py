"""Language tags: tokens before a source that tell one network which language to write.

A multilingual model reads `<to en> Ein Hund` or `<to fr> Ein Hund`. No text can spell a tag, and
none is ever output. A model with one direction and no back-translation has none.
"""

from collections.abc import Sequence

from nmt.text import languages
from nmt.text.subwords import Subwords

# Marks a source that the model wrote itself, by back-translation (Caswell et al., 2019).
SYNTHETIC = "<made up>"
_TO = "<to "


def to(language: str) -> str:
    """The tag that asks for this target language (Johnson et al., 2017)."""
    return f"{_TO}{languages.tag(language)}>"


def back_to(language: str | None) -> str:
    """The tag of a direction that is learned only to back-translate with."""
    return f"<back to {languages.tag(language or 'source')}>"


def _targets(subwords: Subwords) -> dict[str, int]:
    return {tag[len(_TO) : -1]: i for tag, i in subwords.tags.items() if tag.startswith(_TO)}


def for_target(subwords: Subwords, language: str | None) -> tuple[int, ...]:
    """The ids that go before each source to translate it into this language: one, or none."""
    known = _targets(subwords)
    if not (language and known):
        return ()
    # A model that is fine-tuned for another script of a language keeps that language's tag.
    found = languages.best_matches(language, list(known))
    found = found or languages.best_matches(languages.primary(language), list(known))
    return tuple(list(known.values())[i] for i in found[:1])


def needed(subwords: Subwords, targets: Sequence[str | None]) -> list[str]:
    """The tags that a model needs, given the target language of each of its directions."""
    if len(targets) == 1 and (for_target(subwords, targets[0]) or not _targets(subwords)):
        return []
    return [to(language) for language in targets if language]

"""Tags are tokens before a source that tell one network which of its jobs to do.

No text can spell one, and none is ever output. A model with one job has none.
"""

from collections.abc import Sequence

from nmt.text import languages
from nmt.text.subwords import Subwords

# Before a source that the model wrote itself (Caswell et al., 2019).
MADE_UP = "<made up>"
_TO = "<to "


def to(language: str) -> str:
    """Asks for this target language (Johnson et al., 2017)."""
    return f"{_TO}{languages.tag(language)}>"


def back_to(language: str | None) -> str:
    """Asks for a direction that is learned only to back-translate with."""
    return f"<back to {languages.tag(language or 'source')}>"


def _targets(subwords: Subwords) -> dict[str, int]:
    return {tag[len(_TO) : -1]: i for tag, i in subwords.tags.items() if tag.startswith(_TO)}


def for_target(subwords: Subwords, language: str | None) -> tuple[int, ...]:
    """What goes before each source that is to be translated into this language."""
    known = _targets(subwords)
    found = languages.matching(language, list(known)) if language and known else []
    return tuple(list(known.values())[i] for i in found[:1])


def needed(subwords: Subwords, targets: Sequence[str | None]) -> list[str]:
    """The tags that a model with one direction into each of these languages must have."""
    if len(targets) == 1 and (for_target(subwords, targets[0]) or not _targets(subwords)):
        return []
    return [to(language) for language in targets if language]

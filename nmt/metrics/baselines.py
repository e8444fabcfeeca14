"""Scores of a model and of baselines that need none, with and without placeholders."""

from collections.abc import Mapping, Sequence

from nmt.metrics.scores import Figures, score_systems
from nmt.text.format_strings import Syntax
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import masked

# Placeholders are common if this share of the references has one.
_COMMON = 0.05


def figures(
    systems: Mapping[str, Sequence[str]], references: Sequence[Sequence[str]], tokenize: str
) -> Figures:
    found = {}
    for name, lines in systems.items():
        (scores,) = score_systems([lines], references, tokenize)
        found[name] = {"bleu": scores.bleu, "chrf": scores.chrf, "exact": scores.exact or 0.0}
    return found


def without_placeholders(
    systems: Mapping[str, Sequence[str]], references: Sequence[Sequence[str]], tokenize: str
) -> Figures | None:
    """Scores with placeholders and tags removed. None if the references have few of those.

    They are copied by rule, and BLEU counts each as many tokens, so they flatter any system.
    """
    bare = [[_bare(line) for line in lines] for lines in references]
    if sum(map(str.__ne__, bare[0], references[0])) < _COMMON * len(bare[0]):
        return None
    return figures({name: list(map(_bare, x)) for name, x in systems.items()}, bare, tokenize)


def _bare(text: str) -> str:
    spans = [span for span in find_syntax(text, Syntax()) if not span.branches]
    return masked(text, spans, " ")

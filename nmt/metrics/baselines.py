"""What a model's scores have to be read against, so that they don't flatter it."""

from collections.abc import Mapping, Sequence

from nmt.metrics.scores import Figures, score_systems
from nmt.text.finding import find_syntax
from nmt.text.span import masked
from nmt.text.syntax import Syntax

# Placeholders are common if this share of the references has one.
_COMMON = 0.05


def figures(
    systems: Mapping[str, Sequence[str]], references: Sequence[Sequence[str]], tokenize: str
) -> Figures:
    found = {}
    for name, lines in systems.items():
        (own,) = score_systems([lines], references, tokenize)
        found[name] = {"bleu": own.bleu, "chrf": own.chrf, "exact": own.exact or 0.0}
    return found


def without_placeholders(
    systems: Mapping[str, Sequence[str]], references: Sequence[Sequence[str]], tokenize: str
) -> Figures | None:
    """Placeholders and tags are copied by rule, and each is many tokens to BLEU."""
    bare = [[_bare(line) for line in lines] for lines in references]
    if sum(map(str.__ne__, bare[0], references[0])) < _COMMON * len(bare[0]):
        return None
    return figures({name: list(map(_bare, x)) for name, x in systems.items()}, bare, tokenize)


def _bare(text: str) -> str:
    spans = [span for span in find_syntax(text, Syntax()) if not span.branches]
    return masked(text, spans, " ")

"""What a report shows of each run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nmt.metrics.scores import Scores


class Example(NamedTuple):
    source: str
    reference: str
    translation: str
    chrf: float


class AttentionMap(NamedTuple):
    """weights[i][j] is how much target token i looked at source token j."""

    source: list[str]
    target: list[str]
    weights: list[list[float]]


@dataclass
class RunView:
    """`split` names the set that the scores are from. It is None for a run that has no scores.

    `log` has a record for each validation, and `updates` one for each update.
    """

    name: str
    request: Mapping[str, Any]
    results: Mapping[str, Any]
    split: str | None
    log: list[dict[str, Any]]
    updates: list[dict[str, Any]]

    @property
    def measured(self) -> Mapping[str, Any]:
        return self.results[self.split] if self.split else {}


@dataclass
class TranslationView(RunView):
    """`baseline` is the first run with the same sentences, which the p-value is against."""

    scores: Scores | None = None
    baseline: str | None = None
    test_set: str = ""  # It is the same for runs that were scored on the same sentences.
    baselines: list[tuple[str, list[float]]] = field(default_factory=list)
    by_length: dict[str, float] = field(default_factory=dict)
    best: list[Example] = field(default_factory=list)
    worst: list[Example] = field(default_factory=list)
    maps: list[AttentionMap] = field(default_factory=list)


@dataclass
class LanguageView(RunView):
    """Perplexities are comparable between views with the same `vocabulary_key`."""

    model: Mapping[str, Any] = field(default_factory=dict)
    vocabulary_key: object = None
    neighbours: dict[str, list[str]] = field(default_factory=dict)

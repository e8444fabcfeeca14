"""sacrebleu's scores and its paired bootstrap (Koehn, 2004), in memory that stays small.

sacrebleu keeps every reference's n-grams, and every resample, at once. Here each line is reduced to
its few counts as it is read, and one resample is drawn at a time, with the same random numbers.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import estimate_ci

_RESAMPLES, _SEED = 1000, 12345
# Tuning and reports score the same lines many times, so the counts of so many are kept.
_LINES_KEPT = 1 << 14


class _Counting(Metric):
    """A corpus's score is a function of the sums of its lines' counts."""

    def __eq__(self, other: object) -> bool:
        """Ours differ only in their kind and their tokenizer."""
        return isinstance(other, _Counting) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(self._settings)

    @property
    def _settings(self) -> tuple[type, str | None]:
        return type(self), getattr(self, "tokenizer_signature", None)

    def counts(self, lines: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        """[lines, counts]"""
        self.num_refs = len(references)
        rows = [_counts_of(self, *texts) for texts in zip(lines, *references, strict=True)]
        return np.array([np.frombuffer(row, np.int32) for row in rows], np.float64)

    def from_sums(self, sums: np.ndarray) -> float:
        return self._compute_score_from_stats(sums.astype(int).tolist()).score


@functools.lru_cache(_LINES_KEPT)
def _counts_of(metric: _Counting, line: str, *references: str) -> bytes:
    (counts,) = metric._extract_corpus_statistics([line], [[x] for x in references])  # noqa: SLF001
    return np.array(counts, np.int32).tobytes()


class Bleu(BLEU, _Counting):
    pass


class Chrf(CHRF, _Counting):
    pass


class Measured(NamedTuple):
    score: float
    signature: str
    margin: float | None = None
    p_value: float | None = None


def measure(
    metric: Bleu | Chrf,
    systems: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    resample: bool = False,
) -> list[Measured]:
    """With `resample`, each system gets a margin, and all but the first a test against that."""
    counts = [metric.counts(lines, references) for lines in systems]
    scores = [metric.from_sums(system.sum(0)) for system in counts]
    signature = metric.get_signature()
    if not resample:
        return [Measured(score, str(signature)) for score in scores]
    signature.update("seed", str(_SEED))
    signature.update("bs", _RESAMPLES)
    samples = _resample(metric, counts)
    results = []
    for index, (score, system) in enumerate(zip(scores, samples, strict=True)):
        p_value = _p_value(abs(score - scores[0]), np.abs(system - samples[0])) if index else None
        results.append(Measured(score, str(signature), float(estimate_ci(system)[1]), p_value))
    return results


def _resample(metric: _Counting, counts: list[np.ndarray]) -> np.ndarray:
    """[systems, resamples]: scores on the same lines, drawn with replacement."""
    random, lines = np.random.default_rng(_SEED), len(counts[0])
    samples = np.empty((len(counts), _RESAMPLES))
    for sample in samples.T:
        drawn = np.bincount(random.choice(lines, lines), minlength=lines)
        sample[:] = [metric.from_sums(drawn @ system) for system in counts]
    return samples


def _p_value(difference: float, sampled: np.ndarray) -> float:
    """How often chance alone gives a greater difference. A tie is no evidence at all."""
    greater = np.count_nonzero(sampled - sampled.mean() > difference)
    return float((greater + 1) / (len(sampled) + 1)) if difference else 1.0

"""BLEU and chrF, their confidence intervals and paired tests, all through sacrebleu."""

import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from nmt.config import suggestion
from nmt.errors import ConfigError, DataError
from nmt.text.languages import UNSPACED, primary

TOKENIZERS = ("13a", "zh", "char", "intl", "none")
_BY_LANGUAGE = dict.fromkeys(["ja", "th", "lo", "km", "my", "bo"], "char")
_BY_LANGUAGE |= dict.fromkeys(["zh", "yue", "wuu"], "zh")
_RESAMPLES = 1000


@dataclass(frozen=True)
class Scores:
    """A system's scores. Margins are half the width of a 95% bootstrap interval.

    `p_value` is that of a paired bootstrap test of BLEU against the first system.
    """

    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    bleu_margin: float | None = None
    chrf_margin: float | None = None
    p_value: float | None = None
    chrf_p_value: float | None = None
    perplexity: float | None = None
    word_perplexity: float | None = None
    bits_per_byte: float | None = None
    tokens: int | None = None

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        text = f"BLEU {self.bleu:.2f}, chrF {self.chrf:.2f}"
        if self.perplexity is not None:
            text += (
                f", perplexity {self.perplexity:.2f} per token and {self.word_perplexity:.2f} "
                f"per word, {self.bits_per_byte:.3f} bits per byte"
            )
        return f"{text} ({self.signature})"


def tokenizer_for(language: str | None, references: Sequence[str]) -> str:
    """The tokenizer that WMT uses for this language; with none named, for this script."""
    if language:
        return _BY_LANGUAGE.get(primary(language), "13a")
    text = "".join(references[:200])
    unspaced, han = (len(regex.findall(f"[{x}]", text)) for x in (UNSPACED, r"\p{Han}"))
    return "13a" if unspaced <= len(text) / 3 else "zh" if han > 0.9 * unspaced else "char"


def _composed(lines: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFC", line) for line in lines]


def _bleu(tokenize: str, references: list[list[str]]) -> BLEU:
    if tokenize not in TOKENIZERS:
        raise ConfigError(f"--tokenize cannot be {tokenize}. {suggestion(tokenize, TOKENIZERS)}")
    return BLEU(tokenize=tokenize, force=True, references=references)


def bleu(hypotheses: Sequence[str], references: Sequence[str], tokenize: str) -> float:
    metric = _bleu(tokenize, [_composed(references)])
    return metric.corpus_score(_composed(hypotheses), None).score


def sentence_chrf(hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
    metric, pairs = CHRF(), zip(hypotheses, references, strict=True)
    return [metric.sentence_score(hypothesis, [reference]).score for hypothesis, reference in pairs]


def score_systems(
    systems: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    tokenize: str,
    margins: bool = False,
) -> list[Scores]:
    """Each of `references` is a whole translation. Several systems always get margins."""
    # sacrebleu would score misshapen input without complaint.
    counts = [len(lines) for lines in (*systems, *references)]
    if not systems or not references or not max(counts):
        raise DataError("There is nothing to score. Give translations and references.")
    if len(set(counts)) > 1:
        raise DataError(
            f"The translations have {', '.join(map(str, counts[: len(systems)]))} lines and the "
            f"references {', '.join(map(str, counts[len(systems) :]))}. They must be aligned."
        )
    outputs, truths = list(map(_composed, systems)), list(map(_composed, references))
    metrics = {"BLEU": _bleu(tokenize, truths), "chrF2": CHRF(references=truths)}
    if len(systems) == 1 and not margins:
        values = [metric.corpus_score(outputs[0], None).score for metric in metrics.values()]
        first, second = (str(metric.get_signature()) for metric in metrics.values())
        return [Scores(values[0], values[1], first, second)]
    named = [(str(i), lines) for i, lines in enumerate(outputs)]
    test = PairedTest(named, metrics, None, test_type="bs", n_samples=_RESAMPLES)  # type: ignore[arg-type]
    results: Any
    signatures, results = test()
    scores: list[Scores] = []
    for i, (b, c) in enumerate(zip(results["BLEU"], results["chrF2"], strict=True)):
        signed = (str(signatures["BLEU"]), str(signatures["chrF2"]))
        one = Scores(b.score, c.score, *signed, float(b.ci), float(c.ci))
        if i:  # The test counts resamples that beat the difference, so it calls a tie significant.
            tied = (b.score == scores[0].bleu, c.score == scores[0].chrf)
            p = [1.0 if tie else float(x.p_value) for tie, x in zip(tied, (b, c), strict=True)]
            one = replace(one, p_value=p[0], chrf_p_value=p[1])
        scores.append(one)
    return scores

"""BLEU and chrF, their confidence intervals and paired tests, as sacrebleu gives them.

BLEU = brevity penalty · (p1 p2 p3 p4)^¼, where pn is the share of the output's n-grams that the
reference has. For `the cat sat on a mat` against `the cat sat on the mat`, those are 5/6, 3/5, 2/4
and 1/3. The lengths are equal, so there is no penalty, and BLEU is 53.7. chrF is an F-score over
character n-grams, so it gives some credit for a word with the wrong ending.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, cast

import regex

from nmt.errors import ConfigError, DataError
from nmt.metrics.bootstrap import Bleu, Chrf, measure
from nmt.settings import suggestion
from nmt.text.languages import UNSPACED, primary

# One translation of all the lines, or several such.
References = Iterable[str] | Iterable[Iterable[str]]

# BLEU, chrF and `exact`, for each of several systems.
Figures = dict[str, dict[str, float]]

# Scores from fewer pairs than this are called unreliable.
FEWEST_RELIABLE = 50
_TITLES = {"model": "translator", "copy": "copying the source", "nearest": "the nearest match"}
_TITLES["static"] = "static, with no learning"
TOKENIZERS = ("13a", "zh", "char", "intl", "none")
_BY_LANGUAGE = dict.fromkeys(["ja", "th", "lo", "km", "my", "bo"], "char")
_BY_LANGUAGE |= dict.fromkeys(["zh", "yue", "wuu"], "zh")


@dataclass(frozen=True)
class Scores:
    """A system's scores. Margins are half the width of a 95% bootstrap interval.

    `p_value` is that of a paired bootstrap test of BLEU against the first system. `note` says
    what a reader of these scores has to know. `exact` is the share of outputs that equal a
    reference. The `baselines` need no model: `copy` is the source, and `nearest` the memory's best
    match. In a replay, `static` is the model with no learning. `without_placeholders` has those and
    the `model`, where placeholders are common. The sources have a glossary's `terms` so often, and
    the translations have the share `terms_used` of them.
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
    note: str | None = None
    exact: float | None = None
    source_lang: str | None = None
    target_lang: str | None = None
    baselines: Figures | None = field(default=None, hash=False)
    without_placeholders: Figures | None = field(default=None, hash=False)
    terms: int | None = None
    terms_used: float | None = None

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def __str__(self) -> str:
        text = f"BLEU {self.bleu:.2f}, chrF {self.chrf:.2f}"
        if self.perplexity is not None:
            text += (
                f", perplexity {self.perplexity:.2f} per token and {self.word_perplexity:.2f} "
                f"per word, {self.bits_per_byte:.3f} bits per byte"
            )
        if self.terms is not None:
            share = "" if self.terms_used is None else f"{self.terms_used:.1%} of "
            text += f", {share}{self.terms:,} terms used"
        return f"{text} ({self.signature})"

    def beside_baselines(self) -> list[tuple[str, list[float]]]:
        """Rows of BLEU, chrF, the exact share, and BLEU and chrF without placeholders."""
        model = {"model": {"bleu": self.bleu, "chrf": self.chrf, "exact": self.exact or 0.0}}
        rows = []
        for name, figures in (model | self.baselines if self.baselines else {}).items():
            bare = (self.without_placeholders or {}).get(name)
            more = [bare["bleu"], bare["chrf"]] if bare else []
            rows.append(
                (_TITLES[name], [figures["bleu"], figures["chrf"], figures["exact"], *more])
            )
        return rows


def tokenizer_for(language: str | None, references: Sequence[str], tokenized: bool = False) -> str:
    """The BLEU tokenizer that WMT uses for this language, or else for the references' script."""
    if tokenized:
        return "none"
    if language:
        return _BY_LANGUAGE.get(primary(language), "13a")
    text = "".join(references[:200])
    unspaced, han = (len(regex.findall(f"[{x}]", text)) for x in (UNSPACED, r"\p{Han}"))
    return "13a" if unspaced <= len(text) / 3 else "zh" if han > 0.9 * unspaced else "char"


def reference_sets(references: References) -> list[list[str]]:
    items = [references] if isinstance(references, str) else list(references)
    if all(isinstance(item, str) for item in items):
        return [cast(list[str], items)]
    return [list(lines) for lines in items]


def _bleu(tokenize: str) -> Bleu:
    if tokenize not in TOKENIZERS:
        raise ConfigError(f"--tokenize cannot be {tokenize}. {suggestion(tokenize, TOKENIZERS)}")
    return Bleu(tokenize=tokenize, force=True)


def bleu(hypotheses: Sequence[str], references: Sequence[str], tokenize: str) -> float:
    return measure(_bleu(tokenize), [hypotheses], [references])[0].score


def chrf(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    return measure(Chrf(), [hypotheses], [references])[0].score


def sentence_chrf(hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
    metric = Chrf()
    return list(map(metric.from_sums, metric.counts(hypotheses, [references])))


def score(
    translations: Iterable[str],
    references: References,
    target_lang: str | None = None,
    tokenize: str | None = None,
) -> Scores:
    sets = reference_sets(references)
    lines = [translations] if isinstance(translations, str) else list(translations)
    return score_systems([lines], sets, tokenize or tokenizer_for(target_lang, sets[0]))[0]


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
    resample = margins or len(systems) > 1
    bleus, chrfs = (measure(x, systems, references, resample) for x in (_bleu(tokenize), Chrf()))
    return [
        Scores(
            *(b.score, c.score, b.signature, c.signature),
            *(b.margin, c.margin, b.p_value, c.p_value),
            note=_mixed_forms(lines, references),
            exact=sum(map(is_exact, lines, *references)) / len(lines),
        )
        for lines, b, c in zip(systems, bleus, chrfs, strict=True)
    ]


def is_exact(output: str, *references: str) -> bool:
    """Does the output equal a reference, apart from white space?"""
    return any(output.split() == reference.split() for reference in references)


def notes(*texts: str | None) -> str | None:
    return " ".join(filter(None, texts)) or None


def _mixed_forms(lines: Sequence[str], references: Sequence[Sequence[str]]) -> str | None:
    """A warning, if an accent is one character in one text and two in another."""
    texts = [lines, *references]
    forms = {
        form
        for form in ("NFC", "NFD")
        if all(unicodedata.is_normalized(cast(Any, form), x) for text in texts for x in text)
    }
    if forms:
        return None
    return (
        "These texts mix composed (NFC) and decomposed (NFD) Unicode. Words that look the same may "
        "count as different, as they do in sacrebleu. Convert all the files to NFC to avoid that."
    )

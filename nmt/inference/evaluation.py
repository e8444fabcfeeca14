"""Measuring a translator: BLEU and chrF of its output, and the perplexity of references."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nmt.corpus.store import Sentences
from nmt.errors import DataError
from nmt.formats.base import Entry
from nmt.metrics.perplexity import Likelihood
from nmt.store.translation import TranslationModel
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize

if TYPE_CHECKING:
    from nmt.metrics.scores import Scores

MAX_SCORED_TOKENS = 5000
_TOO_LONG = (
    f"has more subwords than the {MAX_SCORED_TOKENS:,} that can be scored. "
    "Put each sentence on its own line."
)
_COMPOSED = (
    "The references have decomposed Unicode, and were composed (NFC) as the model's output is. "
    "sacrebleu, given them as they are, may score lower."
)


def encode(lines: Iterable[str], subwords: Subwords, tags: Sequence[int] = ()) -> Sentences:
    rows = subwords.encode_all([normalize(line) for line in lines])
    sentences = Sentences.of([[*tags, *row] for row in rows])
    if len(sentences) and sentences.lengths.max() > MAX_SCORED_TOKENS + len(tags):
        raise DataError(f"Line {sentences.lengths.argmax() + 1} {_TOO_LONG}")
    return sentences


def refuse_overlong(entries: Iterable[Entry], subwords: Subwords) -> None:
    """The refusal of `encode`, with the file and the line, before any work is done."""
    for source, target, file, line, *_ in entries:
        if max(len(subwords.encode(normalize(x))) for x in (source, target)) > MAX_SCORED_TOKENS:
            raise DataError(f"{file}, line {line}: it {_TOO_LONG}")


def measure(
    model: TranslationModel,
    systems: Mapping[str, Sequence[str]],
    references: Sequence[Sequence[str]],
    log_prob: float,
    tokenize: str | None,
) -> "Scores":
    """`systems` has the outputs of the `model` and of its baselines. `log_prob` is that of the
    first references.

    A model writes composed Unicode, so references are composed too, and the signature says so.
    """
    from nmt.metrics import baselines  # sacrebleu is slow to import.
    from nmt.metrics.scores import HANDFUL, notes, score_systems, tokenizer_for

    composed = [[unicodedata.normalize("NFC", line) for line in lines] for lines in references]
    usual = "none" if model.statistics.tokenized else tokenizer_for(model.target_lang, composed[0])
    tokenize = tokenize or usual
    (scores,) = score_systems([systems["model"]], composed, tokenize)
    if composed != [list(lines) for lines in references]:
        scores = replace(
            scores,
            signature=scores.signature + "|refs:nfc",
            chrf_signature=scores.chrf_signature + "|refs:nfc",
            note=notes(scores.note, _COMPOSED),
        )
    if (count := len(composed[0])) < HANDFUL:
        few = f"Scores from {count} pairs are unreliable. It takes hundreds to compare models."
        scores = replace(scores, note=notes(few, scores.note))
    others = {name: lines for name, lines in systems.items() if name != "model"}
    tokens = encode(composed[0], model.subwords).lengths.sum() + len(composed[0])
    texts = map(normalize, composed[0])
    likelihood: Any = Likelihood.of(log_prob, tokens, texts, usual in ("none", "13a")).as_dict()
    return replace(
        scores,
        **likelihood,
        source_lang=model.source_lang,
        target_lang=model.target_lang,
        baselines=baselines.figures(others, composed, tokenize),
        without_placeholders=baselines.without_placeholders(systems, composed, tokenize),
    )

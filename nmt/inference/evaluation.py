"""Scores a translator: BLEU and chrF of its output, and the perplexity of the references."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nmt.datatypes import Entry, Sentences
from nmt.errors import DataError
from nmt.metrics.perplexity import Likelihood
from nmt.store.translation_model import DirectionProfile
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
    """Lines as subword ids for scoring, each after the `tags`."""
    rows = subwords.encode_all([normalize(line) for line in lines])
    sentences = Sentences.of([[*tags, *row] for row in rows])
    if len(sentences) and sentences.lengths.max() > MAX_SCORED_TOKENS + len(tags):
        raise DataError(f"Line {sentences.lengths.argmax() + 1} {_TOO_LONG}")
    return sentences


def refuse_overlong(entries: Iterable[Entry], subwords: Subwords) -> None:
    """Refuse what `encode` would refuse, but before any work is done, and with file and line."""
    for source, target, file, line, *_ in entries:
        if max(len(subwords.encode(normalize(x))) for x in (source, target)) > MAX_SCORED_TOKENS:
            raise DataError(f"{file}, line {line}: it {_TOO_LONG}")


def measure(
    subwords: Subwords,
    profile: DirectionProfile,
    systems: Mapping[str, Sequence[str]],
    references: Sequence[Sequence[str]],
    log_prob: float,
    tokenize: str | None,
) -> "Scores":
    """The scores of the "model" among `systems`, with the others as its baselines.

    `log_prob` is the model's log-probability of the first references. A model writes Unicode in
    NFC, so the references are composed too. If that changes any, the signature says so.
    """
    from nmt.metrics import baselines  # sacrebleu is slow to import.
    from nmt.metrics.scores import FEWEST_RELIABLE, notes, score_systems, tokenizer_for

    composed = [[unicodedata.normalize("NFC", line) for line in lines] for lines in references]
    usual = tokenizer_for(profile.direction.target, composed[0], profile.statistics.tokenized)
    tokenize = tokenize or usual
    (scores,) = score_systems([systems["model"]], composed, tokenize)
    if composed != [list(lines) for lines in references]:
        scores = replace(
            scores,
            signature=scores.signature + "|refs:nfc",
            chrf_signature=scores.chrf_signature + "|refs:nfc",
            note=notes(scores.note, _COMPOSED),
        )
    if (count := len(composed[0])) < FEWEST_RELIABLE:
        few = f"Scores from {count} pairs are unreliable. It takes hundreds to compare models."
        scores = replace(scores, note=notes(few, scores.note))
    others = {name: lines for name, lines in systems.items() if name != "model"}
    tokens = encode(composed[0], subwords).lengths.sum() + len(composed[0])
    texts = map(normalize, composed[0])
    likelihood: Any = Likelihood.of(log_prob, tokens, texts, usual in ("none", "13a")).as_dict()
    return replace(
        scores,
        **likelihood,
        source_lang=profile.direction.source,
        target_lang=profile.direction.target,
        baselines=baselines.figures(others, composed, tokenize),
        without_placeholders=baselines.without_placeholders(systems, composed, tokenize),
    )

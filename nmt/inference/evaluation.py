"""Scores a translator: BLEU and chrF of its output, and the perplexity of the references."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nmt.corpus.pair_encoding import encode_pair
from nmt.datatypes import Entry, Pair, Sentences
from nmt.errors import DataError
from nmt.inference.runtime import build_segmenter
from nmt.metrics.perplexity import Likelihood, PairScore
from nmt.store.translation_model import DirectionProfile
from nmt.text.segmenter import Segmenter
from nmt.text.subwords import Subwords
from nmt.text.symbols import normalize

if TYPE_CHECKING:
    from nmt.metrics.scores import Scores
    from nmt.models.networks import TranslationNetwork

MAX_SCORED_TOKENS = 5000
_TOO_LONG = (
    f"has more subwords than the {MAX_SCORED_TOKENS:,} that can be scored. "
    "Put each sentence on its own line."
)
_COMPOSED = (
    "The references have decomposed Unicode, and were composed (NFC) as the model's output is. "
    "sacrebleu, given them as they are, may score lower."
)


@dataclass(frozen=True)
class EncodedPairs:
    """Pairs as the model meets them when it translates. `pairs` has the pair of each sentence."""

    sources: Sentences
    targets: Sentences
    pairs: np.ndarray

    @classmethod
    def of(
        cls,
        segmenter: Segmenter,
        profile: DirectionProfile,
        sources: Sequence[str],
        targets: Sequence[str],
        as_is: bool | None = None,
    ) -> Self:
        """If `as_is` is None, it is on for a model that was trained on tokenised text."""
        if len(sources) != len(targets):
            raise DataError(f"There are {len(sources)} sources and {len(targets)} targets.")
        as_is = profile.statistics.tokenized if as_is is None else as_is
        examples, pairs = [], list[int]()
        for number, pair in enumerate(zip(sources, targets, strict=True)):
            if _is_overlong(pair, segmenter.subwords):
                raise DataError(f"Line {number + 1} {_TOO_LONG}")
            target = segmenter.conventions.apostrophes.apply(pair[1])
            examples += encode_pair(segmenter, pair[0], target, as_is)
            pairs += [number] * (len(examples) - len(pairs))
        tagged = [[*profile.tags, *source] for source, _ in examples]
        outputs = [target for _, target in examples]
        return cls(Sentences.of(tagged), Sentences.of(outputs), np.array(pairs, int))

    def scores(self, network: "TranslationNetwork") -> list[PairScore]:
        if not len(self.pairs):
            return []
        log_probs = np.bincount(self.pairs, network.log_probs(self.sources, self.targets))
        tokens = np.bincount(self.pairs, self.targets.lengths + 1).astype(int)
        return list(map(PairScore, log_probs.tolist(), tokens.tolist()))


def characters_per_token(
    subwords: Subwords, profile: DirectionProfile, pairs: Sequence[Pair]
) -> float:
    """How many characters a search has to write for each token that it is given, on these pairs."""
    sources, targets = [x for x, _ in pairs], [x for _, x in pairs]
    encoded = EncodedPairs.of(build_segmenter(subwords, profile), profile, sources, targets)
    characters = np.array(subwords.lengths)[encoded.targets.tokens].sum()
    return float(characters / max(1, encoded.sources.lengths.sum()))


def _is_overlong(pair: Pair, subwords: Subwords) -> bool:
    """A character is at most four subwords, and a word's start one more."""
    long = (side for side in pair if 5 * len(side) > MAX_SCORED_TOKENS)
    return any(len(subwords.encode(normalize(side))) > MAX_SCORED_TOKENS for side in long)


def likelihood(
    scores: Sequence[PairScore], targets: Iterable[str], spaced: bool = True
) -> Likelihood:
    log_prob, tokens = sum(x.log_prob for x in scores), sum(x.tokens for x in scores)
    return Likelihood.of(log_prob, tokens, map(normalize, targets), spaced)


def refuse_overlong(entries: Iterable[Entry], subwords: Subwords) -> None:
    """Refuse what `EncodedPairs` would refuse, but before any work, and with file and line."""
    for source, target, file, line, *_ in entries:
        if _is_overlong((source, target), subwords):
            raise DataError(f"{file}, line {line}: it {_TOO_LONG}")


def measure(
    profile: DirectionProfile,
    systems: Mapping[str, Sequence[str]],
    references: Sequence[Sequence[str]],
    pair_scores: Sequence[PairScore],
    tokenize: str | None,
) -> "Scores":
    """The scores of the "model" among `systems`, with the others as its baselines.

    `pair_scores` are the model's scores of the first references. A model writes Unicode in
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
    perplexities: Any = likelihood(pair_scores, composed[0], usual in ("none", "13a")).as_dict()
    return replace(
        scores,
        **perplexities,
        source_lang=profile.direction.source,
        target_lang=profile.direction.target,
        baselines=baselines.figures(others, composed, tokenize),
        without_placeholders=baselines.without_placeholders(systems, composed, tokenize),
    )

"""Learns a corpus's conventions from a sample of its pairs."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import regex

from nmt.corpus import truecasing
from nmt.datatypes import Pair
from nmt.text import numbers
from nmt.text.accelerators import take_accelerator
from nmt.text.apostrophes import Apostrophes
from nmt.text.brackets import learn_quotes
from nmt.text.casing import Casing
from nmt.text.conventions import KINDS, Conventions
from nmt.text.format_strings import Syntax
from nmt.text.known_words import KnownWords
from nmt.text.layout import ENDING
from nmt.text.protected_spans import SpanFinder
from nmt.text.spacing import Spacing
from nmt.text.spans import Span
from nmt.text.symbols import normalize

_MOST_PAIRS, _PAIRS_THAT_SHOW_CASING = 10_000, 1000
# Spans of a kind are protected if translators copy at least this share of them. It is well under a
# half, since the model hardly ever translates an unseen word correctly anyway.
_COPIED_ENOUGH = 0.2
_FEWEST_EXAMPLES = 10
# A language reduplicates if this share of its sentences doubles a word that the source does not,
# and there are so many different ones for each sentence. French has little but `nous nous`.
_REDUPLICATING, _DIFFERENT_DOUBLES = 0.015, 0.006
# A word, or two, twice in a row; or a stem twice within a word.
_DOUBLED = regex.compile(r"(?i)(?<![\w'’+\-])(\p{L}[\w'’+]*+(?: [\w'’+]++)??),? \1(?![\w'’+\-])")
_DOUBLED_STEM = regex.compile(r"(?i)(\p{L}{4,20})-?\1")
ENDINGS = frozenset(".…:;,?!")  # "..." counts as a full stop.


def learn_from(
    sample: Sequence[Pair],
    alphabet: Iterable[str],
    inherited: tuple[KnownWords, Conventions] | None = None,
    as_is: bool = False,
) -> tuple[KnownWords, Conventions]:
    """A corpus's words and conventions, added to those of a model that is trained further."""
    earlier, prior = inherited or (None, None)
    prior = learn_casing(sample, prior, as_is)
    known, familiar = KnownWords.learn(sample, prior.source_casing)
    if earlier:
        known, familiar = earlier | known, earlier | familiar
    conventions = learn_conventions(sample, familiar, alphabet, prior)
    if not as_is:
        targets = (target for _, target in sample[: 5 * _MOST_PAIRS])
        conventions = replace(conventions, apostrophes=Apostrophes.learn(targets))
    return known, replace(conventions, rare_endings=prior.rare_endings - _common_endings(sample))


def learn_casing(sample: Sequence[Pair], inherited: Conventions | None, as_is: bool) -> Conventions:
    """What can be learned before there are subwords. Text that is taken `as_is` keeps its case."""
    found = inherited or Conventions(rare_endings=ENDINGS)
    if not inherited or len(sample) >= _PAIRS_THAT_SHOW_CASING:
        sides = zip(*sample[:_MOST_PAIRS], strict=True)
        source, target = (Casing.learn(" ".join(side)) for side in sides)
        found = replace(found, source_casing=source, target_casing=target)
    return truecasing.learn(sample, found, may_begin=not (inherited or as_is))


def learn_conventions(
    sample: Sequence[Pair], familiar: KnownWords, alphabet: Iterable[str], known: Conventions
) -> Conventions:
    """`known` holds earlier conventions, which stand where the sample has too few examples to tell.

    A word that `familiar` lacks counts as one that the model has not seen.
    """
    pairs = sample[:_MOST_PAIRS]
    off, translated = _uncopied(
        pairs, SpanFinder(Conventions(), familiar, alphabet), familiar, known
    )
    return replace(
        learn_notations(sample, known),
        off=off,
        translated=translated,
        spacing=Spacing.learn((target for _, target in pairs), known.spacing),
        reduplicates=known.reduplicates or _reduplicates(pairs),
    )


def _reduplicates(pairs: Sequence[Pair]) -> bool:
    doubles = Counter(
        found[0].lower()
        for source, target in (map(normalize, pair) for pair in pairs)
        if (found := _DOUBLED.search(target) or _DOUBLED_STEM.search(target))
        and not _DOUBLED.search(source)
    )
    is_common = doubles.total() >= max(_FEWEST_EXAMPLES, _REDUPLICATING * len(pairs))
    return is_common and len(doubles) >= _DIFFERENT_DOUBLES * len(pairs)


def learn_notations(sample: Sequence[Pair], known: Conventions) -> Conventions:
    """How numbers and quotations are written. Examples are rare, so all the sample is read."""
    with_digits = [pair for pair in sample if numbers.has_marks(pair[0] + pair[1])]
    source, target = (numbers.learn_notation(pair[side] for pair in with_digits) for side in (0, 1))
    keeps_points = numbers.keeps_points(with_digits)
    return replace(
        known,
        quotes=learn_quotes(target for _, target in sample[: 5 * _MOST_PAIRS]) or known.quotes,
        source_notation=source or known.source_notation,
        target_notation=target or known.target_notation,
        keeps_points=known.keeps_points if keeps_points is None else keeps_points,
    )


def _common_endings(sample: Sequence[Pair]) -> set[str]:
    """The marks that end enough of the sources for a model to learn what they mean."""
    found = (ENDING.search(source) for source, _ in sample[:_MOST_PAIRS])
    counts = Counter(match[1][-1] for match in found if match)
    return {
        mark for mark, count in counts.items() if count >= min(_FEWEST_EXAMPLES, len(sample) / 20)
    }


def _uncopied(
    pairs: Sequence[Pair], finder: SpanFinder, familiar: KnownWords, known: Conventions
) -> tuple[frozenset[str], frozenset[str]]:
    """The kinds of span that translators don't copy, and the individual codes that they don't."""
    seen: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    codes: dict[str, list[bool]] = {}
    for source, target in pairs:
        source, accelerator = take_accelerator(source, Syntax(), familiar)
        if accelerator:
            seen["accelerator"] += 1
            copied["accelerator"] += accelerator.marker in target
        for span in finder.find(source):
            if span.text == source:  # Some catalogues have keys, such as help_title, as sources.
                continue
            seen[span.kind] += 1
            copied[span.kind] += (is_copied := _is_copied(span, target))
            if span.kind == "code":
                codes.setdefault(span.text, []).append(is_copied)
    off = set(known.off)
    for kind in KINDS:
        # Two standard deviations above the count: a few uncopied examples prove nothing.
        if copied[kind] + 2 * math.sqrt(copied[kind] + 1) < _COPIED_ENOUGH * seen[kind]:
            off.add(kind)
        elif copied[kind] >= max(_FEWEST_EXAMPLES, _COPIED_ENOUGH * seen[kind]):
            off.discard(kind)
    translated = {
        code for code, outcomes in codes.items() if len(outcomes) >= 3 and not any(outcomes)
    }
    return frozenset(off), known.translated | (frozenset() if "code" in off else translated)


def _is_copied(span: Span, target: str) -> bool:
    """A number may have changed its separators."""
    if span.kind in ("number", "small_number"):
        return regex.sub(r"\D", "", span.text) in regex.sub(r"\D", "", target)
    return "".join(span.text.split()) in "".join(target.split())

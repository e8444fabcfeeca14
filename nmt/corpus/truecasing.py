"""Truecasing, for a corpus of labels and headings.

There, many words have a capital only because they come first or stand in a title, and a model
would have to learn each of them twice. So it reads and writes them in their usual case, and the
source's first capital is put back afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace

from nmt.datatypes import Pair
from nmt.text.conventions import Conventions
from nmt.text.known_words import WORD, KnownWords

_PAIRS_THAT_TELL, _MOST_PAIRS = 10_000, 60_000
# Truecasing pays if this share of the source's words has such a capital, and many distinct ones do.
_LEAST_SHARE, _FEWEST_WORDS = 0.1, 500
# One pair in so many keeps its case, so that the model can still read capitals.
_UNCHANGED_EVERY = 5


def learn(sample: Sequence[Pair], conventions: Conventions, may_begin: bool) -> Conventions:
    """Decide whether to truecase, and learn which of the target's first words are usually small.

    Without `may_begin`, as when a model is fine-tuned, truecasing is never switched on.
    """
    if not (conventions.truecased or (may_begin and _pays(sample[:_PAIRS_THAT_TELL], conventions))):
        return conventions
    reversed_pairs = [(target, source) for source, target in sample[:_MOST_PAIRS]]
    known, _ = KnownWords.learn(reversed_pairs, conventions.target_casing)
    firsts = {match[0] for target, _ in reversed_pairs if (match := WORD.match(target))}
    small = {
        word for word in firsts if word.istitle() and (known.usual_form(word) or word).islower()
    }
    return replace(conventions, truecased=True, small_starts=conventions.small_starts | small)


def _pays(pairs: Sequence[Pair], conventions: Conventions) -> bool:
    known, _ = KnownWords.learn(pairs, conventions.source_casing)
    words = [word for source, _ in pairs for word in WORD.findall(source)]
    raised = [
        word for word in words if word.istitle() and (known.usual_form(word) or word).islower()
    ]
    return len(raised) >= _LEAST_SHARE * len(words) and len(set(raised)) >= _FEWEST_WORDS


def of_target(source: str, target: str, conventions: Conventions) -> str:
    """The target without its first capital, if restoring the output will put that back."""
    first = conventions.source_casing.capital.match(source) and WORD.match(target)
    if first and first[0] in conventions.small_starts:
        return conventions.target_casing.lower(first[0]) + target[first.end() :]
    return target


def as_trained(sample: Sequence[Pair], known: KnownWords, conventions: Conventions) -> list[Pair]:
    """The mixture that training shows: most pairs truecased, and some as they are."""
    if not conventions.truecased:
        return list(sample)
    return [
        (known.truecased(a), of_target(a, b, conventions)) if i % _UNCHANGED_EVERY else (a, b)
        for i, (a, b) in enumerate(sample)
    ]

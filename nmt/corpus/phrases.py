"""Single words and short phrases with their translations, drawn from whole sentences.

A model that has only read sentences cannot stop after one word, so training adds some of these.
A lexicon in each direction links words that choose each other, such as `Hund` and `dog`. In `der
kleine Hund`/`the small dog`, every run of linked words gives a pair: `kleine Hund`/`small dog`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import regex

from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Pair, Sentences
from nmt.text.conventions import Conventions
from nmt.text.languages import UNSPACED, join
from nmt.text.subwords import Subwords

_MOST_PAIRS, _MOST_WORDS, _LONGEST_SENTENCE = 10_000, 30_000, 40
_LONGEST_PHRASE, _CHOICES, _MOST_COPIES = 3, 4, 5
# The least product of a link's chances in the two directions.
_LINKED = 0.05
_TOKEN = regex.compile(r"[^\s.,;!?\"()«»„“”¿¡…。、，！？]+|\S")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_PLAIN = regex.compile(r"\p{L}")

Words = tuple[str, ...]


def is_short(source: str) -> bool:
    return len(source) < 20 and source.count(" ") < 2


def short_pairs(
    sample: Sequence[Pair], subwords: Subwords, conventions: Conventions, count: int
) -> list[Pair]:
    """At most `count` pairs: the commonest words, and half as many phrases.

    A corpus with few different words gives each several times.
    """
    if count <= 0:
        return []
    casings = (conventions.source_casing, conventions.target_casing)
    split = [[_words(side, subwords) for side in pair] for pair in sample[:_MOST_PAIRS]]
    split = [pair for pair in split if all(0 < len(side) <= _LONGEST_SENTENCE for side in pair)]
    if not split:
        return []
    keys = [[[casings[i].fold(word) for word in pair[i]] for pair in split] for i in (0, 1)]
    links = _links(*keys)
    found: dict[Words, Counter[Words]] = defaultdict(Counter)
    for (source, target), source_keys, target_keys in zip(split, *keys, strict=True):
        for (a, b), (c, d) in _phrases(source_keys, target_keys, links):
            if c or not a:  # Otherwise the target's capital may be only the sentence's.
                found[tuple(source[a:b])][tuple(target[c:d])] += 1
    common = [x for x in sorted(found, key=lambda x: -found[x].total()) if found[x].total() > 1]
    words = [given for given in common if len(given) == 1][: 2 * count // 3]
    phrases = [given for given in common if len(given) > 1][: count // 3]
    pairs = [(join(given), join(found[given].most_common(1)[0][0])) for given in words + phrases]
    return (pairs * _MOST_COPIES)[:count]


def _words(text: str, subwords: Subwords) -> list[str]:
    """Where a script has no spaces, subwords stand in for words."""
    if _UNSPACED.search(text):
        pieces = map(subwords.label, subwords.encode(text))
        return [piece if _UNSPACED.match(piece) else "," for piece in pieces if piece]
    return _TOKEN.findall(text)


def _links(sources: list[list[str]], targets: list[list[str]]) -> dict[str, dict[str, float]]:
    """For each source word, its linked target words, and the product of each link's chances."""
    names, encoded = [], []
    for side in (sources, targets):
        counts = Counter(word for sentence in side for word in sentence)
        names.append(["", *(word for word, n in counts.most_common(_MOST_WORDS) if n > 1)])
        ids = {word: i for i, word in enumerate(names[-1])}
        encoded.append(Sentences.of([[ids.get(word, 0) for word in words] for words in side]))
    size = max(map(len, names))
    forward = Lexicon.learn(encoded[0], encoded[1], size, _CHOICES)
    backward = Lexicon.learn(encoded[1], encoded[0], size, 4 * _CHOICES)
    links: dict[str, dict[str, float]] = defaultdict(dict)
    for i, source in enumerate(names[0]):
        for j, chance in zip(forward.targets[i].tolist(), forward.chances[i].tolist(), strict=True):
            both = (
                chance * float(backward.chances[j][backward.targets[j] == i].sum())
                if chance > 0.1
                else 0
            )
            if both > _LINKED and _PLAIN.match(source) and _PLAIN.match(names[1][j]):
                links[source][names[1][j]] = both
    return links


def _phrases(
    source: list[str], target: list[str], links: dict[str, dict[str, float]]
) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Ranges of the two sides in which every word is linked, and only to the other range."""
    once = {word: j for j, word in enumerate(target) if target.count(word) == 1}
    # For each target word, the source word that it is most surely linked to.
    owners, strengths = [-1] * len(target), [0.0] * len(target)
    for i, word in enumerate(source):
        for linked, strength in links.get(word, {}).items():
            if (j := once.get(linked)) is not None and strength > strengths[j]:
                owners[j], strengths[j] = i, strength
    for start in range(len(source)):
        for end in range(start + 1, start + _LONGEST_PHRASE + 1):
            if end - 1 not in owners:
                break
            positions = [j for j, owner in enumerate(owners) if start <= owner < end]
            if positions[-1] - positions[0] < len(positions):
                yield (start, end), (positions[0], positions[-1] + 1)

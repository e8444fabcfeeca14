"""The n-gram model as a lecture writes it: a dictionary of counts, and a function per smoothing.

Trained on `a b` and `a c`, a bigram model counts (<s> a) twice, and (a b), (a c), (b </s>) and
(c </s>) once. So p(b | a) = c(a b) / c(a) = 1/2, and p(a | a) = 0. Most n-grams of a new text have
never been seen, and one zero makes the whole text impossible. Smoothing gives them a share.

This is the reference. model.py and smoothing.py give the same numbers from sorted arrays, and far
faster. Below, h is a context, w the next token, h' is h without its first token, and V the number
of tokens that can be predicted.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from nmt.config import LanguageModelConfig
from nmt.ngram.model import STUPID_BACKOFF
from nmt.ngram.smoothing import FALLBACK_DISCOUNTS, RELIABLE_COUNT
from nmt.tokens import BOS, EOS

Context = tuple[int, ...]
# For each context, how often each token came next.
Table = dict[Context, Counter[int]]


class PlainNgramModel:
    def __init__(
        self, sentences: Iterable[Sequence[int]], vocabulary: int, config: LanguageModelConfig
    ) -> None:
        self.config, self.V = config, vocabulary - 2  # Padding and <s> are never predicted.
        self.counts: Table = {}
        for sentence in sentences:
            for h, w in self._predictions(sentence):
                for start in range(len(h) + 1):
                    self.counts.setdefault(h[start:], Counter())[w] += 1

        # Kneser-Ney asks of a shortened context in how many different longer ones w came next.
        self.adjusted: Table = defaultdict(Counter)
        for h, following in self.counts.items():
            if len(h) == config.order - 1 or h[:1] == (BOS,):
                self.adjusted[h] = following
            if h:
                self.adjusted[h[1:]].update(following.keys())

        # Discounts are estimated for each length of context.
        lengths = range(config.order)
        self.kept_shares = [_good_turing(_counts_of_counts(self.counts, k)) for k in lengths]
        self.discounts = [_discounts(_counts_of_counts(self.adjusted, k)) for k in lengths]

    def _predictions(self, sentence: Sequence[int]) -> list[tuple[Context, int]]:
        """Each token and the sentence's end, with the n - 1 tokens before it, or all there are."""
        tokens = (BOS, *sentence, EOS)
        reach = self.config.order - 1
        return [(tokens[max(0, i - reach) : i], tokens[i]) for i in range(1, len(tokens))]

    def log_probs(self, sentence: Sequence[int]) -> list[float]:
        """log p of each token, and of the sentence's end."""
        p = {
            "mle": self.mle,
            "add-delta": self.add_delta,
            "stupid-backoff": self.stupid_backoff,
            "backoff": self.katz,
            "kneser-ney": self.kneser_ney,
        }[self.config.smoothing]
        probabilities = (p(h, w) for h, w in self._predictions(sentence))
        return [math.log(x) if x else -math.inf for x in probabilities]

    def mle(self, h: Context, w: int) -> float:
        """p(w | h) = c(hw) / c(h). A context that was never seen has no ratio, and is shortened."""
        if h not in self.counts:
            return self.mle(h[1:], w)
        return self.counts[h][w] / self.counts[h].total()

    def add_delta(self, h: Context, w: int) -> float:
        """p(w | h) = (c(hw) + δ) / (c(h) + δ V)"""
        following, delta = self.counts.get(h, Counter()), self.config.delta
        return (following[w] + delta) / (following.total() + delta * self.V)

    def stupid_backoff(self, h: Context, w: int) -> float:
        """s(w | h) = c(hw) / c(h) if hw was seen, and else 0.4 s(w | h'). It doesn't sum to 1."""
        following = self.counts.get(h, Counter())
        if following[w]:
            return following[w] / following.total()
        return STUPID_BACKOFF * (self.stupid_backoff(h[1:], w) if h else 1 / following.total())

    def katz(self, h: Context, w: int) -> float:
        """Seen n-grams keep a discounted count. Unseen ones share the rest, as p(w | h') would."""

        def shorter(token: int) -> float:
            return self.katz(h[1:], token) if h else 1 / self.V

        if h not in self.counts:
            return shorter(w)
        following, shares = self.counts[h], self.kept_shares[len(h)]
        kept = {token: count * shares.get(count, 1) for token, count in following.items()}
        # A context with only reliable counts frees nothing, so it is given one more to free.
        freed = (following.total() - sum(kept.values()) or 1) if len(following) < self.V else 0
        total = sum(kept.values()) + freed
        if w in kept:
            return kept[w] / total
        return freed / total * shorter(w) / (1 - sum(map(shorter, following)))

    def kneser_ney(self, h: Context, w: int) -> float:
        """p(w | h) = (a(hw) - D) / a(h) + γ(h) p(w | h'), where γ(h) is what the discounts free."""
        shorter = self.kneser_ney(h[1:], w) if h else 1 / self.V
        if h not in self.counts:
            return shorter
        following, D = self.adjusted[h], self.discounts[len(h)]
        gamma = sum(D[min(count, 3)] for count in following.values()) / following.total()
        return (following[w] - D[min(following[w], 3)]) / following.total() + gamma * shorter


def _counts_of_counts(table: Table, length: int) -> Counter[int]:
    """n[r]: how many different n-grams occur r times, among those with a context of this length."""
    return Counter(r for h, tokens in table.items() if len(h) == length for r in tokens.values())


def _good_turing(n: Counter[int]) -> dict[int, float]:
    """The share of each small count r that is kept, from r* = (r + 1) n[r + 1] / n[r]."""
    k, small = RELIABLE_COUNT, range(1, RELIABLE_COUNT + 1)
    if all(n[r] for r in small) and (common := (k + 1) * n[k + 1] / n[1]) != 1:
        shares = {r: ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common) for r in small}
        if all(0 < share < 1 for share in shares.values()):
            return shares
    return {r: 1 - FALLBACK_DISCOUNTS[0] / r for r in small}


def _discounts(n: Counter[int]) -> list[float]:
    """D for counts of 0, 1, 2, and 3 or more (Chen and Goodman, 1998, eq. 26)."""
    if n[1] and n[2] and n[3]:
        D = [r - (r + 1) * n[1] / (n[1] + 2 * n[2]) * n[r + 1] / n[r] for r in (1, 2, 3)]
        if all(0 < discount <= r for r, discount in enumerate(D, 1)):
            return [0, *D]
    return [0, *FALLBACK_DISCOUNTS]

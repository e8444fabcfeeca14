"""Batches of similar length, whose order depends on the seed and the epoch alone."""

import numpy as np

# A sentence counts as at least so many tokens, or all single words would share a few huge batches.
_LEAST_COST = 6


class Batches:
    """Each batch predicts about `tokens` tokens, and every epoch has the same number of them."""

    def __init__(
        self, lengths: np.ndarray, tokens: int, seed: int, others: np.ndarray | None = None
    ) -> None:
        """`lengths` are those of the predicted side, and `others` of the side that is read."""
        others = lengths if others is None else others
        # The second key runs up and down in turn, so it doesn't jump where the first one changes.
        self._keys = lengths.astype(np.int64) << 32
        self._keys += np.where(lengths % 2, others, others.max() - others)
        self._seed = seed
        self._epoch = -1
        order = np.argsort(self._keys, kind="stable")
        # A long source costs time and memory even where its target is short.
        costs = np.maximum(lengths[order], others[order] // 2) + 1
        costs = np.maximum(costs, _LEAST_COST)
        self._bounds = [0]
        while (start := self._bounds[-1]) < len(order):
            widths = np.maximum.accumulate(costs[start : start + tokens])
            fitting = np.count_nonzero(widths * np.arange(1, len(widths) + 1) <= tokens)
            self._bounds.append(start + max(1, int(fitting)))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, step: int) -> np.ndarray:
        """The rows of batch number `step`, counted through all epochs."""
        epoch, index = divmod(step, len(self))
        if epoch != self._epoch:
            random = np.random.default_rng([self._seed, epoch])
            shuffled = random.permutation(len(self._keys))
            self._order = shuffled[np.argsort(self._keys[shuffled], kind="stable")]
            self._batch_order = random.permutation(len(self))
            self._epoch = epoch
        batch = self._batch_order[index]
        return self._order[self._bounds[batch] : self._bounds[batch + 1]]

    def epoch(self) -> list[np.ndarray]:
        return [self[step] for step in range(len(self))]

"""Gradient clipping, then Muon for the weight matrices and AdamW for the biases and gains.

Clipping scales all gradients down together if their joint norm is over 1 (Pascanu et al., 2013).
Muon then keeps a momentum M = U S Vᵀ for each matrix, and steps along U Vᵀ. That is M with all its
singular values set to 1, so that rare directions are learned as fast as common ones. The
embedding has token_optimizer.py.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from nmt.config import TrainingConfig
from nmt.fast.arithmetic import Arithmetic
from nmt.fast.muon import muon_step
from nmt.training.shared_spelling import Spelling
from nmt.training.token_optimizer import TokenOptimizer

# Matrices are orthogonalised in blocks of at most so many rows, which is far cheaper.
_BLOCK = 128
# Far less than the usual 0.95, which lags too much in runs of a few thousand updates.
_MOMENTUM = 0.75
# This times the root of a block's longer side gives its update about the size of one of AdamW's.
_SCALE = 0.2
# Each (a, b, c) maps a singular value s to a s + b s³ + c s⁵. In turn, they bring all but the
# smallest close to 1. They are minimax fits, in the manner of Amsel et al. (2025).
_POLYNOMIALS = [(7.299, -20.17, 14.453), (3.592, -2.957, 0.656), (2.397, -1.731, 0.414)]
_EMBEDDING, _NGRAMS = "embedding.weight", "spelling"
_EMBEDDING_RATE = 1.6  # As a multiple of AdamW's.
# With shared spelling: shares of that rate for a token's vector, and for its character n-grams'.
_TOKEN_RATE, _NGRAM_RATE = 0.64, 1.2


def orthogonalize(x: Tensor) -> Tensor:
    """Bring the singular values of each matrix in [count, rows, columns] close to 1.

    Newton-Schulz steps multiply x by polynomials of x xᵀ. With rows ≤ columns it is cheaper to
    collect those in a small square matrix, and to apply that once. The square products must not
    be rounded: that would give x xᵀ negative eigenvalues, which the steps blow up.
    """
    gram = x @ x.mT
    bound = torch.linalg.matrix_norm(gram, keepdim=True) * 1.03 + 1e-20
    gram /= bound
    total = None
    for index, (a, b, c) in enumerate(_POLYNOMIALS, 1):
        factor = (gram @ gram).mul_(c).add_(gram, alpha=b)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        total = factor if total is None else factor @ total
        if index < len(_POLYNOMIALS):
            gram = factor @ gram @ factor
    total = total * bound.rsqrt()
    return total @ x if x.is_contiguous() else (x.mT @ total.mT).mT


def _blocks(matrix: Tensor) -> list[Tensor]:
    """Views that split the shorter side into parts of at most _BLOCK, each with that side first."""
    wide = matrix if matrix.size(0) < matrix.size(1) else matrix.T
    return list(wide.chunk(-(-len(wide) // _BLOCK)))


def gradient_norm(gradients: Iterable[Tensor]) -> Tensor:
    """Summing row by row, and then in order, gives the same result on any number of threads."""
    values = (x.values() if x.is_sparse else x for x in gradients)
    lengths = [torch.linalg.vector_norm(x, dim=-1).view(-1) for x in values]
    return torch.cat(lengths).square().cumsum(0)[-1].sqrt()


def _muon_step(blocks: list[tuple[Tensor, ...]], clip: Tensor, kept: float, rate: float) -> None:
    """Each block is (weight, gradient, momentum). Weight decay leaves the share `kept`."""
    by_shape = defaultdict(list)
    for weight, gradient, momentum in blocks:
        momentum.lerp_(gradient.mul_(clip), 1 - _MOMENTUM)
        ahead = gradient.lerp_(momentum, _MOMENTUM)
        by_shape[weight.shape, weight.stride(1) == 1].append((weight, ahead))
    for (shape, by_rows), pairs in by_shape.items():
        # Blocks are stacked as they lie in memory, since copying across rows is slow.
        stack = torch.stack([ahead if by_rows else ahead.T for _, ahead in pairs])
        updates = orthogonalize(stack if by_rows else stack.mT)
        for (weight, _), update in zip(pairs, updates, strict=True):
            weight.mul_(kept).sub_(update, alpha=rate * shape[1] ** 0.5)


class Optimizer:
    """Muon (Jordan et al., 2024) steps along the orthogonalised momentum of each matrix."""

    def __init__(
        self,
        model: nn.Module,
        config: TrainingConfig,
        arithmetic: Arithmetic,
        spelling: Spelling | None = None,
    ) -> None:
        assert config.learning_rate
        self.rate = config.learning_rate
        self._kernels, self._spelling = arithmetic.kernels, spelling
        self.parameters: dict[str, Tensor] = dict(model.named_parameters())
        muon = config.optimizer == "muon"
        self.momenta = {
            name: torch.zeros_like(p)
            for name, p in self.parameters.items()
            if muon and p.dim() == 2 and not name.startswith("embedding")
        }
        weights = {k: p for k, p in self.parameters.items() if k not in self.momenta}
        if spelling:
            embedding = self.parameters[_EMBEDDING]
            weights[_NGRAMS] = embedding.new_zeros(len(spelling), embedding.size(1))
        self._weights = weights
        self._tables = {k: TokenOptimizer(p) for k, p in weights.items() if muon and p.dim() == 2}
        self.adam: dict[str, dict[str, Tensor]] = {
            name: {
                "exp_avg": torch.zeros_like(p),
                "exp_avg_sq": torch.zeros_like(p),
                "step": torch.zeros((), device=p.device),
            }
            for name, p in weights.items()
            if name not in self._tables
        }
        self.adam_rate = self.rate * 1.25 if muon else self.rate

    @torch.no_grad()
    def step(self, share: float, decay: float) -> Tensor:
        """Apply and clear the gradients, at this `share` of the peak learning rate.

        Returns their norm before clipping.
        """
        gradients = {name: p.grad for name, p in self.parameters.items() if p.grad is not None}
        if (table := gradients.get(_EMBEDDING)) is not None and table.is_sparse:
            stays_sparse = self._tables and not self._spelling
            gradients[_EMBEDDING] = table.coalesce() if stays_sparse else table.to_dense()
        norm = gradient_norm(gradients.values())
        clip = (1 / (norm + 1e-6)).clamp(max=1)
        blocks: list[tuple[Tensor, ...]] = []
        for name in [name for name in gradients if name in self.momenta]:
            tensors = (self.parameters[name], gradients.pop(name), self.momenta[name])
            blocks += zip(*map(_blocks, tensors), strict=True)
        if _EMBEDDING in gradients:
            self._embedding_step(gradients.pop(_EMBEDDING), clip, self.adam_rate * share, decay)
        for dimensions, group_decay in ((2, decay), (1, 0.0)):
            group = {name: x.mul_(clip) for name, x in gradients.items() if x.dim() == dimensions}
            self._adam_step(group, self.adam_rate * share, group_decay)
        kept, rate = 1 - self.rate * share * decay, self.rate * share * _SCALE
        if self._kernels:
            numbers = {"clip": float(clip), "momentum": _MOMENTUM, "kept": kept, "rate": rate}
            muon_step(self._kernels, blocks, _POLYNOMIALS, numbers)
        else:
            _muon_step(blocks, clip, kept, rate)
        for weight in self.parameters.values():
            weight.grad = None
        return norm

    def _embedding_step(self, gradient: Tensor, clip: Tensor, rate: float, decay: float) -> None:
        """The n-grams' vectors start each step from zero, since the embedding has taken them in."""
        embedding = self._weights[_EMBEDDING].mul_(1 - rate * decay)
        if self._spelling:
            ngrams = self._weights[_NGRAMS].zero_()
            self._table_step(_NGRAMS, self._spelling.to_ngrams(gradient), clip, rate * _NGRAM_RATE)
            embedding.add_(self._spelling.to_tokens(ngrams))
        self._table_step(_EMBEDDING, gradient, clip, rate * (_TOKEN_RATE if self._spelling else 1))

    def _table_step(self, name: str, gradient: Tensor, clip: Tensor, rate: float) -> None:
        if name in self._tables:
            self._tables[name].step(gradient, clip, rate * _EMBEDDING_RATE)
        else:
            self._adam_step({name: gradient.mul_(clip)}, rate, 0.0)

    def _adam_step(self, gradients: Mapping[str, Tensor], rate: float, decay: float) -> None:
        """AdamW as a function, since torch's class takes two seconds to import its compiler."""
        weights = [self._weights[name] for name in gradients]
        means, squares, steps = (
            [self.adam[name][part] for name in gradients]
            for part in ("exp_avg", "exp_avg_sq", "step")
        )
        settings: dict[str, Any] = {"beta1": 0.9, "beta2": 0.98, "eps": 1e-8, "fused": True}
        settings |= {"lr": rate, "weight_decay": decay, "amsgrad": False, "maximize": False}
        adamw(weights, list(gradients.values()), means, squares, [], steps, **settings)

    def state(self) -> dict[str, Tensor]:
        tensors = {f"{name}/momentum": momentum for name, momentum in self.momenta.items()}
        for name, parts in (self.adam | {k: x.state for k, x in self._tables.items()}).items():
            tensors |= {f"{name}/{part}": value for part, value in parts.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        """What the checkpoint lacks starts afresh."""
        for key, value in self.state().items():
            if key in tensors:
                value.copy_(tensors[key])

"""The compiled decoder: 8-bit products, a shortlist and pruned beams. It needs no torch."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import Structure, c_double, c_long, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus.lexicon import Lexicon
from nmt.corpus.store import Sentences
from nmt.fast import native
from nmt.search.rules import LONGEST_PERIOD, MISSING_SLOT, Hypothesis, Rules
from nmt.text.symbols import BOS, EOS, FIRST_SLOT, SLOTS

_PANEL = 64
_NEVER, _SOMETIMES, _ALWAYS = range(3)
_SENTENCES_PER_TASK = 128


def _structure(*groups: tuple[Any, str]) -> type[Structure]:
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return type("Structure", (Structure,), {"_fields_": fields})


# These mirror the structures of kernels/quantized.h, network.h and search.c.
_Matrix = _structure((c_long, "outputs inputs"), (c_void_p, "weights scales offsets"))
_Norm = _structure((c_void_p, "gain bias"))
_Layer = _structure((_Matrix, "input side hidden"), (c_void_p, "input_bias hidden_bias"))
_Shortlist = _structure((c_void_p, "tokens places bias"), (_Matrix, "output"))
_Model = _structure(
    (c_long, "gates size layers heads vocabulary choices"),
    (c_long, "reverse_source feed_summary bidirectional attention"),
    (c_void_p, "embedding word_gates forwards backwards decoder encoder_norms decoder_norms"),
    (_Norm, "summary_norm readout_norm"),
    (_Matrix, "query key value readout readout_side"),
    (c_void_p, "readout_bias"),
    (_Matrix, "output"),
    (c_void_p, "output_bias lexicon listing"),
    (_Shortlist, "whole"),
)
_Search = _structure(
    (c_long, "beam start end first_slot slots longest_period stop_loops"),
    (c_double, "missing_slot margin grace doubt"),
)


@dataclass(frozen=True)
class Shortcuts:
    """What the search leaves out.

    `frequent` is the share of the vocabulary always on the list. kernels/search.c has the rest.
    """

    frequent: float = 0.08
    margin: float = 3.0
    grace: float = 2.0
    doubt: float = -2.5


class _Packed:
    """A model in the kernels' layout. It holds on to the arrays that its pointers refer to."""

    def __init__(self, config: ModelConfig, weights: Mapping[str, np.ndarray]) -> None:
        self._kept: list[Any] = []
        self._weights = weights
        self._size = size = weights["embedding.weight"].shape[1]
        table = weights["embedding.weight"] * np.float32(size**0.5)
        first = weights["decoder.layers.0.rnn.weight_ih_l0"]
        depths = range(config.layers)
        model = self.model = _Model(
            gates=len(first) // size,
            size=size,
            vocabulary=len(table),
            embedding=self.point(table),
            word_gates=self.point(table @ first[:, :size].T),
            summary_norm=self._norm("encoder.summary_norm"),
            readout_norm=self._norm("decoder.readout_norm"),
            readout_bias=self.point(weights["decoder.readout.bias"]),
            output=self._matrix(weights["embedding.weight"], panels=False),
            output_bias=self.point(weights["embedding.bias"]),
        )
        for name in "layers heads reverse_source feed_summary bidirectional attention".split():  # noqa: SIM905
            setattr(model, name, getattr(config, name))
        model.readout, model.readout_side = self._halves(weights["decoder.readout.weight"])
        model.decoder = model.forwards = self._stack("decoder.layers", depths)
        if config.separate_weights:
            model.forwards = self._stack("encoder.forwards", depths)
        if config.bidirectional:
            model.backwards = self._stack("encoder.backwards", depths)
        for side in ("encoder", "decoder"):
            norms = [self._norm(f"{side}.residuals.{depth}.norm") for depth in depths]
            setattr(model, f"{side}_norms", self._array(norms))
        for part in ("query", "key", "value") if config.attention else ():
            setattr(model, part, self._matrix(weights[f"decoder.attention.{part}.weight"]))

    def point(self, array: np.ndarray) -> int:
        self._kept.append(np.ascontiguousarray(array))
        return self._kept[-1].ctypes.data

    def shortlist(self, allowed: np.ndarray) -> Structure:
        tokens, places = np.flatnonzero(allowed), np.cumsum(allowed) - allowed
        weight, bias = (self._weights[f"embedding.{part}"][tokens] for part in ("weight", "bias"))
        arrays = (tokens.astype(np.int32), places.astype(np.int32), bias)
        return _Shortlist(*map(self.point, arrays), self._matrix(weight))

    def _array(self, items: list[Structure]) -> int:
        self._kept.append((type(items[0]) * len(items))(*items))
        return ctypes.addressof(self._kept[-1])

    def _matrix(self, weight: np.ndarray, panels: bool = True) -> Structure:
        padded = np.pad(weight, ((0, -len(weight) % _PANEL), (0, -weight.shape[1] % 4)))
        scales = np.abs(padded).max(1, initial=1e-20) / np.float32(63)
        values = np.rint(padded / scales[:, None]).astype(np.int8)
        offsets = 128 * values.sum(1, dtype=np.int32)
        if panels and values.size:
            values = values.view(np.int32).reshape(len(values) // _PANEL, _PANEL, -1).swapaxes(1, 2)
        return _Matrix(*weight.shape, *map(self.point, (values, scales, offsets)))

    def _halves(self, weight: np.ndarray) -> tuple[Structure, Structure]:
        return self._matrix(weight[:, : self._size]), self._matrix(weight[:, self._size :])

    def _norm(self, name: str) -> Structure:
        return _Norm(*(self.point(self._weights[f"{name}.{part}"]) for part in ("weight", "bias")))

    def _stack(self, name: str, depths: range) -> int:
        layers = []
        for depth in depths:
            parts = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            inputs, hidden, *biases = (self._weights[f"{name}.{depth}.rnn.{p}_l0"] for p in parts)
            layers.append(
                _Layer(*self._halves(inputs), self._matrix(hidden), *map(self.point, biases))
            )
        return self._array(layers)


def library(*flags: str) -> ctypes.CDLL | None:
    return native.build("search", *flags)


class CompiledSearch:
    """Sentences are searched on several threads, and none affects another's result."""

    def __init__(
        self,
        kernels: ctypes.CDLL,
        config: ModelConfig,
        weights: Mapping[str, np.ndarray],
        lexicon: Lexicon,
        counts: np.ndarray,
        rules: Rules,
        threads: int | None = None,
        shortcuts: Shortcuts = Shortcuts(),
    ) -> None:
        self._kernels, self._rules, self._shortcuts = kernels, rules, shortcuts
        self._threads = threads or native.available_threads()
        self._packed = packed = _Packed(config, weights)
        listing = np.full(len(counts), _SOMETIMES, np.uint8)
        frequent = max(300, int(shortcuts.frequent * len(counts)))
        listing[np.argsort(-counts, kind="stable")[:frequent]] = listing[EOS] = _ALWAYS
        listing[list(rules.banned)] = _NEVER
        packed.model.listing = packed.point(listing)
        learned = (counts > 0) | (listing == _ALWAYS)
        learned[FIRST_SLOT : FIRST_SLOT + len(SLOTS)] = True
        packed.model.whole = packed.shortlist(learned & (listing != _NEVER))
        packed.model.lexicon = packed.point(lexicon.targets)
        packed.model.choices = lexicon.targets.shape[1]

    def __call__(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int
    ) -> list[list[Hypothesis]]:
        size = max(1, min(_SENTENCES_PER_TASK, len(sources) // self._threads))
        tasks = [sources[at : at + size] for at in range(0, len(sources), size)]
        if len(tasks) == 1:
            return self._search(tasks[0], beam, nbest)
        pool = ThreadPoolExecutor(self._threads)
        try:
            parts = pool.map(lambda task: self._search(task, beam, nbest), tasks)
            return [found for part in parts for found in part]
        finally:
            pool.shutdown(cancel_futures=True)

    def _search(
        self, sources: Sequence[Sequence[int]], beam: int, nbest: int
    ) -> list[list[Hypothesis]]:
        # An n-best list wants the hypotheses that pruning would drop.
        pruning = (self._shortcuts.margin, self._shortcuts.grace) if nbest == 1 else (math.inf,) * 2
        symbols = (BOS, EOS, FIRST_SLOT, len(SLOTS), LONGEST_PERIOD, self._rules.stop_loops)
        search = _Search(beam, *symbols, MISSING_SLOT, *pruning, self._shortcuts.doubt)
        given = Sentences.of(sources)
        limits = np.array([self._rules.most_tokens(len(source)) for source in sources], np.int32)
        tokens = np.empty((len(sources), beam, int(limits.max())), np.int32)
        lengths = np.zeros(tokens.shape[:2], np.int32)
        scores = np.full(tokens.shape[:2], -np.inf, np.float32)
        inputs = (len(sources), given.tokens, given.lengths, limits, tokens.shape[2])
        structures = map(ctypes.byref, (self._packed.model, search))
        native.call(self._kernels.translate, *structures, *inputs, tokens, lengths, scores)
        ranks = np.argsort(-scores / (lengths + 1), kind="stable")[:, :nbest].tolist()
        sizes, totals = lengths.tolist(), scores.tolist()
        return [
            [Hypothesis(tokens[i, j, :n].tolist(), totals[i][j]) for j in row if (n := sizes[i][j])]
            for i, row in enumerate(ranks)
        ]

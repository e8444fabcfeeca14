"""Trained networks behind the numpy interfaces that searches and scores use."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from nmt.batching import Batches
from nmt.config import LanguageModelConfig, ModelConfig, NetworkConfig
from nmt.datatypes import Sentences
from nmt.models.attention import Memory
from nmt.models.cache import Cache
from nmt.models.cells import State
from nmt.models.decoder import DecoderState
from nmt.models.layers import Readout
from nmt.models.rnn_lm import RnnLM
from nmt.models.seq2seq import Seq2Seq
from nmt.models.window_lm import WindowLM
from nmt.tokens import BOS, EOS, PAD

_BATCH_TOKENS = 4096


def load_weights(model: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})


class _Network:
    def __init__(self, device: torch.device) -> None:
        self.device = device

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array.astype(np.int64)).to(self.device)

    def _rows(self, layers: list[State], rows: np.ndarray) -> list[State]:
        index = self._tensor(rows)
        return [tuple(part[index] for part in layer) for layer in layers]


class TranslationNetwork(_Network):
    """A scorer for searches, which also scores given translations."""

    def __init__(self, model: Seq2Seq) -> None:
        super().__init__(model.embedding.weight.device)
        self.model = model

    @classmethod
    def of(
        cls, config: ModelConfig, weights: Mapping[str, np.ndarray], device: torch.device
    ) -> Self:
        with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's generator alone.
            model = Seq2Seq(config)
        load_weights(model, weights)
        return cls(model.to(device).eval())

    @torch.no_grad()
    def start(self, sources: Sentences, copies: int) -> DecoderState:
        state = self.model.encode(self._tensor(sources.padded(last=EOS)))
        sentences = np.arange(len(sources))
        return self.select(state, sentences.repeat(copies), sentences)

    @torch.no_grad()
    def step(self, previous: np.ndarray, state: DecoderState) -> tuple[np.ndarray, DecoderState]:
        (vectors, copies), state = self.model.decode(self._tensor(previous)[:, None], state)
        log_probs = self.model.embedding.log_probs(vectors)
        return (copies.mixed_with(log_probs) if copies else log_probs)[:, 0].cpu().numpy(), state

    def select(self, state: DecoderState, rows: np.ndarray, sentences: np.ndarray) -> DecoderState:
        memory = state.memory
        if memory is not None and len(sentences) < len(memory.mask):
            memory = Memory(*(part[self._tensor(sentences)] for part in memory))
        summary = None if state.summary is None else state.summary[self._tensor(rows)]
        return DecoderState(self._rows(state.layers, rows), summary, memory)

    @staticmethod
    def last_readouts(state: DecoderState) -> np.ndarray:
        assert state.readout is not None
        return state.readout.cpu().numpy()

    @torch.no_grad()
    def steps(self, sources: Sentences, targets: Sentences) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each pair, the readout and the log-probability at each token and at the end."""
        found = {}
        for rows in Batches(targets.lengths, _BATCH_TOKENS, 0, sources.lengths).epoch():
            source, target = sources.select(rows).padded(last=EOS), targets.select(rows)
            readouts = self.model(self._tensor(source), self._tensor(target.padded(first=BOS)))
            truth = self._tensor(target.padded(last=EOS))
            log_probs = self.model.embedding.token_log_probs(readouts, truth)
            for row, *padded in zip(
                rows, readouts.vectors.cpu().numpy(), log_probs.cpu().numpy(), strict=True
            ):
                found[row] = (
                    padded[0][: targets.lengths[row] + 1],
                    padded[1][: targets.lengths[row] + 1],
                )
        return [found[row] for row in range(len(sources))]

    @torch.no_grad()
    def log_probs(self, sources: Sentences, targets: Sentences) -> np.ndarray:
        """log p(target | source) for each pair."""
        totals = np.zeros(len(sources))
        for rows in Batches(targets.lengths, _BATCH_TOKENS, 0, sources.lengths).epoch():
            source, target = sources.select(rows).padded(last=EOS), targets.select(rows)
            states = self.model(self._tensor(source), self._tensor(target.padded(first=BOS)))
            truth = self._tensor(target.padded(last=EOS))
            totals[rows] = self.model.embedding.token_log_probs(states, truth).sum(1).cpu().numpy()
        return totals

    @torch.no_grad()
    def attention(self, sources: Sentences, targets: Sentences) -> list[np.ndarray]:
        """For each pair, the weights as [target and its end, source and its end]."""
        maps = {}
        for rows in Batches(targets.lengths, _BATCH_TOKENS, 0, sources.lengths).epoch():
            source, target = sources.select(rows).padded(last=EOS), targets.select(rows).padded(BOS)
            weights = self.model.attention_map(self._tensor(source), self._tensor(target))
            for row, padded in zip(rows, weights.cpu().numpy(), strict=True):
                maps[row] = padded[: targets.lengths[row] + 1, : sources.lengths[row] + 1]
        return [maps[row] for row in range(len(sources))]


def stream_inputs(before: np.ndarray) -> np.ndarray:
    """In a stream, the end of one sentence is read as the start of the next."""
    return np.where(before == EOS, BOS, before)


def language_model(config: LanguageModelConfig, network: NetworkConfig) -> RnnLM | WindowLM:
    return RnnLM(network) if config.kind == "rnn" else WindowLM(network, config.order)


class LanguageNetwork(_Network):
    """A neural language model as a scorer, which also scores whole texts."""

    def __init__(self, model: RnnLM | WindowLM) -> None:
        super().__init__(model.embedding.weight.device)
        self.model = model

    @classmethod
    def of(
        cls,
        config: LanguageModelConfig,
        network: NetworkConfig,
        weights: Mapping[str, np.ndarray],
        device: torch.device,
    ) -> Self:
        with torch.random.fork_rng(devices=[]):
            model = language_model(config, network)
        load_weights(model, weights)
        return cls(model.to(device).eval())

    def start(self, sources: Sentences, copies: int) -> list[State]:
        return []

    @torch.no_grad()
    def step(self, previous: np.ndarray, state: list[State]) -> tuple[np.ndarray, list[State]]:
        states, state = self.model(self._tensor(previous)[:, None], state)
        return self.model.embedding.log_probs(states[:, 0]).cpu().numpy(), state

    def select(self, state: list[State], rows: np.ndarray, sentences: np.ndarray) -> list[State]:
        return self._rows(state, rows)

    @torch.no_grad()
    def _read(
        self, inputs: np.ndarray, targets: np.ndarray, cache: Cache | None = None
    ) -> np.ndarray:
        """log p of each target, [rows, time], computed a few thousand tokens at a time."""
        state, parts, width = None, [], max(1, _BATCH_TOKENS // len(inputs))
        for at in range(0, inputs.shape[1], width):
            states, state = self.model(self._tensor(inputs[:, at : at + width]), state)
            truth = self._tensor(targets[:, at : at + width])
            scores = self.model.embedding.token_log_probs(Readout(states), truth)
            scores = cache.mix(states[0], truth[0], scores[0])[None] if cache else scores
            parts.append(scores.cpu().numpy())
        return np.concatenate(parts, axis=1).astype(np.float64)

    def token_log_probs(self, sentences: Sentences) -> np.ndarray:
        """log p of every token and sentence end, in one array. Each sentence starts afresh."""
        sizes = sentences.lengths + 1
        scores, starts = np.zeros(sizes.sum()), np.cumsum(sizes) - sizes
        for rows in Batches(sentences.lengths, _BATCH_TOKENS, 0).epoch():
            batch = sentences.select(rows)
            found = self._read(batch.padded(first=BOS), batch.padded(last=EOS))
            row, time = np.nonzero(np.arange(found.shape[1]) < sizes[rows, None])
            scores[starts[rows[row]] + time] = found[row, time]
        return scores

    def stream_log_probs(
        self, sentences: Sentences, rows: int = 1, cache: Cache | None = None
    ) -> np.ndarray:
        """As `token_log_probs`, but with the state carried from each sentence to the next.

        More `rows` split the text into parts that are read side by side. A `cache` needs one row.
        """
        targets = sentences.with_end_tokens()
        inputs = stream_inputs(np.roll(targets, 1))
        padding = (0, -len(targets) % rows)
        parts = [
            np.pad(x, padding, constant_values=PAD).reshape(rows, -1) for x in (inputs, targets)
        ]
        return self._read(parts[0], parts[1], cache).ravel()[: len(targets)]

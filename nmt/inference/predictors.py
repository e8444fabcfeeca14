"""The three kinds of language model (n-gram, window and RNN) behind one protocol."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import numpy as np

from nmt.datatypes import Sentences
from nmt.errors import ConfigError
from nmt.machine import Machine, needing_packages, torch_threads
from nmt.ngram import arpa
from nmt.search.scorers import Scorer
from nmt.store.stored_lm import StoredLanguageModel


class Predictor(Protocol):
    # False if its scores are not probabilities, as with stupid backoff.
    sums_to_one: bool

    @property
    def scorer(self) -> Scorer:
        """The model as a scorer of one token at a time, for sampling and fusion."""

    def computing(self) -> AbstractContextManager[None]:
        """The context to enter before using `scorer` or `log_probs`. It sets torch's threads."""

    def mode(self, wanted: str | None) -> str:
        """The mode that it will read a text in, if the user asks for this one."""

    def log_probs(self, sentences: Sentences, mode: str) -> np.ndarray:
        """The log-probability of every token and of each sentence's end, in one array."""

    def unseen_share(self, sentences: Sentences, unknown_share: float) -> float | None:
        """The share of a text's n-grams that it has not stored, if it stores any."""

    def describe(self) -> dict[str, Any]:
        """At least a `label` and the number of `parameters`."""

    def embeddings(self) -> np.ndarray | None:
        """[vocabulary, size], if it has any."""

    def arpa_lines(self) -> Iterator[str]:
        """The model in ARPA's text format, or an error if it has no such form."""


class NgramPredictor:
    def __init__(self, stored: StoredLanguageModel, machine: Machine) -> None:
        self._stored, self.scorer = stored, stored.ngrams()
        self.sums_to_one = stored.config.smoothing != "stupid-backoff"

    def computing(self) -> AbstractContextManager[None]:
        return nullcontext()

    def mode(self, wanted: str | None) -> str:
        return "sentences"

    def log_probs(self, sentences: Sentences, mode: str) -> np.ndarray:
        return self.scorer.token_log_probs(sentences)

    def unseen_share(self, sentences: Sentences, unknown_share: float) -> float | None:
        unigram = self._stored.config.order == 1
        return unknown_share if unigram else self.scorer.unseen_share(sentences)

    def describe(self) -> dict[str, Any]:
        config, sizes = self._stored.config, self.scorer.sizes()
        method = "ARPA" if self._stored.from_arpa else config.smoothing
        label = f"{config.order}-gram, {method}"
        return {"label": label, "ngrams": sizes, "parameters": sum(sizes)}

    def embeddings(self) -> np.ndarray | None:
        return None

    def arpa_lines(self) -> Iterator[str]:
        if not self.sums_to_one:
            raise ConfigError(
                "ARPA holds probabilities, and stupid backoff's scores are not probabilities. "
                "Train with another --smoothing."
            )
        chars = self._stored.config.units == "chars"
        return arpa.lines(self.scorer, self._stored.vocabulary.pieces, chars)


class _NeuralPredictor:
    """What the window model and the RNN share. Only these import torch."""

    sums_to_one = True

    @needing_packages()
    def __init__(self, stored: StoredLanguageModel, machine: Machine) -> None:
        from nmt.fast.arithmetic import pick_device
        from nmt.models.networks import LanguageNetwork

        self._stored, self._threads = stored, machine.threads
        device = pick_device(machine.device)
        with self.computing():
            self.scorer = LanguageNetwork.of(stored.config, stored.network, stored.weights, device)
        self._parameters = sum(array.size for array in stored.weights.values())

    def computing(self) -> AbstractContextManager[None]:
        return torch_threads(self._threads)

    def unseen_share(self, sentences: Sentences, unknown_share: float) -> float | None:
        return None

    def embeddings(self) -> np.ndarray | None:
        return self._stored.weights["embedding.weight"]

    def arpa_lines(self) -> Iterator[str]:
        raise ConfigError("This is a neural model, and ARPA holds only n-grams.")


class WindowPredictor(_NeuralPredictor):
    def mode(self, wanted: str | None) -> str:
        return "sentences"

    def log_probs(self, sentences: Sentences, mode: str) -> np.ndarray:
        return self.scorer.token_log_probs(sentences)

    def describe(self) -> dict[str, Any]:
        label = f"window of {self._stored.config.order - 1}"
        return {"label": label, "parameters": self._parameters}


class RnnPredictor(_NeuralPredictor):
    def mode(self, wanted: str | None) -> str:
        config = self._stored.config
        return wanted or (f"{config.mode}+cache" if config.cache else config.mode)

    def log_probs(self, sentences: Sentences, mode: str) -> np.ndarray:
        from nmt.models.cache import Cache

        if mode == "sentences":
            return self.scorer.token_log_probs(sentences)
        cache = Cache(self._stored.config) if mode == "stream+cache" else None
        return self.scorer.stream_log_probs(sentences, cache=cache)

    def describe(self) -> dict[str, Any]:
        return {"label": f"RNN, {self._stored.network.cell}", "parameters": self._parameters}


PREDICTORS: dict[str | None, Callable[[StoredLanguageModel, Machine], Predictor]] = {
    "ngram": NgramPredictor,
    "window": WindowPredictor,
    "rnn": RnnPredictor,
}

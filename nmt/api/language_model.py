"""`nmt.LanguageModel`: an n-gram, window or RNN model, ready to score and to generate."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nmt.api.runs import check_threads, checked_lines
from nmt.config import Sampling, check_number, suggestion
from nmt.corpus.store import Sentences
from nmt.errors import ConfigError, DataError
from nmt.files import PathLike, refuse_overwrite, replacing
from nmt.metrics.perplexity import Likelihood
from nmt.ngram import arpa
from nmt.ngram.model import NgramModel
from nmt.search.sampling import sample
from nmt.store.folder import WEIGHTS, Folder
from nmt.store.language import StoredLanguageModel, size_on_disk
from nmt.store.run import RESULTS
from nmt.text.symbols import UNK, normalize
from nmt.text.units import MARKERS

if TYPE_CHECKING:
    from nmt.models.scoring import LanguageNetwork

_MEANINGLESS = (
    "Stupid backoff gives scores that do not sum to one, so a perplexity would be meaningless."
)


@dataclass(frozen=True)
class TextScores:
    """`tokens` includes unknown words and line ends. `note` says why a perplexity is not finite.

    `unseen` is the share of the text's n-grams, of the model's order, that it has not stored.
    """

    perplexity: float | None
    word_perplexity: float | None
    bits_per_byte: float | None
    perplexity_without_oov: float | None
    tokens: int
    oov: int
    mode: str
    tokens_per_second: float
    unseen: float | None = None
    note: str | None = None

    def as_dict(self) -> dict[str, Any]:
        """As JSON can hold it: an infinite perplexity is null, and has its note."""
        return {key: None if value == math.inf else value for key, value in vars(self).items()}


class LanguageModel:
    """Use `load`. `results` holds what training measured."""

    def __init__(
        self, stored: StoredLanguageModel, folder: Folder, device: str, threads: int | None
    ) -> None:
        self._stored, self._folder, self._threads = stored, folder, threads
        self.kind, self.units = stored.config.kind, stored.config.units
        self.mode: str = stored.config.mode if self.kind == "rnn" else "sentences"
        self.mode += "+cache" * bool(stored.config.cache)
        self.results: dict[str, Any] = folder.read_json(RESULTS) if folder.has(RESULTS) else {}
        self._stupid = self.kind == "ngram" and stored.config.smoothing == "stupid-backoff"
        self._predictor: NgramModel | LanguageNetwork
        if self.kind == "ngram":
            with folder.reading(WEIGHTS):
                self._predictor = stored.ngrams()
        else:
            from nmt.fast.arithmetic import pick_device
            from nmt.models import scoring as inference

            place = pick_device(device)
            with folder.reading(WEIGHTS):
                parts = (stored.config, stored.network, stored.weights)
                self._predictor = inference.LanguageNetwork.of(*parts, place)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        device: str = "auto",
        threads: int | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Open a model folder, or an ARPA file in this encoding."""
        check_threads(threads)
        folder = Folder(path)
        if folder.path.is_file():
            return cls(
                StoredLanguageModel.read_arpa(folder.path, encoding), folder, device, threads
            )
        return cls(StoredLanguageModel.read(folder), folder, device, threads)

    def describe(self) -> dict[str, Any]:
        """What the model is, and what it costs. An n-gram model's parameters are its n-grams."""
        config, predictor = self._stored.config, self._predictor
        facts: dict[str, Any] = {"kind": self.kind, "units": self.units}
        if isinstance(predictor, NgramModel):
            method = "ARPA" if self._folder.path.is_file() else config.smoothing
            facts |= {"label": f"{config.order}-gram, {method}", "ngrams": predictor.sizes()}
            facts["parameters"] = sum(predictor.sizes())
        else:
            rnn = f"RNN, {self._stored.network.cell}"
            facts["label"] = rnn if self.kind == "rnn" else f"window of {config.order - 1}"
            facts["parameters"] = sum(array.size for array in self._stored.weights.values())
        return facts | {"bytes": size_on_disk(self._folder)}

    def _torch_threads(self) -> AbstractContextManager[None]:
        if self.kind == "ngram":
            return nullcontext()
        from nmt.fast.arithmetic import using_threads

        return using_threads(self._threads)

    def _read(self, texts: list[str], mode: str) -> tuple[Sentences, np.ndarray]:
        """The tokens, and the log-probability of each and of each line's end."""
        sentences = Sentences.of(self._stored.vocabulary.encode_all(texts))
        with self._torch_threads():
            if mode != "sentences" and not isinstance(self._predictor, NgramModel):
                from nmt.models.cache import Cache

                cache = Cache(self._stored.config) if mode == "stream+cache" else None
                return sentences, self._predictor.stream_log_probs(sentences, cache=cache)
            return sentences, self._predictor.token_log_probs(sentences)

    def _oov(self, text: str, unknown: int) -> int:
        """A literal <unk> was made unknown by whoever prepared the text, and not by this model."""
        return unknown - (
            text.split().count(MARKERS[UNK]) if unknown and self.units == "words" else 0
        )

    def unknown_words(self, text: str) -> list[str]:
        """The words of a text that the model cannot wholly read."""
        words = [
            word for word in normalize(checked_lines([text])[0]).split() if word != MARKERS[UNK]
        ]
        encoded = zip(words, self._stored.vocabulary.encode_all(words), strict=True)
        return [word for word, ids in encoded if UNK in ids]

    def evaluate(self, lines: Iterable[str], mode: str | None = None) -> TextScores:
        """Blank lines are passed over.

        An RNN's `mode` is that of its training, unless "stream" or "sentences" is given. Neither
        of those uses a cache.
        """
        if mode not in (None, "stream", "sentences"):
            raise ConfigError(
                f"--mode cannot be {mode}. {suggestion(mode or '', ['stream', 'sentences'])}"
            )
        mode = mode if mode and self.kind == "rnn" else self.mode
        started = time.perf_counter()
        texts = _texts(lines)
        sentences, scores = self._read(texts, mode)
        speed = len(scores) / (time.perf_counter() - started)
        unknown = sentences.ended() == UNK
        if self.units == "words" and unknown.any():
            words = np.array([word == MARKERS[UNK] for x in texts for word in (*x.split(), "")])
            unknown &= ~words
        counts = (len(scores), int(unknown.sum()), mode, speed)
        unseen = None
        if isinstance(self._predictor, NgramModel):
            unseen = self._predictor.unseen_share(sentences)
            unseen = float(unknown.mean()) if self._stored.config.order == 1 else unseen
        if self._stupid:
            return TextScores(None, None, None, None, *counts, unseen, _MEANINGLESS)
        whole = Likelihood.of(scores.sum(), len(scores), texts)
        known = Likelihood.of(scores[~unknown].sum(), int((~unknown).sum()), ())
        note = None
        if zeros := int(np.isinf(scores).sum()):
            note = (
                f"The perplexity is infinite: {zeros:,} of the {len(scores):,} tokens were never "
                "seen in their context, and get probability 0. Smoothing such as kneser-ney "
                "leaves some probability for them."
            )
        figures = (whole.perplexity, whole.word_perplexity, whole.bits_per_byte, known.perplexity)
        return TextScores(*figures, *counts, unseen, note)

    def perplexity(self, lines: Iterable[str]) -> float:
        """exp of the cross-entropy, over all tokens and each line's end."""
        if self._stupid:
            raise ConfigError(f"{_MEANINGLESS} Use log_prob, or another --smoothing.")
        scores = self._read(_texts(lines), self.mode)[1]
        return Likelihood.of(scores.sum(), len(scores), ()).perplexity

    def score_lines(self, lines: Iterable[str]) -> list[dict[str, Any]]:
        """`score` (a natural log-probability), `perplexity`, `tokens` and `oov` of each line.

        Each is read by itself, so an RNN carries no state from one to the next.
        """
        texts = [normalize(line) for line in checked_lines(lines)]
        if not texts:
            return []
        sentences, scores = self._read(texts, "sentences")
        sizes = sentences.lengths + 1
        totals, unknown = (
            np.add.reduceat(x, np.cumsum(sizes) - sizes).tolist()
            for x in (scores, 1 * (sentences.ended() == UNK))
        )
        return [
            {
                "score": total,
                "perplexity": None if self._stupid else Likelihood(total, size, 0, 0).perplexity,
                "tokens": size,
                "oov": self._oov(text, count),
            }
            for text, total, size, count in zip(texts, totals, sizes.tolist(), unknown, strict=True)
        ]

    def log_prob(self, sentence: str) -> float:
        """The natural log-probability of one sentence and its end."""
        return self.score_lines([sentence])[0]["score"]

    def samples(self, prompt: str = "", seed: int | None = None, **settings: Any) -> Iterator[str]:
        """Endless sentences that begin with the prompt. `settings` are those of `generate`."""
        if seed is not None:
            check_number("--seed", seed, int, 0)
        sampling, random = Sampling.of(settings), np.random.default_rng(seed)
        vocabulary, text = self._stored.vocabulary, normalize(checked_lines([prompt])[0])
        (given,) = vocabulary.encode_all([text])
        while True:
            with self._torch_threads():
                drawn = sample(self._predictor, given, vocabulary.banned_ids, sampling, random)
            # The prompt is kept as typed, though the model may have read unknown words.
            rest = vocabulary.decode(given + drawn)[len(vocabulary.decode(given)) :]
            yield normalize(text + rest)

    def generate(
        self,
        prompt: str = "",
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        max_tokens: int = 1000,
        seed: int | None = None,
    ) -> str:
        """The prompt and what is sampled after it, until the end token."""
        settings = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
        return next(self.samples(prompt, seed, max_tokens=max_tokens, **settings))

    def neighbours(self, word: str, count: int = 5) -> list[str]:
        """The tokens whose embeddings have the greatest cosine with this word's."""
        if self.kind == "ngram":
            raise ConfigError("An n-gram model has no embeddings: to it, no two words are alike.")
        check_number("count", count, int, 1)
        vocabulary, vectors = self._stored.vocabulary, self._stored.weights["embedding.weight"]
        (ids,) = vocabulary.encode_all([normalize(word)])
        if len(ids) != 1 or ids[0] == UNK:
            raise DataError(
                f"{word!r} is not a single token of this model. Choose a commoner word."
            )
        vectors = vectors - vectors.mean(0)
        cosines = vectors @ vectors[ids[0]] / np.linalg.norm(vectors, axis=1)
        nearest = (i for i in np.argsort(-cosines) if i >= len(MARKERS) and i != ids[0])
        return [vocabulary.decode([int(i)]) for i, _ in zip(nearest, range(count), strict=False)]

    def export(self, path: PathLike) -> None:
        """Write an n-gram model as ARPA."""
        if not isinstance(self._predictor, NgramModel):
            raise ConfigError(f"{self._folder.path} is a neural model. ARPA holds only n-grams.")
        if self._stupid:
            raise ConfigError(
                "ARPA holds probabilities, and stupid backoff's scores are none. "
                "Train with another --smoothing."
            )
        refuse_overwrite(path, self._folder.files())
        lines = arpa.lines(self._predictor, self._stored.vocabulary.pieces, self.units == "chars")
        with replacing(Path(path)) as file:
            file.writelines(line.encode() for line in lines)


def _texts(lines: Iterable[str]) -> list[str]:
    texts = list(filter(None, map(normalize, checked_lines(lines))))
    if not texts:
        raise DataError("The text is empty, so it has no perplexity. Give at least one sentence.")
    return texts

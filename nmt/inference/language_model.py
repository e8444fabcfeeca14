"""`nmt.LanguageModel`: an n-gram, window or RNN model, ready to score and to generate."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from nmt.config import Kind, Sampling, Units
from nmt.datatypes import Sentences
from nmt.errors import ConfigError, DataError
from nmt.files import PathLike
from nmt.inference import diagnostics
from nmt.inference.decode_options import checked_lines
from nmt.inference.predictors import PREDICTORS, Predictor
from nmt.machine import Machine, needing_memory
from nmt.metrics.perplexity import Likelihood
from nmt.output import refuse_overwrite, replacing
from nmt.search.sampling import sample
from nmt.settings import check_number, suggestion
from nmt.store.folder import Folder
from nmt.store.raw_folder import WEIGHTS
from nmt.store.stored_lm import StoredLanguageModel, size_on_disk
from nmt.text.symbols import normalize
from nmt.text.word_vocabulary import MARKERS
from nmt.tokens import UNK

_MEANINGLESS = (
    "Stupid backoff gives scores that do not sum to one, so a perplexity would be meaningless."
)


@dataclass(frozen=True)
class TextScores:
    """A language model's scores on a text. `tokens` includes unknown words and line ends.

    `unseen` is the share of the text's n-grams, of the model's order, that the model has not
    stored. `note` says why a perplexity is infinite or missing.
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
        """The scores for JSON, which has no infinity. An infinite perplexity becomes None."""
        return {key: None if value == math.inf else value for key, value in vars(self).items()}


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    """Get one from `LanguageModel.load` or `nmt.train_lm`. `results` has what training measured."""

    stored: StoredLanguageModel
    predictor: Predictor
    size_on_disk: int
    results: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()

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
        machine, folder = Machine(device, threads), Folder(path)
        if folder.path.is_file():
            stored = StoredLanguageModel.read_arpa(folder.path, encoding)
        else:
            stored = StoredLanguageModel.read(folder)
        with folder.reading(WEIGHTS):
            predictor = PREDICTORS[stored.config.kind](stored, machine)
        warnings, files = tuple(diagnostics.unfinished_warnings(folder)), tuple(folder.files())
        return cls(stored, predictor, size_on_disk(folder), folder.results(), warnings, files)

    @property
    def kind(self) -> Kind | None:
        return self.stored.config.kind

    @property
    def units(self) -> Units | None:
        return self.stored.config.units

    @property
    def mode(self) -> str:
        """How it reads a text by default: "sentences", "stream" or "stream+cache"."""
        return self.predictor.mode(None)

    def describe(self) -> dict[str, Any]:
        """What the model is, and what it costs. An n-gram model's parameters are its n-grams."""
        details = self.predictor.describe()
        return {"kind": self.kind, "units": self.units, **details, "bytes": self.size_on_disk}

    def _log_probs(self, texts: list[str], mode: str) -> tuple[Sentences, np.ndarray]:
        """The tokens, and the log-probability of each and of each line's end."""
        with needing_memory("Score the text in parts."), self.predictor.computing():
            sentences = Sentences.of(self.stored.vocabulary.encode_all(texts))
            return sentences, self.predictor.log_probs(sentences, mode)

    def _oov(self, text: str, unknown: int) -> int:
        """A line's `unknown` tokens, less any literal <unk>, which the author made unknown."""
        return unknown - (
            text.split().count(MARKERS[UNK]) if unknown and self.units == "words" else 0
        )

    def unknown_words(self, text: str) -> list[str]:
        """The words of a text that are, or have a character that is, outside the vocabulary."""
        words = [
            word for word in normalize(checked_lines([text])[0]).split() if word != MARKERS[UNK]
        ]
        encoded = zip(words, self.stored.vocabulary.encode_all(words), strict=True)
        return [word for word, ids in encoded if UNK in ids]

    def evaluate(self, lines: Iterable[str], mode: str | None = None) -> TextScores:
        """Perplexity and the other scores of some lines. Blank lines are skipped.

        An RNN's `mode` is that of its training, unless "stream" or "sentences" is given. Neither of
        those uses a cache.
        """
        if mode not in (None, "stream", "sentences"):
            raise ConfigError(
                f"--mode cannot be {mode}. {suggestion(mode or '', ['stream', 'sentences'])}"
            )
        mode = self.predictor.mode(mode)
        started = time.perf_counter()
        texts = _nonblank_lines(lines)
        sentences, scores = self._log_probs(texts, mode)
        speed = len(scores) / (time.perf_counter() - started)
        unknown = sentences.with_end_tokens() == UNK
        if self.units == "words" and unknown.any():
            words = np.array([word == MARKERS[UNK] for x in texts for word in (*x.split(), "")])
            unknown &= ~words
        counts = (len(scores), int(unknown.sum()), mode, speed)
        unseen = self.predictor.unseen_share(sentences, float(unknown.mean()))
        if not self.predictor.sums_to_one:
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
        if not self.predictor.sums_to_one:
            raise ConfigError(f"{_MEANINGLESS} Use log_prob, or another --smoothing.")
        scores = self._log_probs(_nonblank_lines(lines), self.mode)[1]
        return Likelihood.of(scores.sum(), len(scores), ()).perplexity

    def score_lines(self, lines: Iterable[str]) -> list[dict[str, Any]]:
        """`score` (a natural log-probability), `perplexity`, `tokens` and `oov` of each line.

        Each is read by itself, so an RNN carries no state from one to the next.
        """
        texts = [normalize(line) for line in checked_lines(lines)]
        if not texts:
            return []
        sentences, scores = self._log_probs(texts, "sentences")
        sizes, meaningful = sentences.lengths + 1, self.predictor.sums_to_one
        totals, unknown = (
            np.add.reduceat(x, np.cumsum(sizes) - sizes).tolist()
            for x in (scores, 1 * (sentences.with_end_tokens() == UNK))
        )
        return [
            {
                "score": total,
                "perplexity": Likelihood(total, size, 0, 0).perplexity if meaningful else None,
                "tokens": size,
                "oov": self._oov(text, count),
            }
            for text, total, size, count in zip(texts, totals, sizes.tolist(), unknown, strict=True)
        ]

    def log_prob(self, sentence: str) -> float:
        """The natural log-probability of one sentence and its end."""
        return self.score_lines([sentence])[0]["score"]

    def samples(self, prompt: str = "", seed: int | None = None, **settings: Any) -> Iterator[str]:
        """An endless stream of sentences that begin with the prompt. `settings`: see `generate`."""
        if seed is not None:
            check_number("--seed", seed, int, 0)
        sampling, random = Sampling.of(settings), np.random.default_rng(seed)
        vocabulary, text = self.stored.vocabulary, normalize(checked_lines([prompt])[0])
        (prompt_ids,) = vocabulary.encode_all([text])
        while True:
            with self.predictor.computing():
                drawn = sample(
                    self.predictor.scorer, prompt_ids, vocabulary.banned_ids, sampling, random
                )
            # The prompt is kept as typed, though the model may have read unknown words.
            rest = vocabulary.decode(prompt_ids + drawn)[len(vocabulary.decode(prompt_ids)) :]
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
        """Sample one sentence that begins with the prompt."""
        settings = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
        return next(self.samples(prompt, seed, max_tokens=max_tokens, **settings))

    def neighbours(self, word: str, count: int = 5) -> list[str]:
        """The tokens whose embeddings have the greatest cosine with this word's."""
        vocabulary, vectors = self.stored.vocabulary, self.predictor.embeddings()
        if vectors is None:
            raise ConfigError("An n-gram model has no embeddings: to it, no two words are alike.")
        check_number("count", count, int, 1)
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
        lines = self.predictor.arpa_lines()
        refuse_overwrite(path, self.files)
        with replacing(Path(path)) as file:
            file.writelines(line.encode() for line in lines)


def incomparable(models: Sequence[LanguageModel]) -> str | None:
    """Why these models' perplexities cannot be compared. None if they can."""
    if len({model.units for model in models}) > 1:
        return (
            "These models have different units, so their perplexities per token are not "
            "comparable. Where no word is unknown, bits per byte and perplexity per word are."
        )
    if len({frozenset(model.stored.vocabulary.pieces) for model in models}) > 1:
        return (
            "These models have different vocabularies, so their perplexities are not comparable: "
            "more unknown words make a text easier. --tokenizer trains on another model's."
        )
    return None


def _nonblank_lines(lines: Iterable[str]) -> list[str]:
    texts = list(filter(None, map(normalize, checked_lines(lines))))
    if not texts:
        raise DataError("The text is empty, so it has no perplexity. Give at least one sentence.")
    return texts

"""Translation as a task for the training loop, and the defaults that grow with its corpus."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from nmt.config import TrainingConfig
from nmt.corpus.augmentation import SubwordDropout
from nmt.corpus.mixture import ALSO_ALONE, Examples, Mixture, copies, epoch_tokens
from nmt.datatypes import Sentences
from nmt.models.layers import Readout
from nmt.models.seq2seq import Seq2Seq
from nmt.store.translation_model import ModelDefinition
from nmt.tokens import BOS, EOS
from nmt.training import shared_spelling
from nmt.training.backtranslation import BackTranslation, Monolingual
from nmt.training.task import Batch, ValidationResult
from nmt.training.validation import Validator, current_search


def default_epochs(tokens: int, rehearsing: bool = False) -> int:
    """Ten for half a million target tokens, and fewer for more."""
    return min(3 if rehearsing else 40, max(2, round(7000 / math.sqrt(tokens))))


def fill_defaults(
    config: TrainingConfig, tokens: int, vocabulary: int, tuning: bool
) -> TrainingConfig:
    """`tokens` is the size of an epoch. `tuning` means that a trained model is carried on."""
    return config.filled(
        batch_tokens=min(1536 if tokens < 5_000_000 else 4096, max(256, tokens // 100)),
        learning_rate=8e-3 / (4 if tuning else 1),
        dropout_limit=0.15,
        label_smoothing=0.1,
        softmax_sample=1000 if vocabulary > 2000 else 0,
        subword_dropout=0.0,
        both_directions=0.0,
        share_spelling=shared_spelling.pays(tokens, vocabulary),
    )


def default_decay(updates_per_epoch: float, epochs: float) -> float:
    """The weight decay. At the usual rate, what a weight has learned fades over two or three
    epochs.

    A long run has time to memorise its corpus, and does better if it forgets twice as fast.
    """
    fading = float(np.interp(epochs, (12, 16), (50, 100)))
    return round(min(0.3, max(0.02, fading / updates_per_epoch)), 3)


class TranslationTask:
    """Teacher forcing: the decoder reads the reference's previous token, and predicts its next.

    `carried` counts the batches that each stream of back-translation has given.
    """

    def __init__(
        self,
        model: Seq2Seq,
        definition: ModelDefinition,
        examples: Sequence[Examples],
        texts: Sequence[Monolingual],
        validator: Validator,
        config: TrainingConfig,
        seed: int,
    ) -> None:
        assert config.batch_tokens
        self.model, self.config, self._validator = model, config, validator
        self.pieces = definition.subwords.pieces
        shown = zip(definition.profiles, copies(examples), strict=True)
        self.counts = np.sum([x.counts * times for x, times in shown], 0).astype(np.int64)
        self.counts += sum(text.reverse.counts for text in texts if text.reverse_examples)
        join_rate = config.join_rate or 0.0
        self._real = Mixture(examples, config.batch_tokens, seed, join_rate)
        self._tokens = epoch_tokens(examples) * (1 + ALSO_ALONE * join_rate)
        self._back_translation = BackTranslation(
            texts,
            definition.subwords,
            partial(current_search, model, definition),
            config.batch_tokens,
            seed,
        )
        self.carried = (
            [torch.zeros(len(self._back_translation), dtype=torch.int64)] if texts else []
        )
        self._splitter = SubwordDropout(definition.subwords) if config.subword_dropout else None
        # An epoch has each real pair once, whatever else is shown beside it.
        shares = [self._shares(fraction)[-1] for fraction in np.arange(0.025, 1, 0.05)]
        self._batches = round(len(self._real) / float(np.mean(shares)))

    def __len__(self) -> int:
        return self._batches

    def _shares(self, fraction: float) -> np.ndarray:
        """The share of batches that each stream of back-translation gets, and lastly the real
        pairs.
        """
        weights = np.array([*self._back_translation.weights(fraction), self._tokens], float)
        return weights / weights.sum()

    def _next(
        self, index: int, fraction: float, random: np.random.Generator
    ) -> tuple[Sentences, Sentences]:
        if not self.carried:
            return self._real[index]
        (taken,) = self.carried
        stream = int(random.choice(len(taken) + 1, p=self._shares(fraction)))
        if stream == len(taken):
            return self._real[index - int(taken.sum())]
        taken[stream] += 1
        self.model.eval()
        sides = self._back_translation.batch(stream, int(taken[stream]) - 1)
        self.model.train()
        return sides

    def batch(self, index: int, fraction: float, random: np.random.Generator) -> Batch:
        source, target = self._next(index, fraction, random)
        if fraction < (self.config.both_directions or 0) and random.random() < 0.5:
            source, target = target, source
        if self._splitter and self.config.subword_dropout:
            source = self._splitter.apply(source, self.config.subword_dropout, random)
        return Batch((source.padded(last=EOS), target.padded(first=BOS)), target.padded(last=EOS))

    def readout(self, *inputs: Tensor) -> Readout:
        return self.model(*inputs)

    def dropout(self, epoch: float) -> float:
        """Nothing can be memorised in a first pass, and more can with each further one."""
        return 0.05 * epoch

    def weight_decay(self, epochs: float) -> float:
        assert self.config.batch_tokens
        update = self.config.batch_tokens * self.config.accumulate
        return default_decay(self._tokens / update, epochs)

    def validate(self) -> ValidationResult:
        return self._validator.validate(self.model)

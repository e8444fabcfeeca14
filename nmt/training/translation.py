"""Translation as a task for the training loop, and the defaults that grow with its corpus."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nmt.config import TrainingConfig
from nmt.corpus.augment import SubwordDropout
from nmt.corpus.batching import Batches
from nmt.corpus.store import Sentences
from nmt.formats.base import Pair
from nmt.inference import searches
from nmt.metrics.perplexity import Likelihood
from nmt.metrics.scores import bleu
from nmt.models.scoring import TranslationNetwork
from nmt.models.seq2seq import Seq2Seq
from nmt.search.beam import BeamSearch
from nmt.store.translation import TranslationModel
from nmt.text.cutting import CutOptions
from nmt.text.symbols import BOS, EOS, normalize
from nmt.training.task import Batch, ValidationResult

_SAMPLES = 3


def default_epochs(tokens: int, rehearsing: bool = False) -> int:
    """Ten for half a million target tokens, and fewer for more."""
    return min(3 if rehearsing else 40, max(2, round(7000 / math.sqrt(tokens))))


def fill_defaults(
    config: TrainingConfig, tokens: int, vocabulary: int, tuning: bool, epochs: int | None = None
) -> TrainingConfig:
    """`tokens` is the size of an epoch. `tuning` means that a trained model is carried on."""
    batch = config.batch_tokens or min(
        1536 if tokens < 5_000_000 else 4096, max(256, tokens // 100)
    )
    # At the usual rate, what a weight has learned fades over two or three epochs. A long run has
    # time to learn by heart, and does better if it forgets twice as fast.
    fading = 100 if (epochs or 0) >= 16 else 50
    return config.filled(
        batch_tokens=batch,
        learning_rate=8e-3 / (4 if tuning else 1),
        weight_decay=round(min(0.3, max(0.02, fading * batch * config.accumulate / tokens)), 3),
        dropout_limit=0.15,
        label_smoothing=0.1,
        softmax_sample=1000 if vocabulary > 2000 else 0,
        subword_dropout=0.0,
        both_directions=0.0,
    )


class TranslationTask:
    def __init__(
        self,
        stored: TranslationModel,
        model: Seq2Seq,
        sides: tuple[Sentences, Sentences],
        valid: Sequence[Pair],
        tokenize: str,
        config: TrainingConfig,
        seed: int,
        keeps_last: bool,
    ) -> None:
        assert config.batch_tokens
        self.stored, self.model, self.sides, self.config = stored, model, sides, config
        self.counts = stored.counts
        self.carried: list[Tensor] = []
        self._valid = [[normalize(text) for text in side] for side in zip(*valid, strict=True)]
        self._tokenize, self._keeps_last = tokenize, keeps_last
        self._batches = Batches(sides[1].lengths, config.batch_tokens, seed, sides[0].lengths)
        self._splitter = SubwordDropout(stored.subwords) if config.subword_dropout else None

    def __len__(self) -> int:
        return len(self._batches)

    def batch(self, index: int, fraction: float, random: np.random.Generator) -> Batch:
        source, target = (side.select(self._batches[index]) for side in self.sides)
        if fraction < (self.config.both_directions or 0) and random.random() < 0.5:
            source, target = target, source
        if self._splitter and self.config.subword_dropout:
            source = self._splitter.apply(source, self.config.subword_dropout, random)
        return Batch((source.padded(last=EOS), target.padded(first=BOS)), target.padded(last=EOS))

    def states(self, *inputs: Tensor) -> Tensor:
        return self.model(*inputs)

    def dropout(self, epoch: float) -> float:
        """Nothing can be learned by heart in a first pass, and more can with each further one."""
        return 0.05 * epoch

    def validate(self) -> ValidationResult:
        """Greedy BLEU is noisy and perplexity is not the goal, so the merit weighs both."""
        stored, network = self.stored, TranslationNetwork(self.model)
        sources, targets = self._valid
        encoded = [Sentences.of(stored.subwords.encode_all(side)) for side in self._valid]
        tokens = encoded[1].lengths.sum() + len(targets)
        perplexity = Likelihood.of(network.log_probs(*encoded).sum(), tokens, targets).perplexity
        search = None
        if network.device.type == "cpu":
            weights = {name: weight.numpy() for name, weight in self.model.state_dict().items()}
            search = searches.compiled_search(
                replace(stored, weights=weights), torch.get_num_threads()
            )
        pipeline = searches.pipeline(stored, search or BeamSearch(network, searches.rules(stored)))
        outputs = [
            best.text
            for best, *_ in pipeline.run(sources, 1, 1, CutOptions(stored.statistics.tokenized))
        ]
        score = bleu(outputs, targets, self._tokenize)
        samples = list(zip(sources, outputs, strict=True))[:: max(1, len(sources) // _SAMPLES)]
        scores = {"perplexity": perplexity, "bleu": score}
        merit = None if self._keeps_last else score - 10 * math.log(perplexity)
        return ValidationResult(scores, merit, samples[:_SAMPLES])

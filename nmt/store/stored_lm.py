"""A language model as its folder, or an ARPA file, holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from nmt.config import LanguageModelConfig, NetworkConfig
from nmt.files import Input
from nmt.ngram import arpa
from nmt.ngram.model import Level, NgramModel
from nmt.output import write_file
from nmt.store.folder import Folder
from nmt.store.raw_folder import CARD, TOKENIZER, WEIGHTS, WORD_VOCABULARY, Arrays
from nmt.text.subwords import Subwords
from nmt.text.word_vocabulary import MARKERS, WordVocabulary

Vocabulary = Subwords | WordVocabulary


def ngram_arrays(model: NgramModel) -> Arrays:
    levels = enumerate(model.levels, 1)
    return {f"{n}.{name}": array for n, level in levels for name, array in level._asdict().items()}


def size_on_disk(folder: Folder) -> int:
    """The bytes of the model itself, without the logs and results of its training."""
    parts = (CARD, WEIGHTS, TOKENIZER, WORD_VOCABULARY)
    return sum(x.stat().st_size for x in folder.files() if x.name in parts or x == folder.path)


def read_vocabulary(folder: Folder) -> Vocabulary:
    """The vocabulary of a translation model or of a language model."""
    card = folder.card()
    with folder.reading(CARD):
        units = card["language"]["units"] if card["kind"] == "language" else "subwords"
    if units == "subwords":
        return folder.read_subwords()
    with folder.reading(WORD_VOCABULARY):
        tokens = WordVocabulary(map(str, folder.read_json(WORD_VOCABULARY)), units == "chars")
        folder.check_vocabulary(tokens.pieces)
    return tokens


@dataclass(frozen=True)
class LanguageModelDefinition:
    """All of a language model but its weights. An n-gram's `network` has just a vocabulary size."""

    config: LanguageModelConfig
    network: NetworkConfig
    vocabulary: Vocabulary

    def write(self, folder: Folder) -> None:
        if isinstance(self.vocabulary, Subwords):
            write_file(folder.path / TOKENIZER, self.vocabulary.model)
        else:
            folder.write_json(WORD_VOCABULARY, self.vocabulary.pieces[len(MARKERS) :])
        card = {"language": self.config.as_dict(), "model": self.network.as_dict()}
        folder.write_card("language", card, self.vocabulary.pieces)


@dataclass(frozen=True)
class StoredLanguageModel(LanguageModelDefinition):
    weights: Arrays
    from_arpa: bool = False

    @classmethod
    def read(cls, folder: Folder) -> Self:
        card = folder.card("language")
        with folder.reading(CARD):
            config, network = (
                LanguageModelConfig.of(card["language"]),
                NetworkConfig.of(card["model"]),
            )
            if not config.kind or (
                config.kind != "ngram" and not (network.size and network.layers)
            ):
                raise ValueError("it gives no kind or no size")
        return cls(config, network, read_vocabulary(folder), folder.read_arrays(WEIGHTS))

    @classmethod
    def read_arpa(cls, path: Path, encoding: str) -> Self:
        model, tokens = arpa.read(Input(path, encoding))
        config = LanguageModelConfig.of(
            {
                "kind": "ngram",
                "units": "chars" if tokens.chars else "words",
                "order": len(model.levels),
            }
        )
        return cls(config, NetworkConfig(), tokens, ngram_arrays(model), from_arpa=True)

    def example_words(self) -> list[str]:
        """A few words to show the neighbours of: frequent ones, but not the very commonest."""
        vocabulary = self.vocabulary
        words = [vocabulary.decode([i]) for i in range(len(MARKERS), min(len(vocabulary), 2000))]
        words = [word for word in dict.fromkeys(words) if word.isalpha()]
        words = [word for word in words if len(word) > 3] or words
        encoded = zip(words, vocabulary.encode_all(words), strict=True)
        words = [word for word, ids in encoded if len(ids) == 1][:400]
        return words[len(words) // 7 :: max(1, len(words) // 7)][:6]

    def ngrams(self) -> NgramModel:
        orders = range(1, self.config.order + 1)
        levels = [Level(*(self.weights[f"{n}.{name}"] for name in Level._fields)) for n in orders]
        for level in levels:
            backoffs = 0 if level is levels[-1] else len(level.keys)
            if [x.shape for x in level] != [(len(level.keys),)] * 2 + [(backoffs,)]:
                raise ValueError(f"its shapes are not those that {CARD} describes")
        if not np.array_equal(levels[0].keys, np.arange(len(self.vocabulary))):
            raise ValueError("it belongs to another vocabulary")
        return NgramModel(levels, self.config.smoothing == "stupid-backoff")

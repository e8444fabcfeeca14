"""A translation model as it is stored."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Self

import numpy as np

from nmt.config import ModelConfig, Settings, option
from nmt.corpus.lexicon import Lexicon
from nmt.output import write_file
from nmt.search.confidence import Calibration
from nmt.search.ranking import Ranking
from nmt.store import migrations
from nmt.store.folder import CARD, TOKENIZER, WEIGHTS, Arrays, Folder, read_subwords
from nmt.text.conventions import Conventions
from nmt.text.subwords import Subwords
from nmt.text.words import KnownWords

_SHORTLIST = "shortlist.safetensors"
_WORDS = "words.json"
_CONVENTIONS = "conventions.json"
_SEARCH = "search.json"


@dataclass(frozen=True)
class CorpusStatistics(Settings):
    """What the training corpus was like."""

    longest: int = option(100, "the most source subwords that the model is given at once", 1, 4096)
    length_ratio: float = option(1.0, "target subwords for each source subword", 0.001, 1000)
    tokenized: bool = option(False, "the text was tokenised already")


@dataclass(frozen=True)
class TranslationModel:
    """`counts` says how often each subword was a target in training."""

    config: ModelConfig
    statistics: CorpusStatistics
    source_lang: str | None
    target_lang: str | None
    subwords: Subwords
    known: KnownWords
    conventions: Conventions
    lexicon: Lexicon
    counts: np.ndarray
    weights: Arrays
    calibration: Calibration = Calibration()
    ranking: Ranking | None = None

    def write_all_but_weights(self, folder: Folder) -> None:
        write_file(folder.path / TOKENIZER, self.subwords.model)
        words = sorted(self.known.forms.values())
        folder.write_json(_WORDS, {"capital_nouns": self.known.capital_nouns, "words": words})
        self.write_findings(folder)
        folder.write_arrays(_SHORTLIST, vars(self.lexicon) | {"counts": self.counts})
        card = {"source_lang": self.source_lang, "target_lang": self.target_lang}
        settings = {"model": self.config.as_dict(), "corpus": self.statistics.as_dict()}
        folder.write_card("translation", card | settings, self.subwords.pieces)

    def write_findings(self, folder: Folder) -> None:
        """What validation may change, once the weights are final."""
        folder.write_json(_CONVENTIONS, self.conventions.as_dict())
        ranking = self.ranking and asdict(self.ranking)
        folder.write_json(_SEARCH, {"ranking": ranking, "confidence": asdict(self.calibration)})

    @classmethod
    def read(cls, folder: Folder) -> Self:
        """Everything is checked here, since compiled code will trust these shapes."""
        card = folder.card("translation")
        with folder.reading(CARD):
            config, statistics = ModelConfig.of(card["model"]), CorpusStatistics.of(card["corpus"])
            source, target = (card[k] and card[k].strip() for k in ("source_lang", "target_lang"))
            shapes = weight_shapes(config)
        subwords = read_subwords(folder)
        with folder.reading(_SHORTLIST):
            arrays = folder.read_arrays(_SHORTLIST)
            lexicon, counts = Lexicon(*(arrays[f.name] for f in fields(Lexicon))), arrays["counts"]
            rows, _ = lexicon.targets.shape
            if not (counts.shape == (rows,) == (len(subwords),) and lexicon.targets.dtype == "u2"):
                raise ValueError("it belongs to another vocabulary")
            if lexicon.targets.max() >= rows or lexicon.chances.shape != lexicon.targets.shape:
                raise ValueError("it names unknown subwords")
        with folder.reading(_WORDS):
            listed = folder.read_json(_WORDS)
            words, capital_nouns = list(map(str, listed["words"])), bool(listed["capital_nouns"])
        if card["format"] == 1:
            conventions = migrations.conventions_of_format_1(
                folder, subwords, words, capital_nouns, lexicon, counts
            )
            calibration, ranking = Calibration(), None
        else:
            with folder.reading(_CONVENTIONS):
                conventions = Conventions.of(folder.read_json(_CONVENTIONS))
            with folder.reading(_SEARCH):
                fitted = folder.read_json(_SEARCH)
                calibration = Calibration(**fitted["confidence"])
                ranking = Ranking(**fitted["ranking"]) if fitted["ranking"] else None
        known = KnownWords(words, capital_nouns, conventions.source_casing)
        with folder.reading(WEIGHTS):
            weights = {k: np.asarray(v, np.float32) for k, v in folder.read_arrays(WEIGHTS).items()}
            if {name: weight.shape for name, weight in weights.items()} != shapes:
                raise ValueError(f"its shapes are not those that {CARD} describes")
            if not all(math.isfinite(weight.sum()) for weight in weights.values()):
                raise ValueError("some weights are not numbers")
        return cls(
            config,
            statistics,
            source,
            target,
            subwords,
            known,
            conventions,
            lexicon,
            counts,
            weights,
            calibration,
            ranking,
        )


def weight_shapes(config: ModelConfig) -> dict[str, tuple[int, ...]]:
    """The name and shape of every array in weights.safetensors."""
    size, vocabulary = config.size, config.vocabulary
    if not size or not vocabulary:
        raise ValueError("it gives no size or no vocabulary")
    gates = {"lstm": 4, "gru": 3, "rnn": 1}[config.cell]
    width = size // 2 if config.bidirectional and config.separate_weights else size
    above = size * (1 + (config.attention or config.feed_summary))
    shapes = {"embedding.weight": (vocabulary, size), "embedding.bias": (vocabulary,)}
    shapes |= {"decoder.readout.weight": (size, above), "decoder.readout.bias": (size,)}
    norms, layers = ["encoder.summary_norm", "decoder.readout_norm"], {}
    for depth in range(config.layers):
        norms += [f"{side}.residuals.{depth}.norm" for side in ("encoder", "decoder")]
        inputs = above if depth else size * (1 + config.feed_summary)
        layers[f"decoder.layers.{depth}.rnn"] = (inputs, size)
        if config.separate_weights:
            layers[f"encoder.forwards.{depth}.rnn"] = (size, width)
        if config.bidirectional:
            layers[f"encoder.backwards.{depth}.rnn"] = (size, width)
    for name, (inputs, outputs) in layers.items():
        for part, columns in (("ih", inputs), ("hh", outputs)):
            shapes[f"{name}.weight_{part}_l0"] = (gates * outputs, columns)
            shapes[f"{name}.bias_{part}_l0"] = (gates * outputs,)
    shapes |= {f"{name}.{part}": (size,) for name in norms for part in ("weight", "bias")}
    for part in ("query", "key", "value") if config.attention else ():
        shapes[f"decoder.attention.{part}.weight"] = (size, size)
    return shapes

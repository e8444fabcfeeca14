"""A translation model as it is stored."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self
from urllib.parse import quote

import numpy as np

from nmt.config import ModelConfig, Settings, check_number, option
from nmt.corpus.lexicon import Lexicon
from nmt.output import write_file
from nmt.search.confidence import Calibration
from nmt.search.ranking import Ranking
from nmt.store import migrations
from nmt.store.folder import CARD, TOKENIZER, WEIGHTS, Arrays, Folder, read_subwords
from nmt.text import languages, tags
from nmt.text.conventions import Conventions
from nmt.text.directions import Direction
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
    """One direction of a model. If it is `one_of_several`, all share the subwords and weights.

    `counts` says how often each subword was a target in training. `tags` go before each source.
    A sentence of over `part_length` subwords is translated in parts, if validation chose so.
    """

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
    part_length: int | None = None
    tags: tuple[int, ...] = ()
    one_of_several: bool = False

    @property
    def direction(self) -> Direction:
        return Direction(self.source_lang, self.target_lang)

    def file(self, name: str) -> str:
        """The name of this direction's own file of that kind."""
        return _own_file(name, self.direction) if self.one_of_several else name

    def title(self, folder: object) -> str:
        """What messages call it."""
        return f"{folder} ({self.direction})" if self.one_of_several else str(folder)

    def write_findings(self, folder: Folder) -> None:
        """What validation may change, once the weights are final."""
        folder.write_json(self.file(_CONVENTIONS), self.conventions.as_dict())
        fitted = {"ranking": self.ranking and asdict(self.ranking), "parts": self.part_length}
        folder.write_json(self.file(_SEARCH), fitted | {"confidence": asdict(self.calibration)})

    def extended(self, subwords: Subwords) -> Self:
        """With more subwords after its own. Their vectors are random, and as long as the others."""
        more, table = len(subwords) - len(self.subwords), self.weights["embedding.weight"]
        rows = np.random.default_rng(0).normal(0, table.std(), (more, table.shape[1]))
        bias = self.weights["embedding.bias"]
        embedding = {
            "embedding.weight": np.vstack([table, rows.astype(np.float32)]),
            "embedding.bias": np.pad(bias, (0, more), "median"),
        }
        return replace(
            self,
            config=replace(self.config, vocabulary=len(subwords)),
            subwords=subwords,
            lexicon=Lexicon(*(np.pad(x, ((0, more), (0, 0))) for x in vars(self.lexicon).values())),
            counts=np.pad(self.counts, (0, more)),
            weights=self.weights | embedding,
        )


def _own_file(name: str, direction: Direction) -> str:
    """As in memory.es_gn.sqlite."""
    stem, _, ending = name.partition(".")
    label = "_".join(quote(languages.tag(code or ""), safe="") for code in direction)
    return f"{stem}.{label}.{ending}"


def write_all_but_weights(models: Sequence[TranslationModel], folder: Folder) -> None:
    first, cards = models[0], []
    write_file(folder.path / TOKENIZER, first.subwords.model)
    for model in models:
        listed = {"capital_nouns": model.known.capital_nouns}
        folder.write_json(
            model.file(_WORDS), listed | {"words": sorted(model.known.forms.values())}
        )
        model.write_findings(folder)
        folder.write_arrays(model.file(_SHORTLIST), vars(model.lexicon) | {"counts": model.counts})
        card = {"source_lang": model.source_lang, "target_lang": model.target_lang}
        cards.append(card | {"corpus": model.statistics.as_dict()})
    own: dict[str, Any] = {"directions": cards} if first.one_of_several else cards[0]
    folder.write_card("translation", own | {"model": first.config.as_dict()}, first.subwords.pieces)


def read_directions(folder: Folder) -> tuple[TranslationModel, ...]:
    """Everything is checked here, since compiled code will trust these shapes."""
    card = folder.card("translation")
    with folder.reading(CARD):
        config, listed = ModelConfig.of(card["model"]), {}
        shapes = weight_shapes(config)
        for own in card.get("directions") or [card]:
            codes = (own[key] and own[key].strip() for key in ("source_lang", "target_lang"))
            listed[Direction(*codes)] = CorpusStatistics.of(own["corpus"])
    subwords = read_subwords(folder)
    with folder.reading(WEIGHTS):
        weights = {k: np.asarray(v, np.float32) for k, v in folder.read_arrays(WEIGHTS).items()}
        if {name: weight.shape for name, weight in weights.items()} != shapes:
            raise ValueError(f"its shapes are not those that {CARD} describes")
        if not all(math.isfinite(weight.sum()) for weight in weights.values()):
            raise ValueError("some weights are not numbers")
    return tuple(
        TranslationModel(
            config,
            statistics,
            *direction,
            subwords,
            weights=weights,
            tags=tags.for_target(subwords, direction.target),
            one_of_several=len(listed) > 1,
            **_read_own(folder, card["format"], subwords, direction if len(listed) > 1 else None),
        )
        for direction, statistics in listed.items()
    )


def _read_own(
    folder: Folder, version: int, subwords: Subwords, direction: Direction | None
) -> dict[str, Any]:
    """The fields that each direction has its own files for."""
    shortlist, word_list, rules, search = (
        _own_file(name, direction) if direction else name
        for name in (_SHORTLIST, _WORDS, _CONVENTIONS, _SEARCH)
    )
    with folder.reading(shortlist):
        arrays = folder.read_arrays(shortlist)
        lexicon, counts = Lexicon(*(arrays[f.name] for f in fields(Lexicon))), arrays["counts"]
        rows, _ = lexicon.targets.shape
        if not (counts.shape == (rows,) == (len(subwords),) and lexicon.targets.dtype == "u2"):
            raise ValueError("it belongs to another vocabulary")
        if lexicon.targets.max() >= rows or lexicon.chances.shape != lexicon.targets.shape:
            raise ValueError("it names unknown subwords")
    with folder.reading(word_list):
        listed = folder.read_json(word_list)
        words, capital_nouns = list(map(str, listed["words"])), bool(listed["capital_nouns"])
    found: dict[str, Any] = {"lexicon": lexicon, "counts": counts}
    if version == 1:
        conventions = migrations.conventions_of_format_1(
            folder, subwords, words, capital_nouns, lexicon, counts
        )
    else:
        with folder.reading(rules):
            conventions = Conventions.of(folder.read_json(rules))
        with folder.reading(search):
            fitted = folder.read_json(search)
            found["calibration"] = Calibration(**fitted["confidence"])
            found["ranking"] = Ranking(**fitted["ranking"]) if fitted["ranking"] else None
            if fitted.get("parts") is not None:
                check_number("parts", fitted["parts"], int, 1)
                found["part_length"] = fitted["parts"]
    known = KnownWords(words, capital_nouns, conventions.source_casing)
    return found | {"known": known, "conventions": conventions}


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

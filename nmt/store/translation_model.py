"""A translation model: shared subwords and weights, plus a list of directions, even of one."""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self
from urllib.parse import quote

import numpy as np

from nmt.config import ModelConfig
from nmt.corpus.lexicon import Lexicon
from nmt.datatypes import Direction
from nmt.output import write_file
from nmt.pipeline.confidence import Calibration
from nmt.search.ranking import USUAL, Ranking
from nmt.settings import Settings, option
from nmt.store.folder import Folder
from nmt.store.raw_folder import (
    CARD,
    CONVENTIONS,
    SEARCH,
    SHORTLIST,
    TOKENIZER,
    WEIGHTS,
    WORDS,
    Arrays,
)
from nmt.store.weight_shapes import weight_shapes
from nmt.text import language_tags, languages
from nmt.text.conventions import Conventions
from nmt.text.known_words import KnownWords
from nmt.text.subwords import Subwords


@dataclass(frozen=True)
class CorpusStatistics(Settings):
    """What a direction's training corpus was like."""

    longest: int = option(100, "the most source subwords that the model is given at once", 1, 4096)
    length_ratio: float = option(1.0, "target subwords for each source subword", 0.001, 1000)
    tokenized: bool = option(False, "the text was tokenised already")


@dataclass(frozen=True, eq=False)
class DirectionProfile:
    """All that a model knows of one direction, apart from the weights that directions share.

    `counts` says how often each subword was a target in training. `tags` go before each source.
    The last three fields are fitted on validation data. Unless it `trusts_shortlist`, the compiled
    search scores the whole vocabulary wherever the model is uncertain.
    """

    direction: Direction
    statistics: CorpusStatistics
    known: KnownWords
    conventions: Conventions
    lexicon: Lexicon
    counts: np.ndarray
    tags: tuple[int, ...] = ()
    calibration: Calibration = field(default_factory=Calibration)
    ranking: Ranking = USUAL
    trusts_shortlist: bool = False

    def with_vocabulary_size(self, size: int) -> Self:
        """For a vocabulary that has more subwords after this one's, which were never seen."""
        more = size - len(self.counts)
        arrays = (np.pad(array, ((0, more), (0, 0))) for array in self.lexicon.arrays().values())
        return replace(self, lexicon=Lexicon(*arrays), counts=np.pad(self.counts, (0, more)))


@dataclass(frozen=True, eq=False)
class ModelDefinition:
    """All of a translation model but its weights: what is settled before training starts."""

    config: ModelConfig
    subwords: Subwords
    profiles: tuple[DirectionProfile, ...]

    @property
    def directions(self) -> list[Direction]:
        return [profile.direction for profile in self.profiles]

    def file_name(self, name: str, direction: Direction) -> str:
        """The name of a direction's own file of this kind."""
        return _file_name(name, direction, len(self.profiles))

    def title(self, folder: object, direction: Direction) -> str:
        """What messages and reports call one direction of the model in this folder."""
        return f"{folder} ({direction})" if len(self.profiles) > 1 else str(folder)

    def write(self, folder: Folder, model_id: str) -> None:
        write_file(folder.path / TOKENIZER, self.subwords.model)
        for profile in self.profiles:
            known, direction = profile.known, profile.direction
            words = {"capital_nouns": known.capital_nouns, "words": sorted(known.forms.values())}
            folder.write_json(self.file_name(WORDS, direction), words)
            shortlist = profile.lexicon.arrays() | {"counts": profile.counts}
            folder.write_arrays(self.file_name(SHORTLIST, direction), shortlist)
            self.write_fitted(profile, folder)
        cards = [
            {
                "source_lang": profile.direction.source,
                "target_lang": profile.direction.target,
                "corpus": profile.statistics.as_dict(),
            }
            for profile in self.profiles
        ]
        card: dict[str, Any] = {"directions": cards} if len(cards) > 1 else cards[0]
        card |= {"model": self.config.as_dict(), "id": model_id}
        folder.write_card("translation", card, self.subwords.pieces)

    def write_fitted(self, profile: DirectionProfile, folder: Folder) -> None:
        """Write the parts of a profile that validation may change once the weights are final."""
        direction = profile.direction
        folder.write_json(self.file_name(CONVENTIONS, direction), profile.conventions.as_dict())
        search = {"costs": asdict(profile.ranking), "calibration": asdict(profile.calibration)}
        trust = {"trusts_shortlist": profile.trusts_shortlist}
        folder.write_json(self.file_name(SEARCH, direction), search | trust)


@dataclass(frozen=True, eq=False)
class TranslationModel(ModelDefinition):
    weights: Arrays

    @classmethod
    def read(cls, folder: Folder) -> Self:
        """Read and check the whole model. Compiled code will trust the shapes of these arrays."""
        card = folder.card("translation")
        with folder.reading(CARD):
            config, statistics = ModelConfig.of(card["model"]), {}
            shapes = weight_shapes(config)
            for item in card.get("directions") or [card]:
                codes = (item[key] and item[key].strip() for key in ("source_lang", "target_lang"))
                statistics[Direction(*codes)] = CorpusStatistics.of(item["corpus"])
        subwords = folder.read_subwords()
        with folder.reading(WEIGHTS):
            weights = {k: np.asarray(v, np.float32) for k, v in folder.read_arrays(WEIGHTS).items()}
            if {name: weight.shape for name, weight in weights.items()} != shapes:
                raise ValueError(f"its shapes are not those that {CARD} describes")
            if not all(math.isfinite(weight.sum()) for weight in weights.values()):
                raise ValueError("some weights are not numbers")
        profiles = (_read_profile(folder, subwords, x, statistics) for x in statistics)
        return cls(config, subwords, tuple(profiles), weights)

    def weights_for_vocabulary(self, size: int) -> Arrays:
        """The weights, with random vectors of the usual length for subwords that were added."""
        table, bias = self.weights["embedding.weight"], self.weights["embedding.bias"]
        more = size - len(table)
        rows = np.random.default_rng(0).normal(0, table.std(), (more, table.shape[1]))
        return self.weights | {
            "embedding.weight": np.vstack([table, rows.astype(np.float32)]),
            "embedding.bias": np.pad(bias, (0, more), "median"),
        }


def _file_name(name: str, direction: Direction, count: int) -> str:
    """In a model with a `count` of several directions, it is labelled: memory.es_gn.sqlite."""
    if count == 1:
        return name
    stem, _, ending = name.partition(".")
    label = "_".join(quote(languages.tag(code or ""), safe="") for code in direction)
    return f"{stem}.{label}.{ending}"


def _read_profile(
    folder: Folder,
    subwords: Subwords,
    direction: Direction,
    statistics: dict[Direction, CorpusStatistics],
) -> DirectionProfile:
    shortlist_file, words_file, conventions_file, search_file = (
        _file_name(name, direction, len(statistics))
        for name in (SHORTLIST, WORDS, CONVENTIONS, SEARCH)
    )
    with folder.reading(shortlist_file):
        arrays = folder.read_arrays(shortlist_file)
        lexicon, counts = Lexicon(*(arrays[f.name] for f in fields(Lexicon))), arrays["counts"]
        rows, _ = lexicon.targets.shape
        if not (counts.shape == (rows,) == (len(subwords),) and lexicon.targets.dtype == "u2"):
            raise ValueError("it belongs to another vocabulary")
        if lexicon.targets.max() >= rows or lexicon.chances.shape != lexicon.targets.shape:
            raise ValueError("it names unknown subwords")
    with folder.reading(words_file):
        word_list = folder.read_json(words_file)
        words, capital_nouns = list(map(str, word_list["words"])), bool(word_list["capital_nouns"])
    with folder.reading(conventions_file):
        conventions = Conventions.of(folder.read_json(conventions_file))
    with folder.reading(search_file):
        search = folder.read_json(search_file)
        return DirectionProfile(
            direction,
            statistics[direction],
            KnownWords(words, capital_nouns, conventions.source_casing),
            conventions,
            lexicon,
            counts,
            tags=language_tags.for_target(subwords, direction.target),
            calibration=Calibration(**search["calibration"]),
            ranking=Ranking(**search["costs"]),
            trusts_shortlist=bool(search.get("trusts_shortlist")),
        )

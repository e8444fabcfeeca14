"""Settings. Each is declared once, and that gives its flag, its recipe key and its help text."""

import dataclasses
import difflib
import math
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from nmt.errors import ConfigError

Cell = Literal["lstm", "gru", "rnn"]
Precision = Literal["auto", "float32", "bfloat16", "int16", "int8"]
Kind = Literal["ngram", "window", "rnn"]
Units = Literal["words", "subwords", "chars"]
Smoothing = Literal["kneser-ney", "backoff", "stupid-backoff", "add-delta", "mle"]


def option(default: Any, help: str, low: float = 0, high: float = math.inf) -> Any:
    """Declare a setting. Numbers must lie in [low, high]. None means chosen from the data."""
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high})


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."


def check_number(name: str, value: Any, kind: type, low: float, high: float = math.inf) -> None:
    """Refuse a value that is not a finite number of this kind in [low, high]."""
    allowed = (int,) if kind is int else (int, float)
    if (
        isinstance(value, bool)
        or not isinstance(value, allowed)
        or not low <= value <= high
        or value == math.inf
    ):
        noun = "a whole number" if kind is int else "a number"
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ConfigError(f"{name} must be {noun} {span}, not {value!r}.")


class Settings:
    """Checks and conversions that all groups of settings share."""

    __dataclass_fields__: typing.ClassVar[dict[str, Any]]
    prefix: typing.ClassVar[str] = ""
    _given: frozenset[str]

    def __new__(cls, *values: Any, **named: Any) -> Self:
        """Note which settings were given, so that the others don't override a recipe's."""
        self = super().__new__(cls)
        positional = list(cls.kinds())[: len(values)]
        object.__setattr__(self, "_given", frozenset([*positional, *named]))
        return self

    @classmethod
    def kinds(cls) -> dict[str, Any]:
        """Each setting's type, or its tuple of choices."""
        kinds = {}
        for field in dataclasses.fields(cls):
            kind: Any = field.type
            if type(None) in typing.get_args(kind):
                kind = typing.get_args(kind)[0]
            kinds[field.name] = typing.get_args(kind) or kind
        return kinds

    @classmethod
    def flag(cls, name: str) -> str:
        return f"--{cls.prefix}{name.replace('_', '-')}"

    @classmethod
    def merged(cls, *layers: "Layer") -> dict[str, Any]:
        """The settings that these give; later layers override earlier ones."""
        values: dict[str, Any] = {}
        for layer in layers:
            given = layer.given() if isinstance(layer, Settings) else layer or {}
            if not isinstance(given, Mapping):
                raise ConfigError(f"Expected a table of {cls.flag('*')} settings, not {given!r}.")
            values |= {key.replace("-", "_"): value for key, value in given.items()}
        return values

    @classmethod
    def of(cls, *layers: "Layer") -> Self:
        values = cls.merged(*layers)
        for key in values.keys() - cls.kinds().keys():
            hint = suggestion(cls.flag(key), map(cls.flag, cls.kinds()))
            raise ConfigError(f"There is no setting {cls.flag(key)}. {hint}")
        return cls(**values)

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def given(self) -> dict[str, Any]:
        """The settings that were given, as opposed to left at their defaults."""
        return {name: value for name, value in self.as_dict().items() if name in self._given}

    def filled(self, **defaults: Any) -> Self:
        """A copy in which the settings that were left open take these values."""
        return self.of(self, {k: v for k, v in defaults.items() if getattr(self, k) is None})

    def __post_init__(self) -> None:
        for field, kind in zip(dataclasses.fields(self), self.kinds().values(), strict=True):
            value, flag = getattr(self, field.name), self.flag(field.name)
            if value is None and field.default is None:
                continue
            if isinstance(kind, tuple):
                if value not in kind:
                    raise ConfigError(f"{flag} cannot be {value!r}. {suggestion(str(value), kind)}")
            elif kind is bool:
                if not isinstance(value, bool):
                    raise ConfigError(f"{flag} must be true or false, not {value!r}.")
            else:
                check_number(flag, value, kind, field.metadata["low"], field.metadata["high"])


Layer = Mapping[str, Any] | Settings | None


@dataclass(frozen=True)
class ModelConfig(Settings):
    """The shape of a translation model."""

    prefix = "model."

    cell: Cell = option("lstm", "the recurrent cell")
    layers: int = option(2, "stacked layers in the encoder, and in the decoder", 1, 16)
    bidirectional: bool = option(True, "the encoder reads the source both ways")
    reverse_source: bool = option(True, "the source is read last word first")
    feed_summary: bool = option(True, "every decoder step sees the encoder's final state")
    separate_weights: bool = option(True, "encoder and decoder have their own recurrent weights")
    attention: bool = option(True, "the decoder looks back at every source position")
    heads: int = option(4, "attention heads", 1, 64)
    size: int | None = option(None, "width of embeddings and states", 2, 4096)
    vocabulary: int | None = option(None, "most subwords, shared by both languages", 1, 64000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size and self.bidirectional and self.size % 2:
            raise ConfigError("--model.size must be even, since two directions share it.")
        if self.size and self.attention and self.size % self.heads:
            raise ConfigError(f"--model.size must be a multiple of --model.heads ({self.heads}).")


@dataclass(frozen=True)
class NetworkConfig(Settings):
    """The shape of a neural language model."""

    prefix = "model."

    cell: Cell = option("lstm", "the recurrent cell of an RNN model")
    layers: int | None = option(None, "stacked layers", 1, 16)
    size: int | None = option(None, "width of embeddings and states", 2, 4096)
    vocabulary: int | None = option(None, "most words or subwords to keep", 1)


@dataclass(frozen=True)
class LanguageModelConfig(Settings):
    """What kind of language model to build."""

    kind: Kind | None = option(None, "counts, a fixed window or a recurrent network")
    units: Units | None = option(None, "what a token is: words, or subwords with --tokenizer")
    order: int = option(5, "n of an n-gram or window model: n - 1 tokens of context", 1, 64)
    smoothing: Smoothing = option("kneser-ney", "how an n-gram model treats unseen n-grams")
    delta: float = option(0.01, "the count that add-delta smoothing adds", 1e-9, 1e9)
    mode: Literal["stream", "sentences"] = option(
        "stream", "whether an RNN carries its state from line to line"
    )
    cache: int = option(0, "recent tokens that an RNN recalls when it scores a stream", 0, 20_000)
    cache_weight: float = option(0.15, "the cache's share of each probability", 0, 0.9)
    cache_sharpness: float = option(10.0, "how much the cache prefers similar states", 0, 100)


@dataclass(frozen=True)
class TrainingConfig(Settings):
    """How a neural model is trained."""

    prefix = "training."

    batch_tokens: int | None = option(None, "predicted tokens in a batch", 16, 1_000_000)
    accumulate: int = option(1, "batches whose gradients make one update", 1, 1024)
    optimizer: Literal["muon", "adamw"] = option("muon", "the optimiser for weight matrices")
    learning_rate: float | None = option(None, "the peak learning rate", 1e-9, 1)
    weight_decay: float | None = option(None, "decoupled weight decay", 0, 10)
    dropout: float | None = option(None, "a fixed dropout rate; else it grows by epoch", 0, 0.9)
    dropout_limit: float | None = option(None, "the rate at which dropout stops growing", 0, 0.9)
    label_smoothing: float | None = option(None, "probability spread over all tokens", 0, 0.9)
    softmax_sample: int | None = option(
        None, "about how many tokens each step's softmax runs over; 0 for all"
    )
    r_drop: float = option(0.0, "weight of agreement between two dropout passes", 0, 100)
    average: float = option(0.0, "closing share of the run whose weights are averaged", 0, 1)
    subword_dropout: float | None = option(
        None, "translation: chance of splitting a subword in two", 0, 0.9
    )
    both_directions: float | None = option(
        None, "translation: opening share of the run that also learns target to source", 0, 0.9
    )
    slot_rate: float = option(0.08, "translation: share of pairs that teach copying", 0, 1)
    max_length: int = option(200, "translation: most subwords on a side of a pair", 4, 2000)
    precision: Precision = option("auto", "the arithmetic of matrix products")
    kernels: bool = option(True, "use the compiled CPU kernels where there are any")
    checkpoint_seconds: float = option(60.0, "most time between checkpoints")
    check_alignment: bool = option(True, "translation: leave out pairs that seem no translations")
    share_spelling: bool | None = option(None, "tokens spelled alike learn from each other")


@dataclass(frozen=True)
class Budget(Settings):
    """How long to train, and from which seed."""

    minutes: float | None = option(None, "wall time, up to the saved model", 0.001)
    epochs: int | None = option(None, "passes over the training data", 1)
    seed: int = option(1, "the seed of every random choice", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.minutes is not None and self.epochs is not None:
            raise ConfigError("Give --minutes or --epochs, not both.")


@dataclass(frozen=True)
class Sampling(Settings):
    """How text is generated."""

    temperature: float = option(1.0, "below 1 is safer, above 1 bolder; 0 takes the likeliest")
    top_k: int | None = option(None, "sample from this many likeliest tokens", 1)
    top_p: float = option(1.0, "sample from the fewest tokens with this much probability", 1e-9, 1)
    max_tokens: int = option(1000, "stop a sentence that has not ended by then", 1, 1_000_000)

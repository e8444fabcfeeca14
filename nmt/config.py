"""Settings. Each is declared once here, which gives its flag, its recipe key and its help text."""

from dataclasses import dataclass
from typing import Literal

from nmt.errors import ConfigError
from nmt.settings import Settings, option

Cell = Literal["lstm", "gru", "rnn"]
Precision = Literal["auto", "float32", "bfloat16", "int16", "int8"]
Kind = Literal["ngram", "window", "rnn"]
Units = Literal["words", "subwords", "chars"]
Smoothing = Literal["kneser-ney", "backoff", "stupid-backoff", "add-delta", "mle"]


@dataclass(frozen=True)
class DataConfig(Settings):
    """How the corpus is read and used."""

    source_lang: str | None = option(
        None, "the source language, such as de", auto="as the files or the model say", metavar="L"
    )
    target_lang: str | None = option(
        None, "the target language, such as en", auto="as the files or the model say", metavar="L"
    )
    columns: tuple[str, ...] | None = option(
        None,
        "a table's source and target columns, by number or name",
        auto="by its header",
        metavar="COLUMN",
    )
    header: bool | None = option(None, "whether a table's first row is a header", auto="detected")
    separator: str | None = option(
        None, "what stands between a table's columns", auto="detected", metavar="CHAR"
    )
    encoding: str = option("utf-8", "of input files that have no byte-order mark", metavar="NAME")
    tokenized: bool | None = option(
        None,
        "the text is tokenised already, so translate and score it as it is",
        auto="off, or as the model of --init has it",
    )
    memory: bool = option(True, "keep the corpus beside the model, in DIR.corpus, as its memory")
    multilingual: bool = option(False, "train one model on corpora in several pairs of languages")
    both_ways: bool = option(
        False,
        "train a model that translates in both directions; compare --training.both-directions",
    )
    monolingual: tuple[str, ...] = option(
        (),
        "text in a target language, one sentence a line, to learn from by back-translation",
        metavar="FILE",
    )


@dataclass(frozen=True)
class ModelConfig(Settings):
    """The shape of a translation model."""

    prefix = "model."

    cell: Cell = option("lstm", "the recurrent cell")
    layers: int = option(2, "stacked layers in the encoder, and in the decoder", 1, 16)
    bidirectional: bool = option(True, "the encoder reads the source forwards and backwards")
    reverse_source: bool = option(True, "the source is read last word first")
    feed_summary: bool = option(True, "every decoder step sees the encoder's final state")
    separate_weights: bool = option(True, "encoder and decoder have their own recurrent weights")
    attention: bool = option(True, "the decoder looks back at every source position")
    heads: int = option(4, "attention heads", 1, 64)
    size: int | None = option(
        None,
        "width of embeddings and states",
        2,
        4096,
        auto="256; 384 over 300,000 pairs; 512 over 1.5 million; less for few --minutes",
    )
    vocabulary: int | None = option(
        None,
        "the most subwords, which both languages share",
        1,
        64000,
        auto="from the corpus's size, at most 16,000",
    )
    multi_step: bool = option(True, "with attention, each decoder layer attends, and not only one")
    copying: bool = option(True, "with attention, the decoder may copy a source token as it is")
    readout: Literal["linear", "tanh"] = option("linear", "the layer before the softmax")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size and self.bidirectional and self.size % 2:
            raise ConfigError("--model.size must be even, since two directions share it.")
        if self.size and self.attention and self.size % self.heads:
            raise ConfigError(f"--model.size must be a multiple of --model.heads ({self.heads}).")

    @property
    def attending_layers(self) -> int:
        """How many of the decoder's layers attend, from the first on."""
        return (self.layers if self.multi_step else 1) if self.attention else 0

    @property
    def has_pointer(self) -> bool:
        return self.attention and self.copying


@dataclass(frozen=True)
class NetworkConfig(Settings):
    """The shape of a neural language model."""

    prefix = "model."

    cell: Cell = option("lstm", "the recurrent cell of an RNN model")
    layers: int | None = option(None, "stacked layers", 1, 16, auto="2; 1 for a window model")
    size: int | None = option(
        None,
        "width of embeddings and states",
        2,
        4096,
        auto="256; 128 for a window model or under 100,000 tokens; 512 from 10 million",
    )
    vocabulary: int | None = option(
        None,
        "the most words or subwords to keep",
        1,
        auto="50,000 words, or all for n-grams; subwords from the text's size",
    )


@dataclass(frozen=True)
class LanguageModelConfig(Settings):
    """What kind of language model to build."""

    kind: Kind | None = option(
        None, "counts, a fixed window or a recurrent network", auto="the recipe's; else required"
    )
    units: Units | None = option(None, "what a token is", auto="words, or those of --tokenizer")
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

    batch_tokens: int | None = option(
        None,
        "target tokens in a batch",
        16,
        1_000_000,
        auto="1,536; 4,096 from 5 million tokens; fewer for a small corpus or few --minutes",
        auto_for_lm="2,048; fewer for a small text",
    )
    accumulate: int = option(1, "batches whose gradients make one update", 1, 1024)
    optimizer: Literal["muon", "adamw"] = option(
        "muon", "Muon, with RMSProp for the embedding; or AdamW for all"
    )
    learning_rate: float | None = option(
        None,
        "the peak learning rate",
        1e-9,
        1,
        auto="0.008; lower when --init fine-tunes",
        auto_for_lm="0.008",
    )
    weight_decay: float | None = option(
        None,
        "decoupled weight decay",
        0,
        10,
        auto="from the length of an epoch and of the run, between 0.02 and 0.3",
        auto_for_lm="0.1",
    )
    dropout: float | None = option(
        None, "a fixed dropout rate", 0, 0.9, auto="grows with each epoch, up to its limit"
    )
    dropout_limit: float | None = option(
        None, "the rate at which dropout stops growing", 0, 0.9, auto="0.15", auto_for_lm="0.25"
    )
    label_smoothing: float | None = option(
        None,
        "the share of each target's probability that is spread over all tokens",
        0,
        0.9,
        auto="0.1",
        auto_for_lm="0",
    )
    softmax_sample: int | None = option(
        None,
        "about how many tokens the training softmax runs over; 0 for all",
        auto="1,000; 0 for a vocabulary of up to 2,000",
        auto_for_lm="1,000; 0 for a vocabulary of up to 3,000",
    )
    r_drop: float = option(
        0.0, "R-Drop: the weight of agreement between two dropout passes", 0, 100
    )
    average: float = option(0.0, "the last share of the run, over which weights are averaged", 0, 1)
    subword_dropout: float | None = option(
        None,
        "the chance of splitting a source subword in two",
        0,
        0.9,
        auto="0",
        translation_only=True,
    )
    both_directions: float | None = option(
        None,
        "the first share of the run, in which half of the batches are reversed as a regulariser; "
        "unlike with --both-ways, the model still translates in one direction only",
        0,
        0.9,
        auto="0",
        translation_only=True,
    )
    slot_rate: float = option(
        0.08,
        "the share of pairs in which words are replaced by slots, to teach copying",
        0,
        1,
        translation_only=True,
    )
    max_length: int = option(
        200, "the most subwords on a side of a training pair", 4, 2000, translation_only=True
    )
    precision: Precision = option("auto", "the arithmetic of matrix products")
    kernels: bool = option(True, "use the compiled CPU kernels where there are any")
    checkpoint_seconds: float = option(60.0, "the most time between checkpoints")
    check_alignment: bool = option(
        True, "leave out pairs whose sides seem not to be translations", translation_only=True
    )
    share_spelling: bool | None = option(
        None,
        "tokens that are spelled alike learn from each other",
        auto="on if the text has under 100 tokens for each in the vocabulary",
    )
    join_rate: float | None = option(
        None,
        "the share of pairs that are shown joined end to end, to teach long input",
        0,
        1,
        auto="0.4; less over 100,000 pairs, down to 0.05",
        translation_only=True,
    )


@dataclass(frozen=True)
class Budget(Settings):
    """How long to train, and from which seed."""

    minutes: float | None = option(
        None, "wall time, up to the saved model", 0.001, auto="no limit: --epochs decides"
    )
    epochs: int | None = option(
        None,
        "passes over the training data",
        1,
        auto="from the corpus's size, between 2 and 40",
        auto_for_lm="from the text's size, between 1 and 30",
    )
    seed: int = option(1, "the seed of every random choice", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.minutes is not None and self.epochs is not None:
            raise ConfigError("Give --minutes or --epochs, not both.")


@dataclass(frozen=True)
class Sampling(Settings):
    """How text is generated."""

    temperature: float = option(1.0, "below 1 is safer, above 1 bolder; 0 takes the likeliest")
    top_k: int | None = option(None, "sample from this many likeliest tokens", 1, auto="all")
    top_p: float = option(1.0, "sample from the fewest tokens with this much probability", 1e-9, 1)
    max_tokens: int = option(1000, "stop a sentence that has not ended by then", 1, 1_000_000)

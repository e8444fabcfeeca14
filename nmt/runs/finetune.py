"""Fine-tuning with --init: rehearses old pairs against forgetting, and measures the loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from nmt.corpus.parallel_corpus import ParallelCorpus
from nmt.corpus.stored_text import sentence_key
from nmt.datatypes import Direction, Entry, Pair
from nmt.events import Listener, Note
from nmt.inference.engine import Engine
from nmt.inference.memory_access import DirectionMemory
from nmt.metrics.scores import FEWEST_RELIABLE, score_systems, tokenizer_for
from nmt.runs.request import TranslatorRequest
from nmt.store.raw_folder import OUTPUTS, RawFolder
from nmt.store.translation_model import DirectionProfile, TranslationModel
from nmt.text.directions import matching_directions
from nmt.text.symbols import normalize, tidy

# A few new pairs are repeated to make an epoch of about 500, so that even a short run learns them.
_EPOCH_OF_FEW, _MOST_COPIES = 500, 20
# Old pairs for each new one. A few new pairs are to be learned by heart and change nothing else.
# Many are to change the model's habits, so they must outnumber the old.
_OLD_FOR_EACH_OF_FEW, _OLD_FOR_EACH_OF_MANY = 2, 0.75
# The user is warned if chrF on the first model's validation set falls by more than this.
_TOLERATED_FALL = 0.5


@dataclass(frozen=True)
class FirstModel:
    """The direction of the --init model that has the new corpus's languages.

    `valid` is its validation set, without the sources that the new corpus has.
    """

    model: TranslationModel
    profile: DirectionProfile
    memory: DirectionMemory
    valid: list[Entry]

    @classmethod
    def of(
        cls, request: TranslatorRequest, direction: Direction, corpus: ParallelCorpus
    ) -> Self | None:
        """None if there is no --init, or if its languages are others."""
        model, files = request.init, request.init_memory
        if not (model and files and (matching := matching_directions(direction, model.directions))):
            return None
        index = model.directions.index(matching[0])
        profile, name = model.profiles[index], model.file_name(OUTPUTS["valid"], matching[0])
        folder = files.sibling.holding(name)
        valid = _entries(folder, name) if folder else []
        in_corpus = corpus.has_sources(entry.source for entry in valid)
        valid = [
            entry for entry, is_trained in zip(valid, in_corpus, strict=True) if not is_trained
        ]
        return cls(model, profile, DirectionMemory(files, index), valid)

    @property
    def can_validate(self) -> bool:
        """Can its set validate the new run? Only if there are old pairs to rehearse too."""
        return bool(self.valid and self.memory.sample(10, 0))


def _entries(folder: RawFolder, name: str) -> list[Entry]:
    with folder.reading(name) as file:
        return [
            Entry(str(record["source"]), str(record["reference"]), str(file), line)
            for line, record in enumerate(folder.read_records(name), 1)
        ]


@dataclass(frozen=True)
class Rehearsal:
    """An epoch of fine-tuning has so many `copies` of the new corpus, and the old `pairs` once."""

    copies: int = 1
    pairs: Sequence[Pair] = ()

    @classmethod
    def plan(
        cls, first: FirstModel, corpus: ParallelCorpus, scored: list[Entry], seed: int
    ) -> Self:
        """Sample old pairs. None has the source of a new pair, or of one that will be `scored`."""
        new = len(corpus.rows())
        copies = min(_MOST_COPIES, max(1, round(_EPOCH_OF_FEW / new)))
        share = _OLD_FOR_EACH_OF_FEW if copies > 1 else _OLD_FOR_EACH_OF_MANY
        old = first.memory.sample(round(share * copies * new), seed)
        scored_keys = {sentence_key(normalize(entry.source)) for entry in scored}
        replaced = corpus.has_sources((source for source, _ in old), held_out=True)
        pairs = [
            (tidy(source), tidy(target))
            for (source, target), is_replaced in zip(old, replaced, strict=True)
            if not is_replaced and sentence_key(normalize(source)) not in scored_keys
        ]
        return cls(copies, pairs) if pairs else cls()

    def __str__(self) -> str:
        beside = f", beside {self.copies} copies of the new ones" if self.copies > 1 else ""
        return f"Rehearsing {len(self.pairs):,} pairs from the first model's memory{beside}."

    def training_defaults(self) -> dict[str, float]:
        """Gentle settings. Large steps or strong decay lose more than rehearsal brings back."""
        return {"weight_decay": 0.02} | ({"learning_rate": 8e-4} if self.copies > 1 else {})


def measure_forgetting(
    tuned: Engine,
    request: TranslatorRequest,
    first: FirstModel,
    rehearsed: int,
    listener: Listener,
    translations: list[str] | None = None,
) -> dict[str, Any]:
    """Score both models on the first one's validation set, and tell the user.

    `translations` are the tuned model's translations of that set, if they have been made already.
    """
    if not (valid := first.valid):
        text = f"{request.init_path} has no other validation pairs to show what was forgotten."
        listener(Note(text, warning=True))
        return {"rehearsed": rehearsed}
    sources, references = [x.source for x in valid], [x.target for x in valid]
    original = Engine(replace(tuned.runtime, model=first.model), first.profile)
    outputs = [
        [translation.text for translation in original.translate_alone(sources)],
        translations or [translation.text for translation in tuned.translate_alone(sources)],
    ]
    tokenize = tokenizer_for(tuned.direction.target, references, request.tokenized)
    before, after = (score_systems([lines], [references], tokenize)[0] for lines in outputs)
    text = (
        f"On the first model's {len(valid):,} validation pairs: chrF {before.chrf:.2f} before and "
        f"{after.chrf:.2f} after, BLEU {before.bleu:.2f} before and {after.bleu:.2f} after."
    )
    listener(Note(f"{text} So few pairs are unreliable." if len(valid) < FEWEST_RELIABLE else text))
    if (fall := before.chrf - after.chrf) > _TOLERATED_FALL:
        cause = (
            "Fewer --epochs or a lower --training.learning-rate would keep more."
            if rehearsed
            else "The first model has no memory to rehearse. Add its corpus to --train."
        )
        way_out = f"{cause} For a few corrections, nmt learn is safer."
        text = f"The score on the old validation set fell by {fall:.1f} chrF. {way_out}"
        listener(Note(text, warning=True))
    return {
        "rehearsed": rehearsed,
        "pairs": len(valid),
        "before": {"bleu": before.bleu, "chrf": before.chrf},
        "after": {"bleu": after.bleu, "chrf": after.chrf},
    }

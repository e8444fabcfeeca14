"""What keeps `--init` safe: old pairs are rehearsed, and the old validation set is watched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from nmt.corpus.cleaning import ParallelCorpus, source_key
from nmt.events import Listener, Note
from nmt.formats.base import Entry, Pair
from nmt.inference.translator import Translator
from nmt.memory import keeping
from nmt.metrics.scores import HANDFUL, score_systems, tokenizer_for
from nmt.runs.reports import OUTPUTS
from nmt.runs.request import TrainRequest
from nmt.store.folder import MEMORY, Folder
from nmt.store.translation import TranslationModel
from nmt.text.directions import Direction, fitting
from nmt.text.symbols import normalize, tidy

# An epoch repeats a few new pairs, so that even a short run learns them.
_EXAMPLES, _MOST_COPIES = 500, 20
# A few pairs are to be learned by heart. More are to change the model's habits, so they outnumber.
_OLD_FOR_EACH_OF_FEW, _OLD_FOR_EACH_OF_MANY = 2, 0.75
_TOLERATED = 0.5  # chrF


@dataclass(frozen=True)
class Earlier:
    """What a run takes over from a model of the same languages, besides its weights.

    `model` is that direction of it, and `valid` its validation set, without the sources that the
    new corpus has.
    """

    model: TranslationModel
    memory: Path
    valid: list[Entry]

    @classmethod
    def of(cls, request: TrainRequest, direction: Direction, corpus: ParallelCorpus) -> Self | None:
        models, path = {model.direction: model for model in request.init}, request.init_path
        if path is None or not (alike := fitting(direction, list(models))):
            return None
        model = models[alike[0]]
        folder, name = Folder(path), model.file(OUTPUTS.format("valid"))
        with folder.reading(name) as file:
            valid = [
                Entry(str(record["source"]), str(record["reference"]), str(file), line)
                for line, record in enumerate(folder.read_records(name), 1)
            ]
        seen = corpus.has_sources(entry.source for entry in valid)
        valid = [entry for entry, is_new in zip(valid, seen, strict=True) if not is_new]
        return cls(model, path / model.file(MEMORY), valid)

    @property
    def can_validate(self) -> bool:
        return bool(self.valid and keeping.sample(self.memory, 10, 0))


@dataclass(frozen=True)
class Rehearsal:
    """An epoch has this many `copies` of the new corpus, and the old `pairs` once."""

    copies: int = 1
    pairs: Sequence[Pair] = ()

    @classmethod
    def plan(cls, earlier: Earlier, corpus: ParallelCorpus, scored: list[Entry], seed: int) -> Self:
        """No old pair contradicts a new one, or gives away one that is `scored`."""
        new = len(corpus.rows())
        copies = min(_MOST_COPIES, max(1, round(_EXAMPLES / new)))
        share = _OLD_FOR_EACH_OF_FEW if copies > 1 else _OLD_FOR_EACH_OF_MANY
        old = keeping.sample(earlier.memory, round(share * copies * new), seed)
        secret = {source_key(normalize(entry.source)) for entry in scored}
        replaced = corpus.has_sources((source for source, _ in old), held_out=True)
        pairs = [
            (tidy(source), tidy(target))
            for (source, target), is_replaced in zip(old, replaced, strict=True)
            if not is_replaced and source_key(normalize(source)) not in secret
        ]
        return cls(copies, pairs) if pairs else cls()

    def __str__(self) -> str:
        beside = f", beside {self.copies} copies of the new ones" if self.copies > 1 else ""
        return f"Rehearsing {len(self.pairs):,} pairs from the first model's memory{beside}."

    def defaults(self) -> dict[str, float]:
        """Large steps, or weights that fade, lose more of the old than a sample brings back."""
        if not self.pairs:
            return {}
        return {"weight_decay": 0.02} | ({"learning_rate": 8e-4} if self.copies > 1 else {})


def before_and_after(
    tuned: Translator,
    request: TrainRequest,
    earlier: Earlier,
    rehearsed: int,
    listener: Listener,
    translations: list[str] | None = None,
) -> dict[str, Any]:
    """Both models alone, on the first one's validation set, of which these are `translations`."""
    if not (valid := earlier.valid):
        text = f"{request.init_path} has no other validation pairs to show what was forgotten."
        listener(Note(text, warning=True))
        return {"rehearsed": rehearsed}
    sources, references = [x.source for x in valid], [x.target for x in valid]
    outputs = [
        replace(tuned, stored=earlier.model).translate(sources, memory=False),
        translations or tuned.translate(sources, memory=False),
    ]
    tokenize = "none" if request.tokenized else tokenizer_for(tuned.target_lang, references)
    before, after = (score_systems([lines], [references], tokenize)[0] for lines in outputs)
    text = (
        f"On the first model's {len(valid):,} validation pairs: chrF {before.chrf:.2f} before and "
        f"{after.chrf:.2f} after, BLEU {before.bleu:.2f} before and {after.bleu:.2f} after."
    )
    listener(Note(text + " So few pairs are unreliable." * (len(valid) < HANDFUL)))
    if (fall := before.chrf - after.chrf) > _TOLERATED:
        cause = (
            "Fewer --epochs or a lower --training.learning-rate would keep more."
            if rehearsed
            else "The first model has no memory to rehearse. Add its corpus to --train."
        )
        way_out = f"{cause} For a few corrections, nmt learn changes nothing else."
        text = f"The score on the old validation set fell by {fall:.1f} chrF. {way_out}"
        listener(Note(text, warning=True))
    scores = {"before": before, "after": after}
    return {"rehearsed": rehearsed, "pairs": len(valid)} | {
        when: {"bleu": own.bleu, "chrf": own.chrf} for when, own in scores.items()
    }

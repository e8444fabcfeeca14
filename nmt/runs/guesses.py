"""Validation is the safety net for the guesses about names and case."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.events import Listener, Note
from nmt.formats.base import Entry
from nmt.inference.translator import Translator
from nmt.metrics.scores import chrf
from nmt.text.conventions import GUESSES
from nmt.text.cutting import CutOptions
from nmt.text.segments import segments_in

_HARMFUL = 0.15  # chrF


def without_harmful_guesses(
    translator: Translator, valid: Sequence[Entry], listener: Listener
) -> Translator:
    """Try doing without each guess in turn. Only the lines that it touches are translated again."""
    sources, references = [x.source for x in valid], [x.target for x in valid]
    outputs = translator.translate(sources)
    for guess, title in GUESSES.items():
        stored = translator.stored
        if stored.statistics.tokenized or guess in stored.conventions.off:
            continue
        conventions = stored.conventions.without(guess)
        trial = replace(translator, stored=replace(stored, conventions=conventions))
        touched = [i for i, x in enumerate(sources) if _read(trial, x) != _read(translator, x)]
        changed = dict(zip(touched, trial.translate([sources[i] for i in touched]), strict=True))
        others = [changed.get(i, output) for i, output in enumerate(outputs)]
        if touched and (cost := chrf(others, references) - chrf(outputs, references)) > _HARMFUL:
            text = f"{title} is turned off, since it costs {cost:.1f} chrF on the validation set."
            listener(Note(text))
            translator, outputs = trial, others
    return translator


def _read(translator: Translator, text: str) -> list[list[int]]:
    """The tokens that the model is given for a text."""
    cut = translator.pipeline.segmenter.cut(text, CutOptions())
    return [segment.ids for segment in segments_in(cut.pieces)]

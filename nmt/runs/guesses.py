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
from nmt.text.translation import Translation

_HARMFUL = 0.15  # chrF


def without_harmful_guesses(
    translator: Translator, valid: Sequence[Entry], listener: Listener
) -> tuple[Translator, list[Translation]]:
    """Try doing without each guess in turn. Gives the result, and its translations of `valid`."""
    sources, references = [x.source for x in valid], [x.target for x in valid]
    outputs = _alone(translator, sources)
    for guess, title in GUESSES.items():
        stored = translator.stored
        if stored.statistics.tokenized or guess in stored.conventions.off:
            continue
        conventions = stored.conventions.without(guess)
        trial = replace(translator, stored=replace(stored, conventions=conventions))
        touched = [i for i, x in enumerate(sources) if _read(trial, x) != _read(translator, x)]
        if not touched:
            continue
        changed = dict(zip(touched, _alone(trial, [sources[i] for i in touched]), strict=True))
        others = [changed.get(i, output) for i, output in enumerate(outputs)]
        without, used = (chrf([x.text for x in own], references) for own in (others, outputs))
        if (cost := without - used) > _HARMFUL:
            text = f"{title} is turned off, since it costs {cost:.1f} chrF on the validation set."
            listener(Note(text))
            translator, outputs = trial, others
    return translator, outputs


def _alone(translator: Translator, texts: list[str]) -> list[Translation]:
    return [best for (best,) in translator.nbest(texts, 1, memory=False)]


def _read(translator: Translator, text: str) -> list[list[int]]:
    """The tokens that the model is given for a text."""
    cut = translator.pipeline.segmenter.cut(text, CutOptions())
    return [segment.ids for segment in segments_in(cut.pieces)]

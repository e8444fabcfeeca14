"""Tries the heuristics for names and capitals on validation data, and turns off those that harm."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.datatypes import Entry, Translation
from nmt.events import Listener, Note
from nmt.inference.engine import Engine
from nmt.metrics.scores import chrf
from nmt.text.blocks import SegmentOptions
from nmt.text.conventions import HEURISTICS
from nmt.text.segments import segments_in

# A heuristic is turned off if it costs more chrF than this. Less is within the noise.
_TOLERATED_COST = 0.15


def without_harmful_heuristics(
    engine: Engine, valid: Sequence[Entry], listener: Listener
) -> tuple[Engine, list[Translation]]:
    """Try doing without each heuristic in turn. Returns the best engine, and its translations."""
    sources, references = [x.source for x in valid], [x.target for x in valid]
    outputs = engine.translate_alone(sources)
    for heuristic, title in HEURISTICS.items():
        profile = engine.profile
        if profile.statistics.tokenized or heuristic in profile.conventions.off:
            continue
        conventions = profile.conventions.without(heuristic)
        trial = replace(engine, profile=replace(profile, conventions=conventions))
        rows = [i for i, x in enumerate(sources) if _input_ids(trial, x) != _input_ids(engine, x)]
        if not rows:
            continue
        changed = dict(zip(rows, trial.translate_alone(sources[i] for i in rows), strict=True))
        trial_outputs = [changed.get(i, output) for i, output in enumerate(outputs)]
        cost = _chrf(trial_outputs, references) - _chrf(outputs, references)
        if cost > _TOLERATED_COST:
            text = f"{title} is turned off, since it costs {cost:.1f} chrF on the validation set."
            listener(Note(text))
            engine, outputs = trial, trial_outputs
    return engine, outputs


def _chrf(outputs: list[Translation], references: list[str]) -> float:
    return chrf([output.text for output in outputs], references)


def _input_ids(engine: Engine, text: str) -> list[list[int]]:
    """The tokens that the model is given for a text."""
    segmented = engine.pipeline.segmenter.segment(text, SegmentOptions())
    return [segment.ids for segment in segments_in(segmented.pieces)]

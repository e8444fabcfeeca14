"""Fits a direction's confidence: at the end of training, or else when a folder is first used."""

import importlib.util
import math
from collections.abc import Sequence

from nmt.datatypes import Message, Pair, Translation
from nmt.inference.memory_access import DirectionMemory
from nmt.inference.runtime import Runtime, build_pipeline
from nmt.memory.lookup import MemoryLookup
from nmt.pipeline.confidence import FEWEST_PAIRS, Calibration
from nmt.store.translation_model import DirectionProfile
from nmt.text.blocks import SegmentOptions

# About so much source text is translated for a fit while the user waits: under a second's worth.
_MOST_CHARACTERS = 40_000


def calibrated(
    calibration: Calibration, outputs: Sequence[Translation], references: Sequence[str]
) -> Calibration:
    from nmt.metrics.scores import sentence_chrf  # sacrebleu is slow to import.

    return calibration.fitted(outputs, sentence_chrf([x.text for x in outputs], references))


def refitted(
    runtime: Runtime, profile: DirectionProfile, valid: Sequence[Pair], memory: DirectionMemory
) -> Calibration:
    """A fit to the validation pairs that a folder keeps, for the model alone, as in training.

    Sources that the corpus has don't count. An install for translating only has no chrF to fit to.
    """
    if len(valid) < FEWEST_PAIRS or not importlib.util.find_spec("sacrebleu"):
        return profile.calibration
    alone = Runtime(runtime.model, runtime.machine)
    search = alone.compiled_search(profile) or alone.reference_search(profile)
    size = sum(len(source) for source, _ in valid)
    step = min(math.ceil(size / _MOST_CHARACTERS), len(valid) // (4 * FEWEST_PAIRS)) or 1
    sources, references = zip(*valid[::step], strict=True)
    with memory.open() as stores:
        found = build_pipeline(runtime.model.subwords, profile, search).translate(
            list(map(Message, sources)),
            beam=5,
            nbest=1,
            options=SegmentOptions(profile.statistics.tokenized),
            memory=MemoryLookup(stores._replace(corrections=[]), None, document=False),
        )
    return calibrated(profile.calibration, [best for (best,) in found], references)

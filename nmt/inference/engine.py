"""An engine translates, scores and evaluates in one direction of a model."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.datatypes import Direction, Message, Pair, Translation
from nmt.fast import loader
from nmt.files import PathLike
from nmt.inference import evaluation, memory_access
from nmt.inference.calibration import refitted
from nmt.inference.decode_options import DecodeOptions, checked_lines
from nmt.inference.runtime import Runtime, build_pipeline, build_segmenter
from nmt.machine import available_threads, in_parallel, needing_memory, torch_threads
from nmt.memory import database
from nmt.memory.lookup import MemoryLookup
from nmt.metrics.perplexity import PairScore
from nmt.pipeline.stages import Pipeline
from nmt.search.rules import Search
from nmt.store.translation_model import DirectionProfile
from nmt.text.blocks import SegmentOptions
from nmt.text.format_strings import Syntax
from nmt.text.glossary import Glossary
from nmt.text.subwords import Subwords

if TYPE_CHECKING:
    from nmt.metrics.scores import Scores

# A glossary: the name of a file, a mapping of terms, or one that is compiled already.
Terms = PathLike | Mapping[str, str] | Glossary | None

_LINES_AT_ONCE, _LINES_PER_THREAD = 2048, 128
_USE_LESS = "Try a smaller --beam or --batch-tokens, or fewer --threads."


@dataclass(frozen=True, eq=False, repr=False)
class Engine:
    """It never changes, so threads can share it.

    `memory` is the path of the direction's memory, which need not exist. `results` are the
    direction's own, and `warnings` say why its output may be poor. If the profile's confidence has
    no fit, it gets one from the `valid` pairs when it is first needed.
    """

    runtime: Runtime
    profile: DirectionProfile
    memory: Path | None = None
    results: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    valid: Sequence[Pair] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone. The search and the pipeline are built again when needed."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def direction(self) -> Direction:
        return self.profile.direction

    @property
    def subwords(self) -> Subwords:
        return self.runtime.model.subwords

    @cached_property
    def _compiled_search(self) -> Search | None:
        return self.runtime.compiled_search(self.profile)

    @cached_property
    def search(self) -> Search:
        return self._compiled_search or self.runtime.reference_search(self.profile)

    @cached_property
    def pipeline(self) -> Pipeline:
        profile = self.profile
        if not profile.calibration.pairs:
            calibration = refitted(self.runtime, profile, self.valid, self.memory)
            profile = replace(profile, calibration=calibration)
        return build_pipeline(self.subwords, profile, self.search)

    @property
    def kernel_warning(self) -> str | None:
        """What to tell the user if the slow search is in use only for want of the kernels."""
        if self.runtime.wants_kernels and self._compiled_search is None:
            return f"This is slower without the kernels: {loader.failure('search')}."
        return None

    def decode(
        self, messages: Sequence[Message], options: DecodeOptions, document: bool = False
    ) -> list[list[Translation]]:
        """Each message's translations, best first. The messages must all have the same formats."""
        as_is = self.profile.statistics.tokenized if options.as_is is None else options.as_is
        syntax = Syntax(messages[0].formats if messages else ())
        segmenting = SegmentOptions(as_is, options.glossary, syntax, document, options.alignments)
        machine, compiled = self.runtime.machine, self._compiled_search is not None
        threads = machine.threads or available_threads()
        with (
            needing_memory(_USE_LESS),
            nullcontext() if compiled else torch_threads(machine.threads),
        ):
            work = partial(self._decode_block, self.pipeline, options, segmenting)
            if compiled and len(messages) >= threads * _LINES_PER_THREAD // 2:
                # One thread segments and checks its lines while another is in the kernels.
                return in_parallel(
                    work, messages, lambda x: len(x.text), threads, _LINES_PER_THREAD
                )
            starts = range(0, len(messages), _LINES_AT_ONCE)
            return [x for at in starts for x in work(messages[at : at + _LINES_AT_ONCE])]

    def _decode_block(
        self,
        pipeline: Pipeline,
        options: DecodeOptions,
        segmenting: SegmentOptions,
        messages: Sequence[Message],
    ) -> list[list[Translation]]:
        """The memory is opened anew, so a correction is used as soon as any process has made it."""
        with database.reading(self.memory if options.memory else None) as connection:
            lookup = None
            if connection:
                texts = [message.text for message in messages]
                lookup = MemoryLookup(connection, texts, options.glossary, segmenting.document)
            beam = max(options.beam, options.nbest)
            return pipeline.translate(messages, beam, options.nbest, segmenting, lookup)

    def decode_lines(self, lines: Iterable[str], options: DecodeOptions) -> list[list[Translation]]:
        return self.decode(list(map(Message, checked_lines(lines))), options)

    def translate_alone(self, lines: Iterable[str]) -> list[Translation]:
        """The model's best translation of each line, without the memory."""
        return [best for (best,) in self.decode_lines(lines, DecodeOptions(memory=False))]

    def glossary(self, terms: Terms, encoding: str = "utf-8") -> Glossary | None:
        return read_glossary(terms, self.direction, encoding)

    def score_pairs(
        self, sources: Iterable[str], targets: Iterable[str], as_is: bool | None = None
    ) -> list[PairScore]:
        """How likely each target is given its source, under the main model."""
        segmenter = build_segmenter(self.subwords, self.profile)
        sides = checked_lines(sources), checked_lines(targets)
        encoded = evaluation.EncodedPairs.of(segmenter, self.profile, *sides, as_is)
        with needing_memory("Give shorter lines."), torch_threads(self.runtime.machine.threads):
            return encoded.scores(self.runtime.network)

    def evaluate(
        self,
        sources: Sequence[str],
        references: Sequence[Sequence[str]],
        options: DecodeOptions = DecodeOptions(memory=False),
        translations: Sequence[str] | None = None,
        tokenize: str | None = None,
    ) -> "Scores":
        """Scores against one or more sets of references. `translations` spares decoding again."""
        pair_scores = self.score_pairs(sources, references[0], options.as_is)
        if translations is None:
            translations = [best.text for best, *_ in self.decode_lines(sources, options)]
        systems = {"model": checked_lines(translations), "copy": list(sources)}
        if nearest := memory_access.nearest_targets(self.memory, sources):
            systems["nearest"] = nearest
        return evaluation.measure(self.profile, systems, references, pair_scores, tokenize)


def read_glossary(terms: Terms, direction: Direction, encoding: str) -> Glossary | None:
    if terms is None or isinstance(terms, Glossary):
        return terms
    if isinstance(terms, Mapping):
        return Glossary(terms)
    from nmt.corpus.sources import read_terms

    return Glossary(read_terms(terms, direction, encoding), [Path(terms)])

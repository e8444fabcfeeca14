"""An engine translates, scores and evaluates in one direction of a model."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt.datatypes import Direction, Message, Pair, Translation
from nmt.fast import loader
from nmt.fast.compiled_search import CompiledSearch
from nmt.files import PathLike
from nmt.inference import evaluation
from nmt.inference.calibration import refitted
from nmt.inference.decode_options import DecodeOptions, checked_lines
from nmt.inference.memory_access import GLANCE, SEARCH, DirectionMemory
from nmt.inference.runtime import ReferenceReader, Runtime, build_pipeline, build_segmenter
from nmt.machine import in_parallel, needing_memory, torch_threads
from nmt.memory import guide_making
from nmt.memory.guide_making import PairReader
from nmt.memory.guiding import GuideCache
from nmt.memory.lookup import MemoryLookup
from nmt.memory.nearest import Effort, NearestFinder
from nmt.memory.store import Stores
from nmt.metrics.perplexity import PairScore
from nmt.pipeline.stages import Pipeline, as_translation
from nmt.search.guides import STATE_WIDTH
from nmt.search.rules import Reader, Search
from nmt.store.translation_model import DirectionProfile
from nmt.text.blocks import SegmentOptions
from nmt.text.format_strings import Syntax
from nmt.text.glossary import Glossary
from nmt.text.subwords import Subwords

if TYPE_CHECKING:
    from nmt.alignment.documents import AlignOptions
    from nmt.metrics.scores import Scores

# A glossary: the name of a file, a mapping of terms, or one that is compiled already.
Terms = PathLike | Mapping[str, str] | Glossary | None

_LINES_AT_ONCE, _LINES_PER_THREAD = 2048, 128
_USE_LESS = "Try a smaller --beam or --batch-tokens, or fewer --threads."


@dataclass(frozen=True, eq=False, repr=False)
class Engine:
    """It never changes, so threads can share it.

    `results` are the direction's own, and `warnings` say why its output may be poor. If the
    profile's confidence has no fit, it gets one from the `valid` pairs when it is first needed.
    """

    runtime: Runtime
    profile: DirectionProfile
    memory: DirectionMemory = DirectionMemory()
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
    def _compiled_search(self) -> CompiledSearch | None:
        return self.runtime.compiled_search(self.profile)

    @cached_property
    def search(self) -> Search:
        return self._compiled_search or self.runtime.reference_search(self.profile)

    def _reader(self) -> Reader:
        return self._compiled_search or ReferenceReader(self.runtime.network)

    @cached_property
    def pipeline(self) -> Pipeline:
        profile = self.profile
        if not profile.calibration.pairs:
            calibration = refitted(self.runtime, profile, self.valid, self.memory)
            profile = replace(profile, calibration=calibration)
        return build_pipeline(self.subwords, profile, self.search, self._reader)

    @cached_property
    def pair_reader(self) -> PairReader:
        profile, readout = self.profile, self.runtime.model.weights["decoder.readout.weight"]
        weights = f"{guide_making.VERSION}:{zlib.crc32(readout.tobytes()):08x}"
        segmenter, as_is = build_segmenter(self.subwords, profile), profile.statistics.tokenized
        return PairReader(segmenter, profile.lexicon, profile.tags, as_is, weights, self._reader)

    @cached_property
    def _guides(self) -> GuideCache:
        return GuideCache(self.pair_reader, min(STATE_WIDTH, self.runtime.model.config.size or 0))

    @cached_property
    def _nearest(self) -> NearestFinder:
        return NearestFinder()

    def with_memory(self, memory: DirectionMemory) -> "Engine":
        """This engine with another memory. It shares the search and the pipeline."""
        other = replace(self, memory=memory)
        vars(other).update(
            {x: getattr(self, x) for x in ("_compiled_search", "search", "pipeline")}
        )
        return other

    @contextmanager
    def computing(self) -> Iterator[None]:
        """The context for any use of the model."""
        compiled, threads = self._compiled_search is not None, self.runtime.machine.threads
        with needing_memory(_USE_LESS), nullcontext() if compiled else torch_threads(threads):
            yield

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
        threads = self.runtime.machine.cores
        with self.computing():
            work = partial(self._decode_block, self.pipeline, options, segmenting)
            is_many = len(messages) >= threads * _LINES_PER_THREAD // 2
            if self._compiled_search and is_many and not self.memory.on_trial:
                with self._lookup(options, document):  # Or each thread would index the guides.
                    pass
                # One thread segments and checks its lines while another is in the kernels.
                return in_parallel(
                    work, messages, lambda x: len(x.text), threads, _LINES_PER_THREAD
                )
            starts = range(0, len(messages), _LINES_AT_ONCE)
            return [x for at in starts for x in work(messages[at : at + _LINES_AT_ONCE])]

    @contextmanager
    def _lookup(self, options: DecodeOptions, document: bool) -> Iterator[MemoryLookup | None]:
        with self.memory.open(options.memory) as stores:
            stores = stores if options.corrections else stores._replace(corrections=[])
            if not stores.all:
                yield None
                return
            guidance = self._guides.guidance(stores.corrections) if stores.corrections else None
            yield MemoryLookup(stores, options.glossary, document, guidance, self.pair_reader)

    def _add_nearest(
        self,
        stores: Stores,
        messages: Sequence[Message],
        results: list[list[Translation]],
        document: bool,
    ) -> None:
        """Lines may come one at a time, so only a document's are worth a search."""
        rows: dict[Effort, list[int]] = {GLANCE: [], SEARCH: []}
        for row, (best, *_) in enumerate(results):
            if best.origin != "memory" and best.text.strip():
                rows[SEARCH if document and best.low_confidence else GLANCE].append(row)
        for effort, own_rows in rows.items():
            matches = self._nearest.find(stores, [messages[row].text for row in own_rows], effort)
            for row, match in zip(own_rows, matches, strict=True):
                if match:
                    results[row][0] = replace(results[row][0], nearest=match)

    def approved(self, texts: Sequence[str], glossary: Glossary | None) -> dict[str, Translation]:
        """The translations of those texts that the memory has whole, with their line breaks."""
        options = DecodeOptions(glossary=glossary, memory=bool(texts))
        with self.computing(), self._lookup(options, document=True) as lookup:
            if lookup is None:
                return {}
            found = {text: x for text in texts if (x := lookup.find_whole(Message(text)))}
            return {text: as_translation(x, lookup) for text, x in found.items()}

    def _decode_block(
        self,
        pipeline: Pipeline,
        options: DecodeOptions,
        segmenting: SegmentOptions,
        messages: Sequence[Message],
    ) -> list[list[Translation]]:
        with self._lookup(options, segmenting.document) as lookup:
            beam = max(options.beam, options.nbest)
            results = pipeline.translate(messages, beam, options.nbest, segmenting, lookup)
            if lookup and options.nearest:
                self._add_nearest(lookup.stores, messages, results, segmenting.document)
            return results

    def decode_lines(self, lines: Iterable[str], options: DecodeOptions) -> list[list[Translation]]:
        return self.decode(list(map(Message, checked_lines(lines))), options)

    def translate_alone(self, lines: Iterable[str]) -> list[Translation]:
        """The model's best translation of each line, without the memory."""
        return [best for (best,) in self.decode_lines(lines, DecodeOptions(memory=False))]

    def glossary(self, terms: Terms, encoding: str = "utf-8") -> Glossary | None:
        return read_glossary(terms, self.direction, encoding)

    def aligning(self, options: "AlignOptions") -> "AlignOptions":
        """The options, with all that this model knows of documents in its direction."""
        from nmt.alignment.aligner import ModelLexicon
        from nmt.alignment.words import Table

        lexicon, direction = self.profile.lexicon, options.direction.filled_from(self.direction)
        model = ModelLexicon(self.subwords, Table(lexicon.targets, lexicon.chances))
        return replace(options, direction=direction, model=model, known=self.profile.known)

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
        static: Sequence[str] | None = None,
    ) -> "Scores":
        """Scores against one or more sets of references. `translations` spares decoding again.

        If those were made while learning, the ones without are the baseline `static`.
        """
        pair_scores = self.score_pairs(sources, references[0], options.as_is)
        if translations is None:
            translations = [best.text for best, *_ in self.decode_lines(sources, options)]
        systems = {"model": checked_lines(translations)} | (
            {"static": list(static)} if static else {}
        )
        systems["copy"] = list(sources)
        if nearest := self.memory.nearest_targets(sources):
            systems["nearest"] = nearest
        scores = evaluation.measure(self.profile, systems, references, pair_scores, tokenize)
        if seen := self.memory.count_trained_on(zip(sources, references[0], strict=True)):
            text = f"The model was trained on {seen:,} of these {len(sources):,} pairs"
            scores = replace(scores, note=f"{scores.note or ''} {text}, which flatters it.".strip())
        if options.glossary is None:
            return scores
        terms, missing = options.glossary.count_uses(sources, systems["model"])
        return replace(scores, terms=terms, terms_used=1 - missing / terms if terms else None)


def read_glossary(terms: Terms, direction: Direction, encoding: str) -> Glossary | None:
    if terms is None or isinstance(terms, Glossary):
        return terms and terms.for_direction(direction)
    if isinstance(terms, Mapping):
        return Glossary(terms.items(), direction)
    from nmt.corpus.glossary_files import read_terms

    pairs, declared = read_terms(terms, direction, encoding)
    return Glossary(pairs, direction.filled_from(declared), [Path(terms)])

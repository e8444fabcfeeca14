"""`nmt.Translator`: a trained model, ready to translate and to be measured."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from nmt.config import check_number
from nmt.errors import DataError
from nmt.files import PathLike
from nmt.formats.base import Choices, Message
from nmt.inference import evaluation, loading, remembering, searches
from nmt.inference.options import DecodeOptions, checked_lines
from nmt.machine import (
    Machine,
    available_threads,
    in_parallel,
    needing_memory,
    needing_packages,
    torch_threads,
)
from nmt.memory.keeping import Learned
from nmt.output import refuse_overwrite
from nmt.search.beam import BeamSearch
from nmt.search.pipeline import Pipeline
from nmt.search.rules import Search
from nmt.search.scorers import Scorer, WeightedSum
from nmt.store.translation import TranslationModel
from nmt.text import directions
from nmt.text.cutting import CutOptions
from nmt.text.directions import Direction
from nmt.text.glossary import Glossary
from nmt.text.syntax import Syntax
from nmt.text.translation import Translation

if TYPE_CHECKING:
    from nmt.corpus.sources import Corpus
    from nmt.inference.language_model import LanguageModel
    from nmt.metrics.scores import References, Scores
    from nmt.models.scoring import TranslationNetwork

Terms = PathLike | Mapping[str, str] | Glossary | None

_LINES_AT_ONCE, _LINES_PER_TASK = 2048, 128
_USE_LESS = "Try a smaller --beam or --batch-tokens, or fewer --threads."


@dataclass(frozen=True, eq=False, repr=False)
class Translator:
    """Use `load`. A translator never changes, so threads can share it, and it can be pickled.

    `results` holds what training measured, if it finished. `warnings` says what is doubtful about
    the model, and `files` are those that it was read from. `memory` is where its memory is, or
    would be. That file is read anew in each call.

    A model with several `directions` has a translator for each, its `branches`. Each call then
    takes `source_lang` and `target_lang`, as far as they are needed to choose one.
    """

    stored: TranslationModel
    machine: Machine = Machine()
    exact: bool = False
    batch_tokens: int = 1024
    ensemble: tuple["Translator", ...] = ()
    lm: "LanguageModel | None" = None
    lm_weight: float = 0.1
    results: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    memory: Path | None = None
    branches: tuple["Translator", ...] = ()

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        device: str = "auto",
        threads: int | None = None,
        exact: bool = False,
        batch_tokens: int = 1024,
        ensemble: Sequence[PathLike] = (),
        lm: PathLike | None = None,
        lm_weight: float = 0.1,
    ) -> Self:
        """Open a model folder.

        `exact` searches the whole vocabulary in float32.
        `ensemble` names further models, and `lm` a language model, with the same subwords.
        """
        check_number("--batch-tokens", batch_tokens, int, 1)
        others = [ensemble] if isinstance(ensemble, str | os.PathLike) else list(ensemble)
        settings = {"exact": exact, "batch_tokens": batch_tokens, "lm_weight": lm_weight}
        return loading.load(cls, path, Machine(device, threads), others, lm, settings)

    def __getstate__(self) -> dict[str, Any]:
        """What is derived from the fields, such as the compiled search, is made again."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @property
    def each(self) -> dict[Direction, "Translator"]:
        return {own.stored.direction: own for own in self.branches or (self,)}

    @property
    def directions(self) -> list[tuple[str | None, str | None]]:
        """The (source, target) languages that it translates."""
        return [(source, target) for source, target in self.each]

    @property
    def source_lang(self) -> str | None:
        """None if it is not known, or if there are several."""
        return directions.common(list(self.each)).source

    @property
    def target_lang(self) -> str | None:
        return directions.common(list(self.each)).target

    def towards(self, source_lang: str | None, target_lang: str | None) -> "Translator":
        """The translator of the one direction that fits."""
        return self.each[directions.chosen(Direction(source_lang, target_lang), list(self.each))]

    def choices(self, given: Choices) -> Choices:
        """With the model's languages. One that it is known not to have on that side is refused."""
        left = directions.narrowed(given.direction, list(self.each))
        return given.towards(given.direction.filled_from(directions.common(left)))

    @cached_property
    def network(self) -> "TranslationNetwork":
        """The model in torch."""
        from nmt.fast.arithmetic import pick_device
        from nmt.models.scoring import TranslationNetwork

        device = pick_device(self.machine.device)
        return TranslationNetwork.of(self.stored.config, self.stored.weights, device)

    @property
    def _wants_kernels(self) -> bool:
        return not self.exact and self.machine.device in ("auto", "cpu")

    @cached_property
    def _compiled(self) -> Search | None:
        if not self._wants_kernels:
            return None
        others, lm = [x.stored for x in self.ensemble], self.lm.stored if self.lm else None
        threads = self.machine.threads
        return searches.compiled_search(self.stored, threads, others, lm, self.lm_weight)

    @property
    def lacks_kernels(self) -> bool:
        """Is it on the slow search only because the fast one could not be built?"""
        return self._wants_kernels and self._compiled is None

    @cached_property
    def pipeline(self) -> Pipeline:
        return searches.pipeline(self.stored, self._compiled or self._plain_search())

    def _plain_search(self) -> Search:
        networks = [translator.network for translator in (self, *self.ensemble)]
        members: list[tuple[Scorer, float]] = [(x, 1 / len(networks)) for x in networks]
        members += [(self.lm.predictor.scorer, self.lm_weight)] if self.lm else []
        scorer = WeightedSum(members) if len(members) > 1 else self.network
        return BeamSearch(scorer, searches.rules(self.stored), self.batch_tokens)

    def glossary(self, terms: Terms, encoding: str = "utf-8") -> Glossary | None:
        """Terms from a table or a mapping, compiled for use in many calls."""
        if terms is None or isinstance(terms, Glossary):
            return terms
        if isinstance(terms, Mapping):
            return Glossary(terms)
        from nmt.corpus.sources import read_terms

        return Glossary(
            read_terms(terms, self.source_lang, self.target_lang, encoding), [Path(terms)]
        )

    def decode(
        self, messages: Sequence[Message], options: DecodeOptions, document: bool = False
    ) -> list[list[Translation]]:
        """What every way of translating comes down to. The messages must have one syntax."""
        as_is = self.stored.statistics.tokenized if options.as_is is None else options.as_is
        syntax = messages[0].syntax if messages else Syntax()
        cutting = CutOptions(as_is, options.glossary, syntax, document)
        settings = (max(options.beam, options.nbest), options.nbest, cutting)
        memory, found = self.memory if options.memory else None, []
        threads = self.machine.threads or available_threads()
        with (
            needing_memory(_USE_LESS),
            nullcontext() if self._compiled else torch_threads(self.machine.threads),
        ):
            pipeline = self.pipeline

            def work(block: Sequence[Message]) -> list[list[Translation]]:
                return remembering.translate(memory, pipeline, block, *settings)

            if self._compiled and len(messages) >= threads * _LINES_PER_TASK // 2:
                # One thread cuts and checks its lines while another is in the kernels.
                return in_parallel(work, messages, lambda x: len(x.text), threads, _LINES_PER_TASK)
            for at in range(0, len(messages), _LINES_AT_ONCE):
                found += work(messages[at : at + _LINES_AT_ONCE])
        return found

    def nbest(
        self,
        lines: Iterable[str],
        count: int = 5,
        beam: int = 5,
        *,
        glossary: Terms = None,
        as_is: bool | None = None,
        memory: bool = True,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> list[list[Translation]]:
        """For each line, up to `count` different translations, best first.

        Each has its `text`, `score`, `origin` and `confidence`.
        """
        own = self.towards(source_lang, target_lang)
        options = DecodeOptions(beam, count, as_is, own.glossary(glossary), memory)
        return own.decode(list(map(Message, checked_lines(lines))), options)

    @overload
    def translate(  # type: ignore[overload-overlap]
        self,
        text: str,
        beam: int = ...,
        *,
        glossary: Terms = ...,
        as_is: bool | None = ...,
        memory: bool = ...,
        source_lang: str | None = ...,
        target_lang: str | None = ...,
    ) -> str: ...

    @overload
    def translate(
        self,
        text: Iterable[str],
        beam: int = ...,
        *,
        glossary: Terms = ...,
        as_is: bool | None = ...,
        memory: bool = ...,
        source_lang: str | None = ...,
        target_lang: str | None = ...,
    ) -> list[str]: ...

    def translate(
        self,
        text: str | Iterable[str],
        beam: int = 5,
        *,
        glossary: Terms = None,
        as_is: bool | None = None,
        memory: bool = True,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> str | list[str]:
        """One line for each line given. Without `memory`, they are the model's alone.

        With `as_is`, each is taken as one ready sentence: it is not split or recased, and its
        numbers and names go through the model like other words.
        """
        own = self.towards(source_lang, target_lang)
        found = own.nbest(text, 1, beam, glossary=glossary, as_is=as_is, memory=memory)
        return found[0][0].text if isinstance(text, str) else [best.text for best, *_ in found]

    @needing_packages()
    def learn(
        self,
        corpus: "Corpus",
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
        columns: Sequence[str | int] | None = None,
        header: bool | None = None,
        separator: str | None = None,
        encoding: str = "utf-8",
    ) -> Learned:
        """Add approved translations, such as (source, target) pairs, to the folder's memory.

        They are on disk when this returns. An empty translation takes a correction back.
        """
        from nmt.corpus.sources import CorpusSpec, read_for

        choices = Choices(source_lang, target_lang, columns, header, separator)
        spec = CorpusSpec.of(corpus) or CorpusSpec()
        known = directions.narrowed(choices.direction, list(self.each))
        readings = read_for(known, spec, choices, encoding, "train")
        parts = [(self.towards(*reading.direction).memory, reading) for reading in readings]
        return remembering.learn(parts, str(spec))

    def export_memory(
        self,
        output: PathLike,
        *,
        learned: bool = False,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> int:
        """Write the memory, or just what was `learned`, as TMX or TSV. Gives how many pairs."""
        refuse_overwrite(output, self.files)
        own = self.towards(source_lang, target_lang)
        choices = own.choices(Choices(source_lang, target_lang))
        return remembering.export(own.memory, output, learned, choices)

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> list[float]:
        """The natural log-probability of each target given its source, under the first model."""
        stored = self.towards(source_lang, target_lang).stored
        given = evaluation.encode(checked_lines(sources), stored.subwords, stored.tags)
        wanted = evaluation.encode(checked_lines(targets), stored.subwords)
        if len(given) != len(wanted):
            raise DataError(f"There are {len(given)} sources and {len(wanted)} targets.")
        with needing_memory("Give shorter lines."), torch_threads(self.machine.threads):
            return self.network.log_probs(given, wanted).tolist() if len(given) else []

    @needing_packages()
    def evaluate(
        self,
        sources: Iterable[str],
        references: "References",
        beam: int = 5,
        *,
        as_is: bool | None = None,
        tokenize: str | None = None,
        translations: Sequence[str] | None = None,
        with_memory: bool = False,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> "Scores":
        """BLEU, chrF and perplexity: of the model alone, unless `with_memory`.

        `references` is one translation of all sources, or a list of such; perplexity is that of
        the first. `translations` spares translating again.
        """
        from nmt.metrics.scores import reference_sets

        own = self.towards(source_lang, target_lang)
        lines, sets = checked_lines(sources), reference_sets(references)
        log_prob = sum(own.score(lines, sets[0]))
        if translations is None:
            translations = own.translate(lines, beam, as_is=as_is, memory=with_memory)
        systems = {"model": checked_lines(translations), "copy": lines}
        if nearest := remembering.nearest_targets(own.memory, lines):
            systems["nearest"] = nearest
        return evaluation.measure(own.stored, systems, sets, log_prob, tokenize)

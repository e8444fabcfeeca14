"""`nmt.Translator`: a trained model, ready to translate and to be measured."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from nmt.config import check_number
from nmt.errors import ConfigError, DataError, ModelError
from nmt.files import PathLike
from nmt.inference import evaluation, health, searches
from nmt.inference.options import DecodeOptions, checked_lines
from nmt.machine import Machine, needing_memory, torch_threads
from nmt.search.beam import BeamSearch
from nmt.search.pipeline import Pipeline, Translation
from nmt.search.rules import Search
from nmt.search.scorers import Scorer, WeightedSum
from nmt.store.folder import RESULTS, Folder
from nmt.store.translation import TranslationModel
from nmt.text import languages
from nmt.text.cutting import CutOptions
from nmt.text.glossary import Glossary
from nmt.text.syntax import Syntax

if TYPE_CHECKING:
    from nmt.inference.language_model import LanguageModel
    from nmt.metrics.scores import References, Scores
    from nmt.models.scoring import TranslationNetwork

Terms = PathLike | Mapping[str, str] | Glossary | None

_LINES_AT_ONCE = 2048
_USE_LESS = "Try a smaller --beam or --batch-tokens, or fewer --threads."


@dataclass(frozen=True, eq=False, repr=False)
class Translator:
    """Use `load`. A translator never changes, so threads can share it, and it can be pickled.

    `results` holds what training measured, if it finished. `warnings` says what is doubtful about
    the model, and `files` are those that it was read from.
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

        `exact` searches the whole vocabulary in float32, as ensembles and fusion always do.
        `ensemble` names further models, and `lm` a language model, with the same subwords.
        """
        machine, folder = Machine(device, threads), Folder(path)
        check_number("--batch-tokens", batch_tokens, int, 1)
        stored, results = TranslationModel.read(folder), folder.results()
        others = [ensemble] if isinstance(ensemble, str | os.PathLike) else ensemble
        members = tuple(_member(other, path, stored, machine) for other in others)
        fused = None if lm is None else _fused(lm, lm_weight, path, stored, machine)
        with folder.reading(RESULTS):
            warnings = health.unfinished(folder) + health.unlearned(path, results, stored.counts)
        files = folder.files()
        for part in filter(None, (*members, fused)):
            warnings += part.warnings
            files += part.files
        return cls(
            stored,
            machine,
            exact=exact or bool(members or fused),
            batch_tokens=batch_tokens,
            ensemble=members,
            lm=fused,
            lm_weight=lm_weight,
            results=results,
            warnings=tuple(warnings),
            files=tuple(files),
        )

    def __getstate__(self) -> dict[str, Any]:
        """What is derived from the fields, such as the compiled search, is made again."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @property
    def source_lang(self) -> str | None:
        return self.stored.source_lang

    @property
    def target_lang(self) -> str | None:
        return self.stored.target_lang

    def check_languages(self, source: str | None, target: str | None) -> None:
        """Refuse a language that the model is known not to have on that side."""
        sides = (("source", source, self.source_lang), ("target", target, self.target_lang))
        for side, wanted, own in sides:
            if wanted and own and not languages.matching(wanted, [own]):
                raise ConfigError(
                    f"--{side}-lang is {wanted}, but this model translates "
                    f"{self.source_lang or '?'} into {self.target_lang or '?'}. Use another model."
                )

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
        threads = self.machine.threads
        return searches.compiled_search(self.stored, threads) if self._wants_kernels else None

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
        self, lines: Iterable[str], options: DecodeOptions, syntax: Syntax | None = None
    ) -> list[list[Translation]]:
        """What every way of translating comes down to. A document's texts have a `syntax`."""
        texts, found = checked_lines(lines), []
        as_is = self.stored.statistics.tokenized if options.as_is is None else options.as_is
        cutting = CutOptions(as_is, options.glossary, syntax or Syntax(), document=bool(syntax))
        settings = (max(options.beam, options.nbest), options.nbest, cutting)
        with (
            needing_memory(_USE_LESS),
            nullcontext() if self._compiled else torch_threads(self.machine.threads),
        ):
            pipeline = self.pipeline
            for at in range(0, len(texts), _LINES_AT_ONCE):
                found += pipeline.run(texts[at : at + _LINES_AT_ONCE], *settings)
        return found

    def nbest(
        self,
        lines: Iterable[str],
        count: int = 5,
        beam: int = 5,
        *,
        glossary: Terms = None,
        as_is: bool | None = None,
    ) -> list[list[Translation]]:
        """For each line, up to `count` different translations with their scores, best first."""
        return self.decode(lines, DecodeOptions(beam, count, as_is, self.glossary(glossary)))

    @overload
    def translate(  # type: ignore[overload-overlap]
        self, text: str, beam: int = ..., *, glossary: Terms = ..., as_is: bool | None = ...
    ) -> str: ...

    @overload
    def translate(
        self,
        text: Iterable[str],
        beam: int = ...,
        *,
        glossary: Terms = ...,
        as_is: bool | None = ...,
    ) -> list[str]: ...

    def translate(
        self,
        text: str | Iterable[str],
        beam: int = 5,
        *,
        glossary: Terms = None,
        as_is: bool | None = None,
    ) -> str | list[str]:
        """One line for each line given.

        With `as_is`, each is taken as one ready sentence: it is not split or recased, and its
        numbers and names go through the model like other words.
        """
        found = self.nbest(text, 1, beam, glossary=glossary, as_is=as_is)
        return found[0][0].text if isinstance(text, str) else [best.text for best, *_ in found]

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[float]:
        """The natural log-probability of each target given its source, under the first model."""
        subwords = self.stored.subwords
        given, wanted = (evaluation.encode(checked_lines(x), subwords) for x in (sources, targets))
        if len(given) != len(wanted):
            raise DataError(f"There are {len(given)} sources and {len(wanted)} targets.")
        with needing_memory("Give shorter lines."), torch_threads(self.machine.threads):
            return self.network.log_probs(given, wanted).tolist() if len(given) else []

    def evaluate(
        self,
        sources: Iterable[str],
        references: "References",
        beam: int = 5,
        *,
        as_is: bool | None = None,
        tokenize: str | None = None,
        translations: Sequence[str] | None = None,
    ) -> "Scores":
        """BLEU, chrF and perplexity.

        `references` is one translation of all sources, or a list of such; perplexity is that of
        the first. `translations` spares translating again.
        """
        from nmt.metrics.scores import reference_sets

        lines, sets = checked_lines(sources), reference_sets(references)
        log_prob = sum(self.score(lines, sets[0]))
        given = self.translate(lines, beam, as_is=as_is) if translations is None else translations
        return evaluation.measure(self.stored, checked_lines(given), sets, log_prob, tokenize)


def _member(path: PathLike, main: PathLike, first: TranslationModel, at: Machine) -> Translator:
    member = Translator.load(path, device=at.device, threads=at.threads)
    if member.stored.subwords != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}, so they cannot be an ensemble. "
            "Train both on the same corpus with the same --model.vocabulary."
        )
    ours, theirs = first.target_lang, member.target_lang
    if ours and theirs and not languages.matching(ours, [theirs]):
        raise ModelError(f"{path} translates into {theirs}, and {main} into {ours}.")
    return member


def _fused(
    path: PathLike, weight: float, main: PathLike, first: TranslationModel, at: Machine
) -> "LanguageModel":
    from nmt.inference.language_model import LanguageModel

    check_number("--lm-weight", weight, float, 0, 100)
    model = LanguageModel.load(path, device=at.device, threads=at.threads)
    if model.stored.vocabulary != first.subwords:
        raise ModelError(
            f"{path} has another vocabulary than {main}. "
            f"Train it with: nmt lm train --tokenizer {main} ..."
        )
    return model

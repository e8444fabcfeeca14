"""`nmt.Translator`: a trained model, ready to translate and to be measured."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from nmt.api.runs import check_threads, checked_lines
from nmt.config import check_number
from nmt.corpus.store import Sentences
from nmt.errors import DataError, ModelError
from nmt.fast import decoder
from nmt.files import PathLike
from nmt.search.beam import BeamSearch
from nmt.search.pipeline import Pipeline, Translation
from nmt.search.rules import Search
from nmt.search.scorers import Scorer, WeightedSum
from nmt.store.folder import Folder
from nmt.store.run import RESULTS
from nmt.store.translation import TranslationModel
from nmt.text.spans import Glossary
from nmt.text.symbols import normalize

if TYPE_CHECKING:
    from nmt.metrics.scores import Scores
    from nmt.models.scoring import TranslationNetwork

Terms = PathLike | Mapping[str, str] | Glossary | None

MAX_BEAM = 200
MAX_SCORED_TOKENS = 5000
_LINES_AT_ONCE = 2048


class Translator:
    """Use `load`. `results` holds what training measured, if it finished."""

    def __init__(
        self,
        stored: TranslationModel,
        *,
        device: str = "auto",
        threads: int | None = None,
        exact: bool = False,
        batch_tokens: int = 1024,
    ) -> None:
        check_threads(threads)
        check_number("--batch-tokens", batch_tokens, int, 1)
        self.source_lang, self.target_lang = stored.source_lang, stored.target_lang
        self.results: dict[str, Any] = {}
        self._stored, self._device, self._threads = stored, device, threads
        self._compiled = not exact and device in ("auto", "cpu")
        self._lacks_kernels = False
        self._batch_tokens = batch_tokens
        self._members: list[Translator] = []
        self._fused: list[tuple[Scorer, float]] = []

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
        folder = Folder(path)
        options: dict[str, Any] = {
            "device": device,
            "threads": threads,
            "batch_tokens": batch_tokens,
        }
        self = cls(TranslationModel.read(folder), exact=exact or bool(ensemble or lm), **options)
        self.results = folder.read_json(RESULTS) if folder.has(RESULTS) else {}
        for other in [ensemble] if isinstance(ensemble, str | Path) else ensemble:
            self._members.append(member := cls.load(other, **options))
            if member._stored.subwords != self._stored.subwords:
                raise ModelError(
                    f"{other} has another vocabulary than {path}, so they cannot be an ensemble. "
                    "Train both on the same corpus with the same --model.vocabulary."
                )
            if None not in (a := self.target_lang, b := member.target_lang) and a != b:
                raise ModelError(f"{other} translates into {b}, and {path} into {a}.")
        if lm is not None:
            from nmt.api.language_model import LanguageModel

            check_number("--lm-weight", lm_weight, float, 0, 100)
            fused = LanguageModel.load(lm, device=device, threads=threads)
            if fused._stored.vocabulary != self._stored.subwords:
                raise ModelError(
                    f"{lm} has another vocabulary than {path}. "
                    f"Train it with: nmt lm train --tokenizer {path} ..."
                )
            self._fused = [(fused._predictor, lm_weight)]
        return self

    @cached_property
    def _network(self) -> "TranslationNetwork":
        from nmt.fast.arithmetic import pick_device
        from nmt.models.scoring import TranslationNetwork

        stored = self._stored
        return TranslationNetwork.of(stored.config, stored.weights, pick_device(self._device))

    @cached_property
    def _pipeline(self) -> Pipeline:
        search: Search
        if self._compiled and (kernels := decoder.library()):
            search = self._stored.compiled(kernels, self._threads)
        else:
            self._lacks_kernels, self._compiled = self._compiled, False
            networks = [translator._network for translator in (self, *self._members)]
            members: list[tuple[Scorer, float]] = [(x, 1 / len(networks)) for x in networks]
            scorer = (
                WeightedSum(members + self._fused) if members[1:] or self._fused else networks[0]
            )
            search = BeamSearch(scorer, self._stored.rules(), self._batch_tokens)
        return Pipeline(self._stored.segmenter(), search)

    def _torch_threads(self) -> AbstractContextManager[None]:
        from nmt.fast.arithmetic import using_threads

        return using_threads(self._threads)

    def glossary(self, terms: Terms, encoding: str = "utf-8") -> Glossary | None:
        """Terms from a table or a mapping, compiled for use in many calls."""
        if terms is None or isinstance(terms, Glossary):
            return terms
        if isinstance(terms, Mapping):
            return Glossary(terms)
        from nmt.corpus.sources import read_terms

        return Glossary(read_terms(terms, self.source_lang, self.target_lang, encoding))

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
        check_number("--beam", beam, int, 1, MAX_BEAM)
        check_number("--nbest", count, int, 1, MAX_BEAM)
        as_is = self._stored.statistics.tokenized if as_is is None else as_is
        pipeline, terms, lines = self._pipeline, self.glossary(glossary), checked_lines(lines)
        with nullcontext() if self._compiled else self._torch_threads():
            return [
                found
                for block in _blocks(lines)
                for found in pipeline.run(block, max(beam, count), count, as_is, terms)
            ]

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

    def _encode(self, lines: Iterable[str]) -> Sentences:
        texts = [normalize(line) for line in checked_lines(lines)]
        sentences = Sentences.of(self._stored.subwords.encode_all(texts))
        if len(texts) and sentences.lengths.max() > MAX_SCORED_TOKENS:
            raise DataError(
                f"Line {sentences.lengths.argmax() + 1} has more subwords than the "
                f"{MAX_SCORED_TOKENS:,} that can be scored. Put each sentence on its own line."
            )
        return sentences

    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[float]:
        """The natural log-probability of each target given its source, under the first model."""
        encoded = self._encode(sources), self._encode(targets)
        if len(encoded[0]) != len(encoded[1]):
            raise DataError(f"There are {len(encoded[0])} sources and {len(encoded[1])} targets.")
        with self._torch_threads():
            return self._network.log_probs(*encoded).tolist() if len(encoded[0]) else []

    def evaluate(
        self,
        sources: Sequence[str],
        references: Sequence[str] | Sequence[Sequence[str]],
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
        from nmt.api.scoring import as_reference_sets, score
        from nmt.metrics.perplexity import Likelihood
        from nmt.metrics.scores import tokenizer_for

        sources, sets = checked_lines(sources), as_reference_sets(references)
        log_prob = sum(self.score(sources, sets[0]))
        if translations is None:
            translations = self.translate(sources, beam, as_is=as_is)
        tokenize = tokenize or ("none" if self._stored.statistics.tokenized else None)
        scores = score(translations, sets, target_lang=self.target_lang, tokenize=tokenize)
        tokens = self._encode(sets[0]).lengths.sum() + len(sources)
        spaced = (
            self._stored.statistics.tokenized or tokenizer_for(self.target_lang, sets[0]) == "13a"
        )
        likelihood: Any = Likelihood.of(log_prob, tokens, map(normalize, sets[0]), spaced).as_dict()
        return replace(scores, **likelihood)


def _blocks(lines: list[str]) -> Iterator[list[str]]:
    return (lines[at : at + _LINES_AT_ONCE] for at in range(0, len(lines), _LINES_AT_ONCE))

"""`nmt.Translator`: a trained model. Each call picks a direction, and hands over to its engine."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from nmt.datatypes import Direction, Translation
from nmt.errors import ConfigError
from nmt.events import Listener, ignore
from nmt.files import PathLike
from nmt.formats.base import ReadOptions
from nmt.inference import loading
from nmt.inference.decode_options import DecodeOptions, checked_lines
from nmt.inference.engine import Engine, Terms, read_glossary
from nmt.machine import Machine, needing_packages
from nmt.metrics.perplexity import PairScore
from nmt.output import refuse_overwrite
from nmt.settings import check_number
from nmt.text.directions import choose_direction, common_languages
from nmt.text.glossary import Glossary

if TYPE_CHECKING:
    from nmt.corpus.sources import Corpus
    from nmt.inference.learning import Learned
    from nmt.metrics.scores import References, Scores


@dataclass(frozen=True, eq=False, repr=False)
class Translator:
    """Get one from `Translator.load` or `nmt.train`. Threads can share it, and it can be pickled.

    `results` holds what training measured, if it finished, and `notes` say if its corpus is not
    beside it. If the model has several `directions`, each call takes `source_lang` and
    `target_lang`, as far as they are needed to choose one.
    """

    engines: tuple[Engine, ...]
    results: dict[str, Any] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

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

        `exact` searches the whole vocabulary in float32. `ensemble` names further models, and `lm`
        a language model, whose scores are added in. They must have the same subwords.
        """
        check_number("--batch-tokens", batch_tokens, int, 1)
        members = [ensemble] if isinstance(ensemble, str | os.PathLike) else list(ensemble)
        machine = Machine(device, threads)
        return cls(*loading.load(path, machine, exact, batch_tokens, members, lm, lm_weight))

    @property
    def directions(self) -> list[Direction]:
        """The (source, target) languages that it translates."""
        return [engine.direction for engine in self.engines]

    @property
    def source_lang(self) -> str | None:
        """The source language. None if it is not known, or if there are several."""
        return common_languages(self.directions).source

    @property
    def target_lang(self) -> str | None:
        """The target language. None if it is not known, or if there are several."""
        return common_languages(self.directions).target

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why its output may be poor: its training was unfinished, or diverged."""
        return tuple(dict.fromkeys(text for engine in self.engines for text in engine.warnings))

    def engine(self, source_lang: str | None = None, target_lang: str | None = None) -> Engine:
        """The engine of the one direction that matches these languages."""
        direction = choose_direction(Direction(source_lang, target_lang), self.directions)
        return self.engines[self.directions.index(direction)]

    def glossary(self, terms: Terms, encoding: str = "utf-8") -> Glossary | None:
        """Terms from a table or a mapping, compiled for use in many calls."""
        return read_glossary(terms, common_languages(self.directions), encoding)

    def nbest(
        self,
        lines: Iterable[str],
        count: int = 5,
        beam: int = 5,
        *,
        glossary: Terms = None,
        as_is: bool | None = None,
        memory: bool = True,
        alignments: bool = False,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> list[list[Translation]]:
        """For each line, up to `count` different translations, best first.

        Each has its `text`, `score`, `origin` and `confidence`, and with `alignments` its
        `alignment`: pairs of (source word, target word), counted from 0 at white space. The best
        one has the `nearest` approved pair, if it is not approved itself and one is like it.
        """
        engine = self.engine(source_lang, target_lang)
        options = DecodeOptions(beam, count, as_is, engine.glossary(glossary), memory, alignments)
        return engine.decode_lines(lines, replace(options, nearest=True))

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
        """Translate a line, or each of some lines. With `memory=False`, the model works alone.

        With `as_is`, each line is taken as one ready sentence: it is not split or recased, and its
        numbers and names go through the model like other words.
        """
        engine = self.engine(source_lang, target_lang)
        options = DecodeOptions(beam, 1, as_is, engine.glossary(glossary), memory)
        texts = [best.text for best, *_ in engine.decode_lines(text, options)]
        return texts[0] if isinstance(text, str) else texts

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
        forget: bool = False,
        approve_all: bool = False,
        listener: Listener = ignore,
    ) -> "Learned":
        """Store corrections, such as (source, target) pairs. They are on disk when this returns.

        An empty translation is passed over. Unless `approve_all`, so are our own drafts among an
        app's strings or in a document, and pairs that we aligned and nobody reviewed. With
        `forget`, the corrections of the corpus's sources are taken back.
        """
        from nmt.corpus.sources import CorpusSpec
        from nmt.inference import learning

        options = ReadOptions(
            source_lang, target_lang, columns, header, separator, listener=listener
        )
        spec = CorpusSpec.of(corpus) or CorpusSpec()
        if forget:
            return learning.forget(self.engines, spec, options, encoding)
        return learning.learn(self.engines, spec, options, encoding, approve_all)

    def export_memory(
        self,
        output: PathLike,
        *,
        learned: bool = False,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> int:
        """Write the memory, or just what was `learned`, as TMX or TSV. Returns how many pairs."""
        refuse_overwrite(output, self.files)
        engine = self.engine(source_lang, target_lang)
        direction = Direction(source_lang, target_lang).filled_from(engine.direction)
        return engine.memory.export(output, learned, direction)

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        as_is: bool | None = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> list[float]:
        """The natural log-probability of each target given its source, under the first model.

        The text is treated as in translating, so markup and what is copied cost next to nothing.
        """
        scores = self.engine(source_lang, target_lang).score_pairs(sources, targets, as_is)
        return [score.log_prob for score in scores]

    @overload
    def evaluate(
        self,
        sources: Iterable[str],
        references: "References",
        *,
        per_line: Literal[True],
        as_is: bool | None = ...,
        source_lang: str | None = ...,
        target_lang: str | None = ...,
    ) -> list[PairScore]: ...

    @overload
    def evaluate(
        self,
        sources: Iterable[str],
        references: "References",
        beam: int = ...,
        *,
        as_is: bool | None = ...,
        tokenize: str | None = ...,
        translations: Sequence[str] | None = ...,
        with_memory: bool = ...,
        replay: bool = ...,
        glossary: Terms = ...,
        source_lang: str | None = ...,
        target_lang: str | None = ...,
    ) -> "Scores": ...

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
        per_line: bool = False,
        replay: bool = False,
        glossary: Terms = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> "Scores | list[PairScore]":
        """BLEU, chrF and perplexity: of the model alone, unless `with_memory`.

        `references` is one translation of all the sources, or a list of such. Perplexity is that
        of the first. Giving the model's `translations` spares translating again. With `per_line`,
        nothing is translated, and the result has each pair's `log_prob` and `perplexity`.
        With `replay`, each ten references are corrections for the lines after them, though none is
        stored. With a `glossary`, the result has the share of its terms that were used.
        """
        from nmt.inference import replay as replaying
        from nmt.metrics.scores import reference_sets

        engine = self.engine(source_lang, target_lang)
        options = DecodeOptions(beam, 1, as_is, engine.glossary(glossary), with_memory)
        lines, sets = checked_lines(sources), reference_sets(references)
        if replay and (per_line or translations is not None):
            raise ConfigError("A replay makes its own translations. Leave out the other option.")
        if replay:
            return replaying.evaluate(engine, lines, sets, options, tokenize)
        if per_line:
            return engine.score_pairs(lines, sets[0], as_is)
        return engine.evaluate(lines, sets, options, translations, tokenize)

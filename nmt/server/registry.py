"""The registry of what a server offers: every direction of its models, each with its glossary."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt.datatypes import Direction
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike
from nmt.formats.base import ReadOptions
from nmt.formats.readers import FORMATS, document_reader
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.files.content import declared_languages
from nmt.inference.language_detection import Detector
from nmt.inference.translator import Translator
from nmt.server.served_direction import ServedDirection
from nmt.text import directions, languages

ENDINGS = [ending for _, endings in FORMATS.values() for ending in endings.split()]

_UNNAMED = Direction("source", "target")
_CLEARLY = 0.99  # From this chance on, a text is taken to be in a language.


class Registry:
    def __init__(
        self,
        paths: Iterable[PathLike],
        glossary: PathLike | None,
        threads: int | None,
        listener: Listener,
    ) -> None:
        served: dict[Direction, ServedDirection] = {}
        for path in paths:
            for entry in _load_directions(path, threads, listener):
                direction = Direction(entry.source, entry.target)
                if served.setdefault(direction, entry) is not entry:
                    raise ConfigError(
                        f"{served[direction].name} and {path} both translate {direction}, and a "
                        "request could not say which it wants. Serve each on a --port of its own."
                    )
        self.served = _with_glossary(served, glossary, listener) if glossary else served
        self.languages = list(dict.fromkeys(code for x in self.served for code in map(str, x)))
        self._detector = Detector({direction: x.engine for direction, x in self.served.items()})

    def describe_language(self, code: str) -> dict[str, Any]:
        targets = [x.target for x in self.served.values() if x.source == code]
        return {"code": code, "name": languages.name(code), "targets": targets}

    def right_to_left(self) -> list[str]:
        return [code for code in self.languages if languages.is_right_to_left(code)]

    def matching(self, source: str | None, target: str) -> list[ServedDirection]:
        """The one direction for these languages. With no source, all those into that target."""
        wanted, known = Direction(source, target), list(self.served)
        found = [wanted] if wanted in self.served else directions.matching_directions(wanted, known)
        if not found or (source and len(found) > 1):
            raise ConfigError(
                f"{source or 'auto'} into {target} is not offered. This server translates "
                f"{directions.describe_directions(known)}."
            )
        return [self.served[direction] for direction in found]

    def choose(
        self, served: Sequence[ServedDirection], text: str
    ) -> tuple[ServedDirection | None, str, float]:
        """The direction for a text, its language and the chance of that.

        There is none if the text is clearly in a language that none of them translates.
        """
        ranked, by_source = self.detect(text), {entry.source: entry for entry in served}
        if ranked[0][0] not in by_source and ranked[0][1] >= _CLEARLY:
            return None, *ranked[0]
        language, chance = next(x for x in ranked if x[0] in by_source)
        return by_source[language], language, chance

    def for_file(
        self, served: Sequence[ServedDirection], file: Input, options: ReadOptions
    ) -> ServedDirection:
        """The direction from the language that a file declares, or else seems to be in."""
        options, reader = replace(options, target_lang=served[0].target), document_reader(file)
        declared = declared_languages(file, options).source
        if matches := languages.best_matches(declared, [entry.source for entry in served]):
            return served[matches[0]]
        texts = (x.text for x in reader(file, options).segments()) if reader else file.lines()
        entry, language, _ = self.choose(served, " ".join(itertools.islice(texts, 50)))
        if entry is None:
            name = languages.name(language)
            raise DataError(f"{file} seems to be in {name}. Name its language, or another target.")
        return entry

    def detect(self, text: str) -> list[tuple[str, float]]:
        """All known languages with their chances, likeliest first."""
        return self._detector.detect(text, self.languages)


def _load_directions(
    path: PathLike, threads: int | None, listener: Listener
) -> list[ServedDirection]:
    """Open a model. Each direction translates once, so that the first request finds it ready."""
    served, translator = [], Translator.load(path, threads=threads)
    for note in translator.notes:
        listener(Note(note))
    for engine in translator.engines:
        source, target = map(str, engine.direction.filled_from(_UNNAMED))
        warnings = list(engine.warnings)
        if not all(engine.direction):
            warnings.append(
                f"{path} doesn't know its languages, so they are called {source} and {target}. To "
                "name them, set source_lang and target_lang in its model.json."
            )
        if engine.kernel_warning:
            warnings.append(engine.kernel_warning)
        for warning in warnings:
            listener(Note(warning, warning=True))
        engine.decode_lines(["A b. C d."], DecodeOptions())
        served.append(
            ServedDirection(source, target, Path(path).resolve().name, translator, engine)
        )
    return served


def _with_glossary(
    served: dict[Direction, ServedDirection], path: PathLike, listener: Listener
) -> dict[Direction, ServedDirection]:
    """Give the glossary to each direction whose languages it names."""
    from nmt.corpus.sources import CorpusSpec, read_corpus

    if len(served) > 1:
        with suppress(DataError):  # Such as a table of three languages, which names them all.
            if not all(read_corpus(CorpusSpec((str(path),)), ReadOptions(), "utf-8").direction):
                raise ConfigError(
                    f"{path} doesn't name its languages, and several are served. Give it a header "
                    "with their codes."
                )
    found, errors = dict(served), {}
    for direction, entry in served.items():
        try:
            found[direction] = replace(entry, glossary=entry.engine.glossary(path))
        except DataError as error:
            errors[direction] = error
    if len(errors) == len(served):
        raise next(iter(errors.values()))
    for direction, cause in errors.items():
        listener(Note(f"{direction} has no glossary: {cause}", warning=True))
    return found

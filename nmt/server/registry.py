"""The registry of what a server offers: every direction of its models, each with its glossary."""

import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nmt.datatypes import Direction, Message, Translation
from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike
from nmt.formats.base import ReadOptions
from nmt.formats.readers import FORMATS, document_reader
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.engine import Engine
from nmt.inference.files.content import FileOptions, declared_languages, translate_bytes
from nmt.inference.files.summary import Summary
from nmt.inference.language_detection import Detector
from nmt.inference.translator import Translator
from nmt.store.results import scored_split
from nmt.text import directions, languages
from nmt.text.glossary import Glossary

ENDINGS = [ending for _, endings in FORMATS.values() for ending in endings.split()]

_UNNAMED = Direction("source", "target")
_LINE_END = re.compile(r"(\r?\n)")
_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True, eq=False)
class ServedDirection:
    """One direction of a model, under the language codes that requests name it by."""

    source: str
    target: str
    name: str
    translator: Translator
    engine: Engine
    glossary: Glossary | None = None

    def translate(
        self, texts: Sequence[str], nbest: int, nearest: bool = False
    ) -> list[list[Translation]]:
        """A text of several lines is translated line by line, unless the memory has it whole."""
        several = [text for text in texts if "\n" in text]
        whole = self.engine.approved(several, self.glossary)
        # Each text as its lines, with the line ends between them.
        split = [_LINE_END.split(text) if text not in whole else [] for text in texts]
        lines = [Message(line) for parts in split for line in parts[::2]]
        options = DecodeOptions(nbest=nbest, glossary=self.glossary, nearest=nearest)
        found = iter(self.engine.decode(lines, options))
        return [
            _joined([next(found) for _ in parts[::2]], parts[1::2]) if parts else [whole[text]]
            for text, parts in zip(texts, split, strict=True)
        ]

    def translate_html(self, text: str) -> str:
        """The text is decoded already. A byte-order mark overrules any declared encoding."""
        options = FileOptions(DecodeOptions(glossary=self.glossary), format="html")
        translated = translate_bytes(
            self.engine, (_BYTE_ORDER_MARK + text).encode(), "The HTML", options
        )
        return translated.decode().removeprefix(_BYTE_ORDER_MARK)

    def translate_file(self, name: str, content: bytes) -> tuple[bytes, list[str]]:
        """The translated file, and the summary and warnings to show beside it."""
        options, summary = FileOptions(DecodeOptions(glossary=self.glossary)), Summary()
        events: list[Any] = []
        translated = translate_bytes(self.engine, content, name, options, events.append, summary)
        return translated, [str(summary), *(x.text for x in events if isinstance(x, Note))]

    def learn(self, source: str, target: str) -> None:
        """An empty translation takes the source's corrections back."""
        source_lang, target_lang = self.engine.direction
        self.translator.learn(
            [(source, target)],
            source_lang=source_lang,
            target_lang=target_lang,
            forget=not target.strip(),
        )

    def describe(self) -> dict[str, Any]:
        """How far to trust it: what training measured, on the test set if there was one."""
        results = self.engine.results
        split = scored_split(results)
        scores = results[split] if split else {}
        return {
            "name": self.name,
            "source": self.source,
            "target": self.target,
            "pairs": results.get("pairs"),
            "split": split,
            "doubtful": bool(self.engine.warnings),
            **{key: scores.get(key) for key in ("bleu", "chrf", "exact", "baselines", "note")},
        }


def _joined(lines: list[list[Translation]], ends: list[str]) -> list[Translation]:
    """A text's k-th translation is made of its lines' k-th, and has their lowest confidence."""
    if len(lines) == 1:
        return lines[0]
    joined = []
    for rank in range(max(map(len, lines))):
        of_this_rank = [found[min(rank, len(found) - 1)] for found in lines]
        worst = min(
            [x for x in of_this_rank if x.text.strip()] or of_this_rank, key=lambda x: x.confidence
        )
        text = "".join(x.text + end for x, end in zip(of_this_rank, [*ends, ""], strict=True))
        joined.append(replace(worst, text=text))
    return joined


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

    def for_file(
        self, served: Sequence[ServedDirection], name: str, content: bytes
    ) -> ServedDirection:
        """The direction from the language that a file declares, or else seems to be in."""
        if len(served) == 1:
            return served[0]
        file, sources = Input(Path(name), content=content), [entry.source for entry in served]
        options, reader = ReadOptions(target_lang=served[0].target), document_reader(file)
        declared = declared_languages(file, options).source
        if matches := languages.best_matches(declared, sources):
            return served[matches[0]]
        texts = (x.text for x in reader(file, options).segments()) if reader else file.lines()
        language, _ = self.detect(" ".join(itertools.islice(texts, 50)), sources)[0]
        return served[sources.index(language)]

    def detect(self, text: str, among: Sequence[str] = ()) -> list[tuple[str, float]]:
        """Languages with their chances, likeliest first."""
        return self._detector.detect(text, among or self.languages)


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

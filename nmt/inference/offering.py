"""Several models as one: every direction that they translate, each with its glossary."""

import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nmt.errors import ConfigError, DataError
from nmt.events import Listener, Note
from nmt.files import Input, PathLike
from nmt.formats.base import Choices, Message
from nmt.formats.documents import FORMATS, document_reader
from nmt.inference import remembering
from nmt.inference.detection import Detector
from nmt.inference.documents import FileOptions, declared_languages, translate_bytes
from nmt.inference.options import DecodeOptions
from nmt.inference.searches import why_slow
from nmt.inference.tally import Tally
from nmt.inference.translator import Translator
from nmt.text import directions, languages
from nmt.text.directions import Direction
from nmt.text.glossary import Glossary
from nmt.text.translation import Translation

ENDINGS = [ending for _, endings in FORMATS.values() for ending in endings.split()]

_UNNAMED = Direction("source", "target")
_LINE_END = re.compile(r"(\r?\n)")
_MARK = "\ufeff"


@dataclass(frozen=True, eq=False)
class Offer:
    """One direction, under the codes that it is asked for by."""

    source: str
    target: str
    name: str
    translator: Translator
    glossary: Glossary | None = None

    def translate(self, texts: Sequence[str], nbest: int) -> list[list[Translation]]:
        """A text of several lines is translated line by line, unless the memory has it whole."""
        several = [text for text in texts if "\n" in text]
        whole = remembering.approved(self.translator.memory, several, self.glossary)
        parts = [_LINE_END.split(text) if text not in whole else [] for text in texts]
        lines = [Message(line) for own in parts for line in own[::2]]
        options = DecodeOptions(nbest=nbest, glossary=self.glossary)
        found = iter(self.translator.decode(lines, options))
        return [
            _joined([next(found) for _ in own[::2]], own[1::2]) if own else [whole[text]]
            for text, own in zip(texts, parts, strict=True)
        ]

    def translate_html(self, text: str) -> str:
        """The text is decoded already, so a byte-order mark overrules what it declares."""
        options = FileOptions(DecodeOptions(glossary=self.glossary), format="html")
        translated = translate_bytes(self.translator, (_MARK + text).encode(), "The HTML", options)
        return translated.decode().removeprefix(_MARK)

    def translate_file(self, name: str, content: bytes) -> tuple[bytes, list[str]]:
        """The translation, and what to tell the user of it."""
        options, tally, events = (
            FileOptions(DecodeOptions(glossary=self.glossary)),
            Tally(),
            list[Any](),
        )
        translated = translate_bytes(self.translator, content, name, options, events.append, tally)
        return translated, [str(tally), *(x.text for x in events if isinstance(x, Note))]

    def learn(self, source: str, target: str) -> None:
        self.translator.learn([(source, target)])

    def describe(self) -> dict[str, Any]:
        """How far to trust it: what training measured, on the test set if there was one."""
        results = self.translator.results
        split = next((key for key in ("test", "valid") if key in results), None)
        scores = results[split] if split else {}
        return {
            "name": self.name,
            "source": self.source,
            "target": self.target,
            "pairs": results.get("pairs"),
            "split": split,
            "doubtful": bool(self.translator.warnings),
            **{key: scores.get(key) for key in ("bleu", "chrf", "exact", "baselines", "note")},
        }


def _joined(lines: list[list[Translation]], ends: list[str]) -> list[Translation]:
    """A text's k-th translation is made of its lines' k-th, and is as doubtful as the worst."""
    if len(lines) == 1:
        return lines[0]
    joined = []
    for rank in range(max(map(len, lines))):
        own = [found[min(rank, len(found) - 1)] for found in lines]
        worst = min([x for x in own if x.text.strip()] or own, key=lambda x: x.confidence)
        text = "".join(x.text + end for x, end in zip(own, [*ends, ""], strict=True))
        joined.append(replace(worst, text=text))
    return joined


class Offering:
    def __init__(
        self,
        paths: Iterable[PathLike],
        glossary: PathLike | None,
        threads: int | None,
        listener: Listener,
    ) -> None:
        offers: dict[Direction, Offer] = {}
        for path in paths:
            for offer in _offers_of(path, threads, listener):
                direction = Direction(offer.source, offer.target)
                if offers.setdefault(direction, offer) is not offer:
                    raise ConfigError(
                        f"{offers[direction].name} and {path} both translate {direction}, and a "
                        "request could not say which it wants. Serve each on a --port of its own."
                    )
        self.offers = _with_glossary(offers, glossary, listener) if glossary else offers
        self.languages = list(dict.fromkeys(code for x in self.offers for code in map(str, x)))
        self._detector = Detector(
            replace(x.translator.stored, source_lang=x.source, target_lang=x.target)
            for x in self.offers.values()
        )

    def describe_language(self, code: str) -> dict[str, Any]:
        targets = [x.target for x in self.offers.values() if x.source == code]
        return {"code": code, "name": languages.name(code), "targets": targets}

    def right_to_left(self) -> list[str]:
        return [code for code in self.languages if languages.is_right_to_left(code)]

    def fitting(self, source: str | None, target: str) -> list[Offer]:
        """The one offer for these languages, or with no source, all into that target."""
        wanted, known = Direction(source, target), list(self.offers)
        found = [wanted] if wanted in self.offers else directions.fitting(wanted, known)
        if not found or (source and len(found) > 1):
            raise ConfigError(
                f"{source or 'auto'} into {target} is not offered. This server translates "
                f"{directions.listed(known)}."
            )
        return [self.offers[direction] for direction in found]

    def for_file(self, offers: Sequence[Offer], name: str, content: bytes) -> Offer:
        """The offer from the language that a file declares, or else seems to be in."""
        if len(offers) == 1:
            return offers[0]
        file, sources = Input(Path(name), content=content), [offer.source for offer in offers]
        choices, reader = Choices(target_lang=offers[0].target), document_reader(file)
        declared = declared_languages(file, choices).source
        if declared and (places := languages.matching(declared, sources)):
            return offers[places[0]]
        texts = (x.text for x in reader(file, choices).segments()) if reader else file.lines()
        language, _ = self.detect(" ".join(itertools.islice(texts, 50)), sources)[0]
        return offers[sources.index(language)]

    def detect(self, text: str, among: Sequence[str] = ()) -> list[tuple[str, float]]:
        """Languages with their chances, likeliest first."""
        return self._detector.detect(text, among or self.languages)


def _offers_of(path: PathLike, threads: int | None, listener: Listener) -> list[Offer]:
    """Each is used once, so that the first request finds it ready."""
    offers = []
    for direction, own in Translator.load(path, threads=threads).each.items():
        source, target = map(str, direction.filled_from(_UNNAMED))
        warnings = list(own.warnings)
        if not all(direction):
            warnings.append(
                f"{path} doesn't know its languages, so they are called {source} and {target}. To "
                "name them, set source_lang and target_lang in its model.json."
            )
        if own.lacks_kernels:
            warnings.append(why_slow())
        for warning in warnings:
            listener(Note(warning, warning=True))
        own.translate("A b. C d.")
        offers.append(Offer(source, target, Path(path).resolve().name, own))
    return offers


def _with_glossary(
    offers: dict[Direction, Offer], path: PathLike, listener: Listener
) -> dict[Direction, Offer]:
    """Each direction whose languages the glossary names gets it."""
    from nmt.corpus.sources import CorpusSpec, read_corpus

    if len(offers) > 1:
        with suppress(DataError):  # Such as a table of three languages, which names them all.
            if not all(read_corpus(CorpusSpec((str(path),)), Choices(), "utf-8").direction):
                raise ConfigError(
                    f"{path} doesn't name its languages, and several are served. Give it a header "
                    "with their codes."
                )
    found, faults = dict(offers), {}
    for direction, offer in offers.items():
        try:
            found[direction] = replace(offer, glossary=offer.translator.glossary(path))
        except DataError as fault:
            faults[direction] = fault
    if len(faults) == len(offers):
        raise next(iter(faults.values()))
    for direction, cause in faults.items():
        listener(Note(f"{direction} has no glossary: {cause}", warning=True))
    return found

"""One direction of a model, and the forms in which the routes ask it to translate."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nmt.datatypes import Message, Translation
from nmt.formats.base import ReadOptions
from nmt.formats.review.rows import without_codes
from nmt.inference.decode_options import DecodeOptions
from nmt.inference.engine import Engine
from nmt.inference.files.content import FileOptions, translate_bytes
from nmt.inference.translator import Translator
from nmt.store.results import scored_split
from nmt.text import languages
from nmt.text.glossary import Glossary
from nmt.text.sentence_splitter import sentences_of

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

    def by_sentence(self, lines: Sequence[str]) -> list[list[dict[str, Any]]]:
        """Each line's sentences with their translations. One that the memory has whole is one."""
        engine = self.engine
        split = [sentences_of(x, engine.direction.source, engine.profile.known) for x in lines]
        whole = engine.approved(
            [x for x, own in zip(lines, split, strict=True) if own[1:]], self.glossary
        )
        parts = [
            _with_gaps(x, [x] if x in whole else own) for x, own in zip(lines, split, strict=True)
        ]
        texts = [text for own in parts for text, _ in own]
        options = DecodeOptions(glossary=self.glossary, alignments=True, nearest=True)
        found = {
            x: best for x, (best,) in zip(texts, engine.decode_lines(texts, options), strict=True)
        }
        corrected = self.corrected([text for text in found if found[text].origin == "memory"])

        def sentence(text: str, gap: str | None) -> dict[str, Any]:
            best = found[text]
            if gap is not None and not gap.strip(" "):  # Some scripts put no space after a stop.
                gap = languages.join([best.text, "x"])[len(best.text) : -1]
            return {"source": text, "text": best.text, "after": gap or ""} | details_of(
                best, text in corrected
            )

        return [[sentence(*part) for part in own] for own in parts]

    def corrected(self, texts: Sequence[str]) -> set[str]:
        with self.engine.memory.open(bool(texts)) as stores:
            return {text for text in texts if stores.is_corrected(text)}

    def translate_html(self, text: str) -> str:
        """The text is decoded already. A byte-order mark overrules any declared encoding."""
        reading = ReadOptions(self.engine.direction.source)
        options = FileOptions(DecodeOptions(glossary=self.glossary), reading, format="html")
        translated = translate_bytes(
            self.engine, (_BYTE_ORDER_MARK + text).encode(), "The HTML", options
        )
        return translated.decode().removeprefix(_BYTE_ORDER_MARK)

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


def details_of(translation: Translation, is_corrected: bool = False) -> dict[str, Any]:
    details: dict[str, Any] = {
        "origin": translation.origin,
        "confidence": translation.confidence,
        "doubtful": translation.low_confidence,
    }
    if match := translation.nearest:
        source, target = without_codes(match.source), without_codes(match.target)
        details["nearest"] = {"source": source, "target": target, "similarity": match.similarity}
    if not translation.calibrated:
        details["calibrated"] = False
    if translation.alignment is not None:
        details["alignment"] = translation.alignment
    if is_corrected:
        details["corrected"] = True
    return details


def _with_gaps(line: str, sentences: list[str]) -> list[tuple[str, str | None]]:
    """Each sentence, and what stands between it and the next. The first keeps the indent."""
    starts, at = [], 0
    for sentence in sentences:
        starts.append(at := line.index(sentence, at))
        at += len(sentence)
    pieces = [line[a:b] for a, b in itertools.pairwise([0, *starts[1:], len(line)])]
    gaps = [(x.rstrip(), x[len(x.rstrip()) :]) for x in pieces[:-1]]
    return [*gaps, (pieces[-1], None)]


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

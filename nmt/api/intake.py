"""Reads a translator's training, validation and test data, and says what it found."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nmt.api.runs import fingerprint
from nmt.corpus import hub
from nmt.corpus.cleaning import PairStatus, ParallelCorpus
from nmt.corpus.sources import names, read_corpus, read_held_out
from nmt.errors import DataError
from nmt.events import Listener, Note
from nmt.files import replacing, writing
from nmt.formats.base import Choices, Pair
from nmt.formats.delimited import tsv_lines
from nmt.text.symbols import normalize

LEFT_OUT = "left-out.tsv"
_FEWEST_PAIRS = 10
_MOST_HELD_OUT = 1000
_PAIRS_FOR_A_TEST_SET = 20_000
_CHARACTERS_PER_SUBWORD = 16


@dataclass(frozen=True)
class Intake:
    corpus: ParallelCorpus
    valid: list[Pair]
    test: list[Pair] | None
    source_lang: str | None
    target_lang: str | None
    notes: list[Note]

    def fingerprints(self) -> dict[str, str | None]:
        return {
            "training data": self.corpus.fingerprint,
            "validation data": fingerprint(self.valid),
            "test data": fingerprint(self.test),
        }

    def report_left_out(self, folder: Path, listener: Listener) -> None:
        if counts := self.corpus.left_out():
            rows = self.corpus.left_out_rows()
            with replacing(folder / LEFT_OUT) as file:
                file.write(b"pair\treason\tsource\ttarget\n")
                file.writelines(line.encode() for line in tsv_lines(rows))
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
            listener(Note(f"Left out: {reasons}. They are listed in {folder / LEFT_OUT}."))


def take_in(values: Mapping[str, Any], max_length: int, near: Path) -> Intake:
    """`values` are the arguments of `train`."""
    keys = ("source_lang", "target_lang", "columns", "header", "separator")
    choices, encoding = Choices(*(values[key] for key in keys)), values["encoding"] or "utf-8"
    try:
        reading = read_corpus(values["train"], choices, encoding)
        choices = replace(choices, source_lang=reading.source_lang, target_lang=reading.target_lang)
        sets = {split: _named_set(values, split, choices, encoding) for split in ("valid", "test")}
        with writing(near):
            corpus = ParallelCorpus(reading.pairs, near)
    finally:
        hub.forget()
    corpus.filter_by_length(_CHARACTERS_PER_SUBWORD * max_length)
    usable = len(corpus.rows())
    if usable < _FEWEST_PAIRS:
        reasons = "".join(f", {count} {reason}" for reason, count in corpus.left_out().items())
        corpus.close()
        raise DataError(
            f"{' '.join(names(values['train'])) or 'The corpus'} has {usable} usable pairs"
            f"{reasons}. Training needs at least {_FEWEST_PAIRS}, and thousands to be of use."
        )
    first = next(corpus.read(corpus.rows()[:1]))
    sides = (choices.source_lang or "source", choices.target_lang or "target")
    shown = "".join(f"\n  {side}: {text[:200]}" for side, text in zip(sides, first, strict=True))
    notes = [Note(f"Read {len(corpus.statuses):,} pairs. The first is:{shown}")]
    named = {split: pairs for split, pairs in sets.items() if pairs}
    count = min(_MOST_HELD_OUT, max(2, usable // 20))
    if not named and usable >= _PAIRS_FOR_A_TEST_SET:
        sets["test"] = corpus.hold_out(PairStatus.TEST, count)
    valid = sets["valid"] = sets["valid"] or corpus.hold_out(PairStatus.VALID, count)
    if not valid:
        corpus.close()
        raise DataError("All pairs have the same source. Check the order of the columns.")
    for split, title in (("valid", "validation"), ("test", "test")):
        pairs = sets[split] or []
        if pairs and split not in named:
            notes.append(Note(f"Held out {len(pairs):,} pairs as the {title} set."))
        elif shared := corpus.overlap(pairs):
            text = f"{shared:,} of the {len(pairs):,} {title} sources overlap the training data"
            notes.append(Note(f"{text}, which flatters the scores on that set.", warning=True))
    return Intake(corpus, valid, sets["test"], choices.source_lang, choices.target_lang, notes)


def _named_set(
    values: Mapping[str, Any], split: str, choices: Choices, encoding: str
) -> list[Pair] | None:
    """The set that the user named, or else that of a data set with splits of its own."""
    corpus = values[split]
    if corpus is None:
        sets = [name for name in names(values["train"]) if name.startswith("hf:")]
        corpus = [name for name in sets if hub.find_split(name, split)] or None
    if corpus is None:
        return None
    return [
        (normalize(a), normalize(b)) for a, b in read_held_out(corpus, choices, encoding, split)
    ]

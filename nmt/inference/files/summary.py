"""Counts how much of a run's text came from the memory, and how much is left to check."""

from collections.abc import Iterable
from dataclasses import dataclass

from nmt.datatypes import Translation
from nmt.formats.review.rows import ReviewRow


@dataclass
class Summary:
    """`kept` counts the strings, and `kept_files` the whole files, that stay as a person's.

    If a review is wanted, `rows` gathers each passage.
    """

    from_memory: int = 0
    confident: int = 0
    to_check: int = 0
    overruled: int = 0
    calibrated: bool = True
    kept: int = 0
    kept_files: int = 0
    rows: list[ReviewRow] | None = None

    def add(self, translations: Iterable[Translation]) -> None:
        for translation in translations:
            self.calibrated &= translation.calibrated
            self.overruled += translation.overrules
            if translation.low_confidence:
                self.to_check += 1
            elif translation.origin == "memory":
                self.from_memory += 1
            elif translation.text.strip():
                self.confident += 1

    def __str__(self) -> str:
        total = self.from_memory + self.confident + self.to_check
        caveat = "" if self.calibrated else "This model's confidence is uncalibrated.\n"
        if self.overruled:
            caveat += (
                f"Corrections that were not used: {self.overruled:,}. Each lacks a term of the "
                "glossary, or a placeholder or tag of its source.\n"
            )
        counts = ((self.kept, "string"), (self.kept_files, "file"))
        kept = [f"{n:,} {noun}{'s' if n > 1 else ''}" for n, noun in counts if n]
        if kept:
            caveat += f"Kept {' and '.join(kept)} as a person's. --overwrite would replace them.\n"
        return (
            f"{caveat}Translated {total:,}: {self.from_memory:,} from memory, {self.confident:,} "
            f"confident, {self.to_check:,} to check."
        )

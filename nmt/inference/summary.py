"""Counts how much of a run's text came from the memory, and how much is left to check."""

from collections.abc import Iterable
from dataclasses import dataclass

from nmt.datatypes import Translation


@dataclass
class Summary:
    from_memory: int = 0
    confident: int = 0
    to_check: int = 0
    overruled: int = 0
    calibrated: bool = True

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
        return (
            f"{caveat}Translated {total:,}: {self.from_memory:,} from memory, {self.confident:,} "
            f"confident, {self.to_check:,} to check."
        )

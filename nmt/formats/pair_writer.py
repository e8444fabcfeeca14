"""Writes pairs as TMX or TSV: those of a memory, or those that were aligned."""

from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple, Self

from nmt.datatypes import AlignedPair, ApprovedPair, Direction
from nmt.errors import ConfigError
from nmt.files import Input, PathLike
from nmt.formats.catalogues import tmx
from nmt.formats.tables import csv_dialect


class PairWriter(NamedTuple):
    direction: Direction
    as_tmx: bool

    @classmethod
    def for_output(cls, output: PathLike | None, direction: Direction) -> Self:
        """The output's ending gives the format. None is standard output, which gets TSV."""
        suffix = ".tsv" if output is None else Input(Path(output)).suffix
        if suffix not in (".tmx", ".tsv"):
            raise ConfigError(
                f"Pairs are written as TMX or TSV, so {output} must end in one of those."
            )
        if suffix == ".tmx" and not all(direction):
            raise ConfigError(
                "TMX needs both languages, and they are not known. Give --source-lang and "
                "--target-lang."
            )
        return cls(direction, suffix == ".tmx")

    def write_approved(
        self, stream: IO[bytes], pairs: Iterable[ApprovedPair], contexts: bool
    ) -> None:
        if self.as_tmx:
            tmx.write(stream, (tmx.unit_of(x, self.direction) for x in pairs), self.direction)
        else:
            headings = (
                list(map(str, self.direction)) if all(self.direction) else ["source", "target"]
            )
            csv_dialect.write_pairs(stream, pairs, [*headings, "context"] if contexts else headings)

    def write_aligned(self, stream: IO[bytes], pairs: Iterable[AlignedPair]) -> None:
        # Rounded down, so that a pair that is not sure never shows as sure.
        rows = ((*x[:2], f"{int(1000 * x.confidence) / 1000:.3f}", *x[3:]) for x in pairs)
        if self.as_tmx:
            units = (tmx.unit_of(ApprovedPair(*x[:2]), self.direction, x[2:]) for x in rows)
            tmx.write(stream, units, self.direction)
        else:
            csv_dialect.write_pairs(stream, rows, list(AlignedPair._fields))

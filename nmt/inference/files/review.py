"""`--review`: writes a run's passages to a file, unless that holds work which would be lost."""

from collections.abc import Sequence
from pathlib import Path

from nmt.datatypes import ApprovedPair
from nmt.errors import ConfigError, DataError
from nmt.files import Input
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.readers import format_of
from nmt.formats.review import page, table, xliff
from nmt.formats.review.rows import ReviewRow, doubtful_first
from nmt.formats.tables.csv_dialect import find_dialect
from nmt.formats.tables.spreadsheets import Table
from nmt.inference.engine import Engine
from nmt.memory import keys
from nmt.output import write_file

_WRITERS = {"xliff": xliff.written, "tsv": table.written, "html": page.written}


def check_review(path: Path, engines: Sequence[Engine]) -> None:
    """Refuse another format, another file, or a review with edits that are not learned."""
    if (kind := format_of(file := Input(path))) not in _WRITERS:
        raise ConfigError(
            f"A review is XLIFF, TSV or HTML, so {path} must end in .xlf, .tsv or .html."
        )
    if not path.is_file() or not path.stat().st_size:
        return
    if kind == "html" and page.MARK in next(file.chunks()):
        return
    waiting = None
    for engine in engines if kind != "html" else ():
        try:
            stream = _read(file, kind, ReadOptions(*engine.direction))
        except DataError:
            if engine is engines[-1] and waiting is None:
                raise
            continue
        if stream:
            pairs = (pair for entry in stream.entries for pair in entry.approved)
            waiting = (waiting or 0) + _count_unlearned(list(pairs), engine)
    if waiting is None:
        raise ConfigError(
            f"{path} exists, and is no review file. Choose another name for --review."
        )
    if waiting:
        raise ConfigError(
            f"{path} has {waiting:,} edited or approved translations that the model has not "
            f"learned. Run nmt learn MODEL {path} first, or choose another name for --review."
        )


def _read(file: Input, kind: str, options: ReadOptions) -> PairStream | None:
    if kind == "xliff":
        return xliff.read(file, options) if xliff.is_one(file) else None
    rows = Table(find_dialect(file, None).rows(file), options, str(file))
    if not table.is_one(rows.headings):
        return None
    return table.pairs_of(rows, options) if rows.head else PairStream(iter(()))


def _count_unlearned(pairs: Sequence[ApprovedPair], engine: Engine) -> int:
    """Of several rows with one source and key, `learn` keeps the last, and names the others."""
    latest = {(pair.source, pair.context): pair for pair in pairs}
    with engine.memory.open() as stores:
        stored = {(keys.plain(x.source), keys.plain(x.target)) for x in stores.in_force(True)}
    return sum((keys.plain(x.source), keys.plain(x.target)) not in stored for x in latest.values())


def write_review(path: Path, rows: Sequence[ReviewRow]) -> None:
    write_file(path, _WRITERS[format_of(Input(path))](doubtful_first(rows)))

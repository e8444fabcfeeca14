"""Records with a field for each language, flat or nested under `translation`.

They come from JSON Lines, a JSON array, Parquet or a data set.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from nmt.datatypes import Entry
from nmt.errors import DataError
from nmt.files import Input, reason
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.columns import pick_columns


def read(file: Input, options: ReadOptions) -> PairStream:
    if file.suffix == ".json" and file.is_rereadable and file.begins_with("["):
        return read_records(enumerate(_parse(file, file.text(), 1), 1), options, str(file), "item")
    lines = ((number, line) for number, line in enumerate(file.lines(), 1) if line.strip())
    records = ((number, _parse(file, line, number)) for number, line in lines)
    return read_records(records, options, str(file), "line")


def _parse(file: Input, text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply")
        raise DataError(
            f"{file}, line {line + getattr(error, 'lineno', 1) - 1}: this is not JSON ({cause}). "
            'Give an array of objects such as {"de": "Hallo", "en": "Hello"}, or one on each line.'
        ) from None


def read_parquet(file: Input, options: ReadOptions) -> PairStream:
    import pyarrow.parquet

    def rows() -> Iterator[Any]:
        try:
            with file.open() as stream:
                for batch in pyarrow.parquet.ParquetFile(stream).iter_batches(4096):
                    yield from batch.to_pylist()
        except (pyarrow.ArrowException, ValueError) as error:
            cause = reason(error).rstrip(".")
            raise DataError(f"{file} is not valid Parquet: {cause}. Get it again.") from None

    return read_records(enumerate(rows(), 1), options, str(file), "row")


def read_records(
    records: Iterator[tuple[int, Any]], options: ReadOptions, name: str, unit: str
) -> PairStream:
    """Open numbered records as a corpus. `unit` names what the numbers count, such as "line"."""

    def fields(number: int, record: Any) -> dict[str, Any]:
        if isinstance(record, list):
            return {str(column): value for column, value in enumerate(record, 1)}
        if not isinstance(record, dict):
            raise DataError(f"{name}, {unit} {number}: expected an object with a key per language.")
        nested = record.get("translation")
        return nested if isinstance(nested, dict) else record

    flat = ((number, fields(number, record)) for number, record in records)
    head = list(itertools.islice(flat, 200))
    if not head:
        raise DataError(f"{name} is empty. Give a file with one pair on each line.")
    keys = list({k.casefold(): k for _, record in reversed(head) for k in record}.values())
    keys.sort(key=lambda key: [*head[0][1], key].index(key))
    texts = [i for i, k in enumerate(keys) if any(isinstance(r.get(k), str) for _, r in head)]
    sides = pick_columns(keys, options, f"{name}, {unit} {head[0][0]}: the record", texts)

    def text(number: int, record: dict[str, Any], key: str) -> str:
        value = record.get(key)
        if key not in record:
            value = next((v for k, v in record.items() if k.casefold() == key.casefold()), None)
        try:
            if isinstance(value, list | dict | bytes):
                raise ValueError
            return ("" if value is None else str(value)).encode().decode()
        except ValueError:
            raise DataError(f"{name}, {unit} {number}: {key!r} is not valid text.") from None

    def entries() -> Iterator[Entry]:
        for number, record in itertools.chain(head, flat):
            source, target = (text(number, record, keys[i]) for i in (sides.source, sides.target))
            yield Entry(source, target, name, number)

    return PairStream(entries(), sides.source_lang, sides.target_lang)

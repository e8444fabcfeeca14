"""Turns an error's advice about flags into what someone at the page can do."""

import re
from contextlib import suppress
from typing import Any

from nmt.errors import NmtError
from nmt.files import Input
from nmt.formats.base import ReadOptions
from nmt.formats.tables.csv_dialect import find_dialect
from nmt.formats.tables.spreadsheets import Table

_ADVICE = {
    "columns": "Choose the column to translate.",
    "encoding": "Choose the encoding that it was saved in.",
    "separator": "Choose what stands between its columns.",
    "source-lang": "Choose its language under From, and try again.",
    "target-lang": "",
    "format": "Save it as Word, HTML or plain text, and upload that.",
}


def for_the_page(cause: str, file: Input, options: ReadOptions) -> dict[str, Any]:
    """The `error` without its sentences about flags, and the parameter to `ask` for, if any."""
    sentences = re.split(r"(?<=[.?]) (?=[A-Z])", cause)
    flags = [flag for flag in _ADVICE if re.search(rf"(?<!\S)--{flag}\b", cause)]
    if not flags:
        return {"error": cause}
    first, *rest = sentences
    kept = [first, *(x for x in rest if " --" not in x and not x.startswith("The formats are"))]
    answer: dict[str, Any] = {"error": " ".join([*kept, _ADVICE[flags[0]]]).strip()}
    if flags[0] == "columns":
        with suppress(NmtError):
            table = Table(find_dialect(file, options.separator).rows(file), options, str(file))
            names = [cell[:40] for cell in (table.header or table.head[0]).cells]
            return answer | {"ask": "columns", "columns": names}
    return answer | ({"ask": flags[0]} if flags[0] in ("encoding", "separator") else {})

"""The settings above a Markdown page. Of those, only a YAML title or description is translated."""

import json
import re

import yaml

from nmt.formats.passages import Passage, Raw, text_nodes
from nmt.formats.prose.templates import OPENING
from nmt.formats.splicing import SplicedDocument

_BLOCK = re.compile(
    r"(---|\+\+\+)[ \t]*(?:\r\n?+|\n)(.*?[\r\n])??(?:\1|\.\.\.)[ \t]*(?:\r\n?|\n|\Z)", re.DOTALL
)
_KEY = re.compile(r"""(?<![^\r\n])["']?[\w-]+["']?[ \t]*(?::(?!\S)|=)""")
_PROSE = (
    "title",
    "subtitle",
    "description",
    "summary",
    "excerpt",
    "abstract",
    "linktitle",
    "sidebar_label",
)
_LONGEST = 100_000


def read(document: SplicedDocument) -> int:
    """Add the front matter's passages to the document, and return the offset of the page's body."""
    block = _BLOCK.match(document.source, 0, _LONGEST)
    if not block or not _KEY.search(block[2] or ""):
        return 0
    for key, value in _scalars(block[2]) if block[1] == "---" else ():
        start = block.start(2) + value.start_mark.index
        raw = document.source[start : block.start(2) + value.end_mark.index].rstrip()
        if key in ("lang", "language", "locale") and value.value and value.value in raw:
            start += raw.index(value.value)
            document.languages = (value.value, None)
            document.declare_language(start, start + len(value.value))
        elif key in _PROSE and value.value.strip() and not re.search(OPENING, value.value):
            (node,) = text_nodes(value.value.strip(), start, re.compile("(?!)"), str)
            node.end = start + len(raw)
            passage = Passage([node], _quoted if value.style else _plain, "title")
            if passage.has_words:
                document.passages.append(passage)
    return block.end()


def _scalars(text: str) -> list[tuple[str, yaml.ScalarNode]]:
    """The top-level keys with string values. Values with a YAML anchor or tag are left alone."""
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return []
    return [
        (str(key.value).lower(), value)
        for key, value in (root.value if isinstance(root, yaml.MappingNode) else ())
        if value.tag.endswith(":str") and not text.startswith(("&", "!"), value.start_mark.index)
    ]


def _quoted(pieces: list[str | Raw]) -> str:
    return json.dumps("".join(map(str, pieces)), ensure_ascii=False)


def _plain(pieces: list[str | Raw]) -> str:
    """The text as a YAML value: without quotes, unless it would then read as something else."""
    text = "".join(map(str, pieces))
    dumped = yaml.safe_dump([text], allow_unicode=True, width=_LONGEST, default_flow_style=False)
    return text if dumped == f"- {text}\n" else _quoted(pieces)

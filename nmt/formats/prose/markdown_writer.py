"""Writes a translation as Markdown, so that its text stays text and its emphasis still parses."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Literal

from markdown_it.token import Token

from nmt.formats.passages import Raw
from nmt.formats.splicing import escaping

Place = Literal["paragraph", "heading", "cell", "description"]

EMPHASIS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}

_ENTITY = r"&(?=#?\w{0,32}(?:;|$))"
_SPECIAL = rf"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])|<(?!\s)|{_ENTITY}"
_ESCAPED = {
    "paragraph": re.compile(_SPECIAL),
    "heading": re.compile(rf"{_SPECIAL}|#(?=\s*$)"),
    "cell": re.compile(rf"{_SPECIAL}|\|"),
    "description": re.compile(rf"{_SPECIAL}|\|"),
}
_BLOCK_START = re.compile(r"^\s*(?:(\d{1,9})(?=[.)](?:\s|$))|(?=[#>+=|:\-]))")

write_title = escaping(
    lambda x: re.sub(rf"""[\\"'()|]|{_ENTITY}""", r"\\\g<0>", x.replace("\n", " "))
)


def write(pieces: list[str | Raw], place: Place, parse: Callable[[str], list[Token]]) -> str:
    """A translation as Markdown. `parse` is used to check that its emphasis still counts as such.

    Whether * and _ mark emphasis depends on the characters beside them. The source's own markers
    are tried first, then asterisks, and lastly HTML tags.
    """
    wanted = [f"{EMPHASIS[x.text]}_{x.role}" for x in _raw(pieces) if x.text in EMPHASIS]
    for spell in (lambda raw: raw.text, lambda raw: raw.text.replace("_", "*")):
        text = "".join(_escaped(_spelled(pieces, spell), place))
        found = (x.type for x in parse(text) if x.tag in EMPHASIS.values()) if wanted else ()
        if list(found) == wanted:
            return text
    return "".join(_escaped(_spelled(pieces, _as_tag), place))


def _as_tag(raw: Raw) -> str:
    return f"<{'/' if raw.role == 'close' else ''}{EMPHASIS[raw.text]}>"


def _spelled(pieces: list[str | Raw], spell: Callable[[Raw], str]) -> list[str | Raw]:
    """The pieces with each emphasis marker as `spell` writes it, and adjacent strings joined."""
    result: list[str | Raw] = []
    for is_text, group in itertools.groupby(pieces, lambda piece: isinstance(piece, str)):
        run = list(group)
        if is_text:
            result.append(re.sub(r"[\t\r\n ]+", " ", "".join(map(str, run))))
        else:
            result += [Raw(spell(x), x.role) if x.text in EMPHASIS else x for x in _raw(run)]
    return result


def _raw(pieces: list[str | Raw]) -> Iterator[Raw]:
    return (piece for piece in pieces if isinstance(piece, Raw))


def _escaped(pieces: list[str | Raw], place: Place) -> Iterator[str]:
    """Each piece as source text, escaped for its place and for the markup on either side."""
    edge = Raw("", "break")
    for before, piece, after in zip([edge, *pieces], pieces, [*pieces[1:], edge], strict=False):
        if isinstance(piece, Raw):
            # A backslash before a line's end is a break only if the paragraph goes on.
            yield "" if after is edge and piece.text.startswith("\\") else piece.text
            continue
        assert isinstance(before, Raw) and isinstance(after, Raw)
        text = _ESCAPED[place].sub(r"\\\g<0>", piece)
        if before.role == "break" and place == "paragraph":
            text = _BLOCK_START.sub(r"\1\\", text.lstrip(" "), count=1)
        if before.text.endswith("]") and text.startswith("("):  # That would be a link,
            text = "\\" + text
        if text.endswith("!") and after.text.startswith("["):  # and this an image.
            text = text[:-1] + "\\!"
        yield text

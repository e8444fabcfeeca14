"""Writes a translation as Markdown, so that its text stays text and its emphasis still parses."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Literal

from markdown_it.token import Token

from nmt.formats.passages import Raw
from nmt.formats.splicing import escaping

Place = Literal["paragraph", "heading", "cell", "description", "title"]

EMPHASIS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}

_MARKER = re.compile(r"(\*\*?|__?|~~)(\{.*)?", re.DOTALL)
_ENTITY = r"&(?=#?\w{0,32}(?:;|$))"
# The signs of an extension need escaping only where they might pair up.
_SPECIAL = (
    rf"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|<(?!\s)|{_ENTITY}|\{{(?=[{{%#.:]| [#.])"
    r"|~(?=~|\S{1,40}~)|(?<=~)~|=(?==\w)|\^(?=\^|\S{1,40}\^)|\$(?=\S[^$]{0,200}\$(?!\d))"
)
_ALSO = {"heading": r"#(?=\s*$)", "cell": r"\|", "description": r"\|", "title": '"'}
_BLOCK_START = re.compile(
    r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=[#>+=|:~\-]|([!?/])\1\1|(?:im|ex)port\s))"
)
# Python-Markdown shows a backslash before any other character, so those are written as entities.
_ESCAPABLE = "\\`*_{}[]()>#+-.!"
_ENTITIES = {"<": "&lt;", "&": "&amp;", '"': "&quot;"}


def _escape(character: str) -> str:
    if character in _ESCAPABLE:
        return "\\" + character
    return _ENTITIES.get(character, f"&#{ord(character)};")


write_title = escaping(
    lambda x: re.sub(rf"""[\\"'()|]|{_ENTITY}""", lambda y: _escape(y[0]), x.replace("\n", " "))
)


def write(
    pieces: list[str | Raw], place: Place, escapes_braces: bool, parse: Callable[[str], list[Token]]
) -> str:
    """A translation as Markdown. `parse` is used to check that its emphasis still counts as such.

    Whether * and _ mark emphasis depends on the characters beside them. The source's own markers
    are tried first, then asterisks, and lastly HTML tags.
    """
    patterns = [_SPECIAL, _ALSO.get(place), "[{}<]" if escapes_braces else None]
    special = re.compile("|".join(filter(None, patterns)))
    markers = ((_MARKER.fullmatch(x.text), x.role) for x in pieces if isinstance(x, Raw))
    wanted = [f"{EMPHASIS[marker[1]]}_{role}" for marker, role in markers if marker]
    for spell in (lambda marker, _: marker, lambda marker, _: marker.replace("_", "*")):
        text = "".join(_escaped(_spelled(pieces, spell), place, special))
        found = (x.type for x in parse(text) if x.tag in EMPHASIS.values()) if wanted else ()
        if list(found) == wanted:
            return text
    return "".join(_escaped(_spelled(pieces, _as_tag), place, special))


def _as_tag(marker: str, role: str) -> str:
    return f"<{'/' if role == 'close' else ''}{EMPHASIS[marker]}>"


def _spelled(pieces: list[str | Raw], spell: Callable[[str, str], str]) -> list[str | Raw]:
    """The pieces with each emphasis marker as `spell` writes it, and adjacent strings joined."""
    result: list[str | Raw] = []
    for is_text, group in itertools.groupby(pieces, lambda piece: isinstance(piece, str)):
        if is_text:
            result.append(re.sub(r"[\t\r\n ]+", " ", "".join(map(str, group))))
            continue
        for raw in group:
            assert isinstance(raw, Raw)
            marker = _MARKER.fullmatch(raw.text)
            result.append(
                Raw(spell(marker[1], raw.role) + (marker[2] or ""), raw.role) if marker else raw
            )
    return result


def _escaped(pieces: list[str | Raw], place: Place, special: re.Pattern[str]) -> Iterator[str]:
    """Each piece as source text, escaped for its place and for the markup on either side."""
    edge = Raw("", "break")
    for before, piece, after in zip([edge, *pieces], pieces, [*pieces[1:], edge], strict=False):
        if isinstance(piece, Raw):
            # A backslash before a line's end is a break only if the paragraph goes on.
            is_last_break = after is edge and piece.role == "break" and piece.text.startswith("\\")
            yield "" if is_last_break else piece.text
            continue
        assert isinstance(before, Raw) and isinstance(after, Raw)
        text = special.sub(lambda match: _escape(match[0]), piece)
        starts_line = before.role == "break" and place == "paragraph"
        text = text.lstrip(" ") if starts_line else text
        if starts_line and (start := _BLOCK_START.match(text)):
            text = start[0] + _escape(text[start.end()]) + text[start.end() + 1 :]
        if before.text.endswith("]") and text.startswith("("):  # That would be a link,
            text = "&#40;" + text[1:]
        if text.endswith("!") and after.text.startswith("["):  # and this an image.
            text = text[:-1] + "\\!"
        yield text

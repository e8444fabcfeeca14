"""Keeps links to a heading working, though its translation gets another anchor.

Each generator makes anchors in its own way. So a heading is matched to a link by their letters and
digits alone, and is given the very anchor that the link names.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

_DESTINATION = re.compile(
    r"""(?:\]\(\s*<?|\]:[ \t]*<?|\b(?:href|src|to)=["'])([^\s"'<>()]{1,500})"""
)
_REPEAT = re.compile(r"(.*)[-_](\d{1,3})")


def links_in(source: str) -> Iterator[tuple[str, str]]:
    """The path and the anchor of each link that stays within the site. Either may be empty."""
    for destination in _DESTINATION.findall(source):
        if not re.match(r"[A-Za-z]+:|//", destination):
            path, _, anchor = destination.partition("#")
            yield unquote(path.partition("?")[0]), unquote(anchor)


class Anchors:
    """The anchors that are linked to, for a page's headings in order."""

    def __init__(self, linked: Iterable[str]) -> None:
        self._linked: dict[tuple[str, int], list[str]] = defaultdict(list)
        self._seen: Counter[str] = Counter()
        for anchor in sorted({x for x in linked if re.fullmatch(r"[\w-][\w.:-]*", x)}):
            self._linked[_letters(anchor), 0].append(anchor)
            if repeat := _REPEAT.fullmatch(anchor):  # The second `Usage` is usage-1 or usage_1.
                self._linked[_letters(repeat[1]), int(repeat[2])].append(anchor)

    def of_next(self, heading: str) -> list[str]:
        letters = _letters(heading)
        number, self._seen[letters] = self._seen[letters], self._seen[letters] + 1
        in_ascii = letters.encode("ascii", "ignore").decode()
        return [
            x
            for key in dict.fromkeys((letters, in_ascii))
            for x in self._linked.pop((key, number), [])
        ]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).lower()))

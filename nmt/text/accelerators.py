"""Menu accelerators: the marker before the underlined letter, as in &File (Qt) and _File (GTK).

`Ka&tze` is translated as `Katze`, and the marker then goes before the same letter: `Ca&t`.
"""

from typing import NamedTuple

import regex

from nmt.text.format_strings import Syntax
from nmt.text.known_words import LETTER, KnownWords
from nmt.text.protected_spans import find_syntax
from nmt.text.spans import masked

_LONGEST_LABEL = 200
_MARKED = regex.compile(
    rf"(?<![\w&@#$/.\-])(?P<head>{LETTER}*+)(?P<marker>[&_])(?P<tail>{LETTER}++)(?![\w&=;@(]|\.\w)",
    regex.V1,
)
# Chinese and Japanese labels name the key after the text.
_APPENDED = regex.compile(r" ?\((?P<marker>[&_])(?P<letter>[A-Za-z\d])\)")
_ENDING = regex.compile(r"[\s:.…：]*$", regex.REVERSE)


class Accelerator(NamedTuple):
    marker: str
    letter: str

    def put_into(self, text: str, syntax: Syntax) -> str:
        """Mark the same letter in a translation, or its first. Chinese gets `(&F)` appended."""
        words = masked(text, find_syntax(text, syntax), " ")
        same = regex.escape(self.letter)
        for pattern in (rf"(?i)\b{same}", rf"(?i){same}", rf"(?V1)[{LETTER}&&\p{{L}}]"):
            if match := regex.search(pattern, words):
                return text[: match.start()] + self.marker + text[match.start() :]
        ending = _ENDING.search(text)
        at = ending.start() if ending else len(text)
        return f"{text[:at]}({self.marker}{self.letter.upper()}){text[at:]}"


def take_accelerator(
    text: str, syntax: Syntax, known: KnownWords | None
) -> tuple[str, Accelerator | None]:
    """The text without its accelerator, and that accelerator, if it has exactly one.

    `known` words tell an accelerator from AT&T. Without them, any marked word counts.
    """
    if len(text) > _LONGEST_LABEL or not ("&" in text or "_" in text):
        return text, None
    words = masked(text, find_syntax(text, syntax), " ")
    if match := _APPENDED.search(words):
        return text[: match.start()] + text[match.end() :], Accelerator(*match.groups())
    found = [match for match in _MARKED.finditer(words) if _is_label(match, known)]
    # Two underscores are emphasis, as in _very good_.
    if len(found) != 1 or (found[0]["marker"] == "_" and words.count("_") > 1):
        return text, None
    at = found[0].start("marker")
    return text[:at] + text[at + 1 :], Accelerator(text[at], text[at + 1])


def _is_label(match: regex.Match[str], known: KnownWords | None) -> bool:
    """Is this marked word a menu's label, as opposed to AT&T, user_name or _private?"""
    head, tail = match["head"], match["tail"]
    if known is None or (match["marker"] == "&" and not head):
        return True
    if not known.usual_form(head + tail):
        return not head and tail[0].isupper()
    two_words = head and known.usual_form(head) and known.usual_form(tail) and match[0].islower()
    return not two_words and not (head and match[0].isupper())

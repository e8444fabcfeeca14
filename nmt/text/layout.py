"""Finds a text's layout, which the model never sees: list markers, cells, invisible characters.

`blocks` splits `Name:\\tRex\\n- Er läuft\\nim Park.` into `Name:`, `Rex` and `- Er läuft\\nim
Park.` The last line break stays within its block, since one sentence runs over it.
"""

import unicodedata
from collections.abc import Iterator

import regex

from nmt.text.known_words import WORD, KnownWords

# Joiners and variation selectors are spelling, and stay. So does a zero-width space in the scripts
# that separate their words by it.
_SOUTHEAST_ASIAN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_INVISIBLE = regex.compile(
    r"[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]"
    rf"|(?<!{_SOUTHEAST_ASIAN})\u200b"
    r"|&(?:shy|lrm|rlm|ZeroWidthSpace|#173|#820[367]|#(?i:xad|x200[bef]));"
)
_LINE_BREAK = regex.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")

_BULLET = r"[\-–—•‣⁃◦▪▫■□●○►▸▶➢➤✓✔☐☑☒*·>]"
_NUMBER, _ROMAN = r"\d{1,4}(?:\.\d{1,3}){0,5}", r"(?:[ivx]{1,6}|[IVX]{1,6})"
_COUNTER = rf"(?:{_NUMBER}|\p{{L}}|{_ROMAN})"
_ENCLOSED = rf"(?:\(?{_COUNTER}\)|\[(?:{_COUNTER}|[ ])\])"
# The markers before a list item, a heading or a quotation: `1.`, `(a)`, `-`, `##`, `> >`.
MARKER = regex.compile(
    rf"""(?: \s*+ (?:
        (?: {_ENCLOSED} | {_NUMBER}\. | \#{{1,6}} | \+ ) \s+
        | (?: [A-Za-z] | {_ROMAN} ) \. \s++ (?!\p{{L}}\.)       # but not z. B. or J. S. Bach
        | \d{{1,2}} (?:\.\d{{1,2}}){{1,5}} \s+ (?=\p{{Lu}}\p{{Ll}})     # 1.2 Heading
        | {_BULLET}++ (?![\d\p{{Sc}}]) \s*                        # but not a number's sign
        | (?: [\u2460-\u249b] | （\d{{1,3}}） | \d{{1,3}}[、．](?!\d) ) \s*
        | \d{{1,3}}[.)] (?=\p{{Lu}}\p{{Ll}})
    ) ){{1,8}}""",
    regex.VERBOSE,
)
# A gap that holds a tab or a line break, or that stands between a sentence and a list's next item.
_GAP = regex.compile(
    r"(?<!\s)(?:[^\S\t\n]*+[\t\n]\s*+"
    rf"|(?<=\p{{L}}{{3}}[.:;]|[!?])\s++(?=(?:\d{{1,3}}\.|{_ENCLOSED}|•)\s+[\p{{Lu}}\p{{Lo}}]))"
)
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}:…][\p{Pe}\p{Pf}\"']*$", regex.REVERSE)
_UNFINISHED_LINE_END = regex.compile(r"[\p{L}\p{M}\d,;\p{Pe}\p{Pf}\"'’\-–—]")
# The punctuation that may end a sentence or a label, other than a full stop.
ENDING = regex.compile(r"(?<=\S)\s?(\.\.\.|[…:;,?!]{1,3})$", regex.REVERSE)


def visible(text: str) -> str:
    """The text in NFC, without soft hyphens, direction marks and other invisible characters."""
    if "&" in text or not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", text)


def on_one_line(text: str) -> str:
    return _LINE_BREAK.sub(" ", text).rstrip(" ")


def has_gaps(text: str) -> bool:
    """Does the text have more than one block: a tab, a line break or a further list item?"""
    return _GAP.search(text) is not None


def blocks(mask: str, known: KnownWords | None) -> Iterator[tuple[int, int]]:
    """The (start, end) of each cell, list item and paragraph of a text with no outer white space.

    In `mask`, placeholders are digits and tags are `<`. Without `known` words to tell a wrapped
    line by, every line is a block.
    """
    gaps = list(_GAP.finditer(mask))
    starts, ends = [0, *(gap.end() for gap in gaps)], [*(gap.start() for gap in gaps), len(mask)]
    parts = [mask[start:end] for start, end in zip(starts, ends, strict=True)]
    # Go from the last line back: whether a line is wrapped depends on whether a later one ends in
    # a full stop.
    wrapped, closes = [False] * len(gaps), _SENTENCE_END.search(parts[-1]) is not None
    for i in reversed(range(len(gaps))):
        if known and gaps[i][0].count("\n") == 1 and "\t" not in gaps[i][0]:
            wrapped[i] = _is_wrapped(parts[i], parts[i + 1], closes, known)
        closes = (wrapped[i] and closes) or _SENTENCE_END.search(parts[i]) is not None
    start = 0
    for end, following, joined in zip(ends, [*starts[1:], 0], [*wrapped, False], strict=True):
        if not joined:
            yield start, end
            start = following


def _is_wrapped(line: str, following: str, closes: bool, known: KnownWords) -> bool:
    """Does one sentence run over this line break? `closes`: the following lines end a sentence."""
    first = WORD.match(following)
    if (
        _SENTENCE_END.search(line)
        or not _UNFINISHED_LINE_END.match(line[-1:])
        or MARKER.match(following)
    ):
        return False
    if ":" in line and ":" in following:  # Name: value
        return False
    if first and first[0][0].islower():
        return closes or len(line.split()) > 2
    # A capital on a word that usually has none begins a sentence.
    begins = first is not None and (known.usual_form(first[0]) or first[0])[0].islower()
    return closes and not begins and not following.startswith("<") and " " in line + following

"""What is layout and not language, and so never reaches the model."""

import unicodedata
from collections.abc import Iterator

import regex
import sentencex

from nmt.text.words import WORD, KnownWords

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
_CLOSED = regex.compile(r"[\p{Sentence_Terminal}:…][\p{Pe}\p{Pf}\"']*$", regex.REVERSE)
_GOES_ON = regex.compile(r"[\p{L}\p{M}\d,;\p{Pe}\p{Pf}\"'’\-–—]")
_AFTER_A_STOP = regex.compile(r"(?<=\p{L}{4}[.!?] )\p{Ll}")
_MAY_HOLD_SENTENCES = regex.compile(r"[\p{Sentence_Terminal}…]\W{0,40}\w")


def visible(text: str) -> str:
    """Composed, and without soft hyphens, direction marks and their like."""
    if text.isascii() and "&" not in text:
        return text
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def on_one_line(text: str) -> str:
    return _LINE_BREAK.sub(" ", text).rstrip(" ")


def has_gaps(text: str) -> bool:
    return _GAP.search(text) is not None


def blocks(mask: str, known: KnownWords | None) -> Iterator[tuple[int, int]]:
    """Where the cells, list items and paragraphs of a text with no space at its edges are.

    In `mask`, placeholders are digits and tags are <. With no `known` words, every line is a block.
    """
    gaps = list(_GAP.finditer(mask))
    starts, ends = [0, *(gap.end() for gap in gaps)], [*(gap.start() for gap in gaps), len(mask)]
    parts = [mask[start:end] for start, end in zip(starts, ends, strict=True)]
    # From the last line back, since a line is joined to those that go on to end its sentence.
    wrapped, closes = [False] * len(gaps), _CLOSED.search(parts[-1]) is not None
    for i in reversed(range(len(gaps))):
        if known and gaps[i][0].count("\n") == 1 and "\t" not in gaps[i][0]:
            wrapped[i] = _is_wrapped(parts[i], parts[i + 1], closes, known)
        closes = (wrapped[i] and closes) or _CLOSED.search(parts[i]) is not None
    start = 0
    for end, following, joined in zip(ends, [*starts[1:], 0], [*wrapped, False], strict=True):
        if not joined:
            yield start, end
            start = following


def _is_wrapped(line: str, following: str, closes: bool, known: KnownWords) -> bool:
    """Does one sentence run over this line break? `closes` tells whether it would have an end."""
    first = WORD.match(following)
    if _CLOSED.search(line) or not _GOES_ON.match(line[-1:]) or MARKER.match(following):
        return False
    if ":" in line and ":" in following:  # Name: value
        return False
    if first and first[0][0].islower():
        return closes or len(line.split()) > 2
    # A capital on a word that usually has none begins a sentence.
    begins = first is not None and (known.form(first[0]) or first[0])[0].islower()
    return closes and not begins and not following.startswith("<") and " " in line + following


def may_hold_sentences(text: str) -> bool:
    return _MAY_HOLD_SENTENCES.search(text) is not None


def sentence_starts(mask: str, language: str | None) -> list[int]:
    """Where each sentence but the first begins."""
    starts, at = [], 0
    if may_hold_sentences(mask):
        flat = mask.replace("\n", " ")
        if flat.islower():  # The splitter looks for capitals, and some people type none.
            flat = _AFTER_A_STOP.sub("X", flat)
        for sentence in filter(None, map(str.strip, sentencex.segment(language or "en", flat))):
            if (start := flat.find(sentence, at)) >= 0:
                # Some orthographies have ? or ! as a letter.
                if at and flat[start - 1] not in "?!":
                    starts.append(start)
                at = start + len(sentence)
    return starts

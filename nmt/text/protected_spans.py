"""Finds the spans of a text that are copied, and not translated.

In `Schreib %s bis 12:30 an Tanaka`, the placeholder `%s` is syntax, which is always protected, as
are tags and a document's inline codes. `12:30` looks like a number and `Tanaka` like a name. Such
kinds are protected only if the model's corpus copies them.
"""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from nmt.text.brace_arguments import find_arguments
from nmt.text.conventions import Conventions
from nmt.text.format_strings import LIKELY, Syntax
from nmt.text.known_words import LETTER, KnownWords
from nmt.text.spans import Role, Span, masked, outermost
from nmt.text.symbols import (
    FREE_WORDS,
    INLINE_CLOSINGS,
    INLINE_MARKS,
    INLINE_OPENINGS,
    INLINE_WORDS,
    NO_BREAK_SPACES,
    ORDERED_WORDS,
    one_of,
)
from nmt.text.word_cache import WordCache

# This character masks a span that was found already. A tag or an address may contain one.
_TAKEN = "\ufdef"
_TAKEN_RUN = regex.compile(f"{_TAKEN}+")
_FLAGS = regex.VERBOSE | regex.V1
_ALNUM = rf"[{LETTER}\p{{Nd}}_]"
_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_EMOJI_PART = r"[\ufe0f\u200d\p{Emoji_Modifier}\U000e0020-\U000e007f]"


_INLINE = rf"""
    (?P<mark>{one_of(INLINE_MARKS)}+) | (?P<ordered>{one_of(ORDERED_WORDS)}+)
    | (?P<open>{one_of(INLINE_OPENINGS)}) | (?P<close>{one_of(INLINE_CLOSINGS)})
    | {one_of(FREE_WORDS)}+ | [\ufdd0-\ufdee▁]+
"""
_NAME = r"[A-Za-z][\w:.\-]{0,64}+"
# In `a<b or c>3` there is no tag.
_ATTRIBUTES = (
    rf"(?: \s[^<>=]{{0,200}}+=[^<>]{{0,2000}} | (?<!{_ALNUM}<{_NAME}) \s[^<>]{{0,200}}(?!>\d) )"
)
_SYNTAX = regex.compile(
    rf"""
    [A-Za-z\ ,]++ (*SKIP)(*FAIL)  # Plain words are passed over quickly.
    | {_INLINE}
    | (?P<close> </(?:{_NAME}|\d+)\s*> )
    | (?P<mark> <(?:{_NAME}{_ATTRIBUTES}?|\d+)\s*(?:/>|(?<=/)>) | <!--(?:(?!<!--).){{0,2000}}?--> )
    | (?P<open> <(?:{_NAME}{_ATTRIBUTES}?|\d+)> )
    | (?P<mark> (?: [\d\#*]\ufe0f?\u20e3 | {_EMOJI}{_EMOJI_PART}* )+ )
    | {LIKELY}
    """,
    _FLAGS,
)
_REQUIRED, _PLACEHOLDER = regex.compile(_INLINE, _FLAGS), regex.compile(LIKELY, _FLAGS)

_GAP = rf"[\ {NO_BREAK_SPACES}]"
_DIGITS = rf"""(?> \d{{1,3}} (?:{_GAP}\d{{3}}){{1,8}} (?!\d) (?:[.,]\d+)?
    | \d+ (?: [.,:/'’\-–]\d+ ){{0,20}} )"""
_SIGN = r"(?: (?<![^\s(\[]) [+\-−±] )?"
_SYMBOL = rf"(?: %%? | ‰ | °[CF]?(?!{LETTER}) | [℃℉²³] | \p{{Sc}}(?!{_ALNUM}) )"
_UNIT = r"""(?: km/h | m/s | mph | [kcmµnd]?m[²³]? | [km]?g | [mcd]l | [kKMGT]i?B | [kMG]?Hz
    | kWh? | ms | px | dpi | ft | lbs? | oz )"""
_URL_CHARACTER = (
    rf"[^\s<>\"()“”«»。，、\ufdd0-\ufdee{chr(INLINE_MARKS[0])}-{chr(INLINE_WORDS[0] - 1)}]"
)
_COPIED_KINDS = regex.compile(
    rf"""
    (?: [A-Za-z]++ ,?\  )++ (*SKIP)(*FAIL)  # Plain words are passed over quickly.
    | (?<!{_ALNUM}) (?:
        (?P<address>
            (?: [a-zA-Z][a-zA-Z+]{{1,15}}+:// | www\. )
                (?: {_URL_CHARACTER} | \({_URL_CHARACTER}{{0,200}}+\) )+ (?<! [.,;:!?'’\]] )
            | [{_ALNUM}.+\-]{{1,64}}+ @ [{_ALNUM}\-]++ (?: \.[{_ALNUM}\-]++ )+
            | [{_ALNUM}\-]{{2,64}}+ (?: \.[{_ALNUM}\-]{{1,64}}+ ){{0,5}}
                \.(?:com|org|net|edu|gov|io|de|fr|uk)\b (?: /[\w/\-]* )? )
        | (?P<quoted_code> (?<!`) ``?+[^`]{{1,200}}+``?+ (?!{LETTER}) )
        | (?<!{LETTER}['’:+]) (?P<number>
            {_SIGN} (?: (?: \p{{Lu}}{{0,2}}\p{{Sc}} | [§№] ){_GAP}?[\-−]? | \# )? {_DIGITS}
            (?: {_GAP}?{_SYMBOL} | (?P<unit> {_GAP}?{_UNIT} (?![{_ALNUM}'’]) ) | (?!{_ALNUM}) ) )
        | (?P<handle> [@\#] {LETTER}{_ALNUM}* )
        | (?P<variable> \$[A-Za-z_]\w* )
        | (?P<code> {LETTER}*+ [\p{{Nd}}_] {_ALNUM}* (?: (?<=\d) [.,:/'’\-–] \d {_ALNUM}* )* )
    )
    """,
    _FLAGS,
)
# Most sentences have nothing that could start such a span, and this finds that out quickly.
_MAY_HOLD_SPANS = regex.compile(r"""[^\p{L}\p{M} .,!?;'"()\-]|\.\p{L}""")
# The last two are parts of emoji, though they count as a letter and a mark.
_MAY_HOLD_SYNTAX = regex.compile(r"""[^\p{L}\p{M}\d .,!?;'’"()\-–/]|[\u2139\u20e3]""")
_PLAIN_WORD = regex.compile(r"""[("'‘“]?\p{L}+(?:['’\-]\p{L}+)*["'’”)]?[,;:.!?]?|[\-–,.]""")
# The letters in %dx%d and %dkm are no words.
_NUMERIC, _SUFFIX = regex.compile(r"%.*[diuf]"), regex.compile(r"[a-z]{1,3}(?!\p{L})")
_SENTENCE_END = regex.compile(r"(?:^|[.!?:])\W*$", regex.REVERSE)
_ABBREVIATED = regex.compile(r"(?<=(?<!\w)\p{Ll}\. ?)\p{L}\.")  # The B of z. B. is no name.
_ROLES: dict[str | None, Role] = {"mark": "mark", "open": "open", "close": "close"}


def find_syntax(text: str, syntax: Syntax, only_declared: bool = False) -> list[Span]:
    """The placeholders, tags and inline codes of a text, in order.

    With `only_declared`, they are just the inline codes and the directives of the declared
    `syntax`. Otherwise whatever looks like a placeholder or a tag counts too.
    """
    spans = [_span(match) for match in syntax.directives(text)]
    if "{" in text and (syntax.kinds or not only_declared):
        # Where braces are declared, {{ is a brace and no argument.
        spans += find_arguments(text if syntax.has_branches else _hidden(text, spans))
        spans = outermost(sorted(spans, key=lambda span: not span.branches and span.role == "word"))
    pattern = _REQUIRED if only_declared else _SYNTAX
    spans += [_span(match, text) for match in pattern.finditer(_hidden(text, spans))]
    spans += [Span(m.start(), m.end(), m[0], "placeholder") for m in _TAKEN_RUN.finditer(text)]
    return [_with_suffix(span, text) for span in outermost(spans)] if spans else []


def _hidden(text: str, spans: list[Span]) -> str:
    return masked(text, spans, _TAKEN, _TAKEN) if spans else text


def _span(match: regex.Match[str], text: str | None = None) -> Span:
    (start, end), group = match.span(), match.lastgroup
    matched = match[0] if text is None else text[start:end]
    role = _ROLES.get(group, "word")
    holds_ordered = role != "word" and any(x.lastgroup for x in _PLACEHOLDER.finditer(matched))
    return Span(start, end, matched, "placeholder", role, group == "ordered" or holds_ordered)


def _with_suffix(span: Span, text: str) -> Span:
    """Extend a numeric placeholder over a unit that is attached to it, as in %dkm."""
    suffix = _NUMERIC.fullmatch(span.text) and _SUFFIX.match(text, span.end)
    return span._replace(end=suffix.end(), text=span.text + suffix[0]) if suffix else span


def with_terms(spans: list[Span], found: Sequence[Span]) -> list[Span]:
    """A glossary term replaces the spans within it, as `MP3 player` does.

    One with none is left to the model. One that is a part of a span, such as a URL, is no term.
    """
    if not found:
        return spans
    ends, terms = [span.end for span in spans], []
    for term in found:
        touched = spans[
            bisect.bisect_right(ends, term.start) : bisect.bisect_left(spans, (term.end,))
        ]
        if touched and all(term.start <= span.start and span.end <= term.end for span in touched):
            terms.append(term)
    return outermost(terms + spans)


class SpanFinder:
    """Finds protected spans. It knows a model's words and alphabet, and so what is new to it."""

    def __init__(
        self, conventions: Conventions, known: KnownWords, alphabet: Iterable[str]
    ) -> None:
        self._conventions, self._known = conventions, known
        self._alphabet = {*alphabet, *" \t\r\n", *NO_BREAK_SPACES}
        foreign = rf"[^\s{''.join(map(regex.escape, sorted(self._alphabet)))}]"
        self._foreign = regex.compile(
            rf"(?:(?<!{LETTER})(?={LETTER}*?[{foreign}&&{LETTER}]){LETTER}+"
            rf"|[{foreign}--{LETTER}])+",
            regex.V1,
        )
        capital = known.casing.capital.pattern
        self._capitalised = regex.compile(rf"(?<!{LETTER})\p{{Ll}}*+{capital}{LETTER}*", regex.V1)
        self._plain = WordCache(self._is_plain)

    def _is_plain(self, word: str) -> bool:
        """Is this, with its punctuation, sure to be in no span, whatever stands around it?"""
        if "\u2139" in word or not (
            _PLAIN_WORD.fullmatch(word) and self._alphabet.issuperset(word)
        ):
            return False
        return all(map(self._known.usual_form, self._capitalised.findall(word)))

    def is_plain(self, text: str) -> bool:
        """A quick test: a text of plain words has no spans, unless a syntax is declared."""
        return all(map(self._plain.__getitem__, text.split(" ")))

    def find(
        self,
        text: str,
        syntax: Syntax = Syntax(),
        terms: Sequence[Span] = (),
        is_word: Callable[[str], bool] | None = None,
    ) -> list[Span]:
        """The spans in order, with no overlaps.

        A word is no name if it is in one of the text's glossary `terms`, or if `is_word` says so.
        """
        if not syntax.kinds and self.is_plain(text):
            return []
        spans = []
        if syntax.kinds or _MAY_HOLD_SPANS.search(text):
            spans = (
                find_syntax(text, syntax) if syntax.kinds or _MAY_HOLD_SYNTAX.search(text) else []
            )
            spans = outermost([*spans, *self._copied_kinds(text, masked(text, spans, _TAKEN, "<"))])
        rest = masked(text, spans, " ")
        if not self._alphabet.issuperset(rest):
            spans = outermost([*spans, *self._unreadable(rest)])
            rest = masked(text, spans, " ")
        if terms:
            spans = with_terms(spans, terms)
            rest = masked(rest, terms, " ")
        if "name" in self._conventions.off or self._known.has_all_capitalised(rest):
            return spans
        taken = masked(text, spans, _TAKEN, _TAKEN)
        return sorted([*spans, *self._names(text, rest, taken, is_word)])

    def _copied_kinds(self, text: str, rest: str) -> Iterator[Span]:
        """Numbers, addresses and other kinds of KINDS. `rest` is the text with syntax masked."""
        off = self._conventions.off
        for match in _COPIED_KINDS.finditer(rest):
            (start, end), kind = match.span(), str(match.lastgroup)
            if match["unit"] and "unit" in off:
                end = match.start("unit")
            elif match["unit"]:
                kind = "unit"
            if kind == "number" and end - start <= 2 and text[start:end].isdecimal():
                kind = "small_number"
            if kind not in off and text[start:end] not in self._conventions.translated:
                yield Span(start, end, text[start:end], kind)

    def _unreadable(self, rest: str) -> Iterator[Span]:
        """Characters that the model has no subwords for, each with the word that it is in."""
        for match in self._foreign.finditer(rest):
            if self._known.usual_form(match[0]) in (None, match[0]):
                yield Span(match.start(), match.end(), match[0], "foreign")

    def _names(
        self, text: str, rest: str, taken: str, is_word: Callable[[str], bool] | None
    ) -> Iterator[Span]:
        """Capitalised words that the model lacks. Neighbours, as in Akira Tanaka, are one.

        `rest` has spaces in place of the spans found so far, and `taken` has another character.
        """
        name, known, all_capitals = None, self._known, rest.isupper()
        for match in self._capitalised.finditer(rest):
            start, end = match.span()
            if known.usual_form(match[0]) or _ABBREVIATED.match(text, start):
                continue
            first = _SENTENCE_END.search(text, max(0, start - 8), start) is not None
            if known.is_name(match[0], first or all_capitals) and not (
                is_word and is_word(match[0])
            ):
                if name and taken[name.end : start] in (" ", "-", "'", "’"):
                    start = name.start
                elif name:
                    yield name
                name = Span(start, end, text[start:end], "name")
        if name:
            yield name

"""Finds the spans that must come through translation intact."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast

import regex

from nmt.text.symbols import FIRST_INLINE_MARK, FIRST_INLINE_WORD, normalize
from nmt.text.words import LETTER, KnownWords

Kind = Literal["word", "ordered", "mark"]

_MARK_CODES = f"[{chr(FIRST_INLINE_MARK)}-{chr(FIRST_INLINE_WORD - 1)}]"
_WORD_CODES = f"[{chr(FIRST_INLINE_WORD)}-\U0010ffff]"
_ALNUM = rf"[{LETTER}\p{{Nd}}_]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]"
_PICTURE_PART = r"[\ufe0f\u200d\p{Emoji_Modifier}\U000e0020-\U000e007f]"
_CONVERSION = r"[-+#0]*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|h|ll|l|L|z|j|t)?[diouxXeEfFgGcsrp@]"
TAG = r"</?[A-Za-z\d][^<>]{0,2000}>|<!--.{0,2000}?-->"

_PROTECTED = regex.compile(
    rf"""
    (?P<mark> (?: {TAG} | {_MARK_CODES} | [\d#*]\ufe0f?\u20e3 | {_PICTURE}{_PICTURE_PART}* )+ )
    | (?P<ordered> {_WORD_CODES} | \{{(?:[!:][^{{}}]{{0,40}})?\}}
        | %{_CONVERSION}(?![a-z]{{1,40}}%) )
    | \{{\{{ [^{{}}]{{0,200}} \}}\}} | \{{% [^{{}}]{{0,200}} %\}}
    | [$%\#]?\{{ [^\s{{}}]{{1,200}} \}}
    | %\( [^()]{{0,200}} \){_CONVERSION} | %\d+\${_CONVERSION} | %[A-Za-z_]\w{{0,40}}% | %%
    | %\d+ | %[A-Za-z](?!\w) | \$[A-Za-z_]\w* | &\#?\w{{1,30}}; | \\[ntrN] | `[^`]{{1,200}}`
    | (?<!{_ALNUM}) (?:
        (?: [a-zA-Z][a-zA-Z+]{{1,15}}:// | www\. )
            (?: [^\s<>"()“”«»。，、{_MARK_CODES}] | \(\S*?\) )+
            (?<! [.,;:!?'’\]] )
        | [{_ALNUM}.+\-]{{1,64}} @ [{_ALNUM}\-]+ (?: \.[{_ALNUM}\-]+ )+
        | [@\#] {LETTER}{_ALNUM}*
        | [{_ALNUM}\-]{{2,64}} (?: \.[{_ALNUM}\-]{{1,64}} ){{0,5}}
            \.(?:com|org|net|edu|gov|io|de|fr|uk)\b (?: /[\w/\-]* )?
        | (?: (?<!\S)[+\-−] )? {LETTER}*+ [\p{{Nd}}_] {_ALNUM}*
            (?: (?<=\d) [.,:/'’\-–] \d {_ALNUM}* )*
    )
    | [\ufdd0-\ufdef▁]+
    """,
    regex.VERBOSE | regex.V1,
)
_RESERVED = regex.compile(rf"(?P<mark>{_MARK_CODES}+)|(?P<ordered>{_WORD_CODES})|[\ufdd0-\ufdef]+")
# Most sentences have nothing that could start such a span, and this finds that out quickly.
_SUSPECT = regex.compile(r"""[^\p{L} .,!?;'"()\-]|\.\p{L}""")
_CAPITALISED = regex.compile(rf"(?<!{LETTER})\p{{Ll}}*+\p{{Lu}}{LETTER}*", regex.V1)
_SENTENCE_END = regex.compile(r"(?:^|[.!?:])\W*$", regex.REVERSE)


class Span(NamedTuple):
    """`text` goes to the output in place of source[start:end].

    A "word" may move freely. "ordered" words, such as %s, and "marks", such as tags, keep their
    order among themselves; marks stand between words.
    """

    start: int
    end: int
    text: str
    kind: Kind = "word"


class Glossary:
    """Source terms, in any letter case, and their required translations."""

    def __init__(self, terms: Mapping[str, str], files: Sequence[Path] = ()) -> None:
        self.files = files
        self._exact = {normalize(source): normalize(target) for source, target in terms.items()}
        self._exact.pop("", None)
        self._folded = {source.casefold(): target for source, target in self._exact.items()}
        edge = rf"(?:(?<!{_ALNUM})|(?!{_ALNUM}))"
        flags = regex.IGNORECASE | regex.V1
        self._pattern = regex.compile(rf"{edge}\L<terms>{edge}", flags, terms=list(self._exact))

    def find(self, text: str) -> Iterator[Span]:
        for match in self._pattern.finditer(text) if self._exact else ():
            target = self._exact.get(match[0]) or self._folded.get(match[0].casefold())
            if target:
                yield Span(match.start(), match.end(), target)


class SpanFinder:
    """Knows a model's words and alphabet, and so what it cannot translate."""

    def __init__(self, known: KnownWords, alphabet: Iterable[str]) -> None:
        self.known = known
        self.alphabet = {*alphabet, " "}
        foreign = f"[^{''.join(map(regex.escape, sorted(self.alphabet)))}]"
        self._foreign = regex.compile(
            rf"(?:(?<!{LETTER})(?={LETTER}*?[{foreign}&&{LETTER}]){LETTER}+"
            rf"|[{foreign}--{LETTER}])+",
            regex.V1,
        )

    def find(self, text: str, glossary: Glossary | None = None) -> list[Span]:
        """Spans in order, with no overlaps."""
        spans = list(map(_span, _PROTECTED.finditer(text))) if _SUSPECT.search(text) else []
        if glossary:
            spans = _with_terms(spans, list(glossary.find(text)), len(text))
        rest = _blanked(text, spans)
        if not self.alphabet.issuperset(rest):
            for match in self._foreign.finditer(rest):
                if not (match[0].casefold() in self.known.forms and match[0].isupper()):
                    spans.append(Span(match.start(), match.end(), match[0]))
            rest = _blanked(text, spans)
        spans += self._names(text, rest)
        return sorted(spans)

    def _names(self, text: str, rest: str) -> Iterator[Span]:
        """Neighbouring names, as in Akira Tanaka, make one span."""
        name = None
        for match in _CAPITALISED.finditer(rest):
            if match[0].casefold() in self.known.forms:
                continue
            start, end = match.span()
            first = _SENTENCE_END.search(text, max(0, start - 8), start) is not None
            if self.known.is_name(match[0], first or rest.isupper()):
                if name and text[name.end : start] in (" ", "-", "'", "’"):
                    start = name.start
                elif name:
                    yield name
                name = Span(start, end, text[start:end])
        if name:
            yield name


def required_spans(text: str, glossary: Glossary | None) -> list[Span]:
    """The least that is protected: glossary terms, documents' codes and reserved characters."""
    spans = [_span(match) for match in _RESERVED.finditer(text)]
    return _with_terms(spans, list(glossary.find(text)), len(text)) if glossary else spans


def _span(match: regex.Match[str]) -> Span:
    return Span(match.start(), match.end(), match[0], cast(Kind, match.lastgroup or "word"))


def _with_terms(spans: list[Span], terms: list[Span], length: int) -> list[Span]:
    """A term gives way to a span that it would cut, such as a URL, and replaces those within it."""
    owner: list[Span | None] = [None] * (length + 1)
    for span in spans:
        owner[span.start : span.end] = [span] * (span.end - span.start)
    kept = set(spans)
    for term in terms:
        touched = {span for span in owner[term.start : term.end] if span}
        if all(term.start <= span.start and span.end <= term.end for span in touched):
            kept -= touched
            kept.add(term)
    return sorted(kept)


def _blanked(text: str, spans: Iterable[Span]) -> str:
    return masked(text, sorted(spans), " ")


def masked(text: str, spans: list[Span], word: str) -> str:
    """The text with marks as spaces, and other spans as runs of `word`. Offsets are kept."""
    parts, at = [], 0
    for start, end, _, kind in spans:
        parts += [text[at:start], (" " if kind == "mark" else word) * (end - start)]
        at = end
    return "".join(parts) + text[at:]

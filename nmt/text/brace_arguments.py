"""Finds arguments in braces, as ICU, Fluent, Java and template languages write them.

`{user}` is a placeholder. `{n, plural, one {a dog} other {# dogs}}` is one span too, but it has two
branches, `a dog` and `# dogs`, whose text is translated.
"""

from collections.abc import Iterator

import regex

from nmt.text.spans import Role, Span

_LONGEST_ARGUMENT = 300
_BRACE = regex.compile("[{}]")
_ARGUMENT = regex.compile(
    r"""\{ (?:
        \{.*\} | %.*% | \#.*\#                              # templates: {{ x }}, {% if %}
        | \S* | \s* [$\-]?[\w.\-\[\]]* \s* (?:[,:!(].*)?    # a name, and how it is formatted
        | \s*".*"\s*                                        # Fluent's literal
    ) \}""",
    regex.VERBOSE | regex.DOTALL,
)
_BY_POSITION = regex.compile(r"\{(?:[!:].*)?\}", regex.DOTALL)
_CLOSING = regex.compile(r"\{/(\w+)\}")
_ICU = regex.compile(r"\{\s*+[^\s,{}]++\s*+,\s*+(plural|selectordinal|select|choice)\s*+,")
_SELECTOR = regex.compile(r"\s*+(?:offset\s*+:\s*+\d++\s*+)?[^\s{}]++\s*+(?=\{)")
_FLUENT = regex.compile(r"\{[^{}\n]{1,200}?->(?=\s*+\*?\[)")
# What stands before each branch, where branches have no braces of their own.
_LIMIT = regex.compile(r"\{|(?:(?<=choice\s*,)|\|)\s*+-?[\d.∞]++\s*+[#<≤]")
_VARIANT = regex.compile(r"\{|(?<=\s|->)\*?\[[\w .\-]{1,64}\]")

Branches = tuple[tuple[int, int], ...]


def find_arguments(text: str) -> Iterator[Span]:
    """The outermost arguments. Each has the kind "placeholder", or that of its branches' syntax."""
    closing, at = _closing_braces(text), 0
    paired = set(_CLOSING.findall(text))
    for start in sorted(closing):
        if start < at:
            continue
        end = closing[start] + 1
        kind, branches = _branches(text, start, closing)
        if branches:
            yield Span(start, end, text[start:end], kind, branches=branches)
        elif end - start <= _LONGEST_ARGUMENT and _ARGUMENT.fullmatch(text, start, end):
            name = text[start + 1 : end - 1]
            ordered = _BY_POSITION.fullmatch(text, start, end) is not None
            role: Role = "word"
            if name in paired:  # As in {link}these words{/link}.
                role = "open"
            elif name.startswith("/") and name[1:] in paired:
                role = "close"
            if start > at and text[start - 1] in "$%#":  # As in ${name}.
                start -= 1
            yield Span(start, end, text[start:end], "placeholder", role, ordered)
        else:
            continue
        at = end


def _closing_braces(text: str) -> dict[int, int]:
    """The offset of each closing brace, by that of the brace that it closes."""
    closing, opened = {}, []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            closing[opened.pop()] = brace.start()
    return closing


def _branches(text: str, start: int, closing: dict[int, int]) -> tuple[str, Branches]:
    """The syntax and the branches of the argument that starts here, or ("", ()) if it has none."""
    end = closing[start]
    if head := _FLUENT.match(text, start, end):
        return "fluent", _after_each(_VARIANT, text, head.end(), end, closing)
    if not (head := _ICU.match(text, start, end)):
        return "", ()
    if head[1] == "choice":
        return "choice", _after_each(_LIMIT, text, head.end(), end, closing)
    branches, at = [], head.end()
    while selector := _SELECTOR.match(text, at, end):
        at = closing[selector.end()] + 1
        branches.append((selector.end() + 1, at - 1))
    return "icu" if head[1] == "select" else "plural", tuple(branches)


def _after_each(
    pattern: regex.Pattern[str], text: str, at: int, end: int, closing: dict[int, int]
) -> Branches:
    """The range after each match of the pattern, up to the next. Inner braces are skipped."""
    heads = []
    while match := pattern.search(text, at, end):
        if match[0] == "{":
            at = closing[match.start()]
        else:
            heads.append(match)
            at = match.end()
    ends = [head.start() for head in heads[1:]] + [end]
    return tuple((head.end(), stop) for head, stop in zip(heads, ends, strict=False))

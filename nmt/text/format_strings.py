"""The directives of format strings, such as %s and {0}, for each kind that gettext knows.

In a message declared as c-format, `50%% of %s` has the directives `%%` and `%s`. Both are
protected, a `%` that the model writes is escaped as `%%`, and `Syntax.agrees` checks that a
translation takes the same arguments.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import regex

from nmt.text.symbols import SLOTS

_SIZE = r"(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_LENGTH = r"(?:hh|ll|[hlLqjzZtw])?"
_CONVERSION = rf"[-+#0]*+{_SIZE}{_LENGTH}[diouxXeEfFgGcsrp@]"

# What looks like a placeholder in text that declares no format. In every pattern here, the group
# `ordered` marks one that takes its argument by position, and so must keep its place among those.
LIKELY = rf"""
    %\#@\w{{1,64}}@ | %[A-Za-z_]\w{{1,40}}% | %%
    | %(?: \([^()]{{0,200}}\) | <\w{{1,64}}> | \d+\$ ){_CONVERSION}
    | (?<!\d) (?P<ordered> %{_CONVERSION} (?:(?<=[sd])|(?![A-Za-z])) )
    | (?<!\d) (?: (?:%L?\d+%?)+ | %[A-Za-z](?!\w) )
    | &\#?\w{{1,30}}; | \\[ntrN]
    | \[X\d{{1,6}}X\]     # Weblate sends this in place of a placeholder.
"""

_DECLARED = rf"(?:[-+#0 'I,(]|(?<=')\D(?=\d))*+{_SIZE}(?:<PRI\w+>|{_LENGTH}[A-Za-z@])"
_WHICH = r"(?:\([^()]{0,200}\)|<(?!PRI)\w+>|\d+[$:]|\[\d+\])"
_PRINTF = rf"%%|%\{{\w+\}}|%{_WHICH}{_DECLARED}|(?P<ordered>%{_DECLARED})"
_BRACES = r"\{\{|\}\}|(?P<ordered>\{(?:[!:](?:[^{}]|\{[^{}]*\})*)?\})|\{(?:[^{}]|\{[^{}]*\})*\}"
_PERCENT, _NO_BRACES = (("%", "%%"),), (("[{}]", ""),)

# For each kind: its directives, and how the characters that would start one are written as text.
# A kind that is not here is like printf.
_KINDS: dict[str, tuple[str, tuple[tuple[str, str], ...]]] = {
    "python-brace csharp rust c++": (_BRACES, (("[{}]", r"\g<0>\g<0>"),)),
    "perl-brace": (r"\{\w+\}", _NO_BRACES),
    "java": (r"'(?<!'')[^'{}]*[{}][^']*'?|\{\d+(?:,[^{}]*)?\}", (*_NO_BRACES, ("'", "''"))),
    "java-printf": (
        rf"(?P<ordered>%[-#+ 0,(<]*\d*(?:\.\d+)?[tT]?[A-Za-z])|%\d+\$[tT]\w|{_PRINTF}",
        _PERCENT,
    ),
    "qt kde kde-kuit": (r"%L?\d+", ((r"%(?=\S)", "% "),)),
    "qt-plural": (r"%L?n", ((r"%(?=\S)", "% "),)),
    "smalltalk ycp": (r"%[%1-9]", _PERCENT),
    "boost": (rf"%\d+%|%\|\d+\$[^|]*\||(?P<ordered>%\|[^|]*\|)|{_PRINTF}", _PERCENT),
    "gcc-internal gfc-internal": (
        rf"(?P<ordered>%[<>']|%q[+#]*{_LENGTH}[A-Za-z])|{_PRINTF}",
        _PERCENT,
    ),
    "sh": (r"\$[A-Za-z_]\w*|\$\{\w+\}", ((r"\$", ""),)),
    "lisp scheme": (r"~~|(?P<ordered>~(?:[-+\d,vV#]|'.)*+[:@]*+(?s:.))", (("~", "~~"),)),
    # The branches of a message. An apostrophe before a brace would quote it.
    "plural": ("#", (("#", ""),)),
    "icu": ("", (*_NO_BRACES, (f"(?<!')'(?=[{SLOTS}]|$)", "’"))),
    "choice": ("", (("[#<|≤]", ""), ("''?", "’"))),
    "fluent": ("", _NO_BRACES),
    # A bar would begin another plural form, `@:` a reference, and `:` a placeholder.
    "app": ("", (*_NO_BRACES, (r"\|", "/"), (r"@(?=:)|(?<=\s):(?=[A-Za-z])", r"\g<0> "))),
}
_BY_KIND = {kind: rules for kinds, rules in _KINDS.items() for kind in kinds.split()}


@dataclass(frozen=True)
class Syntax:
    """The formats that a message is declared to have, such as `c` for gettext's c-format."""

    kinds: tuple[str, ...] = ()

    @classmethod
    def of_flags(cls, flags: Iterable[str]) -> "Syntax":
        """The syntax that a PO entry's flags declare."""
        declared = (x for x in flags if x.endswith("-format") and not x.startswith("no-"))
        return cls(tuple(x.removeprefix("possible-").removesuffix("-format") for x in declared))

    def also(self, *kinds: str) -> "Syntax":
        return Syntax(tuple(dict.fromkeys(self.kinds + kinds)))

    @property
    def has_branches(self) -> bool:
        """Can a message of this syntax choose among texts, as an ICU plural does?"""
        return not any(_rules(kind)[0] == _BRACES for kind in self.kinds)

    def directives(self, text: str) -> list[regex.Match[str]]:
        pattern = _pattern(self.kinds)
        return list(pattern.finditer(text)) if pattern else []

    def arguments(self, text: str) -> tuple[list[str], set[str]]:
        """The directives that take an argument: those that go by position, and the named ones."""
        found = [x for x in self.directives(text) if x[0] not in ("%%", "{{", "}}", "~~")]
        return [x[0] for x in found if x.lastgroup], {x[0] for x in found if not x.lastgroup}

    def agrees(self, source: str, translation: str, may_omit: bool = False) -> bool:
        """Does a translation take its source's arguments, and have no broken directive?

        It may number them to change their order, except in Python. With `may_omit`, it may leave
        out named ones.
        """
        if not self.kinds:
            return True
        (ordered, named), (new_ordered, new_named) = map(self.arguments, (source, translation))
        if not new_ordered and "python" not in self.kinds:
            numbered = {_numbered(directive, i) for i, directive in enumerate(ordered)}
            ordered, named = [], named | numbered
        same = new_ordered == ordered and (new_named <= named if may_omit else new_named == named)
        return same and (self._is_escaped(translation) or not self._is_escaped(source))

    def _is_escaped(self, text: str) -> bool:
        pattern = _pattern(self.kinds)
        rest = pattern.sub("x", text) if pattern else text
        return self.escape(self.unescape(rest)) == rest

    def unescape(self, text: str) -> str:
        """A source's text as the model should read it."""
        return text.replace("''", "'") if "java" in self.kinds else text

    def escape(self, text: str) -> str:
        """Escape what the model wrote, so that none of it reads as a directive."""
        escapes = dict.fromkeys(escape for kind in self.kinds for escape in _rules(kind)[1])
        for pattern, replacement in escapes:
            text = regex.sub(pattern, replacement, text)
        return text


def _numbered(directive: str, index: int) -> str:
    """A positional directive with its number: %s as %1$s, and {} as {0}."""
    number = f"{index + 1}$" if directive[0] == "%" else str(index)
    return directive[0] + number + directive[1:]


def _rules(kind: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    return _BY_KIND.get(kind, (_PRINTF, _PERCENT))


@functools.lru_cache(maxsize=64)
def _pattern(kinds: tuple[str, ...]) -> regex.Pattern[str] | None:
    patterns = [pattern for kind in kinds if (pattern := _rules(kind)[0])]
    return regex.compile("|".join(patterns)) if patterns else None

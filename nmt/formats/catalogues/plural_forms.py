"""gettext's Plural-Forms: which of an entry's forms is for which numbers."""

import functools
import gettext
import re
from typing import NamedTuple

import polib

from nmt.text import languages
from nmt.text.format_strings import Syntax
from nmt.text.protected_spans import find_syntax

USUAL_RULE = "nplurals=2; plural=(n != 1);"

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
# msgfmt tries a rule on the numbers up to 1,000. If fewer than 5 of them select a form, it lets
# that form leave its number out.
_HIGHEST_TRIED, _FEWEST_IF_COMMON = 1000, 5


class Form(NamedTuple):
    """One plural form. The `singular` is used for 1, and a `rare` form for only a few numbers.

    English has a rare singular. Russian's is not rare, since it serves 21 and 31 too.
    """

    singular: bool = False
    rare: bool = False

    def source(self, entry: polib.POEntry) -> str:
        """The text that this form translates: the entry's msgid or its msgid_plural."""
        syntax = Syntax.of_flags(entry.flags)
        one, many = (
            sorted(span.text for span in find_syntax(text, syntax))
            for text in (entry.msgid, entry.msgid_plural)
        )
        return str(
            entry.msgid if self.singular and (self.rare or one == many) else entry.msgid_plural
        )


@functools.lru_cache(maxsize=256)
def forms_of(rule: str) -> tuple[Form, ...] | None:
    """The forms that a Plural-Forms header defines. None if it is invalid, as in a template."""
    if not (match := _RULE.search(rule)):
        return None
    try:  # gettext parses the expression itself, and allows only arithmetic in it.
        chosen = list(map(gettext.c2py(match[2].strip()), range(_HIGHEST_TRIED + 1)))
    except (ValueError, ArithmeticError):
        return None
    count = int(match[1])
    return tuple(
        Form(count > 1 and chosen[1] == i, chosen.count(i) < _FEWEST_IF_COMMON)
        for i in range(count)
    )


def assumed_forms(count: int) -> tuple[Form, ...]:
    """The forms of an entry in a file without a rule: the first of several is the singular."""
    return tuple(Form(count > 1 and not i, count == 2 and not i) for i in range(count))


def rule_for(language: str) -> str | None:
    """The Plural-Forms header for a language, if babel knows it."""
    from babel.messages.plurals import PLURALS

    code = (languages.standard(language) or "").replace("-", "_")
    known = PLURALS.get(code) or PLURALS.get(code.partition("_")[0])
    return "nplurals={}; plural={};".format(*known) if known else None

"""gettext's Plural-Forms: which of an entry's forms is for which numbers."""

import functools
import gettext
import re
from typing import NamedTuple

import polib

from nmt.text import languages
from nmt.text.finding import find_syntax
from nmt.text.syntax import Syntax

USUAL_RULE = "nplurals=2; plural=(n != 1);"

_RULE = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
# msgfmt tries the numbers up to this. A form that is for fewer of them may leave its number out.
_TRIED, _OFTEN = 1000, 5


class Form(NamedTuple):
    """The `singular` is for 1. Russian has it for 21 and 31 too, so there it isn't `rare`."""

    singular: bool = False
    rare: bool = False

    def source(self, entry: polib.POEntry) -> str:
        """The text that this form is a translation of."""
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
    """None if this is no valid rule, as in a template."""
    if not (match := _RULE.search(rule)):
        return None
    try:  # gettext parses the expression itself, and allows only arithmetic in it.
        chosen = list(map(gettext.c2py(match[2].strip()), range(_TRIED + 1)))
    except (ValueError, ArithmeticError):
        return None
    count = int(match[1])
    return tuple(Form(count > 1 and chosen[1] == i, chosen.count(i) < _OFTEN) for i in range(count))


def assumed_forms(count: int) -> tuple[Form, ...]:
    """Where there is no rule, the first of several is the singular."""
    return tuple(Form(count > 1 and not i, count == 2 and not i) for i in range(count))


def rule_for(language: str) -> str | None:
    from babel.messages.plurals import PLURALS

    code = (languages.standard(language) or "").replace("-", "_")
    known = PLURALS.get(code) or PLURALS.get(code.partition("_")[0])
    return "nplurals={}; plural={};".format(*known) if known else None

"""The plural forms that a target language needs and a source lacks. Each starts as `other`.

German has `one` and `other`. Russian needs `few` and `many` too, and its `one` also serves 21, so
that form must show the number, as `ein Hund` doesn't.
"""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from nmt.text import languages
from nmt.text.brace_arguments import find_arguments

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_NUMBER = re.compile(r"[%#{]")
_DEEPEST = 3  # Each level of plurals within plurals multiplies a message's length.


@dataclass(frozen=True)
class Plurals:
    """A language's categories, each with those of the numbers up to 200 that it serves."""

    numbers: Mapping[str, frozenset[int]]

    def needed(self, forms: Mapping[str, str]) -> list[str]:
        """The categories that should get the text of `other`, given each present form's text."""
        if "other" not in forms:
            return []
        exact = {int(name[1:]) for name in forms if re.fullmatch(r"=\d{1,9}", name)}
        lacks_number = _NUMBER.search(forms["other"]) and not _NUMBER.search(forms.get("one", "#"))
        return [
            name
            for name, numbers in self.numbers.items()
            if (name not in forms and not (numbers and numbers <= exact))
            or (name == "one" and lacks_number and numbers - exact - {1})
        ]


@functools.lru_cache(maxsize=64)
def plurals_of(language: str | None, ordinal: bool = False) -> Plurals:
    """A language that CLDR doesn't know needs nothing more."""
    from babel import Locale, UnknownLocaleError

    for code in (languages.standard(language), languages.primary(language)) if language else ():
        try:
            locale = Locale.parse(code or "", sep="-")
        except (UnknownLocaleError, ValueError):
            continue
        rule = locale.ordinal_form if ordinal else locale.plural_form
        names = (name for name in CATEGORIES if name in rule.tags)
        return Plurals({x: frozenset(n for n in range(201) if rule(n) == x) for x in names})
    return Plurals({})


def with_all_branches(text: str, language: str | None, depth: int = 0) -> str:
    """An ICU message, in which each plural has the language's categories."""
    parts, at = [], 0
    for span in find_arguments(text) if depth < _DEEPEST and "{" in text else ():
        if span.kind not in ("plural", "icu") or not span.branches:
            continue
        before_each = (text[max(0, start - 80) : start - 1] for start, _ in span.branches)
        names = [re.split(r"[\s,}]", x.rstrip())[-1] for x in before_each]
        bodies = [
            with_all_branches(text[start:end], language, depth + 1) for start, end in span.branches
        ]
        forms = dict(zip(names, bodies, strict=True))
        is_ordinal = "selectordinal" in text[span.start : span.branches[0][0]]
        needed = plurals_of(language, is_ordinal).needed(forms) if span.kind == "plural" else []
        needed = [name for name in needed if not {name, "=1"} <= {*forms}]
        for name, body, (start, end) in zip(names, bodies, span.branches, strict=True):
            before, _, after = text[at:start].rpartition(name or "{")
            if name == "other":
                before += "".join(f"{new}{after}{body}}} " for new in needed)
            # A `one` with no number still serves for exactly one.
            parts += [before, "=1" if name in needed else name or "{", after, body]
            at = end
    return "".join(parts) + text[at:]

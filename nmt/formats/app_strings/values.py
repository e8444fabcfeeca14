"""Tells an app's strings for people from its other values, such as paths and patterns of dates."""

import regex

_NO_PROSE = regex.compile(
    r"""(?: \.{0,2}/ | [a-z]+:// | (?:mailto|tel|data): | \# ) \S*     # paths and addresses
    | [\w./-]+ \. [a-z][a-z\d]{1,3}                                  # files
    | [a-z][a-z\d]+ (?: [._][a-z][a-zA-Z\d]+ | [A-Z][a-z\d]+ )+        # names in a program
    | [a-z]{2,3} [-_] [A-Z]{2} | ltr | rtl | true | false | null""",
    regex.VERBOSE | regex.ASCII,
)
# The fields of a date in CLDR's and Moment's patterns. One of them must be too long for a word.
_FIELD = r"(?:([yYMLdDEHhmsSaAcZz])\1{0,4}|Do|LTS?|'[^']{1,20}'|\[[^\[\]]{1,20}\])"
_DATE = regex.compile(rf"{_FIELD}(?:[\s\p{{P}}T]*{_FIELD}){{0,15}}+\p{{P}}?")
_SURE_FIELD = regex.compile(r"(?<!\p{L})(?:yy|YY|MM|LL|dd|DD|EE|HH|hh|(?<=:)mm|M/d|d/M|d\.M)")


def is_prose(text: str) -> bool:
    text = text.strip()
    if len(text) > 300:
        return " " in text or not text.isascii()
    return not (_NO_PROSE.fullmatch(text) or (_SURE_FIELD.search(text) and _DATE.fullmatch(text)))

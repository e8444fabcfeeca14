"""What a tag's attributes mean for translating: which hold prose, and which declare a language."""

import html
import re

from nmt.formats.passages import ADDRESS, Node, Writer, flowing_text
from nmt.formats.prose.html_tokens import Attribute
from nmt.formats.prose.templates import MASK
from nmt.formats.splicing import SplicedDocument, escaping
from nmt.text import languages

Attributes = dict[str, Attribute]

VERBATIM = re.compile(f"{MASK}|{ADDRESS}")
_PROSE = {"abbr", "alt", "label", "placeholder", "summary", "title"} | {
    f"aria-{x}" for x in ("description", "label", "placeholder", "roledescription", "valuetext")
}
_PROSE_META = re.compile(r"keywords|((og|twitter):)?(title|description|image:alt)")
_LANGUAGE = re.compile(r"[A-Za-z][\w-]*")


def value_of(attributes: Attributes, key: str) -> str | None:
    return attributes[key].value.lower() if key in attributes else None


def declared_languages(attributes: Attributes) -> list[Attribute]:
    """One that a template fills in is not known, and stays."""
    found = (attributes[key] for key in ("lang", "xml:lang") if key in attributes)
    return [x for x in found if _LANGUAGE.fullmatch(x.value)]


def prose_in(name: str, attributes: Attributes) -> list[Node]:
    keys = set() if name in ("link", "style") else set(_PROSE)
    if name == "meta" and _PROSE_META.fullmatch(_meta_name(attributes)):
        keys.add("content")
    # The value of a button that has a name is sent to a program.
    is_button = name == "input" and value_of(attributes, "type") in ("button", "reset", "submit")
    if is_button and "name" not in attributes:
        keys.add("value")
    return [_as_block(attribute) for key, attribute in attributes.items() if key in keys]


def _as_block(attribute: Attribute) -> Node:
    nodes = list(flowing_text(attribute.value, attribute.start, VERBATIM, _unescape))
    if not attribute.quote and len(nodes) > 1:  # Quotation marks could not go around a part.
        nodes = []
    write = _writer(attribute.quote)
    return Node("block", attribute.start, attribute.end, children=nodes, write=write)


def _unescape(value: str) -> str:
    """In an attribute, the `&copy` of `?a&copy=2` is no character."""
    return html.unescape(re.sub(r"&(?=\w++(?!;))", "&amp;", value))


def _writer(quote: str) -> Writer:
    """The writer for an attribute's value. A value that had no quotation marks gets them."""
    mark = quote or '"'
    write = escaping(lambda text: escape(text).replace(mark, html.escape(mark)))
    return write if quote else lambda pieces: f'"{write(pieces)}"'


def escape(text: str) -> str:
    """Text as HTML, in which nothing opens a template tag either."""
    return re.sub(r"\{(?=[{%#])", "&#123;", html.escape(text, quote=False))


def set_text_direction(document: SplicedDocument, attributes: Attributes) -> None:
    """Give <html> the target language's `dir`, if it declares a direction or a language."""
    if not (target := document.options.target_lang):
        return
    direction, given = "rtl" if languages.is_right_to_left(target) else "ltr", attributes.get("dir")
    if given and given.value.lower() in {"ltr", "rtl"} - {direction}:
        document.replace(given.start, given.end, direction)
    elif not given and direction == "rtl" and (lang := attributes.get("lang")):
        end = lang.end + len(lang.quote)
        document.replace(end, end + 1, ' dir="rtl"' + document.source[end])


def update_meta(document: SplicedDocument, attributes: Attributes) -> None:
    """Update the encoding and the language that a <meta> element declares."""
    kind, content = _meta_name(attributes), attributes.get("content")
    if (charset := attributes.get("charset")) and _LANGUAGE.fullmatch(charset.value):
        document.declare_utf8(charset.start, charset.end)
    if content and kind in ("content-language", "language", "og:locale"):
        if _LANGUAGE.match(content.value):
            document.declare_language(content.start, content.end, "_" if ":" in kind else "-")
    elif content and kind == "content-type":
        for match in re.finditer(r"(?i)charset=([\w.-]+)", content.value):
            document.declare_utf8(*(content.start + at for at in match.span(1)))


def _meta_name(attributes: Attributes) -> str:
    return next(
        filter(None, (value_of(attributes, x) for x in ("name", "property", "http-equiv"))), ""
    )

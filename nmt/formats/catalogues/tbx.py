"""TBX term bases, in the form of 2008 (<martif>) and in that of 2019 (<tbx>)."""

import itertools
from collections import Counter
from collections.abc import Iterator

from nmt.datatypes import Entry
from nmt.errors import DataError
from nmt.files import Input
from nmt.formats.base import PairStream, ReadOptions
from nmt.formats.catalogues.tmx import choose_languages
from nmt.formats.xml_parsing import XML, Element, discard, elements, name_of
from nmt.text import languages

_ROOTS, _CONCEPTS = ("martif", "tbx"), ("termEntry", "conceptEntry")
# The starts of the notes by which a term base forbids a term, or prefers it.
_STATUSES = ("administrativeStatus", "normativeAuthorization", "usageStatus")
_FORBIDDEN, _PREFERRED = ("deprecated", "superseded", "notrecommended", "obsolete"), "preferred"

# A concept's line, and its terms in each language, each with its status.
_Concept = tuple[int, dict[str, list[tuple[str, str]]]]


def read(file: Input, options: ReadOptions) -> PairStream:
    """Each source term of a concept is paired with each target term that may be used."""
    concepts, declared = [], ""
    for element in elements(file, _ROOTS, _CONCEPTS):
        if name_of(element) in _ROOTS:
            declared = element.get(XML + "lang", "")
        else:
            concepts.append((element.sourceline, _terms(element)))
            discard(element)
    if not (present := list(Counter(code for _, terms in concepts for code in terms if code))):
        raise DataError(f"{file} is empty: it has no term in any language. Export it again.")
    sources, targets, direction = choose_languages(file, present, declared, options)
    return PairStream(_entries(file, concepts, sources, targets), *direction)


def _terms(concept: Element) -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    for section in concept.iter("{*}langSet", "{*}langSec"):
        language = languages.tag(section.get(XML + "lang") or section.get("lang") or "")
        for term in section.iter("{*}term"):
            notes = (x for x in term.getparent().iter("{*}termNote") if x.get("type") in _STATUSES)
            status = next((x.text or "" for x in notes), "").strip().lower().replace(" ", "")
            found.setdefault(language, []).append(("".join(term.itertext()), status))
    return found


def _entries(
    file: Input, concepts: list[_Concept], sources: list[str], targets: list[str]
) -> Iterator[Entry]:
    for line, terms in concepts:
        first, second = (
            [x for code in tags for x in terms.get(code, [])] for tags in (sources, targets)
        )
        allowed = [x for x in second if not x[1].startswith(_FORBIDDEN)]
        allowed = [x for x in allowed if x[1].startswith(_PREFERRED)] or allowed
        for (source, _), (target, _) in itertools.product(first, allowed):
            yield Entry(source, target, str(file), line)

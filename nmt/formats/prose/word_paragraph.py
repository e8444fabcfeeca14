"""A Word paragraph as one string with inline codes, and back.

Word splits text into runs wherever it was edited: `Der Hu`, `nd sieht die `, **`Katze`**, `.`. Here
runs with the same formatting are joined. The commonest formatting counts as plain, and any other
becomes a pair of codes: `Der Hund sieht die (Katze).`
"""

import copy
import html
import itertools
import re
from collections import Counter
from collections.abc import Container, Iterator
from typing import Literal, NamedTuple

from lxml import etree

from nmt.formats.inline_codes import Codes, around_words, spaces_outside
from nmt.formats.xml_parsing import XML, Element, child, name_of
from nmt.text.symbols import FREE_WORDS, one_of

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011"}
_DROPPED = {"", "rpr", "prooferr", "lastrenderedpagebreak", "softhyphen"}
_PROPERTIES = {"ppr", "smarttagpr", "customxmlpr"}
_CONTAINERS = {"hyperlink", "smarttag", "customxml", "ins", "moveto", "dir", "bdo", "sdt"}
_WORDS = {"fldsimple", "omath", "sym", "ruby", "object", "pgnum", "sdt"}
# Properties that a reader doesn't take for emphasis.
_INVISIBLE_PROPERTIES = {
    "lang",
    "noproof",
    "spacing",
    "kern",
    "w",
    "bcs",
    "ics",
    "szcs",
    "webhidden",
}
_MONOSPACED = re.compile(r"Courier|Consolas|Menlo|Monaco|\bMono\b")
_DEEPEST = 20
_RAISED_WORD = re.compile(r"[^\W\d]{3}")
# Two fields with a sign between them, as in `1 / 3`, are one word.
_FIELDS = rf"{one_of(FREE_WORDS)}(?: ?[/–.:-] ?{one_of(FREE_WORDS)})+"


class Styles(NamedTuple):
    """The ids of a file's styles for `code`, and the languages that are `foreign` to it."""

    code: set[str]
    foreign: set[str]


class _Atom(NamedTuple):
    """One child of a `run`, or an element between runs. `text` is what a reader sees of it."""

    element: Element
    run: Element | None = None
    text: str = ""


class _Markup(NamedTuple):
    """What a code stands for. Text after an opening code goes into `holder`, formatted as `run`."""

    role: Literal["open", "close", "whole"]
    atoms: list[_Atom]
    run: Element | None = None
    holder: Element | None = None


class _Pair(NamedTuple):
    """A link or a similar container: the atoms of its opening, its content and its closing."""

    before: list[_Atom]
    inside: list[_Atom]
    after: list[_Atom]
    holder: Element | None


def attribute(element: Element | None, name: str) -> str:
    """The value of an attribute in the element's own namespace, or ""."""
    if element is None:
        return ""
    return str(element.get(etree.QName(etree.QName(element).namespace, name), ""))


def _formatting(run: Element | None, foreign: Container[str] = ()) -> tuple:
    """A key that is equal for runs that look the same to a reader."""
    properties = None if run is None else child(run, "rpr")
    found = (
        (x.tag, *sorted(item for item in x.items() if not item[0].endswith("}hint")))
        for x in (() if properties is None else properties.iterdescendants(etree.Element))
        if name_of(x) not in _INVISIBLE_PROPERTIES
        or (name_of(x) == "lang" and attribute(x, "val") in foreign)
    )
    return tuple(x for x in found if len(x) > 1 or not x[0].endswith("}rFonts"))


def _atoms(holder: Element) -> Iterator[_Atom]:
    for element in holder:
        if name_of(element) == "ins" and _is_a_trifle(element):
            yield from _atoms(element)
            continue
        if name_of(element) != "r":
            if name_of(element) not in _DROPPED | _PROPERTIES:
                yield _Atom(element)
            continue
        for item in (x for x in element if name_of(x) not in _DROPPED):
            name = etree.QName(item).localname
            if name != "t" or item.text:
                # A line feed in the text itself is shown as a space.
                text = re.sub("[\t\r\n]", " ", item.text) if name == "t" else _CHARACTERS.get(name)
                yield _Atom(item, element, text or "")


def _is_a_trifle(insertion: Element) -> bool:
    """Is it just a space, a digit or a mark? No word of a translation would stand for that."""
    parts = {name_of(x) for x in insertion.iterfind("{*}r/*")}
    text = "".join(insertion.itertext("{*}t"))
    return bool(text) and parts <= {"t", "rpr"} and not any(map(str.isalpha, text))


def _field_part(atom: _Atom) -> str:
    return attribute(atom.element, "fldCharType") if name_of(atom.element) == "fldchar" else ""


def _with_fields_whole(atoms: list[_Atom]) -> Iterator[list[_Atom]]:
    """Group the atoms: all those of a field, such as a page number, together, and others alone."""
    ends, opened = {}, []
    for index, atom in enumerate(atoms):
        if _field_part(atom) == "begin":
            opened.append(index)
        elif _field_part(atom) == "end" and opened:
            ends[opened.pop()] = index
    at = 0
    while at < len(atoms):
        yield atoms[at : (at := ends.get(at, at) + 1)]


class Paragraph:
    """`kept` names the kinds of text in it that stay untranslated."""

    def __init__(self, element: Element, styles: Styles) -> None:
        self._element, self._styles = element, styles
        self._codes: Codes[_Markup] = Codes()
        self._layout: dict[str, list[_Atom]] = {"\t": [], "\n": []}
        self._subscripts = ""
        self.kept: set[str] = set()
        text, self._plain = self._read(list(_atoms(element)), 0)
        text = self._codes.joined(self._codes.with_formulas(text, self._subscripts), _FIELDS)
        self.text = around_words(text)

    def _read(self, atoms: list[_Atom], depth: int) -> tuple[str, Element | None]:
        """The atoms as text with codes, and a run that has the plain formatting."""
        groups = list(_with_fields_whole(atoms))
        runs: dict[tuple, Element] = {}
        weights = Counter[tuple]()
        formattings: list[tuple | None] = []
        for atom, *rest in groups:
            is_text = atom.text.strip() and not rest
            formattings.append(
                formatting := _formatting(atom.run, self._styles.foreign) if is_text else None
            )
            if formatting is not None:
                runs.setdefault(formatting, atom.run)
                is_prose = not self._has_code_style(atom.run) and not self._is_foreign(atom.run)
                # Hidden text is the plain one only where there is no other.
                weight = 1 if _is_on(atom.run, "vanish") else 1_000_000
                weights[formatting] += weight * len(atom.text) if is_prose else 0
        plain = max(weights, key=weights.__getitem__, default=())
        plain = plain if weights[plain] else ()
        parts = []
        for formatting, same in itertools.groupby(
            zip(_fill_formatting(formattings, plain), groups, strict=True), lambda x: x[0]
        ):
            run_groups = [group for _, group in same]
            run = runs.get(formatting)
            if formatting != plain and (code := self._whole(run, [*itertools.chain(*run_groups)])):
                parts.append(code)
            elif formatting != plain:
                opening = self._codes.opening(_Markup("open", [], run))
                inner = "".join(self._code(group, depth) for group in run_groups)
                parts += [opening, inner, self._codes.closing(_Markup("close", []))]
            else:
                parts += [self._code(group, depth) for group in run_groups]
        return "".join(parts), runs.get(plain)

    def _whole(self, run: Element | None, atoms: list[_Atom]) -> str | None:
        """The code for text that stays as it is because of its formatting. None for other text."""
        markup, text = _Markup("whole", atoms), "".join(atom.text for atom in atoms)
        position = "" if _RAISED_WORD.search(text) else _property(run, "vertAlign")
        if _is_on(run, "vanish") or self._is_foreign(run):
            self.kept.add("hidden text" if _is_on(run, "vanish") else "text in another language")
        if _is_on(run, "vanish") or position == "superscript":
            return self._codes.mark(markup)
        if position == "subscript":
            self._subscripts += (code := self._codes.free_word(markup))
            return code
        is_kept = self._has_code_style(run) or _is_monospaced(run) or self._is_foreign(run)
        return self._codes.free_word(markup) if is_kept else None

    def _has_code_style(self, run: Element | None) -> bool:
        return _property(run, "rStyle") in self._styles.code

    def _is_foreign(self, run: Element | None) -> bool:
        return _property(run, "lang") in self._styles.foreign

    def _code(self, atoms: list[_Atom], depth: int) -> str:
        """The text or the code for one group of atoms."""
        first, codes = atoms[0], self._codes
        name = name_of(first.element)
        if first.text in self._layout:
            self._layout[first.text].append(first)
        if first.text:
            return codes.protect(first.text)
        if depth < _DEEPEST and (pair := _as_pair(atoms)):
            before, inside, after, holder = pair
            text, run = self._read(inside, depth + 1)
            if any(map(str.isalpha, text)):
                opening = codes.opening(_Markup("open", before, run, holder))
                return opening + text + codes.closing(_Markup("close", after))
            for character, kept in self._layout.items():  # It stays whole, with its own tabs.
                del kept[len(kept) - text.count(character) :]
        if len(atoms) > 1 or name in ("fldsimple", "sdt"):
            shown = "".join(x.text or "".join(x.element.itertext("{*}t")) for x in atoms)
            self.kept |= {"the text of fields"} if _RAISED_WORD.search(shown) else set()
        is_word = len(atoms) > 1 or name in _WORDS or any(x.strip() for x in _shown(first))
        return (codes.free_word if is_word else codes.mark)(_Markup("whole", atoms))

    def markup(self) -> dict[str, str]:
        return self._codes.markup(_as_html)

    def fill(self, translation: str) -> None:
        """Rebuild the paragraph's runs from a translation of `text`."""
        layout = {character: iter(atoms) for character, atoms in self._layout.items()}
        opened = [(_emptied(self._element), self._plain)]
        for part in self._codes.split(spaces_outside(translation)):
            holder, run = opened[-1]
            if isinstance(part, str):
                for text in filter(None, re.split("([\t\n])", part)):
                    atom = next(layout[text], None) if text in layout else None
                    _put(holder, atom or self._text_atom(text, run))
                continue
            if part.role == "close" and len(opened) > 1:
                opened.pop()
                holder = opened[-1][0]
            for atom in part.atoms:
                _put(holder, atom)
            if part.role == "open":
                opened.append((holder if part.holder is None else _emptied(part.holder), part.run))
        for atom in itertools.chain(*layout.values()):  # Breaks that found no room.
            _put(self._element, atom)

    def _text_atom(self, text: str, run: Element | None) -> _Atom:
        namespace = etree.QName(self._element).namespace
        element = etree.Element(etree.QName(namespace, "t"), {XML + "space": "preserve"})
        element.text = re.sub("[\t\n]", " ", text)
        return _Atom(element, etree.Element(etree.QName(namespace, "r")) if run is None else run)


def _as_html(markup: _Markup) -> str:
    """What a code stands for, in a form that is the same in any file with that formatting."""
    if markup.role == "close":
        return "</>"
    if markup.role == "open":
        names = (
            ["a"] if markup.atoms else [x[0].rpartition("}")[2] for x in _formatting(markup.run)]
        )
        return f"<{' '.join(names) or 'plain'}>"
    shown = "".join(x.text or "".join(x.element.itertext("{*}t")) for x in markup.atoms)
    return html.escape(shown) or f"<{name_of(markup.atoms[0].element)}/>"


def _fill_formatting(formattings: list[tuple | None], plain: tuple) -> Iterator[tuple]:
    """Give spaces and marks, which are None, their neighbours' formatting if both have the same."""
    groups = [(formatting, len(list(same))) for formatting, same in itertools.groupby(formattings)]
    around = [plain, *(formatting for formatting, _ in groups), plain]
    for (formatting, count), before, after in zip(groups, around, around[2:], strict=False):
        if formatting is None:
            formatting = before if before == after else plain
        yield from [formatting or ()] * count


def _property(run: Element | None, name: str) -> str:
    return attribute(None if run is None else run.find(f"{{*}}rPr/{{*}}{name}"), "val")


def _is_on(run: Element | None, name: str) -> bool:
    is_there = run is not None and run.find(f"{{*}}rPr/{{*}}{name}") is not None
    return is_there and _property(run, name) not in ("0", "false", "off")


def is_bound(control: Element) -> bool:
    """Word would overwrite a content control that is bound to data or picked from a list."""
    kinds = {name_of(x) for x in control.iterfind("{*}sdtPr/*")}
    return bool(kinds & {"databinding", "date", "dropdownlist", "citation", "checkbox"})


def _is_monospaced(run: Element | None) -> bool:
    fonts = None if run is None else run.find("{*}rPr/{*}rFonts")
    return _MONOSPACED.search(attribute(fonts, "ascii")) is not None


def _shown(atom: _Atom) -> Iterator[str]:
    return atom.element.itertext("{*}t") if name_of(atom.element) in _CONTAINERS else iter(())


def _as_pair(atoms: list[_Atom]) -> _Pair | None:
    """These atoms as a container whose text is translated, such as a link. None if they aren't."""
    element = atoms[0].element
    if len(atoms) > 1:
        code = "".join(x.element.text or "" for x in atoms if name_of(x.element) == "instrtext")
        middle = next((i for i, x in enumerate(atoms) if _field_part(x) == "separate"), None)
        if middle is None or not code.lstrip().upper().startswith(("HYPERLINK", "FORMTEXT")):
            return None
        return _Pair(atoms[: middle + 1], atoms[middle + 1 : -1], atoms[-1:], None)
    if name_of(element) == "sdt":
        element = None if is_bound(element) else child(element, "sdtcontent")
    elif name_of(element) not in _CONTAINERS and "HYPERLINK" not in attribute(element, "instr"):
        element = None
    return None if element is None else _Pair(atoms, list(_atoms(element)), [], element)


def _emptied(holder: Element) -> Element:
    holder[:] = [x for x in holder if name_of(x) in _PROPERTIES]
    return holder


def _put(holder: Element, atom: _Atom) -> None:
    if atom.run is not None:
        holder = etree.SubElement(holder, atom.run.tag)
        if (properties := child(atom.run, "rpr")) is not None:
            holder.append(copy.deepcopy(properties))
    holder.append(atom.element)
    atom.element.tail = None

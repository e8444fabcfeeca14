"""Documents tell a reviewer what came from where."""

import polib
from helpers import check_with_gettext, opened
from lxml import etree

from nmt.datatypes import Match, Translation

APPROVED = Translation("a", origin="memory", confidence=1)
IMPLAUSIBLE = Translation("b", origin="memory", confidence=0.4)
DOUBTFUL = Translation("c", confidence=0.499, nearest=Match("<x>\0\n\\", "&y\u2028#, z", 80))


def rendered(name, text):
    return opened(name, text).render([APPROVED, IMPLAUSIBLE, DOUBTFUL]).decode()


def test_po_comments():
    text = (
        '# Mine\n# nmt: stale\n#. Theirs\n#, c-format\nmsgid "A"\nmsgstr ""\n\n'
        '#, fuzzy\n#| msgid "Old"\nmsgctxt "menu"\nmsgid "B"\nmsgstr ""\n\nmsgid "C"\nmsgstr ""\n\n'
        '#, fuzzy\nmsgid "D"\nmsgstr "From msgmerge"\n'
    )
    output = rendered("x.po", 'msgid ""\nmsgstr "Language: en\\n"\n\n' + text)
    check_with_gettext(output, "--check-format")
    entries = polib.pofile(output)
    assert all(entry.fuzzy for entry in entries)
    assert [entry.tcomment for entry in entries] == [
        "Mine\nnmt: memory",
        "nmt: memory, implausible, check",
        'nmt: model, confidence 0.49, check\nnmt: nearest approved, 80%: "<x> \\" = "&y #, z"',
        "",
    ]
    assert (entries[0].comment, entries[1].previous_msgid) == ("Theirs", "Old")


def test_xliff_1():
    units = "".join(f'<trans-unit id="{x}"><source>{x}</source><o:x/></trans-unit>' for x in "ABC")
    text = f'<xliff xmlns="urn:x" xmlns:o="urn:o"><file><body>{units}</body></file></xliff>'
    units = list(etree.fromstring(rendered("x.xlf", text).encode()).iter("{*}trans-unit"))
    kinds = [unit.find("{urn:x}target").get("state-qualifier") for unit in units]
    assert kinds == ["exact-match", "exact-match", "mt-suggestion"]
    _, _, note, match, _ = units[2]
    assert (note.tag, note.text) == ("{urn:x}note", "model, confidence 0.49, check")
    assert (match.tag, match.get("match-quality")) == ("{urn:x}alt-trans", "80")
    assert [side.text for side in match] == ["<x>\n\\", "&y\u2028#, z"]


def test_xliff_2():
    segments = "".join(f"<segment><source>{x}</source></segment>" for x in "ABC")
    text = (
        f'<xliff xmlns="urn:x"><file><unit id="s1"><originalData/>{segments}</unit></file></xliff>'
    )
    matches, notes, _, *segments = etree.fromstring(rendered("x.xlf", text).encode())[0][0]
    states = [segment.get("subState") for segment in segments]
    assert states == ["nmt:exact-match", "nmt:exact-match", "nmt:needs-review"]
    assert notes[2].text == f"Segment {segments[2].get('id')}: model, confidence 0.49, check"
    (match,) = matches
    assert match.tag == "{urn:oasis:names:tc:xliff:matches:2.0}match"
    assert (match.get("ref"), match.get("similarity")) == ("#" + segments[2].get("id"), "80")
    assert [side.tag for side in match] == ["{urn:x}source", "{urn:x}target"]

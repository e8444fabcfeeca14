import csv
import re
from collections import Counter

import polib
import pytest
from helpers import ENGLISH, GERMAN, check_with_gettext, rewritten
from lxml import etree

import nmt
from nmt.files import Input

PO = rf"""# A comment
msgid ""
msgstr ""
"Project-Id-Version: x\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

#: a.py:1
msgctxt "menu"
msgid "{GERMAN[0]}\n"
msgstr ""

#, python-format
msgid "Der Hund sieht %(n)d Katze."
msgid_plural "Der Hund sieht %(n)d Katzen."
msgstr[0] ""
msgstr[1] ""

msgid "Hund"
msgstr "Kept"

#~ msgid "Alt"
#~ msgstr ""
"""
XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"><!-- c -->
<file source-language="de" original="x" datatype="html"><body>
<trans-unit id="1"><source>Der <g id="a">Hund</g> sieht <x id="b"/>.</source><note/></trans-unit>
<trans-unit id="2"><source>Hund</source><target>Kept</target></trans-unit>
<trans-unit id="3" translate="no"><source>Hund</source></trans-unit>
</body></file></xliff>"""
XLIFF2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de">
<file id="f"><unit id="1"><segment><source>Der <pc id="a">Hund</pc> sieht <ph id="b"/>.</source>
</segment></unit></file></xliff>"""
SRT = (
    f"1\n00:00:01,000 --> 00:00:02,000\n<i>{GERMAN[0]}</i>\n\n2\n00:00:03,000 --> 00:00:04,000\n♪\n"
)
VTT = f"WEBVTT\n\nNOTE Hund\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Ann>{GERMAN[0]}\n"


@pytest.fixture
def through(translator, tmp_path):
    def translate(name, text, **options):
        (tmp_path / name).write_bytes(text.encode())
        nmt.translate_file(translator, tmp_path / name, tmp_path / f"out-{name}", **options)
        return (tmp_path / f"out-{name}").read_bytes().decode()

    return translate


def test_po(through):
    output = through("x.po", PO)
    first, plural, kept, obsolete = polib.pofile(output)
    assert (first.msgstr, first.fuzzy, first.msgctxt) == (ENGLISH[0] + "\n", True, "menu")
    assert plural.flags == ["fuzzy", "python-format"]
    assert [text.count("%(n)d") for text in plural.msgstr_plural.values()] == [1, 1]
    assert (kept.msgstr, kept.fuzzy, obsolete.msgstr) == ("Kept", False, "")
    assert all(line in output for line in PO.splitlines() if not re.match("msgstr|#,", line))
    assert through("x.po", output) == output
    check_with_gettext(output)


@pytest.mark.parametrize("text", [XLIFF, XLIFF2], ids=["1.2", "2.0"])
def test_xliff(through, text):
    output = through("x.xlf", text)
    new, *others = etree.fromstring(output.encode()).iter("{*}target")
    assert [element.get("id") for element in new] == ["a", "b"]
    assert "dog" in "".join(new.itertext())
    assert new.getprevious().tag.endswith("source")
    assert [target.text for target in others] == ["Kept"] * (text is XLIFF)
    assert output.count("needs-review") == output.count('="en"') == 1
    assert through("x.xlf", output) == output


@pytest.mark.parametrize(("name", "text"), [("x.srt", SRT), ("x.vtt", VTT)])
def test_subtitles_change_only_in_their_text(through, name, text):
    for form in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert through(name, form) == form.replace(GERMAN[0], ENGLISH[0])


def test_tables(through):
    text = f"id;de;en\n1;{GERMAN[0]};\n\n2;Hund;Kept\n"
    assert through("x.csv", text) == text.replace(";\n", f";{ENGLISH[0]}\n")
    text = f"id\tText\n7\t{GERMAN[0]}\n"
    assert through("x.tsv", text, columns=["text"]) == text.replace(GERMAN[0], ENGLISH[0])
    assert through("x.csv", f"id,de\n7,{GERMAN[0]}\n") == f"id,de,en\n7,{GERMAN[0]},{ENGLISH[0]}\n"


def test_a_translation_stays_text():
    hostile = '=1+1 <b>"&" 5% {x} --> \\'

    def rendered(name, text):
        return rewritten(name, text, lambda _: hostile)

    assert list(csv.reader(rendered("x.csv", "de,en\nHund,\n").splitlines()))[1][1] == "'" + hostile
    assert (
        next(etree.fromstring(rendered("x.xlf", XLIFF).encode()).iter("{*}target")).text == hostile
    )
    for name, text in (("x.srt", SRT), ("x.vtt", VTT)):
        assert "<b>" not in rendered(name, text)
        assert rendered(name, text).count("-->") == text.count("-->")
    assert polib.pofile(rendered("x.po", PO))[0].msgstr == hostile


@pytest.mark.parametrize(
    ("name", "text"), [("x.po", PO[:-3]), ("x.xlf", XLIFF[:-9]), ("x.srt", SRT + "\n3\nbroken\n")]
)
def test_a_broken_document_leaves_no_output(through, tmp_path, name, text):
    with pytest.raises(nmt.DataError, match=r"line \d+"):
        through(name, text)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_placeholders_and_tags_in_the_sample_documents(data, through):
    def codes(text):
        return Counter(re.findall(r"%\(\w+\)\w|%[sd]|\{\{ \w+ \}\}|\{\w*\}|</?\w+[^>]*>", text))

    for path in (data / "formats").glob("*.xlf"):
        bare = etree.parse(path)
        etree.strip_elements(bare, "{*}target")
        etree.strip_attributes(bare, "target-language", "trgLang")
        text = etree.tostring(bare, encoding="unicode")
        output = through("x.xlf", text, source_lang="de", overwrite=True)
        targets = list(etree.fromstring(output.encode()).iter("{*}target"))
        assert targets
        for target in targets:
            sides = (target.getprevious(), target)
            first, second = ([(x.tag, x.attrib) for x in side.iterdescendants()] for side in sides)
            assert sorted(map(str, first)) == sorted(map(str, second))
            assert codes("".join(sides[0].itertext())) == codes("".join(target.itertext()))
    original = Input(data / "formats/hf-course-00.en.srt").text()
    timings = re.compile(r"\d+\r\n.*-->.*")
    assert timings.findall(through("x.srt", original)) == timings.findall(original) != []
    catalogue = polib.pofile(str(data / "formats/django.de.po"))
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    catalogue.metadata["Language"] = "en"
    output = through("x.po", str(catalogue))
    for entry in polib.pofile(output):
        assert codes(entry.msgid) == codes(entry.msgstr or entry.msgstr_plural[0])
    check_with_gettext(output)

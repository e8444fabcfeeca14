"""Word files, as python-docx reads them before and after."""

import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from helpers import (
    HOSTILE,
    echo,
    hostile,
    opened,
    prose,
    rewritten,
    scrambler,
    translate_bytes,
    with_search,
)
from lxml import etree

import nmt

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def run(text, properties=""):
    inner = text if text.startswith("<") else f'<w:t xml:space="preserve">{text}</w:t>'
    return f"<w:r><w:rPr>{properties}</w:rPr>{inner}</w:r>"


def field(code, shown):
    parts = [f'<w:fldChar w:fldCharType="{x}"/>' for x in ("begin", "separate", "end")]
    return "".join(
        map(run, [parts[0], f"<w:instrText>{code}</w:instrText>", parts[1], shown, parts[2]])
    )


PARAGRAPHS = [
    run("Der Hu", '<w:lang w:val="de-DE"/>')
    + '<w:proofErr w:type="spellStart"/>'
    + run("nd sieht die ")
    + run("Kat", "<w:b/>")
    + '<w:bookmarkStart w:id="1" w:name="a"/><w:bookmarkEnd w:id="1"/>'
    + run("ze", "<w:b/>")
    + run("."),
    run("Lies ")
    + f'<w:hyperlink w:anchor="a" w:tooltip="Ein Tipp">{run("das Buch", "<w:i/>")}</w:hyperlink>'
    + run(" auf Seite ")
    + field("PAGE", "drei")
    + run('<w:footnoteReference w:id="2"/>')
    + run(" und ")
    + field('HYPERLINK "https://example.org"', "hier")
    + run("."),
    run("Name")
    + run("<w:tab/>", '<w:u w:val="single"/>')
    + run("Rufe nun ")
    + run("start", '<w:rFonts w:ascii="Consolas"/>')
    + run(" auf")
    + f'<w:del w:id="3" w:author="a">{run("<w:delText>alt</w:delText>")}</w:del>'
    + run('<w:br w:type="page"/>'),
]
FOOTNOTES = f'<w:footnotes {W}><w:footnote w:id="2"><w:p>{run("Eine Note")}</w:p></w:footnote></w:footnotes>'  # noqa: E501


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


@pytest.fixture(scope="module")
def sample():
    document, saved = docx.Document(), io.BytesIO()
    for content in PARAGRAPHS:
        document.element.body[-1].addprevious(parse_xml(f"<w:p {W}>{content}</w:p>"))
    document.add_table(1, 1).cell(0, 0).text = "Eine Zelle"
    document.sections[0].header.paragraphs[0].text = "Der Kopf"
    document.sections[0].footer.paragraphs[0].text = "Der Fuß"
    document.core_properties.title, document.core_properties.comments = "Ein Titel", ""
    document.save(saved)
    members = parts(saved.getvalue())
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"
    override = f'<Override PartName="/word/footnotes.xml" ContentType="{kind}"/></Types>'
    types = members["[Content_Types].xml"].replace(b"</Types>", override.encode())
    return packed(members | {"[Content_Types].xml": types, "word/footnotes.xml": FOOTNOTES})


def others(content):
    """The elements that are neither text nor its look."""
    body = etree.fromstring(parts(content)["word/document.xml"])
    etree.strip_elements(body, "{*}t", "{*}rPr", "{*}proofErr")
    return sorted(x.tag for x in body.iter() if not x.tag.endswith("}r"))


def test_sentences_are_whole_across_runs(sample):
    assert sorted(prose("x.docx", sample)) == [
        "Der Fuß",
        "Der Hund sieht die (Katze||).",
        "Der Kopf",
        "Ein Tipp",
        "Ein Titel",
        "Eine Note",
        "Eine Zelle",
        "Lies (das Buch) auf Seite _| und (hier).",
        "Name\tRufe nun _ auf|\n",
    ]


def test_no_change_gives_the_same_parts_but_for_the_language(translator, sample):
    before = parts(sample)
    after = parts(translate_bytes(with_search(translator, echo), sample, "x.docx"))
    assert list(after) == list(before)
    assert [name for name in before if before[name] != after[name]] == ["word/document.xml"]
    old, new = (etree.tostring(etree.fromstring(x["word/document.xml"])) for x in (before, after))
    assert new == old.replace(b"de-DE", b"en")


def test_only_prose_changes(sample):
    output = rewritten("x.docx", sample)
    document = docx.Document(io.BytesIO(output))
    first, second, third = document.paragraphs
    assert [(x.text, x.bold) for x in first.runs] == [
        ("DER HUND SIEHT DIE ", None),
        ("KATZE", True),
        (".", None),
    ]
    assert second.text == "LIES DAS BUCH AUF SEITE drei UND HIER."
    assert [(x.text, x.italic) for x in second.hyperlinks[0].runs] == [("DAS BUCH", True)]
    assert third.text == "NAME\tRUFE NUN start AUF" and third.runs[1].underline
    assert document.tables[0].cell(0, 0).text == "EINE ZELLE"
    assert document.sections[0].header.paragraphs[0].text == "DER KOPF"
    assert document.core_properties.title == "EIN TITEL"
    assert b"EINE NOTE" in parts(output)["word/footnotes.xml"]
    assert others(output) == others(sample)


def test_emphasis_lands_on_its_word(translator, sample):
    first = docx.Document(io.BytesIO(translate_bytes(translator, sample, "x.docx"))).paragraphs[0]
    assert first.text == "The dog sees the cat."
    assert [x.text for x in first.runs if x.bold] == ["cat"]


def test_what_any_model_writes_stays_text(translator, sample):
    output = rewritten("x.docx", sample, lambda text: hostile(text) + "\0")
    assert docx.Document(io.BytesIO(output)).tables[0].cell(0, 0).text == HOSTILE
    for seed in range(5):
        model = with_search(translator, scrambler(translator.engine().subwords, seed))
        assert others(translate_bytes(model, sample, "x.docx")) == others(sample)


def test_refusals(sample):
    members, main = parts(sample), "word/document.xml"
    for content, message in [
        (sample[:-40], "cut off"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
        (packed({"a.txt": "a"}), "Content_Types"),
        (packed(members | {main: members[main][:-9]}), "not well-formed"),
        (packed(members | {main: '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}), "DOCTYPE"),
        (packed(members | {main: b" " * (101 << 20)}), "limit"),
    ]:
        with pytest.raises(nmt.DataError, match=f"x.docx.*{message}"):
            prose("x.docx", content)


def test_each_run_is_read_as_a_reader_would():
    document = opened("word/word.docx")
    assert "hidden text; text in another language; the text of fields" in document.warnings[0]
    assert prose("word/word.docx")[5:12] == [
        "Zwei (Hunde) laufen im Park.",
        "Ein Mann läuft im Park.",
        "Der Hund hat 25 Bälle.",
        "Ein Mann sagt _ im Park.",
        "Ein Mann läuft | im Park.",
        "Ein Hund",
        "Ein Mann läuft im Park.",  # Its style is called Code of Conduct Text.
    ]
    assert "Ein Hund\tEine Katze\tEin Mann" in prose("word/word.docx")
    body = parts(rewritten("word/word.docx"))["word/document.xml"].decode()
    assert body.count("fr-FR") == 2 and "Le chien court" in body and body.count("<w:ptab") == 2


def test_a_formula_and_a_page_count_are_each_one_word(translator):
    low, document = '<w:vertAlign w:val="subscript"/>', docx.Document()
    pages = field("PAGE", "1") + run(" / ") + field("NUMPAGES", "3")
    content = run("Der Hund sieht H") + run("2", low) + run("O und ") + pages
    document.element.body[-1].addprevious(parse_xml(f"<w:p {W}>{content}</w:p>"))
    document.save(saved := io.BytesIO())
    assert prose("x.docx", saved.getvalue())[0] == "Der Hund sieht _ und _"
    output = docx.Document(io.BytesIO(translate_bytes(translator, saved.getvalue(), "x.docx")))
    assert output.paragraphs[0].text == "The dog sees H2O and 1 / 3"
    assert [x.text for x in output.paragraphs[0].runs if x.font.subscript] == ["2"]

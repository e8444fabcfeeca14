"""`--review`, and learning from the file that comes back."""

import csv

import docx
import html5lib
import openpyxl
import pytest
from helpers import ENGLISH, GERMAN, PAIRS, write_lines
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.datatypes import Direction, Translation
from nmt.formats.base import ReadOptions
from nmt.formats.review import rows
from nmt.text.symbols import FREE_WORDS, INLINE_CLOSINGS, INLINE_MARKS, INLINE_OPENINGS

PAGE = [f"# {GERMAN[0]}", "", "Der **Hund** sieht `x` und <b>qwxz vbnm plkj</b>.", "", GERMAN[1]]


def table(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, dialect="excel-tab"))


def saved(path, records, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, records[0], **{"delimiter": "\t"} | dialect)
        writer.writeheader()
        writer.writerows(records)
    return path


@pytest.fixture
def reviewed(cli, folder, tmp_path):
    def translate(name, status=0):
        source = write_lines(tmp_path / "x.md", PAGE)
        return cli("translate", folder, source, "--review", tmp_path / name, status=status)

    return translate


@pytest.mark.parametrize("form", ["tsv", "csv", "xlsx"])
def test_a_table_goes_round(cli, folder, tmp_path, reviewed, form):
    cli("learn", folder, write_lines(tmp_path / "old.tsv", [f"{GERMAN[1][:-1]} hier.\tNear."]))
    reviewed("r.tsv")
    doubtful, first, last = records = table(tmp_path / "r.tsv")
    assert [x["place"].rpartition("/")[2] for x in records] == ["x.md:3", "x.md:1", "x.md:5"]
    assert doubtful["source"] == "Der <g1>Hund</g1> sieht <w1/> und <g2>qwxz vbnm plkj</g2>."
    assert float(doubtful["confidence"]) < 0.5 and last["nearest_translation"] == "Near."
    doubtful["translation"], first["approved"] = '<g2>Q</g2>, "<w1/>" see the <g1>hound</g1>.', "X"
    saved(tmp_path / "r.tsv", records)
    assert "2 edited or approved" in reviewed("r.tsv", status=2)
    path = saved(tmp_path / "r.csv", records[::-1], "utf-16", delimiter=";")
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in (["Review"], [x.title() for x in first], *(list(x.values()) for x in records)):
            book.active.append(row)
        book.save(tmp_path / "r.xlsx")
    assert "2 learned" in cli("learn", folder, path.with_suffix(f".{form}"))
    assert '<b>Q</b>, "`x`" see the **hound**.' in reviewed("r.tsv")
    assert [x["origin"] for x in table(tmp_path / "r.tsv")] == ["memory", "memory", "model"]


def test_xliff_goes_round(cli, folder, tmp_path, reviewed):
    reviewed("r.xlf")
    assert "0 learned" in cli("learn", folder, tmp_path / "r.xlf")
    tree = etree.parse(tmp_path / "r.xlf")
    doubtful, first, _ = tree.iterfind(".//{*}trans-unit/{*}target")
    doubtful.text = "Lo, the "
    first.set("state", "final")
    tree.write(tmp_path / "r.xlf", encoding="utf-16")
    assert "2 edited or approved" in reviewed("r.xlf", status=2)
    assert "2 learned" in cli("learn", folder, tmp_path / "r.xlf")
    assert "Lo, the **dog** sees `x`" in reviewed("r.xlf")


def test_drafts_are_no_corpus_and_broken_rows_are_named(cli, folder, tmp_path, reviewed):
    reviewed("r.tsv")
    stream = read_corpus(CorpusSpec.of(tmp_path / "r.tsv"), ReadOptions(), "utf-8")
    assert stream.direction == ("de", "en") and {x.target for x in stream.entries} == {""}
    records = table(tmp_path / "r.tsv")
    for change, cause in (
        ({"translation": "No tag."}, "line 2: .* <w1/>"),
        ({"approved": "later"}, "later"),
    ):
        with pytest.raises(nmt.DataError, match=cause):
            nmt.Translator.load(folder).learn(saved(tmp_path / "x.tsv", [records[0] | change]))
    cli("learn", folder, saved(tmp_path / "x.tsv", [records[0] | {"translation": "Hound <w1/>."}]))
    assert "`x`" in (output := reviewed("other.tsv")) and "Hound" in output
    assert "3 learned" in cli("learn", folder, tmp_path / "r.tsv", "--approve-all")


def test_a_page_is_text_and_no_other_file_is_replaced(cli, folder, tmp_path, reviewed):
    for _ in range(2):
        reviewed("r.html")
    page = html5lib.parse((tmp_path / "r.html").read_bytes(), namespaceHTMLElements=False)
    assert [x.get("class") for x in page.iter("article")] == ["check", None, None]
    assert page.find(".//b") is None and "<b>" in "".join(page.itertext())
    for name in ("mine.html", "mine.tsv", "mine.xlf"):
        write_lines(tmp_path / name, ["Hund\tdog"])
        assert "no review file" in reviewed(name, status=2)
    assert "must end in" in reviewed("r.pdf", status=2)


def test_every_format_of_a_folder_is_listed_and_corrected(cli, folder, tmp_path):
    (source := tmp_path / "in").mkdir()
    word = docx.Document()
    word.core_properties.comments = ""
    word.add_paragraph(GERMAN[0])
    word.save(source / "a.docx")
    write_lines(source / "b.txt", ["", GERMAN[1]])
    write_lines(source / "c.srt", ["1", "00:00:01,000 --> 00:00:02,000", GERMAN[2]])
    write_lines(source / "d.csv", ["de,en", f'"{GERMAN[3]}",'])
    write_lines(source / "de.json", [f'{{"a": "{GERMAN[4]}", "b": "{GERMAN[4]}"}}'])
    write_lines(source / "e.po", [f'msgid "{GERMAN[5]}\\n"', 'msgstr ""'])
    command = ("translate", folder, source, "-o", tmp_path / "out", "--review", tmp_path / "r.tsv")
    cli(*command)
    records = table(tmp_path / "r.tsv")
    assert sorted(x["translation"].strip() for x in records) == sorted([*ENGLISH[:6], ENGLISH[4]])
    for record in records:
        record["translation"] = f"Yes {record['key']}{record['translation']}"
    cli("learn", folder, saved(tmp_path / "r.tsv", records))
    cli(*command)
    assert "7 from memory" in cli.errors
    assert docx.Document(tmp_path / "out/a.docx").paragraphs[0].text == f"Yes {PAIRS[0][1]}"
    assert f'"Yes b{ENGLISH[4]}"' in (tmp_path / "out/de.json").read_text()


CODES = [
    chr(x[i])
    for x in (INLINE_OPENINGS, INLINE_CLOSINGS, INLINE_MARKS, FREE_WORDS)
    for i in range(3)
]


@given(
    st.lists(st.sampled_from([*CODES, "a", " ", "<g1>", "<\\w1/>", "</g1>"]), unique=True).map(
        "".join
    )
)
def test_tags_give_their_codes_back(text):
    row = rows.ReviewRow("", text, Translation(text), Direction())
    assert rows.with_codes(*row.tagged(), "") == (text, text)

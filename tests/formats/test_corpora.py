import csv
import io
import json
import zipfile

import openpyxl
import pytest

from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.errors import DataError, NmtError
from nmt.formats.base import ReadOptions
from nmt.text.symbols import normalize

PAIRS = [
    ("Ein Hund läuft.", "A dog runs."),
    ('"Halt!", rief er; dann ging er.', 'He called "Stop!", then he left.'),
    ("Eins, zwei & drei", "One, two & three"),
]
DE_EN = ReadOptions("de", "en")


def table(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def each(form):
    return "".join(form.format(*(x.replace("&", "&amp;") for x in pair)) for pair in PAIRS)


def tmx(units, doctype=""):
    return f'<?xml version="1.0"?>{doctype}<tmx><header srclang="de-DE"/><body>{units}</body></tmx>'


UNIT = '<tu><tuv xml:lang="EN_us"><seg>{1}</seg></tuv><tuv xml:lang="de-DE"><seg><bpt i="1">&lt;b></bpt>{0}</seg></tuv></tu>'  # noqa: E501
PLAIN_TSV = "".join(f"{a}\t{b}\n" for a, b in PAIRS)
FORMS = {
    "plain.tsv": PLAIN_TSV,
    "plain.txt": PLAIN_TSV,
    "credit.tsv": PLAIN_TSV.replace("\n", "\tCC-BY 2.0 (France)\n\n"),
    "quoted.tsv": table(PAIRS, "\t"),
    "title.tsv": "My corpus\n\n" + PLAIN_TSV,
    "plain.csv": table(PAIRS),
    "semicolons.CSV": table([("DE", "EN"), *PAIRS], ";"),
    "declared.csv": "sep=;\n" + table(PAIRS, ";", quoting=csv.QUOTE_ALL),
    "title.csv": table([("My corpus", ""), (), ("Source", "Target"), *PAIRS]),
    "more.csv": table([("id", "English", "note", "de_DE"), *((1, b, "x y", a) for a, b in PAIRS)]),
    "flat.jsonl": "".join(json.dumps({"id": 1, "en": b, "de": a}) + "\n" for a, b in PAIRS),
    "nested.jsonl": "\n\n".join(json.dumps({"translation": {"de": a, "en": b}}) for a, b in PAIRS),
    "array.json": json.dumps([{"en": b, "de": a} for a, b in PAIRS], indent=1),
    "lists.json": json.dumps(PAIRS),
    "memory.tmx": tmx(each(UNIT), '<!DOCTYPE tmx SYSTEM "tmx14.dtd">'),
    "one.xlf": '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
    + each('<trans-unit><source><g id="1">{1}</g></source><target>{0}</target></trans-unit>')
    + "</body></file></xliff>",
    "two.xliff": '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de" trgLang="en">'
    + "<file>"
    + each("<unit><segment><source>{0}</source><target>{1}</target></segment></unit>")
    + "</file></xliff>",
    "en.po": '#, fuzzy\nmsgid "x"\nmsgstr "y"\n\n'
    + "".join(
        "msgid {}\nmsgstr {}\n\n".format(*(json.dumps(x, ensure_ascii=False) for x in p))
        for p in PAIRS
    ),
}


def read(corpus, options=DE_EN):
    return [
        tuple(map(normalize, pair))
        for pair in read_corpus(CorpusSpec.of(corpus), options, "utf-8").pairs
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(tmp_path, name, encoding):
    text = FORMS[name].replace("\r\n", "\n")
    (tmp_path / name).write_text(text, encoding, newline="\n" if encoding == "utf-8" else "\r\n")
    assert read(tmp_path / name) == PAIRS


def test_a_workbook_an_archive_and_several_together(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Export",), (), ("English", "German"), *(pair[::-1] for pair in PAIRS)]:
        book.active.append(row)
    book.save(tmp_path / "x.xlsx")
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("README", "Not data.")
        archive.writestr("c/x.en", "\n".join(b for _, b in PAIRS))
        archive.writestr("c/x.de", "\n".join(a for a, _ in PAIRS))
        archive.writestr("c/y.tmx", FORMS["memory.tmx"])
    assert read([tmp_path / "x.xlsx", tmp_path / "x.zip"]) == PAIRS * 3


def test_the_header_settles_between_two_separators(tmp_path):
    (tmp_path / "x.csv").write_text("de;en\nJa, gut;Fine\nNein;No, thanks\n")
    assert read(tmp_path / "x.csv") == [("Ja, gut", "Fine"), ("Nein", "No, thanks")]


def test_columns_by_number_and_name(tmp_path):
    (tmp_path / "x.csv").write_text(FORMS["more.csv"], "utf-8")
    for columns in (["4", "2"], ["DE_DE", "english"]):
        assert read(tmp_path / "x.csv", ReadOptions(columns=columns)) == PAIRS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.csv", "de,en,fr\na b,c d,e f\n", "line 1.*--columns"),
        ("x.tsv", "a b\tc d\te f\ng h\ti j\tk l\n", "line 1.*--columns"),
        ("x.csv", "a,b;c\nd,e;f\n", "--separator"),
        ("x.csv", 'de,en\na,b\nc,d\n"e,f\n', "line 4"),
        ("x.csv", "de,en\na,b\nc,d\ne,f,g\n", "line 4"),
        ("x.tsv", "de\ten\ra\tb\rc\td\r", "carriage returns"),
        ("x.csv", "id,de,note\n1,a b,c d\n", "--columns"),
        ("x.txt", "one\ntwo\n", "one column"),
        ("x.jsonl", '{"de": "a", "en": "b"}\n{"de": ', "line 2"),
        ("x.jsonl", "[" * 100_000, "line 1"),
        ("x.tmx", tmx(each(UNIT))[:-9], "line 1.*well-formed"),
        ("x.tmx", tmx(each(UNIT), '<!DOCTYPE tmx [<!ENTITY a "b">]>'), "entities"),
        ("x.tmx", tmx("<tu>" + "<hi>" * 5000), "well-formed"),
        ("x.po", 'msgid "a"\nmsgstr "b', "line 2"),
        ("x.xlsx", "text", "cannot be unpacked"),
        ("x.zip", "text", "cannot be unpacked"),
        ("x.parquet", "text", "not valid Parquet"),
        ("x.json", '[\n{"de": "a", "en": "b"},\n', "line 3"),
    ],
    ids=range(18),
)
def test_ambiguous_and_broken_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(NmtError, match=f"{name}.*{message}"):
        read(tmp_path / name, ReadOptions())


@pytest.mark.parametrize(
    ("member", "size", "message"), [("x.tsv", 60 << 20, "limit"), ("x.zip", 9, "level")]
)
def test_archive_limits(tmp_path, member, size, message):
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, b"a" * size)
    with pytest.raises(DataError, match=message):
        read(tmp_path / "x.zip")


@pytest.mark.parametrize(
    ("name", "choices", "count"),
    [
        ("tatoeba/cmn-eng.zip", ReadOptions("en", "zh"), 22_075),
        ("tatoeba/deu-eng.zip", ReadOptions("en", "de"), 169_197),
    ],
)
def test_archives_as_downloaded(data, name, choices, count):
    pairs = read(data / name, choices)
    assert len(pairs) == count
    assert pairs[0][0].isascii()
    assert not any("CC-BY" in target for _, target in pairs)


def test_the_sample_files(data):
    for path in (data / "formats").iterdir():
        if path.suffix != ".srt":
            assert any(source and target != source for source, target in read(path, ReadOptions()))


def test_excel_escapes_are_decoded(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Ein_x000D_\nHund", "A dog _xD83D__xDC15_"])
    book.save(tmp_path / "x.xlsx")
    assert read(tmp_path / "x.xlsx") == [("Ein Hund", "A dog 🐕")]


def test_a_cell_may_be_as_long_as_a_line(tmp_path):
    (tmp_path / "x.csv").write_text(table([("de", "en"), ("a\n" * 200_000, "b")]))
    assert read(tmp_path / "x.csv") == [(" ".join("a" * 200_000), "b")]
    (tmp_path / "x.csv").write_text(table([("de", "en"), (("a" * 999 + "\n") * 1001, "b")]))
    with pytest.raises(DataError, match=r"line 2.*limit of 1,000,000"):
        read(tmp_path / "x.csv")


def test_parquet_and_saved_data_sets(tmp_path):
    import datasets

    rows = datasets.Dataset.from_list([{"translation": {"en": b, "de": a}} for a, b in PAIRS])
    rows.to_parquet(tmp_path / "x.parquet")
    rows.save_to_disk(tmp_path / "one")
    datasets.DatasetDict(train=rows).save_to_disk(tmp_path / "splits")
    for name in (tmp_path / "x.parquet", tmp_path / "one", f"hf:{tmp_path / 'splits'}"):
        assert read(name) == PAIRS
    with pytest.raises(DataError, match="no valid split, only: train"):
        read_corpus(CorpusSpec.of(f"hf:{tmp_path / 'splits'}"), DE_EN, "utf-8", "valid")

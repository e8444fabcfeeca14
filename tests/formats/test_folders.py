"""A folder as a corpus, and as what is translated."""

import zipfile

import openpyxl
import polib
import pytest
from helpers import ENGLISH, GERMAN, PAIRS, write_lines, write_pairs

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.formats.base import ReadOptions


def catalogue(path, language, *pairs, encoding="UTF-8"):
    file = polib.POFile(encoding=encoding)
    file.metadata = {"Content-Type": f"text/plain; charset={encoding}", "Language": language}
    file.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in pairs)
    path.parent.mkdir(parents=True, exist_ok=True)
    (file.save_as_mofile if path.suffix == ".mo" else file.save)(str(path))
    return path


def read(path, *languages):
    return list(read_corpus(CorpusSpec.of(path), ReadOptions(*languages), "utf-8").pairs)


def test_a_project_gives_its_catalogues_in_one_language(tmp_path):
    catalogue(tmp_path / "de/LC_MESSAGES/a.po", "de", ("One", "Eins"))
    catalogue(tmp_path / "de/LC_MESSAGES/a.mo", "de", ("One", "stale"))
    catalogue(tmp_path / "de/LC_MESSAGES/b.mo", "", ("Five", "Fünf"), encoding="ISO-8859-1")
    catalogue(tmp_path / "de_AT/LC_MESSAGES/a.po", "de_AT", ("January", "Jänner"))
    catalogue(tmp_path / "en_GB/LC_MESSAGES/a.po", "en_GB", ("Color", "Colour"))
    catalogue(tmp_path / "fr/LC_MESSAGES/a.mo", "fr", ("One", "Un"))
    catalogue(tmp_path / "a.pot", "", ("One", ""))
    catalogue(tmp_path / ".git/a.po", "de", ("Hidden", "Versteckt"))
    for name in ("README.md", "logo.png", "logo.svg", "run.sh"):
        (tmp_path / name).write_bytes(b"\xff")
    german = [("One", "Eins"), ("Five", "Fünf"), ("January", "Jänner")]
    assert read(tmp_path, "en", "de") == read(tmp_path, None, "de") == german
    assert read(tmp_path, "de", "en") == [(b, a) for a, b in german]
    assert read(tmp_path, "en", "de-AT") == german[2:]
    with pytest.raises(nmt.DataError, match="de, en, fr"):
        read(tmp_path)


def test_text_files_in_a_folder_go_in_twos(tmp_path):
    with pytest.raises(nmt.DataError, match="holds no corpus"):
        read(tmp_path)
    write_pairs(tmp_path / "a", PAIRS[:2])
    write_pairs(tmp_path / "b", PAIRS[2:4])
    assert read(tmp_path) == PAIRS[:4]
    write_lines(tmp_path / "a.fr", ["un", "deux"])
    assert read(tmp_path, "en", "de") == [(b, a) for a, b in PAIRS[:4]]
    with pytest.raises(nmt.DataError, match="3 languages"):
        read(tmp_path)


@pytest.mark.parametrize("size", [0, 3, 30, -3])
def test_a_cut_off_mo_file_is_refused(tmp_path, size):
    path = catalogue(tmp_path / "a.mo", "de", ("One", "Eins"), ("Two", "Zwei"))
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(nmt.DataError, match=r"a\.mo"):
        read(path)


def test_a_key_stands_for_its_default_text(tmp_path):
    lines = ['#. Default: "Say \\"hi\\""', 'msgid "label_greet"', 'msgstr "Sag hallo"']
    assert read(write_lines(tmp_path / "a.po", lines)) == [('Say "hi"', "Sag hallo")]


def test_a_folder_is_translated_into_one_of_the_same_shape(cli, model, tmp_path):
    source, out = tmp_path / "in", tmp_path / "in/out"
    catalogue(source / "en/a.po", "en", (GERMAN[0], ""))
    catalogue(source / "fr/a.po", "fr", (GERMAN[0], ""))
    for name in ("b.txt", "c.de", "c.en", "README.md", "README.en.md", "package.json", "pom.xml"):
        write_lines(source / name, GERMAN[1:3])
    for _ in range(2):
        cli("translate", model, source, "-o", out)
        written = sorted(x.relative_to(out).as_posix() for x in out.rglob("[!.]*") if x.is_file())
        assert written == ["README.md", "b.txt", "c.de", "en/a.po"]
    assert "Skipped 5" in cli.errors and "Translated 6" in cli.errors
    assert (out / "b.txt").read_text().splitlines() == ENGLISH[1:3]
    assert polib.pofile(str(out / "en/a.po"))[0].msgstr == ENGLISH[0]

    assert "-o must" in cli("translate", model, source, status=2)
    assert "also an input" in cli("translate", model, source, "-o", source / "x/..", status=2)
    (source / "a.po").write_text("broken")
    assert "1 of 9" in cli("translate", model, source, "-o", tmp_path / "second", status=2)
    assert (tmp_path / "second/b.txt").exists()


def test_only_the_script_that_is_named_is_read(tmp_path):
    catalogue(tmp_path / "zh_CN/LC_MESSAGES/a.po", "zh_CN", ("Dog", "简"))
    catalogue(tmp_path / "zh_TW/LC_MESSAGES/a.po", "zh_TW", ("Dog", "繁"))
    assert read(tmp_path, None, "zh_CN") == read(tmp_path, "en", "zh-Hans") == [("Dog", "简")]
    for target in (None, "zh"):
        with pytest.raises(nmt.DataError, match="zh-CN, zh-TW"):
            read(tmp_path, "en", target)


def test_what_is_passed_over_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (("de", "en"), PAIRS[0]):
        book.active.append(row)
    book.create_sheet("More").append(PAIRS[1])
    book.save(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        for name, text in {"about.de": GERMAN[2], "about.en": ENGLISH[2], "a.pdf": ""}.items():
            archive.writestr(name, text)
    write_lines(tmp_path / "handbook.md", GERMAN[:3])
    events = []
    stream = read_corpus(CorpusSpec.of(tmp_path), ReadOptions(listener=events.append), "utf-8")
    assert list(stream.pairs) == [PAIRS[0], PAIRS[2]]
    assert all(x in str(events) for x in ("sheet More", "a.pdf", "handbook.md"))

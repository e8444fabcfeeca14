"""A folder as a corpus, and as what is translated."""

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
        written = sorted(x.relative_to(out).as_posix() for x in out.rglob("*") if x.is_file())
        assert written == ["README.md", "b.txt", "c.de", "en/a.po"]
    assert "Skipped 5" in cli.errors and "Translated 6" in cli.errors
    assert (out / "b.txt").read_text().splitlines() == ENGLISH[1:3]
    assert polib.pofile(str(out / "en/a.po"))[0].msgstr == ENGLISH[0]

    assert "-o must" in cli("translate", model, source, status=2)
    assert "also an input" in cli("translate", model, source, "-o", source / "x/..", status=2)
    (source / "a.po").write_text("broken")
    assert "1 of 9" in cli("translate", model, source, "-o", tmp_path / "second", status=2)
    assert (tmp_path / "second/b.txt").exists()

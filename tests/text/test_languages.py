import pytest
from helpers import write_lines

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.datatypes import Direction
from nmt.formats.base import ReadOptions
from nmt.text import languages
from nmt.text.directions import matching_directions


@pytest.mark.parametrize(
    "names",
    [
        "de de-DE DE_de deu ger German deutsch",
        "yo yor Yoruba yo-Latn-NG",
        "zh cmn zho chi zh-Hant Chinese",
        "en eng englisch",
        "es spa español es-419",
        "fa fas pes persian",
        "chr Cherokee",
        "he iw heb",
    ],
)
def test_codes_and_names_of_one_language(names):
    assert set(map(languages.primary, names.split())) == {names.split()[0]}


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("pt-BR", "pt-PT en PT_br", "PT_br"),
        ("pt-BR", "pt-PT en pt", "pt"),
        ("pt-BR", "pt-PT en", "pt-PT"),
        ("zh-Hans", "zh-TW zh-CN", "zh-CN"),
        ("zh-Hans", "zh-TW", ""),
        ("zh-Hant", "zh-CN zh-HK", "zh-HK"),
        ("sr-Latn", "sr-Cyrl", ""),
        ("German", "deu en", "deu"),
    ],
)
def test_the_closest_variety_is_chosen_and_never_another_script(wanted, offered, expected):
    directions = [Direction("en", code) for code in offered.split()]
    found = matching_directions(Direction(None, wanted), directions)
    assert [direction.target for direction in found] == expected.split()


@pytest.mark.parametrize("word", ["src", "tgt", "tok", "bpe", "Label", "Germany", "zz", "und", ""])
def test_what_names_no_language(word):
    assert languages.named_by(word) is None


def read(paths, *wanted):
    reading = read_corpus(CorpusSpec.of(paths), ReadOptions(*wanted), "utf-8")
    return reading.source_lang, reading.target_lang, next(reading.pairs)


@pytest.mark.parametrize(
    ("endings", "wanted", "expected"),
    [
        ("es quy", (), ("es", "quy", "AB")),
        ("en kab", ("kab", "en"), ("kab", "en", "BA")),
        ("en kab", ("kab",), ("kab", "en", "BA")),
        ("en kab", (None, "en"), ("kab", "en", "BA")),
        ("en yor", ("yo",), ("yo", "en", "BA")),
        ("en tl", (), ("en", "tl", "AB")),
        ("src tgt", (), (None, None, "AB")),
        ("de tgt", (), (None, None, "AB")),
        ("en tgt", ("de", "en"), ("de", "en", "BA")),
        ("inp res", ("de", "en"), ("de", "en", "AB")),
        ("es quy", ("es", "qu"), ("es", "qu", "AB")),
    ],
)
def test_file_endings(tmp_path, endings, wanted, expected):
    paths = [
        write_lines(tmp_path / f"x.{e}", x) for e, x in zip(endings.split(), "AB", strict=True)
    ]
    assert read(paths, *wanted) == (*expected[:2], tuple(expected[2]))


def test_a_sure_ending_is_not_overruled(tmp_path):
    with pytest.raises(nmt.DataError, match="de to fr"):
        read([write_lines(tmp_path / name, "A") for name in ("x.de", "x.fr")], "de", "en")


@pytest.mark.parametrize(
    ("lines", "wanted", "expected"),
    [
        (["quy,es", "a b,c d"], (), ("quy", "es", ("a b", "c d"))),
        (["quy,es", "a,c"], ("es", "quy"), ("es", "quy", ("c", "a"))),
        (["yor,en", "a,c"], ("en", "yo"), ("en", "yo", ("c", "a"))),
        (["de,ctx,en,man", "a b,1,c d,2"], (), ("de", "en", ("a b", "c d"))),
        (["gat,cat", "gos,dog"], (), (None, None, ("gat", "cat"))),
    ],
)
def test_headers(tmp_path, lines, wanted, expected):
    assert read(write_lines(tmp_path / "x.csv", lines), *wanted) == expected

import bz2
import gzip
import lzma

import pytest

from nmt.errors import ConfigError, DataError, OutputError
from nmt.files import MAX_LINE_CHARS, read_lines
from nmt.output import replacing, write_file

LINES = ["Größe", "a\rb\u2028c\x0cd\x85e", "", "猫"]
TEXT = "\n".join(LINES) + "\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x", TEXT.encode()),
        ("x", TEXT[:-1].encode()),
        ("x", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("x", TEXT.encode("utf-16")),
        ("x", ("\ufeff" + TEXT).encode("utf-16-be")),
        ("x", TEXT.encode("utf-32")),
        ("x.gz", gzip.compress(TEXT.encode("utf-16"))),
        ("x.BZ2", bz2.compress(TEXT.encode())),
        ("x.xz", lzma.compress(TEXT.encode())),
    ],
    ids=range(9),
)
def test_saved_forms_give_the_same_lines(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_lines(tmp_path / name) == LINES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x", b"fine\n" * 20_000 + b"Gr\xf6\xdfe\n", "line 20001: .*--encoding"),
        ("x", "no mark".encode("utf-16-le"), "--encoding"),
        ("x", b" \n\n", "empty"),
        ("x", b"a\rb\rc\r", "carriage returns"),
        ("x", b"a\n" + b"b" * (MAX_LINE_CHARS + 1), "line 2: .*limit"),
        ("x.gz", gzip.compress(TEXT.encode())[:-9], "cannot be read"),
    ],
    ids=range(6),
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_lines(tmp_path / name)


def test_a_named_encoding(tmp_path):
    (tmp_path / "x").write_bytes(b"Gr\xf6\xdfe")
    assert read_lines(tmp_path / "x", "cp1252") == ["Größe"]
    with pytest.raises(ConfigError, match="unknown"):
        read_lines(tmp_path / "x", "klingon")


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_file(tmp_path / "x", "old")
    with pytest.raises(OutputError, match="No space"), replacing(tmp_path / "x") as file:
        file.write(b"new")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]

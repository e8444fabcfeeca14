"""How a file's format is chosen, and which files are refused."""

import subprocess

import pytest
from helpers import ENGLISH, GERMAN, NMT, write_lines

import nmt


@pytest.mark.parametrize(
    ("name", "first", "kind"),
    [
        ("x.pdf", "", "a PDF"),
        ("x.YML", "", "YAML"),
        ("x.odt", "", "an office file"),
        ("x.resx", "", "XML"),
        ("x.unknown", '<?xml version="1.0"?>', "XML"),
        ("x.xml", "<a/>", "<a>"),
    ],
)
def test_other_structured_files_are_refused_by_name(cli, model, tmp_path, name, first, kind):
    path = write_lines(tmp_path / name, [first])
    message = cli("translate", model, path, status=2)
    assert f"is {kind}" in message and "--format text" in message
    write_lines(path, [first, GERMAN[0]])
    assert cli("translate", model, path, "--format", "text").endswith(ENGLISH[0] + "\n")


def test_a_format_overrides_the_ending(cli, model, tmp_path):
    path = write_lines(tmp_path / "x.txt", [f"`{GERMAN[0]}`", "", GERMAN[0]])
    expected = f"`{GERMAN[0]}`\n\n{ENGLISH[0]}\n"
    assert cli("translate", model, path, "--format", "markdown") == expected
    assert "Did you mean markdown" in cli("translate", model, path, "--format", "markdwn", status=2)
    for name in ("y.html", "y.pdf", "y.tmx"):
        arguments = ("translate", model, path, "--format", "markdown", "-o", tmp_path / name)
        assert "ends in .md" in cli(*arguments, status=2)


def test_standard_input_may_be_a_document(folder):
    nmt.Translator.load(folder).learn([(GERMAN[0], ENGLISH[0])])
    command = [*NMT, "translate", folder, "--format", "html"]
    result = subprocess.run(command, input=f"<p>{GERMAN[0]}".encode(), capture_output=True)
    assert (result.returncode, result.stdout.decode()) == (0, f"<p>{ENGLISH[0]}")


def test_a_binary_file_is_not_taken_for_another_encoding(cli, model, tmp_path):
    (tmp_path / "x").write_bytes(b"PK\x03\x04\xff")
    assert "office file" in cli("translate", model, tmp_path / "x", status=2)

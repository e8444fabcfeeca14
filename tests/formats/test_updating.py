"""Translating into what is there already."""

import json

import polib
import pytest
from helpers import ENGLISH, GERMAN, check_with_gettext, write_lines
from lxml import etree

from nmt.formats.prose.markdown import MarkdownDocument


class Json:
    name = "x.json"

    def text(self, strings, _=None):
        return json.dumps({"n": 1, "group": strings}, indent=2, ensure_ascii=False)

    def read(self, path):
        return json.loads(path.read_bytes())["group"]


class Android:
    name = "x.xml"

    def text(self, strings, _=None):
        lines = (f'  <!-- c -->\n  <string name="{k}">{x}</string>\n' for k, x in strings.items())
        return f"<resources>\n{''.join(lines)}</resources>\n"

    def read(self, path):
        return {x.get("name"): x.text for x in etree.parse(path).iter("string")}


class Po:
    name = "x.po"

    def text(self, sources, targets=None):
        entries = (
            f'\n#. Default: "{x}"\nmsgid "{k}"\nmsgstr "{(targets or {}).get(k, "")}"\n'
            for k, x in sources.items()
        )
        return (
            'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: en\\n"\n'
            + "".join(entries)
        )

    def read(self, path):
        check_with_gettext(path.read_text("utf-8"), "--check-format")
        return {x.msgid: x.msgstr for x in polib.pofile(str(path))}


class Xliff:
    name = "x.xlf"

    def text(self, sources, targets=None):
        form = '<trans-unit id="{}"><source>{}</source><target>{}</target></trans-unit>\n'
        units = (form.format(k, x, (targets or {}).get(k, "")) for k, x in sources.items())
        return f'<xliff version="1.2"><file><body>\n{"".join(units)}</body></file></xliff>'

    def read(self, path):
        return {x.get("id"): x.find("target").text for x in etree.parse(path).iter("trans-unit")}


@pytest.mark.parametrize("kind", [Json(), Android(), Po(), Xliff()], ids=lambda x: x.name)
def test_drafts_are_refreshed_and_a_persons_strings_stay(cli, folder, tmp_path, kind):
    source, output = tmp_path / kind.name, tmp_path / "out" / kind.name
    output.parent.mkdir()

    def run(strings, *flags):
        source.write_text(kind.text(strings), "utf-8")
        cli("translate", folder, source, "-o", output, *flags)
        return kind.read(output)

    theirs = {"b": "Mine.", "e": "", "old": "Old."}
    sources = {"b": GERMAN[1], "e": GERMAN[4], "old": "Alt."}
    output.write_text(
        kind.text(*([sources, theirs] if kind.name in ("x.po", "x.xlf") else [theirs])), "utf-8"
    )
    strings = dict(zip("abcde", GERMAN, strict=False))
    expected = dict(zip("abcde", ENGLISH, strict=False)) | {"b": "Mine.", "old": "Old."}
    assert run(strings) == expected and "as a person's" in cli.errors
    before = output.stat().st_mtime_ns
    assert run(strings) == expected and output.stat().st_mtime_ns == before

    # A person edits c. Then a is corrected, b's and e's sources change, d goes, and f is new.
    output.write_text(output.read_text("utf-8").replace(ENGLISH[2], "Edited."), "utf-8")
    cli("learn", folder, write_lines(tmp_path / "fix.tsv", [f"{GERMAN[0]}\tLearned."]))
    strings |= {"b": GERMAN[6], "e": GERMAN[7], "f": GERMAN[5]}
    del strings["d"], expected["d"]
    expected |= {"a": "Learned.", "c": "Edited.", "e": ENGLISH[7], "f": ENGLISH[5]}
    for _ in range(2):
        assert run(strings) == expected
        assert (
            cli.errors.partition("has changed:")[2].split("\n")[1].endswith("b")
            and "c\n" not in cli.errors
        )
    output.write_text(output.read_text("utf-8").replace("Mine.", "Mine, anew."), "utf-8")
    assert run(strings)["b"] == "Mine, anew." and "has changed" not in cli.errors

    (output.parent / ".nmt-record.json").unlink()
    assert run(strings | {"f": GERMAN[8]})["f"] == ENGLISH[5]
    assert (
        run(strings, "--overwrite").keys() == strings.keys() and "Edited" not in output.read_text()
    )


def test_a_reviewed_po_entry_is_a_persons_though_its_text_is_ours(cli, folder, tmp_path):
    source, output = tmp_path / "x.pot", tmp_path / "en.po"
    source.write_text(Po().text({"a": GERMAN[0], "b": GERMAN[1]}), "utf-8")
    cli("translate", folder, source, "-o", output)
    output.write_text(
        output.read_text("utf-8")
        .replace("#, fuzzy\n", "", 1)
        .replace('msgid "b"', '# Why?\nmsgid "b"')
    )
    cli("learn", folder, write_lines(tmp_path / "fix.tsv", [f"{x}\tNew." for x in GERMAN[:2]]))
    cli("translate", folder, source, "-o", output)
    first, second = polib.pofile(str(output))
    assert (first.msgstr, first.fuzzy, second.msgstr) == (ENGLISH[0], False, "New.")
    assert "Why?" in second.tcomment


def test_a_new_android_string_brings_its_namespace(cli, model, tmp_path):
    inner = '<string name="a">Hund <x:g>%s</x:g></string><color name="c">#fff</color>'
    source = write_lines(tmp_path / "a.xml", [f'<resources xmlns:x="urn:x">{inner}</resources>'])
    output = write_lines(
        tmp_path / "b.xml", ['<resources><string name="b">Mine</string></resources>']
    )
    cli("translate", model, source, "-o", output)
    assert [x.tag for x in etree.parse(output).iter()] == [
        "resources",
        "string",
        "{urn:x}g",
        "string",
    ]


@pytest.mark.parametrize(
    ("name", "present", "cause"),
    [("x.json", '{"a": ', "--overwrite"), ("x.arb", '{"@@locale": "fr"}', "language is fr")],
)
def test_an_output_that_cannot_be_updated_stays(cli, model, tmp_path, name, present, cause):
    source, output = write_lines(tmp_path / f"de.{name}", ['{"a": "Hund"}']), tmp_path / name
    output.write_text(present)
    assert cause in cli("translate", model, source, "-o", output, status=2)
    assert output.read_text() == present


def test_a_page_that_a_person_edited_stays(cli, folder, tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    source.mkdir(), out.mkdir()
    for name, text in zip(("a.md", "b.txt", "c.md"), GERMAN, strict=False):
        write_lines(source / name, [text])
    write_lines(out / "c.md", ["Was there."])
    cli("translate", folder, source, "-o", out)
    write_lines(out / "a.md", ["Edited."])
    for name in ("a.md", "b.txt"):
        write_lines(source / name, [GERMAN[5]])
    cli("translate", folder, source, "-o", out)
    assert [x.read_text() for x in sorted(out.glob("[!.]*"))] == [
        "Edited.\n",
        f"{ENGLISH[5]}\n",
        "Was there.\n",
    ]
    assert "a.md stays" in cli.errors and "c.md stays" not in cli.errors and "2 files" in cli.errors
    record = (out / ".nmt-record.json").read_text()
    assert ENGLISH[5] not in record and len(record) < 400
    cli("translate", folder, source, "-o", out, "--overwrite")
    assert (out / "a.md").read_text() == f"{ENGLISH[5]}\n"
    (out / ".nmt-record.json").write_text("<<<<<<< HEAD")
    assert "is damaged" in cli("translate", folder, source, "-o", out, status=2)


def test_no_fault_of_one_file_stops_a_folder(cli, model, tmp_path, monkeypatch):
    (source := tmp_path / "in").mkdir()
    write_lines(source / "a.md", [GERMAN[0]]), write_lines(source / "b.txt", [GERMAN[0]])
    monkeypatch.setattr(MarkdownDocument, "render", lambda *_: [][0])
    assert "a.md: nmt failed" in cli("translate", model, source, "-o", tmp_path / "out", status=2)
    assert (tmp_path / "out/b.txt").read_text() == f"{ENGLISH[0]}\n"


def test_files_of_strings_are_named_for_the_target(cli, model, tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    android = Android().text({"a": "Hund"})
    files = {
        "app_de.arb": '{"@@locale": "de", "a": "Hund"}',
        "de.json": '{"a": "Hund", "b": "Katze"}',
    }
    for name, text in (files | {"values-de/a.xml": android, "values-en/a.xml": android}).items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    out.mkdir()
    (out / "en.json").write_text('{"a": "Hound"}')
    cli("translate", model, source, "-o", out)
    written = sorted(x.relative_to(out).as_posix() for x in out.rglob("[!.]*.*"))
    assert written == ["app_en.arb", "en.json", "values-en/a.xml"]
    assert json.loads((out / "en.json").read_bytes()) == {"a": "Hound", "b": "Cat"}

"""The page's list of documents and their passages, in a real browser."""

import io
import sys

import docx
import pytest
from browsing import box, press, row
from helpers import CASES, GERMAN
from playwright.sync_api import expect
from serving import GATED, Server, wait_for

import nmt


@pytest.fixture(scope="module")
def server(model):
    with Server(model) as own:
        yield own


def upload(page, name, content):
    """Drops a file on the page, and gives its entry in the list."""
    expect(page.get_by_label("From")).to_have_value("de")
    page.evaluate(
        """([name, bytes]) => {
          const drop = new Event("drop");
          drop.dataTransfer = { files: [new File([new Uint8Array(bytes)], name)] };
          document.dispatchEvent(drop);
        }""",
        [name, list(content)],
    )
    return page.locator("#uploads > li", has=page.get_by_text(name, exact=True))


def download(page, entry):
    """Playwright doesn't hear of a Firefox's downloads, so they are taken from its folder."""
    folder = page.context.browser.downloads
    if folder is None:
        with page.expect_download() as started:
            press(entry, "Download")
        return started.value.suggested_filename, started.value.path().read_bytes()
    press(entry, "Download")
    wait_for(lambda: [bool(x.stat().st_size) for x in folder.iterdir()] == [True])
    (file,) = folder.iterdir()
    content = file.read_bytes()
    file.unlink()
    return file.name, content


def test_a_word_file_is_corrected_and_outlasts_the_server(page, folder, translator):
    document, content = docx.Document(), io.BytesIO()
    document.add_paragraph("Der ").add_run("Hund").bold = True
    for text in (GERMAN[0], "Qwxz vbnm", GERMAN[0]):
        document.add_paragraph(text)
    document.save(content)
    with Server(folder, "--learn") as server:
        page.goto(server.url)
        entry = upload(page, "Brief.de.docx", content.getvalue())
        expect(entry).to_contain_text("to check")
        expect(row(page, 3, "passage")).to_contain_text("Check")
        kinds = page.locator("#passages > li").evaluate_all("x => x.map((y) => y.className)")
        assert kinds == sorted(kinds, reverse=True) and len(set(kinds)) == 2

        box(page, 1, "passage").fill("My hound")
        expect(row(page, 1, "passage")).to_contain_text("Keep <g1> and </g1>")
        press(entry, "Download")
        expect(entry).to_contain_text("Passage 1: ")
        box(page, 1, "passage").fill("<g1>Hound</g1> & co")
        box(page, 2, "passage").fill("Saved one")
        press(row(page, 2, "passage"), "Save correction")
        expect(box(page, 4, "passage")).to_have_value("Saved one")
        page.reload()
        expect(box(page, 1, "passage")).to_have_value("<g1>Hound</g1> & co")
    with Server(folder, "--learn", "--port", server.port):
        expect(entry).to_contain_text("no longer has it")
        expect(entry.get_by_role("button", name="Download")).to_be_hidden()
        press(entry, "Translate again")
        name, translated = download(page, entry)
        page.agrees = False
        press(entry, "Remove")
        assert page.questions == ["Remove Brief.de.docx, with 1 unsaved edit?"]
        expect(entry).to_be_visible()
    first, second, _, last = docx.Document(io.BytesIO(translated)).paragraphs
    assert [(x.text, bool(x.bold)) for x in first.runs if x.text] == [("Hound", 1), (" & co", 0)]
    assert (name, second.text, last.text) == ("Brief.en.docx", "Saved one", "Saved one")
    assert nmt.Translator.load(folder).translate(GERMAN[0]) == "Saved one"


def test_advice_on_a_bad_file_can_be_followed(page, server, translator):
    page.goto(server.url)
    table = upload(page, "products.csv", (CASES / "tables/products.csv").read_bytes())
    table.get_by_role("combobox", name="Column").select_option(label="3: description")
    press(table, "Translate again")
    name, content = download(page, table)
    assert translator.translate("Ein Hund läuft im Park.") in content.decode()
    assert name == "products.en.csv" and b"Roter Ball" in content

    old = upload(page, "रिपोर्ट.txt", "Die Mäuse malen.\r\n".encode("cp1252"))
    expect(old.get_by_label("Encoding")).to_have_value("windows-1252")
    press(old, "Translate again")
    name, content = download(page, old)
    assert (name, content.strip()) == (
        "रिपोर्ट.en.txt",
        translator.translate("Die Mäuse malen.").encode(),
    )

    expect(upload(page, "x.pdf", b"%PDF-1.4")).to_contain_text("Save it as Word")
    expect(upload(page, "empty.txt", b"")).to_contain_text("is empty")
    assert "--" not in page.locator("#uploads").inner_text()
    page.reload()
    expect(page.locator("#uploads > li")).to_have_count(4)
    with page.context.browser.new_context() as other:
        (stranger := other.new_page()).goto(f"{server.url}/#documents")
        expect(stranger.get_by_label("From")).to_have_value("de")
        expect(stranger.locator("#uploads > li")).to_have_count(0)


def test_an_upload_can_be_cancelled_and_takes_no_focus(page, model, tmp_path):
    gate = tmp_path / "gate"
    with Server(model, command=[sys.executable, "-c", GATED, str(gate)]) as server:
        page.goto(server.url)
        first = upload(page, "a.txt", b"Warte")
        wait_for((tmp_path / "gate.reached").exists)
        expect(first.locator("progress")).to_be_visible()
        press(first, "Cancel")
        expect(first).to_contain_text("Cancelled")
        second = upload(page, "b.txt", GERMAN[0].encode())
        page.get_by_role("link", name="Text").click()
        page.locator("#source").focus()
        page.keyboard.type("Der ")
        gate.touch()
        expect(second).to_contain_text("In English")
        page.keyboard.type("Hund")
        expect(page.locator("#source")).to_have_value("Der Hund")
        expect(first).to_contain_text("Cancelled")

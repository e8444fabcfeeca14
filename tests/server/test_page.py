"""The page, in a real browser."""

import json
import os
import shutil

import pytest
from helpers import GERMAN
from playwright.sync_api import expect, sync_playwright
from serving import Server

import nmt

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if not path and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It must ask nothing of another host, and its script must not fail."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda x: x.url.startswith("http://127.0.0.1:") or faults.append(x.url))
    yield page
    page.close()
    assert not faults


def line(page, number=1):
    return page.get_by_label(f"Translation of line {number}", exact=True)


def test_translating_choosing_and_correcting_by_keyboard(page, folder, reverse_model, translator):
    with Server(folder, reverse_model, "--learn") as server:
        page.goto(server.url)
        bleu = translator.results["test"]["bleu"]
        expect(page.locator("#trust")).to_contain_text(f"BLEU {bleu:.1f}")
        page.keyboard.type(GERMAN[0])
        expect(line(page)).to_have_value(translator.translate(GERMAN[0]))

        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        other = page.locator(".alternatives button").first.inner_text()
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(line(page)).to_have_value(other)
        assert other != translator.translate(GERMAN[0])

        markup = "<img src=x onerror=alert(1)>"
        page.keyboard.press("Control+A")
        page.keyboard.type(markup)
        page.locator("#source").fill(f"{GERMAN[0]}\n\nQwxz vbnm")
        expect(page.locator("li.doubtful")).to_contain_text("Check")
        expect(line(page)).to_have_value(markup)
        page.get_by_role("button", name="Save correction").first.press("Enter")
        expect(page.locator("#status")).to_have_text("The correction is saved.")
        assert nmt.Translator.load(folder).translate(GERMAN[0]) == markup

        page.reload()
        page.locator("#source").fill(GERMAN[0])
        expect(page.locator("li.memory")).to_contain_text("From memory")
        assert page.locator("img").count() == 0
        page.locator("#source").fill(GERMAN[1])
        expect(line(page)).to_have_value(english := translator.translate(GERMAN[1]))
        page.get_by_label("Swap the languages").press("Enter")
        expect(page.locator("#source")).to_have_value(english)
        expect(line(page)).to_have_value(nmt.Translator.load(reverse_model).translate(english))


def test_a_dropped_document_a_key_and_a_server_that_goes(page, model, translator):
    with Server(model, key="sesame") as server:
        page.goto(server.url)
        page.locator("#source").fill(GERMAN[0])
        expect(page.locator("#error")).to_contain_text("api_key")
        page.get_by_label("This server needs its key").fill("sesame")
        expect(line(page)).to_have_value(english := translator.translate(GERMAN[0]))
        expect(page.get_by_role("button", name="Save correction")).to_be_hidden()
        dropped = page.evaluate_handle(
            "t => { const x = new DataTransfer(); x.items.add(new File([t], 'a.md')); return x }",
            f"# {GERMAN[0]}\n",
        )
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
        with page.expect_download() as download:
            page.get_by_role("link", name="Download a.md in English").click()
        assert download.value.suggested_filename == "a.en.md"
        assert download.value.path().read_text("utf-8") == f"# {english}\n"
    expect(page.locator("#gone")).to_be_visible()
    page.locator("#source").fill(GERMAN[1])
    with Server(model, "--port", server.port):
        expect(line(page)).to_have_value(translator.translate(GERMAN[1]))
        expect(page.locator("#gone")).to_be_hidden()


def test_a_dark_phone_and_a_language_that_runs_from_the_right(page, folder):
    card = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(card | {"target_lang": "ar"}))
    page.set_viewport_size({"width": 320, "height": 640})
    with Server(folder) as server:
        page.goto(server.url)
        page.locator("#source").fill(" ".join([*GERMAN[:4], "x" * 80]))
        expect(line(page)).to_have_css("direction", "rtl")
        assert line(page).evaluate("x => x.scrollHeight <= x.clientHeight + 1")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        shade = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
        light = page.evaluate(shade)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(shade) < 50 < 200 < light

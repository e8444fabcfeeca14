"""The page's view of a text, in a real browser."""

import json
import os
import re
import socket

import pytest
from browsing import NAME, box, press, row, watch_requests, write
from helpers import ENGLISH, GERMAN
from playwright.sync_api import expect
from serving import DE_EN, Server

import nmt

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def both(model, reverse_model):
    with Server(model, reverse_model) as own:
        yield own


def test_translating_choosing_and_correcting_by_keyboard(page, folder, translator):
    with Server(folder, "--learn") as server:
        page.goto(server.url)
        expect(page.locator("#trust")).to_contain_text(
            f"BLEU {translator.results['test']['bleu']:.1f}"
        )
        page.locator("#source").focus()
        page.keyboard.type(f"{GERMAN[0]} Qwxz vbnm")
        expect(box(page)).to_have_value(translator.translate(GERMAN[0]))
        expect(row(page, 2)).to_contain_text("Qwxz vbnm")
        expect(row(page, 2)).to_contain_text("Check")

        for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):  # Past Copy, the translation and Approve.
            page.keyboard.press(key)
        other = page.locator(".alternatives button").first.inner_text()
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(box(page)).to_have_value(other)
        assert other != translator.translate(GERMAN[0])

        page.keyboard.press("Control+a")
        page.keyboard.type(MARKUP)
        page.keyboard.press("Control+Enter")
        expect(row(page)).to_contain_text("Saved")
        expect(box(page, 2)).to_be_focused()
        assert nmt.Translator.load(folder).translate(GERMAN[0]) == MARKUP
        page.get_by_role("link", name="Corrections").press("Enter")
        expect(page.locator("#stored")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0 and not page.questions


def test_nothing_typed_is_lost(page, both, translator):
    page.goto(both.url)
    write(page, *GERMAN[:2])
    expect(box(page)).to_have_value(translator.translate(GERMAN[0]))
    box(page).fill("Mine")
    write(page, text := f"{GERMAN[2]}\n {GERMAN[0].replace(' ', '  ')} ")
    expect(box(page, 2)).to_have_value("Mine")
    for leave in (page.reload, lambda: (page.goto("about:blank"), page.go_back())):
        leave()
        expect(page.locator("#source")).to_have_value(text)
        expect(box(page, 2)).to_have_value("Mine")

    page.agrees = False
    press(row(page, 2), "Alternatives")
    row(page, 2).locator(".alternatives button").first.click()
    press(row(page, 2), "Discard edit")
    assert [x.split("\n")[-1] for x in page.questions] == ["Mine", "Mine"]
    page.get_by_label("From").select_option("en")
    expect(page.locator("#set-aside")).to_contain_text("1 edit set aside")
    page.get_by_label("From").select_option("de")
    expect(box(page, 2)).to_have_value("Mine")
    write(page, GERMAN[3])
    page.locator("#set-aside summary").click()
    expect(page.get_by_label("Translation of sentence 1 set aside")).to_have_value("Mine")


def test_a_swap_can_be_undone(page, both, translator, reverse_model):
    page.goto(both.url)
    expect(page.get_by_label("From")).to_have_value("de")
    write(page, GERMAN[1])
    press(page, "Swap the languages")
    expect(page.locator("#source")).to_have_value(english := translator.translate(GERMAN[1]))
    expect(box(page)).to_have_value(nmt.Translator.load(reverse_model).translate(english))
    press(page, "Swap the languages")
    expect(page.locator("#source")).to_have_value(GERMAN[1])

    press(page, "Swap the languages")
    expect(page.locator("#source")).to_have_value(english)
    write(page, ENGLISH[5])
    page.reload()
    page.locator("#earlier summary").click()
    press(page, "Bring back")
    expect(box(page)).to_have_value(english)
    expect(page.locator("#earlier li p")).to_have_text([ENGLISH[5]])


def test_only_what_changed_is_sent_and_a_late_answer_harms_nothing(page, both, translator):
    page.goto(both.url)
    lines = [f"{line} Nr. {1000 + i}" for i, line in enumerate(GERMAN[:150])]
    write(page, *lines)
    expect(page.locator("#status")).to_have_text(re.compile(r"to check\.$"))
    watch_requests(page, hold="Warte")
    write(page, "Warte", *lines)
    page.wait_for_function("() => sent.length === 1")
    write(page, GERMAN[200], *lines)
    expect(box(page)).to_have_value(english := translator.translate(GERMAN[200]))
    sent = page.evaluate("sent.map((x) => [x.q, x.signal.aborted])")
    assert sent == [[["Warte"], True], [[GERMAN[200]], False]]

    write(page, GERMAN[200], "Warte", *lines)
    box(page).focus()
    page.keyboard.press("End")
    page.keyboard.type(" Be")
    page.wait_for_function("() => sent.length === 3")
    page.evaluate("release()")
    expect(row(page, 2)).to_contain_text("Warte")
    page.keyboard.type("fore and after")
    expect(box(page)).to_have_value(f"{english} Before and after")
    expect(page.locator("#gone")).to_be_hidden()


def test_a_failed_save_shows_at_its_line_and_is_tried_again(page, folder):
    with Server(folder, "--learn") as server:
        page.goto(server.url)
        write(page, *GERMAN[:14], GERMAN[0])
        box(page).fill("First")
        press(row(page), "Save correction")
        expect(row(page, 15)).to_contain_text("Saved")
        expect(box(page, 15)).to_have_value("First")
    box(page, 14).fill("Late")
    press(row(page, 14), "Save correction")
    expect(row(page, 14)).to_contain_text("Not saved")
    for banner in ("#gone", "#unsaved"):
        expect(page.locator(banner)).to_be_in_viewport()
    write(page, *GERMAN[:14], GERMAN[20])
    press(page, "Copy the translation")
    expect(page.locator("#status")).to_contain_text("Not copied")
    with Server(folder, "--learn", "--port", server.port) as server:
        expect(row(page, 14)).to_contain_text("Saved")
        expect(box(page, 15)).not_to_have_value("")
        expect(page.locator("#banners")).to_be_hidden()
        assert server.translate(GERMAN[13])["translatedText"] == "Late"


def test_approving_is_deliberate_and_corrections_teach_and_can_be_taken_back(page, folder):
    source, similar = "Der Hund sieht {name}.", "Der Hund sieht {user}."
    with Server(folder, "--learn") as server:
        page.goto(server.url)
        write(page, source, similar, GERMAN[0])
        page.agrees = False
        press(row(page, 3), "Approve")
        assert "as it is?" in page.questions[0]
        assert server.post("/corrections", **DE_EN)["total"] == 0
        page.agrees, before = True, box(page, 2).input_value()
        press(row(page, 3), "Approve")
        expect(row(page, 3)).to_contain_text("Saved")

        box(page).fill("The horse sees {name}.")
        press(row(page), "Save correction")
        expect(box(page, 2)).to_have_value("The horse sees {user}.")
        press(row(page, 2), "Take back")
        expect(box(page, 2)).to_have_value(before)

        server.post("/suggest", q="Zwei Hunde", s="Two hounds", **DE_EN)
        page.get_by_role("link", name="Corrections").click()
        expect(page.locator("#found")).to_have_text("2 corrections.")
        page.get_by_label("Search").fill("HOUNDS")
        expect(page.locator("#found")).to_have_text("1 correction.")
        press(page.locator("#stored"), "Take back")
        expect(page.locator("#found")).to_have_text("0 corrections.")
        assert [x["q"] for x in server.post("/corrections", **DE_EN)["corrections"]] == GERMAN[:1]


def test_pointing_at_a_word_marks_its_source(page, both):
    page.goto(both.url)
    write(page, "Der Hund sieht 1234 Katzen.")
    expect(box(page)).not_to_have_value("")
    expect(row(page).get_by_role("button", name="Alternatives")).to_be_visible()
    expect(row(page).get_by_role("button", name="Approve")).to_be_hidden()
    row(page).locator(".source").hover()
    word = row(page).locator(".mirror span", has_text="1234").bounding_box()
    page.mouse.move(word["x"] + word["width"] / 2, word["y"] + word["height"] / 2)
    expect(row(page).locator(".source .pointed")).to_contain_text(["1234"])
    page.mouse.move(0, 0)
    expect(page.locator(".pointed")).to_have_count(0)
    box(page).focus()
    page.keyboard.press("Home")
    for _ in range(box(page).input_value().index("dog")):
        page.keyboard.press("ArrowRight")
    expect(row(page).locator(".source .pointed")).to_contain_text(["Hund"])


def test_text_in_the_target_language_turns_the_direction_round(page, both, reverse_model):
    page.goto(both.url)
    page.get_by_label("From").select_option("auto")
    write(page, ENGLISH[0])
    expect(page.get_by_label("Into")).to_have_value("de")
    expect(box(page)).to_have_value(nmt.Translator.load(reverse_model).translate(ENGLISH[0]))


def test_a_key_and_copying_at_an_origin_that_is_not_secure(page, model, translator):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin = f"http://{NAME}:{port}"
    with Server(model, "--port", port, "--allow-origin", origin, key="sesame"):
        page.goto(origin)
        assert page.evaluate("[isSecureContext, !!navigator.clipboard]") == [False, False]
        write(page, GERMAN[0], "", GERMAN[1])
        key = page.get_by_label("This server needs its key")
        key.fill("open")
        expect(page.locator("#key-note")).to_have_text("That is not its key.")
        key.fill("sesame ")
        expect(page.locator("#key-note")).to_have_text("The key is right.")
        expect(box(page)).to_have_value(english := translator.translate(GERMAN[0]))
        box(page, 2).fill("Mine")
        press(page, "Copy the translation")
        expect(page.locator("#status")).to_have_text("Copied.")
        page.locator("#source").fill("")
        page.locator("#source").press("Control+v")
        expect(page.locator("#source")).to_have_value(f"{english}\n\nMine")

        page.get_by_role("link", name="Documents").click()
        file = {"name": "a.txt", "mimeType": "text/plain", "buffer": GERMAN[0].encode()}
        page.locator("#file").set_input_files(file)
        expect(box(page, kind="passage")).to_have_value(english)
        page.get_by_role("link", name="How far").click()
        with page.expect_navigation():
            press(page, "Remove my work from this browser")
        expect(page.locator("#source")).to_have_value("")
        assert "Mine" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_phone_and_a_language_that_runs_from_the_right(page, folder):
    card = json.loads((folder / "model.json").read_bytes())
    (folder / "model.json").write_text(json.dumps(card | {"target_lang": "ar"}))
    page.set_viewport_size({"width": 320, "height": 640})
    with Server(folder) as server:
        page.goto(server.url)
        write(page, GERMAN[0], "x" * 80)
        expect(box(page)).to_have_css("direction", "rtl")
        box(page).fill(" ".join(ENGLISH[:6]))
        assert box(page).evaluate("x => x.scrollHeight <= x.clientHeight + 1")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320


@pytest.mark.skipif("NMT_FIREFOX" in os.environ, reason="Playwright cannot turn a Firefox dark")
def test_it_follows_a_dark_system(page, both):
    page.goto(both.url)
    shade = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    light = page.evaluate(shade)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(shade) < 50 < 200 < light

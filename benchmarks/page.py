"""How quickly the page answers with a long text and a long document, in chromium.

It takes a German to English model. The browser shares the cores with the server.
"""

import argparse
import shutil
import statistics
import tempfile
import time

from measure import multi30k
from playwright.sync_api import expect, sync_playwright
from server import copied, serving

# The milliseconds from the next key until the row with the typed word has its translation painted.
TO_TRANSLATE = """(word) => { window.measured = new Promise((resolve) => {
  let last;
  addEventListener("keydown", (event) => (last = event.timeStamp), true);
  new MutationObserver((changes, observer) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    if (!added.some((x) => x.querySelector?.("textarea").value.includes(word))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - last)));
  }).observe(document.getElementById("lines"), { childList: true });
}) }"""
FRAMES_WHILE_SCROLLING = """async () => {
  const times = [];
  for (let i = 0; i < 300; i++) {
    times.push(await new Promise(requestAnimationFrame));
    scrollBy(0, 120);
  }
  return times.slice(1).map((time, i) => time - times[i]);
}"""
KEY_TO_PAINT = """() => {
  window.delays = [];
  addEventListener("keydown", ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - timeStamp))));
}"""


def report(title, times):
    middle, high = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")
    print(f"{title}: median {middle:.0f} ms, 95% within {high[-1]:.0f} ms")


def long_text(page, lines):
    started, source = time.perf_counter(), page.locator("#source")
    source.evaluate("(x, text) => { x.value = text; x.dispatchEvent(new Event('input')) }", lines)
    page.locator("#status", has_text="to check.").filter(has_not_text="still").wait_for()
    print(f"1,000 lines, pasted: {time.perf_counter() - started:.1f} s")
    times = []
    for number in range(20):
        word = str(7000 + number)
        end = lines.index(".\n", 3000 * number)
        source.evaluate("(x, at) => { x.focus(); x.setSelectionRange(at, at) }", end)
        page.evaluate(TO_TRANSLATE, word)
        page.keyboard.type(f" {word}", delay=40)
        times.append(page.evaluate("measured"))
    report("From the last key to a changed line's translation", times)


def long_document(page, lines):
    page.get_by_role("link", name="Documents").click()
    started, content = time.perf_counter(), "\n\n".join(lines).encode()
    page.locator("#file").set_input_files({"name": "x.md", "mimeType": "", "buffer": content})
    expect(page.locator("#passages > li")).to_have_count(len(lines), timeout=120_000)
    print(f"{len(lines):,} passages, uploaded and listed: {time.perf_counter() - started:.1f} s")
    report("A frame while scrolling", page.evaluate(FRAMES_WHILE_SCROLLING))
    page.locator("#passages textarea").nth(1000).focus()
    page.evaluate(KEY_TO_PAINT)
    for title in ("From a key to its letter", "The same, while all is translated again"):
        page.keyboard.type("A sentence that someone types. ", delay=80)
        report(title, page.evaluate("delays.splice(0)"))
        page.keyboard.press("Control+Enter")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    given = parser.parse_args()
    lines = [*multi30k("val")[0], *(f"Heute: {line}" for line in multi30k("val")[0])]
    with (
        tempfile.TemporaryDirectory() as scratch,
        sync_playwright() as playwright,
        serving(copied(given.model, scratch)) as (_, port),
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.get_by_label("From")).to_have_value("de")
        long_text(page, "\n".join(lines[:1000]))
        long_document(page, lines[:2000])


if __name__ == "__main__":
    main()

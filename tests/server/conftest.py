"""A real browser at the page. It is chromium, unless NMT_FIREFOX has the path of a Firefox."""

import os
import shutil

import pytest
from browsing import NAME
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    path = shutil.which("chromium")
    if not path and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        if firefox := os.environ.get("NMT_FIREFOX"):
            downloads = tmp_path_factory.mktemp("downloads")
            preferences = {
                "network.dns.localDomains": NAME,
                "network.proxy.type": 0,
                "browser.download.folderList": 2,
                "browser.download.dir": str(downloads),
            }
            own = playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=preferences
            )
        else:
            flags = [f"--host-resolver-rules=MAP {NAME} 127.0.0.1", "--no-proxy-server"]
            own, downloads = playwright.chromium.launch(executable_path=path, args=flags), None
        own.downloads = downloads
        yield own


@pytest.fixture
def page(browser):
    """It must ask nothing of another host, and its script must not fail.

    `questions` has what it has asked the user, who gives the answer `agrees`.
    """
    context, faults = browser.new_context(), []
    page = context.new_page()
    page.questions, page.agrees = [], True

    def answer(dialog):
        page.questions.append(dialog.message)
        dialog.accept() if page.agrees else dialog.dismiss()

    own = ("http://127.0.0.1:", f"http://{NAME}:", "blob:", "data:")
    page.on("dialog", answer)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda x: x.url.startswith(own) or faults.append(x.url))
    yield page
    context.close()
    assert not faults

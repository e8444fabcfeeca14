"""The server with other programs: behind nginx with TLS, in Weblate, and called by curl."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import GERMAN
from playwright.sync_api import expect, sync_playwright
from serving import Server, wait_for

import nmt

HERE = Path(__file__).parent
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        client_max_body_size 20m;
        location / {{ proxy_pass {server}; {more} }}
    }}
}}
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-5000:]
    return done.stdout


@contextmanager
def behind_nginx(model, folder, more):
    """Gives the proxy's address. Its name is the loopback address for curl and for chromium."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin, files = f"https://translate.test:{port}", "-keyout key.pem -out cert.pem"
    run(*f"openssl req -x509 -noenc -subj /CN=translate.test {files}".split(), cwd=folder)
    with Server(model, "--learn", "--allow-origin", origin, key="sesame") as server:
        (folder / "nginx.conf").write_text(NGINX.format(port=port, server=server.url, more=more))
        with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf"]) as nginx:
            try:
                wait_for((folder / "nginx.pid").exists)
                yield origin
            finally:
                nginx.terminate()


@pytest.mark.parametrize(
    "more", ["", "proxy_set_header Host $host;", "proxy_set_header Host $http_host;"]
)
def test_behind_nginx_with_tls(folder, translator, tmp_path, more):
    english = translator.translate(GERMAN[0])
    (tmp_path / "x.txt").write_text(GERMAN[0], "utf-8")
    curl = ["curl", "-fsS", "--noproxy", "*", "--connect-to", "translate.test::127.0.0.1:"]
    curl += ["--cacert", tmp_path / "cert.pem"]
    fields = [f"-F{x}" for x in ("source=de", "target=en", "api_key=sesame", "file=@x.txt")]
    with behind_nginx(folder, tmp_path, more) as origin, sync_playwright() as playwright:
        answer = json.loads(run(*curl, f"{origin}/translate_file", *fields, cwd=tmp_path))
        assert answer["translatedFileUrl"].startswith(f"{origin}/")
        assert run(*curl, answer["translatedFileUrl"]).strip() == english

        flags = ["--host-resolver-rules=MAP translate.test 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(ignore_https_errors=True)
        page.goto(f"{origin}/#documents")
        page.get_by_label("This server needs its key").fill("sesame")
        page.locator("#file").set_input_files(tmp_path / "x.txt")
        expect(box := page.get_by_label("Translation of passage 1")).to_have_value(english)
        box.fill("Mine")
        box.press("Control+Enter")
        expect(page.locator("#passages .badge")).to_contain_text("Saved")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert download.value.path().read_text().strip() == "Mine"


def test_curl_may_offer_http_2(model, translator):
    with Server(model) as server:
        asked = [f"{server.url}/translate", "-d", "q=Hund&source=de&target=en"]
        answer = run("curl", "-fsS", "--noproxy", "*", "--http2", *asked)
    assert json.loads(answer) == {"translatedText": translator.translate("Hund")}


def test_weblate_installs_it_and_keeps_placeholders(folder, translator, tmp_path):
    nmt.Translator.load(folder).learn([("%s löschen", "Delete %s")])
    strings = ["%(name)s löschen", "Der Hund sieht %(first)s und %(second)s."]
    python = HERE.parents[2] / "build/weblate/bin/python"
    with Server(folder, key="sesame") as server:
        site = [python, HERE / "weblate_site.py", tmp_path, server.url, "sesame", *strings]
        output = run("pg_virtualenv", "-t", *site, timeout=900)
    answers = json.loads(next(line for line in output.splitlines() if line.startswith("[{")))
    recalled, translated = (answer["translations"][0]["text"] for answer in answers)
    assert recalled == "Delete %(name)s"
    assert translated == translator.translate(strings[1]) and "%(second)s" in translated

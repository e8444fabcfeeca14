"""Who is let in, what is logged, and what happens under load."""

import asyncio
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import GERMAN, write_lines
from serving import DE_EN, Server

from nmt.server import downloads
from nmt.server.parameters import Refusal
from nmt.server.queues import Batcher

KEY = "sésame-key"
# A server whose translating waits, for a text with "Warte" in it, until a file exists.
GATED = """
import os, sys, time
from nmt.cli.main import run
from nmt.inference.engine import Engine
gate, decode = sys.argv.pop(1), Engine.decode
def gated(self, messages, *rest, **more):
    if any("Warte" in x.text for x in messages):
        open(gate + ".reached", "w").close()
        for _ in range(3000):
            if os.path.exists(gate):
                break
            time.sleep(0.02)
    if any("Panne" in x.text for x in messages):
        raise ValueError(messages[0].text)
    return decode(self, messages, *rest, **more)
Engine.decode = gated
run()
"""


@pytest.fixture(scope="module")
def server(model):
    with Server(model, "--allow-origin", "https://Tools.example:443/", key=KEY) as own:
        yield own


@pytest.fixture
def gated(model, tmp_path):
    with Server(model, command=[sys.executable, "-c", GATED, str(tmp_path / "gate")]) as own:
        yield own


def wait_for(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def test_every_post_needs_the_key_and_nothing_is_logged(server):
    for path in ("/translate", "/detect", "/suggest", "/languages", "/translate_file"):
        for key in (None, "", KEY[:-1], KEY + "x", [KEY], "\ud800"):
            assert "api_key" in server.post(path, 403, q="Geheimnis", api_key=key, **DE_EN)
    assert server.translate("Geheimnis", api_key=KEY)
    assert server.send("POST", "/translate?q=Geheimnis&api_key=s%C3%A9same-key").status == 400
    assert server.get("/frontend/settings")["keyRequired"]
    assert server.log == f"Serving on {server.url}\n"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((x, 200) for x in ("localhost:5000", "LOCALHOST", "127.0.0.1", "[::1]:80")),
        *((x, 403) for x in ("site.example", "localhost.example", "127.0.0.1.example", "")),
        *((x, 403) for x in ("site.example@localhost", "localhost/x", "[::1")),
    ],
)
def test_the_host_header_must_name_this_machine(server, host, status):
    assert server.send("GET", "/languages", host=host).status == status


def test_only_a_named_origin_may_read_or_write(server):
    path = "/translate?q=Hund&source=de&target=en&api_key=s%C3%A9same-key"
    for origin in ("https://other.example", "null", "http://127.0.0.1:1", "http://tools.example"):
        for method in ("POST", "GET", "OPTIONS"):
            response = server.send(method, path, origin=origin)
            assert response.status == 403 and not response.getheader("access-control-allow-origin")
    assert server.send("POST", path, origin=server.url).status == 200
    named = "https://tools.example"
    asking = {"access_control_request_method": "POST"}
    for response in (
        server.send("POST", path, origin=named),
        server.send("OPTIONS", path, origin=named, **asking),
    ):
        assert (response.status, response.getheader("access-control-allow-origin")) == (200, named)


def test_what_cannot_be_served_is_refused_at_the_start(
    model, reverse_model, cli, tmp_path, monkeypatch
):
    monkeypatch.delenv("NMT_API_KEY", raising=False)
    assert "NMT_API_KEY" in cli("serve", model, "--host", "0.0.0.0", status=2)
    assert "one site" in cli("serve", model, "--allow-origin", "*", status=2)
    assert "--port" in cli("serve", model, "--port", 70000, status=2)
    assert "both translate de to en" in cli("serve", model, model, "--port", 0, status=2)
    terms = ["--glossary", write_lines(tmp_path / "x.tsv", ["Hund\thound", "Katze\tkitty"])]
    assert "header" in cli("serve", model, reverse_model, "--port", 0, *terms, status=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in cli("serve", model, "--port", taken.getsockname()[1], status=2)


def test_an_upload_is_refused_by_its_length_before_it_is_sent(server):
    connection = server.connect()
    connection.request("POST", "/translate_file", headers={"Content-Length": "20000001"})
    response = connection.getresponse()
    assert response.status == 400 and b"20 MB" in response.read()
    connection.close()


def test_headers_that_never_end_are_refused(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"POST /translate HTTP/1.1\r\nX: ".ljust((1 << 17) + 1, b"x"))
        assert connection.recv(1000).startswith(b"HTTP/1.1 400")


def test_a_download_has_a_secret_name_and_a_short_life(monkeypatch):
    monkeypatch.setattr(downloads, "LIFE_SECONDS", 0.01)

    async def keep():
        kept = downloads.Downloads()
        names = {kept.keep(downloads.plain_name('a"\r\nX: y.html'), "en", b"<p>") for _ in "ab"}
        assert len(names) == 2 and min(map(len, names)) > 32
        headers = kept.response(name := names.pop()).headers
        assert headers["content-disposition"] == "attachment; filename*=UTF-8''a___X_%20y.en.html"
        await asyncio.sleep(0.05)
        with pytest.raises(Refusal):
            kept.response(name)

    asyncio.run(keep())


def test_each_of_many_clients_gets_its_own_answer(server, translator):
    texts = [f"{line} Nr. {1000 + i}" for i, line in enumerate(GERMAN[:300])]
    with ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(lambda text: server.translate(text, api_key=KEY), texts))
    assert [answer["translatedText"] for answer in answers] == translator.translate(texts)


def test_in_a_batch_only_the_request_at_fault_fails():
    batches = []

    def work(_, texts):
        batches.append(texts)
        return list(map(int, texts))

    async def ask():
        batcher, requests = Batcher(work, 1), (["1"], ["2", "3"], ["x"], ["4"])
        return await asyncio.gather(*(batcher.run(0, x) for x in requests), return_exceptions=True)

    first, second, failed, last = asyncio.run(ask())
    assert (first, second, type(failed), last) == ([1], [2, 3], ValueError, [4])
    assert batches[1] == ["2", "3", "x", "4"]


def test_a_full_queue_answers_429_and_holds_up_no_short_request(gated, tmp_path):
    def ask(_):
        body = f"source=de&target=en&q=Warte{'+Hund' * 500}"
        return gated.send("POST", "/translate", body).status

    with ThreadPoolExecutor(41) as pool:
        document = pool.submit(gated.upload, "x.txt", b"Warte")
        asked = [pool.submit(ask, number) for number in range(40)]
        wait_for(lambda: sum(x.done() for x in asked) == 8)
        assert gated.translate(GERMAN[0])["translatedText"] and not document.done()
        (tmp_path / "gate").touch()
    assert sorted(x.result() for x in asked) == [200] * 32 + [429] * 8
    assert ask(0) == 200
    assert "log" in gated.translate("Panne geheim", 500)
    assert "ValueError" in gated.log and "geheim" not in gated.log


def test_sigterm_finishes_what_is_in_flight(gated, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        text = pool.submit(gated.translate, "Warte")
        wait_for((tmp_path / "gate.reached").exists)
        (tmp_path / "gate.reached").unlink()
        document = pool.submit(gated.upload, "x.txt", b"Warte 1234")
        wait_for((tmp_path / "gate.reached").exists)
        gated.process.send_signal(signal.SIGTERM)
        wait_for(lambda: gated.send("POST", "/translate_file").status == 429)
        (tmp_path / "gate").touch()
        assert b"1234" in gated.get(document.result()["translatedFileUrl"])
        assert text.result()["translatedText"]
    assert gated.process.wait(30) == 0

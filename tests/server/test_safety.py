"""Who is let in, what is logged, and what happens under load."""

import asyncio
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import GERMAN, write_lines
from serving import DE_EN, FORM, GATED, Server, form, wait_for

import nmt
from nmt.server import downloads
from nmt.server.parameters import Refusal
from nmt.server.queues import Batcher

KEY = "sésame-key"


@pytest.fixture(scope="module")
def server(model):
    with Server(model, "--allow-origin", "https://Tools.example:443/", key=KEY) as own:
        yield own


@pytest.fixture
def gated(model, tmp_path):
    with Server(model, command=[sys.executable, "-c", GATED, str(tmp_path / "gate")]) as own:
        yield own


def test_every_post_needs_the_key_and_nothing_is_logged(server):
    posts = [path for path, methods in server.get("/spec")["paths"].items() if "post" in methods]
    for path in (*posts, "/languages"):
        for key in (None, "", KEY[:-1], KEY + "x", [KEY], "\ud800"):
            cause = server.post(path, 403, q="Geheimnis", api_key=key, **DE_EN)
            assert cause == "Invalid API key" if key else "get an API key" in cause
        assert server.send("POST", path, origin="https://other.example").status == 403
    for path in ("/suggest", "/corrections", "/forget"):
        assert "--learn" in server.post(path, 403, q="Hund", s="x", api_key=KEY, **DE_EN)
    assert server.translate("Geheimnis", api_key=f"{KEY} ")
    assert server.send("POST", "/translate?q=Geheimnis&api_key=s%C3%A9same-key").status == 400
    assert server.get("/frontend/settings")["keyRequired"]
    assert server.log == f"Serving on {server.url}\n"


def test_behind_a_proxy_a_link_has_the_address_that_was_allowed(server):
    def link(**headers):
        fields = {"api_key": KEY}
        answer = server.send_file("/translate_file", "x.txt", b"Hund", fields, **headers)
        return answer.body["translatedFileUrl"].partition("/download_file/")[0]

    assert link(host="tools.example") == link(x_forwarded_for="::1") == "https://tools.example"
    assert link() == server.url
    assert link(x_forwarded_host="other.example") == server.url


def test_a_damaged_memory_fails_the_health_check_and_is_not_quoted(folder):
    nmt.Translator.load(folder).learn([("Geheimnis", "secret")])
    (path,) = folder.glob("*.sqlite")
    sound = path.read_bytes()
    with Server(folder) as server:
        path.write_bytes(sound.replace(b"secret", b"secre\xff"))
        assert "log" in server.translate("Geheimnis", 500)
        assert server.send("GET", "/health").status == 503
        assert path.name in server.log and "secre" not in server.log
        path.write_bytes(sound)
        assert server.translate("Geheimnis")["translatedText"] == "secret"
        assert server.get("/health") == {"status": "ok"}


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


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("रिपोर्ट.txt", "रिपोर्ट.en.txt"),
        ("film.de.srt", "film.en.srt"),
        ("de-AT.json", "en.json"),
        ("text.de", "text.en"),
        ("made.md", "made.en.md"),
        ('C:\\x\\a"\r\nX: y.html', "a___X_ y.en.html"),
    ],
)
def test_a_download_is_named_after_its_upload(sent, expected):
    assert downloads.translated_name(downloads.plain_name(sent), "de", "en") == expected


def test_a_download_has_a_secret_name_and_a_short_life(monkeypatch):
    monkeypatch.setattr(downloads, "LIFE_SECONDS", 0.01)

    async def keep():
        kept = downloads.Downloads()
        names = {kept.keep("a.html", b"<p>", 3) for _ in "ab"}
        assert len(names) == 2 and min(map(len, names)) > 32
        name = names.pop()
        assert kept.get(name, bytes) == ("a.html", b"<p>")
        await asyncio.sleep(0.05)
        with pytest.raises(Refusal):
            kept.get(name, bytes)

    asyncio.run(keep())


@pytest.mark.parametrize("path", ["/translate_file", "/documents"])
def test_an_upload_whose_sender_has_left_is_not_finished(gated, tmp_path, path):
    lines = ["Warte", *(f"Hund {number}" for number in range(20_000)), "Panne"]
    connection = gated.connect()
    body = form("x.txt", "\n".join(lines).encode(), {})
    connection.request("POST", path, body, {"Content-Type": FORM})
    wait_for((tmp_path / "gate.reached").exists)
    connection.close()
    assert gated.translate(GERMAN[0])
    (tmp_path / "gate").touch()
    assert gated.upload("y.txt", b"Hund")
    assert not (tmp_path / "gate.failed").exists()


def test_sigterm_does_not_wait_for_ever_for_a_download_to_be_read(model):
    with Server(model) as server:
        link = server.upload("x.md", b"Hund\n\n```\n%s\n```\n" % (b"x" * 19_000_000))
        connection = server.connect()
        connection.request("GET", link["translatedFileUrl"].removeprefix(server.url))
        assert connection.sock.recv(12) == b"HTTP/1.1 200"
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
        connection.close()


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

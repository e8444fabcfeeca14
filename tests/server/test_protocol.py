"""The routes, as real clients use them."""

import json
import sys
from urllib.parse import urlencode

import deep_translator
import libretranslatepy
import pytest
import translate
from helpers import CASES, ENGLISH, GERMAN, write_lines
from serving import DE_EN, Server

import nmt


@pytest.fixture(scope="module")
def server(model):
    with Server(model) as own:
        yield own


@pytest.fixture(scope="module")
def both(model, reverse_model, tmp_path_factory):
    terms = write_lines(tmp_path_factory.mktemp("terms") / "x.tsv", ["de\ten", "Hund\thound"])
    with Server(model, reverse_model, "--glossary", terms, key="sesame") as own:
        yield own


def test_real_clients(both, translator, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    source = next(line for line in GERMAN if "Hund" not in line)
    expected = translator.translate(source)
    client = libretranslatepy.LibreTranslateAPI(both.url, "sesame")
    assert client.translate(source, "de", "en") == expected
    assert client.detect(ENGLISH[0])[0]["language"] == "en"
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": ["de"]},
    ]
    deep = deep_translator.LibreTranslator("de", "en", "sesame", custom_url=both.url + "/")
    assert deep.translate(source) == expected
    third = translate.Translator("en", "autodetect", "libre", "sesame", base_url=both.url)
    assert third.translate(source) == expected


def test_weblate_can_check_its_settings_though_english_to_german_is_not_served(server):
    def ask(text, agent):
        body = json.dumps({"api_key": "", "q": [text], "source": "en", "target": "de"})
        return server.send("POST", "/translate", body, user_agent=agent)

    assert ask("test", "Weblate/5.14.3").body == {"translatedText": ["test"]}
    assert ask("Save", "Weblate/5.14.3").status == ask("test", "curl").status == 400


def test_weblates_stand_ins_are_placeholders_to_the_model_and_the_memory(folder):
    nmt.Translator.load(folder).learn([("%(name)s löschen", "Delete %(name)s")])
    body = json.dumps({"q": ["[X0X] löschen", "[X0X] sieht [X21X]."], **DE_EN})
    with Server(folder) as own:
        answer = own.send("POST", "/translate", body, user_agent="Weblate/5.14.3").body
    recalled, translated = answer["translatedText"]
    assert recalled == "Delete [X0X]"
    expected = nmt.Translator.load(folder).translate("{a} sieht {b}.")
    assert translated == expected.format(a="[X0X]", b="[X21X]")


def test_parameters_come_as_json_a_form_or_a_query(server, translator):
    text = "Der Hund & die Katze + 100% „müde“?"
    form, expected = urlencode({"q": text, **DE_EN}), {"translatedText": translator.translate(text)}
    assert server.translate(text) == expected
    kind = "application/x-www-form-urlencoded"
    assert server.send("POST", "/translate", form, content_type=kind).body == expected
    assert server.send("POST", f"/translate?{form}&api_key=unneeded").body == expected
    assert server.send("GET", "/languages", "api_key=x").body == server.get("/languages")
    assert server.translate(text, source="DE_de", target="eng") == expected


def test_a_list_gives_lists(server, translator):
    texts = [GERMAN[0], "", GERMAN[1]]
    found = translator.nbest(texts, 3)
    assert server.translate(texts, source="auto", alternatives=2) == {
        "translatedText": [own[0].text for own in found],
        "alternatives": [[x.text for x in own[1:]] for own in found],
        "detectedLanguage": [{"confidence": x, "language": "de"} for x in (100, 50, 100)],
    }
    assert server.translate([]) == {"translatedText": []}


def test_lines_keep_their_breaks_and_html_its_markup(server, translator):
    a, b = translator.translate(GERMAN[:2])
    text = f"{GERMAN[0]}\r\n\n  {GERMAN[1]}\n"
    assert server.translate(text)["translatedText"] == f"{a}\r\n\n  {b}\n"
    page = '<meta charset="utf-8"><p title="">{}</p><code>Hund ü</code>'
    found = server.translate(page.replace("utf-8", "latin1").format(GERMAN[0]), format="html")
    assert found["translatedText"].lower() == page.format(a).lower()


def test_each_model_is_served_with_the_glossary(both):
    key = {"api_key": "sesame"}
    assert "hound" in both.translate("Der Hund schläft.", **key)["translatedText"]
    back = both.translate("The hound sleeps.", source="auto", target="de", **key)
    assert "Hund" in back["translatedText"] and back["detectedLanguage"]["language"] == "en"
    for language, lines in (("de", GERMAN), ("en", ENGLISH)):
        for line in lines[:10]:
            best = both.post("/detect", q=line, **key)[0]
            assert best["language"] == language and 90 < best["confidence"] <= 100


def test_a_document_comes_back_as_the_command_writes_it(server, translator, tmp_path):
    nmt.translate_file(translator, CASES / "notes.md", tmp_path / "x.md")
    answer = server.upload("../Grüße.md", (CASES / "notes.md").read_bytes())
    assert list(answer) == ["translatedFileUrl"]
    response = server.send("GET", answer["translatedFileUrl"].removeprefix(server.url))
    assert response.body == (tmp_path / "x.md").read_bytes()
    assert response.getheader("content-disposition").endswith("''Gr%C3%BC%C3%9Fe.en.md")
    assert "PDF" in server.upload("x.pdf", b"%PDF-1.4", 400)
    assert server.send("GET", "/download_file/..%2Fmodel.json").status in (400, 404)


def test_settings_and_the_description(server, translator):
    settings, spec = server.get("/frontend/settings"), server.get("/spec")
    assert settings["language"]["target"] == {"code": "en", "name": "English"}
    assert not (settings["keyRequired"] or settings["suggestions"])
    assert ".docx" in settings["supportedFilesFormat"]
    assert settings["models"][0]["bleu"] == translator.results["test"]["bleu"]
    assert server.get("/health") == {"status": "ok"}
    for path, methods in spec["paths"].items():
        assert server.send(next(iter(methods)).upper(), path).status in (200, 400, 403)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"q": None}, "q is missing"),
        ({"q": [1]}, "q must be text"),
        ({"q": {"a": "b"}}, "q must be text"),
        ({"q": "\ud800"}, "Unicode"),
        ({"q": "x" * 100_001}, "100,000"),
        ({"q": [""] * 2001}, "2,000"),
        ({"source": None}, "source is missing"),
        ({"source": "\ud800"}, "source"),
        ({"target": ["en"]}, "target"),
        ({"target": "fr"}, "de into en"),
        ({"source": "en"}, "de into en"),
        ({"format": "pdf"}, "text or html"),
        ({"q": "<b", "format": "html"}, "never ends"),
        *(({"alternatives": x}, "0 to 10") for x in (-1, 11, "two", 1.5, True)),
    ],
)
def test_a_wrong_parameter_is_named(server, values, cause):
    assert cause in server.post("/translate", 400, **{"q": "Hund", **DE_EN} | values)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/json", b"{"),
        ("application/json", b"[]"),
        ("application/json", b"[" * 100_000),
        ("application/json", b'{"q": "\xff"}'),
        ("application/x-www-form-urlencoded", b"q=%ff&source=de&target=en"),
        ("multipart/form-data", b"x"),
        ("multipart/form-data; boundary=b", b"--b\r\nnonsense"),
        ("application/json", json.dumps({"q": "a", **DE_EN, "x": " " * 2_000_000}).encode()),
    ],
    ids=range(8),
)
def test_a_malformed_body_is_refused(server, kind, body):
    for path in ("/translate", "/translate_file", "/detect"):
        for sent in (body, iter([body])):  # The second declares no length.
            if len(body) > 1_000_000 and path == "/translate_file":
                continue
            response = server.send("POST", path, sent, content_type=kind)
            assert response.status == 400 and response.body["error"]


def test_a_correction_is_used_at_once_and_outlasts_a_kill(server, folder):
    assert "--learn" in server.post("/suggest", 403, q="Hund", s="hound", **DE_EN)
    with Server(folder, "--learn") as own:
        pairs = {GERMAN[0]: "<b>Mine</b>", "Zwei\nZeilen": "Two\nlines", GERMAN[1]: "Gone"}
        for source, target in pairs.items():
            assert own.post("/suggest", q=source, s=target, **DE_EN) == {"success": True}
            answer = own.translate(source, details=True)
            assert (answer["translatedText"], answer["details"]["origin"]) == (target, "memory")
        own.post("/suggest", q=GERMAN[1], s="", **DE_EN)
        assert "q is empty" in own.post("/suggest", 400, q=" ", s="x", **DE_EN)
    found = nmt.Translator.load(folder).nbest(GERMAN[:2], 1)
    assert found[0][0].text == "<b>Mine</b>" and found[1][0].origin == "model"


def test_torch_is_never_imported(folder, translator):
    if translator.engine().kernel_warning:
        pytest.skip("without a C compiler, torch translates")
    code = "import sys; sys.modules['torch'] = None; from nmt.cli.main import run; run()"
    with Server(folder, "--learn", command=[sys.executable, "-c", code]) as own:
        assert own.translate(GERMAN[0], source="auto", alternatives=2)["alternatives"]
        own.post("/suggest", q="Hund", s="hound", **DE_EN)
        assert b"hound" in own.get(own.upload("x.md", b"# Hund")["translatedFileUrl"])


def test_an_offer_of_http_2_is_passed_over(server, translator):
    """Java's client and `curl --http2` make it with every request."""
    body, connection = json.dumps({"q": GERMAN[0], **DE_EN}), server.connect()
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEA"}
    for sent in (body, iter([body.encode()]), body):
        connection.request("POST", "/translate", sent, offer)
        answer = json.loads(connection.getresponse().read())
        assert answer == {"translatedText": translator.translate(GERMAN[0])}
    connection.close()


def test_text_that_is_in_the_target_language_comes_back_unchanged(server, translator):
    answer = server.translate([ENGLISH[0], GERMAN[0]], source="auto", details=True)
    assert answer["translatedText"] == [ENGLISH[0], translator.translate(GERMAN[0])]
    assert [x["language"] for x in answer["detectedLanguage"]] == ["en", "de"]
    assert [x.get("unchanged") for x in answer["details"]] == [True, None]
    content = "\n".join(ENGLISH[:5]).encode()
    assert "seems to be in English" in server.upload("x.txt", content, 400, source="auto")


def test_sentences_add_up_to_the_translation(server, translator):
    lines = [f"  {GERMAN[0]} {GERMAN[1]}", "", GERMAN[2]]
    answer = server.translate(lines, sentences=True)
    assert answer["translatedText"] == translator.translate(lines)
    assert [x["source"].strip() for x in answer["sentences"][0]] == GERMAN[:2]


def test_corrections_are_listed_in_pages_from_the_newest(folder):
    nmt.Translator.load(folder).learn([(f"Satz {n}", f"Sentence {n}") for n in range(60)])
    with Server(folder, "--learn") as own:
        rest = own.post("/corrections", offset=58, **DE_EN)
        assert (rest["total"], [x["q"] for x in rest["corrections"]]) == (60, ["Satz 1", "Satz 0"])
        assert [own.post("/forget", q="Satz  7", **DE_EN)["takenBack"] for _ in "ab"] == [1, 0]
        assert own.post("/corrections", q="sentence 7", **DE_EN)["total"] == 5


def test_edits_of_an_open_document_stay_text(server):
    opened = server.open_document("x.html", b"<p>Hund</p><p>Katze %s</p>")
    own = {"id": opened["id"], "numbers": [0]}
    content = server.post("/documents/download", texts=["<script>&"], **own)
    assert content.startswith(b"<p>&lt;script&gt;&amp;</p>")
    for wrong in (
        {"numbers": [2]},
        {"numbers": [-1]},
        {"texts": []},
        {"texts": [" "]},
        {"id": "x"},
    ):
        assert server.post("/documents/download", 400, **own | {"texts": ["a"]} | wrong)
    assert server.send("GET", f"/download_file/{opened['id']}").status == 400
    assert server.post("/documents/status", ids=[own["id"]], drop=own["id"]) == {"kept": [False]}

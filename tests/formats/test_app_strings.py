"""JSON and Android strings, as documents and as corpora."""

import json

import pytest
from helpers import HOSTILE, echo, opened, prose, rewritten, scrambler, translate_bytes, with_search
from lxml import etree

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.formats.base import ReadOptions

I18NEXT = r"""{
  "title" : "Ein \"Hund\"\/Tier",  "count": 1.50, "on": true,
  "menu": {"items": ["Öffnen", "{{n}}"], "dog_other": "{{count}} Hunde und $t(cat)\nlaufen"},
  "car": "kein Auto | {n} Autos"
}"""
ARB = """{"@@locale": "de", "dogs": "{n, plural, one{ein Hund} other{{n} Hunde}}",
"@dogs": {"description": "Wie viele", "placeholders": {"n": {"type": "int"}}}}
"""
EXTENSION = '{"hi": {"message": "Hallo $USER$", "description": "Ein Gruß"}}'
ANDROID = r"""<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE resources [<!ENTITY app "Hund">]>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2" xmlns:tools="t" tools:locale="de">
    <!-- Größe -->
    <string name="a">Geht\'s  <b>dem Hund</b>
        gut &amp; \u00fcbel?\nJa</string>
    <string name="b">"  Es ist \"so\" "</string>
    <string name="c">Für <xliff:g id="n">%1$d</xliff:g> von &app;</string>
    <string name="d"><![CDATA[Ein <i>Tier</i>]]></string>
    <string name="e" translatable="false">Der Name</string>
    <string name="f">@string/a</string><string name="g"/>
    <color name="h">rot</color>
    <string-array name="i"><item>Eins</item><item>@string/b</item></string-array>
    <plurals name="j"><item quantity="one">%d Hund</item><item quantity="other">%d Hunde</item></plurals>
</resources>
"""  # noqa: E501
SAMPLES = {"a.json": I18NEXT, "a.arb": ARB, "messages.json": EXTENSION, "strings.xml": ANDROID}


def test_only_strings_for_people_are_given():
    assert prose("a.json", I18NEXT) == [
        'Ein "Hund"/Tier',
        "Öffnen",
        "{{n}}",
        "{{count}} Hunde und _\nlaufen",
        "kein Auto",
        "{n} Autos",
    ]
    assert prose("a.arb", ARB) == ["{n, plural, one{ein Hund} other{{n} Hunde}}"]
    assert prose("messages.json", EXTENSION) == ["Hallo _"]
    assert prose("strings.xml", ANDROID) == [
        "Geht's (dem Hund) gut & übel?\nJa",
        '  Es ist "so" ',
        "Für _ von _",
        "Ein <i>Tier</i>",
        "Eins",
        "%d Hund",
        "%d Hunde",
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_no_change_gives_the_same_bytes_but_for_the_language(translator, name):
    for text in (SAMPLES[name], "\ufeff" + SAMPLES[name].replace("\n", "\r\n")):
        expected = text.replace('"de"', '"en"')
        assert rewritten(name, text, str) == expected
        output = translate_bytes(with_search(translator, echo), text.encode(), name)
        assert output.decode() == expected


@pytest.mark.parametrize("text", [HOSTILE, "?a  b ", " 'x'\t\\u0041\n"])
def test_what_the_model_writes_stays_text(text):
    assert json.loads(rewritten("a.json", I18NEXT, lambda _: text))["title"] == text
    output = rewritten("strings.xml", ANDROID, lambda _: text)
    assert prose("strings.xml", output) == [text] * 7
    root = etree.fromstring(output.encode())
    assert [x.text for x in root.iter("string")][4:] == ["Der Name", "@string/a", None]
    assert root.find(".//b") is None


def test_android_is_written_as_its_tools_want_it():
    output = rewritten("strings.xml", ANDROID)
    assert r"GEHT\'S <b>DEM HUND</b> GUT &amp; ÜBEL?\nJA<" in output
    assert r">\u0020\u0020ES IST \"SO\"\u0020<" in output
    assert "<![CDATA[EIN <I>TIER</I>]]>" in output and "%1$d</xliff:g> VON &app;<" in output


@pytest.mark.parametrize("seed", range(5))
def test_any_model_keeps_the_placeholders(translator, seed):
    model = with_search(translator, scrambler(translator.engine().subwords, seed))
    outputs = {name: translate_bytes(model, x.encode(), name) for name, x in SAMPLES.items()}
    dogs = json.loads(outputs["a.json"])["menu"]["dog_other"]
    assert "$t(cat)" in dogs and not {*"{}"} & {*dogs.replace("{{count}}", "", 1)}
    message = json.loads(outputs["a.arb"])["dogs"]
    assert message.startswith("{n, plural, one{") and message.count("{") == message.count("}") == 4
    for item in etree.fromstring(outputs["strings.xml"]).find("plurals"):
        assert (
            item.text.replace("%%", "").count("%") == item.text.replace("%%", "").count("%d") == 1
        )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.json", '{\n"a": "b",\n}', "line 3: this is not JSON"),
        ("x.json", '[{"de": "a", "en": "b"}]', "trained on, but not translated"),
        ("x.json", '{"de": "a", "en": "b"}\n' * 2, "trained on, but not translated"),
        ("x.json", '{"de": {"a": "b"}, "en": {"a": "c"}}', "--format json"),
        ("x.json", '{"a": "\\ud800 b"}', "half of a character"),
        ("x.json", '{"a":' * 200 + "1" + "}" * 200, "limit"),
        ("x.json", '{"a":' * 100_000, "limit"),
        ("x.xml", "<resources>\n<string>", "line 2: this is not well-formed"),
        ("x.xml", "<project/>", "<project>.*--format text"),
        ("x.xml", '<!DOCTYPE r [<!ENTITY a "b"><!ENTITY c "&a;">]><resources/>', "entity c"),
        ("x.xml", '<!DOCTYPE r [<!ENTITY a SYSTEM "x.txt">]><resources/>', "entity a"),
        ("x.xml", "<resources>" + "<b>" * 300 + "</b>" * 300 + "</resources>", "limit"),
    ],
    ids=range(12),
)
def test_refusals(name, text, message):
    with pytest.raises(nmt.NmtError, match=f"{name}.*{message}"):
        opened(name, text).segments()


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return [folder / name for name in files]


def read(corpus, *languages):
    return read_corpus(CorpusSpec.of(corpus), ReadOptions(*languages), "utf-8")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["{}.json", "{}/common.json", "app_{}.arb"])
def test_two_json_files_are_a_corpus_by_their_keys(tmp_path, name, indent):
    german = {"yes": "Ja", "no": "Nein", "pets": {"dog": "Hund", "new": "Neu"}}
    english = {"old": "Old", "pets": {"dog": "Dog"}, "no": "No", "yes": "Yes"}
    sides = {"de": german, "en": english}
    files = written(
        tmp_path, {name.format(k): json.dumps(x, indent=indent) for k, x in sides.items()}
    )
    written(tmp_path, {"package.json": '{\n"name": "An app"\n}'})
    pairs = [("Ja", "Yes"), ("Nein", "No"), ("Hund", "Dog"), ("Neu", "")]
    for corpus in (files, tmp_path):
        reading = read(corpus)
        assert (reading.source_lang, reading.target_lang, list(reading.pairs)) == (
            "de",
            "en",
            pairs,
        )
    assert list(read(files, "en", "de").pairs) == [(b, a) for a, b in pairs]
    with pytest.raises(nmt.NmtError):
        list(read(files[0]).pairs)


def test_records_keep_their_meaning(tmp_path):
    files = {"a.json": '{"de": "Hund", "en": "Dog"}', "b.json": '{"de": "Ja", "en": "Yes"}\n' * 2}
    assert list(read(written(tmp_path, files)).pairs) == [("Hund", "Dog"), *[("Ja", "Yes")] * 2]
    arabic = written(tmp_path, {"x.eng": "dog\n", "x.arb": "كلب\n"})
    assert list(read(arabic).pairs) == [("dog", "كلب")]


def test_android_resources_teach_a_memory_their_markup(folder, tmp_path):
    form = '<resources><string name="a">{}</string></resources>'
    german, english = map(form.format, ("<b>Rot</b> mit <i>%s</i>", r"<i>%s</i>\'s <b>red</b>"))
    texts = {"values": german, "values-en-rGB": english, "values-fr": form.format("Rouge")}
    res = tmp_path / "res"
    files = written(res, {f"{name}/strings.xml": text for name, text in texts.items()})
    written(res, {"layout/main.xml": "<LinearLayout/>"})
    for corpus in (files[:2], res):
        assert list(read(corpus, "de", "en").pairs) == [("Rot mit %s", "%s's red")]
    with pytest.raises(nmt.DataError, match="en-GB, fr"):
        read(res)
    translator = nmt.Translator.load(folder)
    translator.learn(res)
    nmt.translate_file(translator, res, tmp_path / "out")
    assert [x.read_text() for x in (tmp_path / "out").rglob("*.xml")] == [english]

"""XLIFF, TMX, gettext and subtitles, where their specifications say more than is obvious."""

import polib
import pytest
from helpers import CASES, check_with_gettext, opened, prose, rewritten, translate_bytes
from lxml import etree

import nmt
from nmt.corpus.sources import CorpusSpec, read_corpus
from nmt.formats.base import ReadOptions

ARABIC = "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5"


def pairs(path, *languages):
    reading = read_corpus(CorpusSpec.of(path), ReadOptions(*languages), "utf-8")
    return [pair for pair in reading.pairs if pair[1]]


def targets(text):
    units = etree.fromstring(text.encode()).iter("{*}trans-unit", "{*}segment")
    return [None if (x := unit.find("{*}target")) is None else [*x.itertext()] for unit in units]


def test_each_unfinished_segment_of_xliff_1_is_filled():
    output = rewritten("segments-1.xlf")
    first, second, third, _, fifth, *_, ninth, _ = targets(output)
    assert first == ["A dog runs.", " ", "EINE FRAU SINGT."]
    assert second == fifth == ["EIN HUND LÄUFT."]
    assert third == ["EIN ROTER HUND", " ", "EINE FRAU SINGT"]
    assert ninth is None
    assert '<g id="1"><mrk mtype="seg" mid="3">EIN' in output
    assert output.count("in place of") == output.count("in place of: [NAB: NOT TRANSLATED]") == 1
    assert prose("x.xlf", output) == []


def test_a_segment_that_the_target_lacks_gets_its_place():
    text = (CASES / "seg.xlf").read_text().replace('<mrk mtype="seg" mid="2"/> ', "")
    assert targets(rewritten("x.xlf", text)) == [["One.", " ", "ZWEI.", " ", "Three."]]


def test_xliff_2_obeys_state_and_translate():
    assert ["".join(x) for x in targets(rewritten("segments-2.xlf"))] == [
        "EIN HUND LÄUFT.",
        "EIN MANN UND ein roter Hund LAUFEN.",
        "ID EIN HUND LÄUFT.",
        "EIN HUND.",
        "EINE FRAU.",
    ]
    sources = ['a <sm id="m" translate="no"/>b', 'c<em startRef="m"/> d']
    segments = "".join(f"<segment><source>{x}</source></segment>" for x in sources)
    output = rewritten("x.xlf", f"<xliff><file><unit>{segments}</unit></file></xliff>")
    assert targets(output) == [["A ", "b"], ["c", " D"]]


def test_only_finished_segments_are_pairs():
    assert pairs(CASES / "seg.xlf") == [("Eins.", "One."), ("Drei.", "Three.")]
    assert pairs(CASES / "init.xlf") == pairs(CASES / "mt.xlf") == []


def test_a_tmx_gives_the_exact_tag(tmp_path):
    simplified = [("dog", "简体"), ("cat", "简体2")]
    assert pairs(CASES / "zh.tmx", None, "zh-CN") == pairs(CASES / "zh.tmx", "en", "zh_Hans")
    assert pairs(CASES / "zh.tmx", None, "zh-CN") == simplified
    for languages in ((), ("en", "zh")):
        with pytest.raises(nmt.DataError, match="en, zh-TW, zh-CN"):
            pairs(CASES / "zh.tmx", *languages)
    unit = '<tu><tuv xml:lang="en"><seg>a</seg></tuv><tuv xml:lang="{0}"><seg>{0}</seg></tuv></tu>'
    body = unit.format("pt-PT") * 1500 + unit.format("pt-BR")
    (tmp_path / "x.tmx").write_text(f'<tmx><header srclang="en"/><body>{body}</body></tmx>')
    assert pairs(tmp_path / "x.tmx", "en", "pt-BR") == [("a", "pt-BR")]
    assert len(pairs(tmp_path / "x.tmx", "en", "pt")) == 1501


def test_a_unit_names_its_source_language():
    assert pairs(CASES / "all.tmx") == [("Hund", "dog")]


def arabic(forms):
    header = f"Content-Type: text/plain; charset=UTF-8\\nPlural-Forms: nplurals=6; plural={ARABIC};"
    texts = "".join(f'msgstr[{i}] "{text}"\n' for i, text in enumerate(forms))
    entry = f'#, c-format\nmsgid "Ein Hund"\nmsgid_plural "%d Hunde"\n{texts}'
    return f'msgid ""\nmsgstr "{header}\\n"\n\n{entry}'


def test_forms_follow_the_plural_rule(translator, tmp_path):
    assert prose("ru.po") == ["%d Hunde"] * 3
    assert prose("x.po", arabic([""] * 6)) == ["%d Hunde", "Ein Hund", *["%d Hunde"] * 4]
    for content in ((CASES / "ru.po").read_bytes(), arabic([""] * 6).encode()):
        check_with_gettext(translate_bytes(translator, content, "x.po").decode())
    (tmp_path / "x.po").write_text(arabic(["none", "one", "two", "%d few", "%d many", "%d other"]))
    assert pairs(tmp_path / "x.po") == [("Ein Hund", "one"), ("%d Hunde", "%d few")]


@pytest.mark.parametrize(("language", "count"), [("en", 2), ("pl", 3), ("ja", 1), ("en-GB", 2)])
def test_a_template_becomes_a_catalogue(language, count):
    output = rewritten("template.pot", change=str, options=ReadOptions("de", language))
    check_with_gettext(output)
    catalogue = polib.pofile(output)
    assert catalogue.metadata["Language"] == language.replace("-", "_")
    assert len(catalogue[0].msgstr_plural) == count
    assert not catalogue.metadata_is_fuzzy


def test_a_plural_rule_that_is_only_assumed_is_named():
    assert "Plural-Forms" in opened("template.pot", options=ReadOptions("es", "cni")).warnings[0]
    assert not opened("template.pot").warnings


def test_octal_and_hex_escapes(tmp_path):
    (tmp_path / "x.po").write_text('msgid "B\\303\\244r \\\\101"\nmsgstr "\\x42\\42 \\xc3\\xa9"\n')
    assert pairs(tmp_path / "x.po") == [("Bär \\101", 'B" é')]
    with pytest.raises(nmt.DataError, match=r"line 1: \\344 is not utf-8"):
        prose("x.po", 'msgid "B\\344r"\nmsgstr ""\n')


def test_only_an_empty_line_ends_a_cue():
    assert prose("yt.vtt") == ["ein|( Mann)|( läuft)"]
    output = rewritten("blocks.vtt")
    assert "NOTE-2\n00:02.000 --> 00:03.000\nEIN HUND LÄUFT.\n" in output
    assert "\n \nEIN MANN LÄUFT.\n" in output and "\nNOTE Ein Hund\n" in output
    assert "Language: en\n" in output


def test_a_sentence_is_shared_out_over_its_cues():
    assert prose("span.srt") == ["Ein Mann hat einen roten Ball in das Wasser geworfen."] * 2
    output = rewritten("span.srt", change=lambda _: "A man has thrown a red ball into the water.")
    assert "900\nA man has thrown a red\n\n2\n" in output
    assert "900\nball into the water.\n\n3\n" in output
    assert rewritten("span.srt", change=lambda _: "Splash").count("900\nSplash\n\n") == 3
    late = (CASES / "span.srt").read_text().replace("00:00:03,000", "00:00:04,800")
    assert len(prose("x.srt", late)) == 3


def test_marks_stay_at_the_edges_and_speakers_on_their_lines():
    output = rewritten("dash.srt", change=lambda text: f"so {text}")
    for cue in (
        "- so Ein Hund läuft.\n- so Eine Frau singt.",
        "<i>- so Ein Mann schläft.</i>\n<i>- so Ein Hund läuft.</i>",
        "♪ so Eine Frau singt ♪",
        "<i>so Ein Mann steht</i>\n<i>auf einer Leiter.</i>",
        'und malt.</font>\n<font color="#00ffff">so Ein Hund läuft.</font>',
    ):
        assert cue in output
    assert "<i>a</i><i></i>\n" in rewritten("dash.srt", change=lambda _: "a")

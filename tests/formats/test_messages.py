"""Software messages keep their syntax, whatever the model writes."""

import re

import polib
import pytest
from helpers import (
    CASES,
    check_with_gettext,
    echo,
    hypothesis_of,
    scrambler,
    translate_bytes,
    with_search,
)
from lxml import etree

from nmt.inference.decode_options import DecodeOptions
from nmt.inference.files.content import FileOptions
from nmt.text.blocks import SegmentOptions
from nmt.text.format_strings import Syntax

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'


def filled(translator, name, content=None, **options):
    content = (CASES / name).read_bytes() if content is None else content.encode()
    return translate_bytes(
        translator, content, name, FileOptions(DecodeOptions(**options))
    ).decode()


def one(translator, text, flag=None):
    entry = polib.POEntry(msgid=text, flags=[flag] if flag else [])
    return polib.pofile(filled(translator, "x.po", HEADER + str(entry)))[0].msgstr


@pytest.fixture(scope="module")
def shouting(translator):
    """What reaches the model comes back in capitals, so what stays as it is did not reach it."""
    subwords = translator.engine().subwords

    def search(sources, beam, nbest, *_):
        return echo([subwords.encode(subwords.decode(x).upper()) for x in sources], beam, nbest)

    return with_search(translator, search)


@pytest.mark.parametrize("as_is", [False, True])
@pytest.mark.parametrize("name", ["formats.po", "plural.po"])
def test_gettext_accepts_what_any_model_writes(translator, name, as_is):
    searches = (scrambler(translator.engine().subwords, seed) for seed in range(8))
    for model in (translator, *(with_search(translator, search) for search in searches)):
        check_with_gettext(filled(model, name, as_is=as_is))
    # Now and then every output of the small model breaks a message, which is then copied.
    entries = polib.pofile(filled(translator, name, as_is=as_is))
    copied = [entry for entry in entries if entry.msgstr == entry.msgid]
    assert len(copied) <= len(entries) // 10
    assert all("copied, confidence 0.00" in entry.tcomment for entry in copied)


def test_every_directive_of_the_declared_format_is_kept_as_it_is(shouting):
    outputs = [entry.msgstr for entry in polib.pofile(filled(shouting, "formats.po"))]
    expected = """%1$d|%2$s; %'d; % d; %<PRIu64>; %.*s|%m; %dx%d|%dkm; %s%s|%dx%dpx; %2$*1$d; %ld%%;
    %dh%dm; %dms%s; %s|%5.2Lf|%a|%zu; %(name)s|%(n)d; {n: >5}|{0!r}|{x:{w}}; {{|{n};
    {0}|{1,number,integer}; {0}; {0,choice,0#|HUND|1<{0} HUNDE}; %1|%L2; %1|50%; %n; %1|%2;
    $n|${m}; %'.10d|%b; %<n>d|%{m}; %1%|%2%; ~D|~A; %qs|%<|%>; %@; {0:dd MMM}|{1, 5}"""
    for output, parts in zip(outputs, expected.split(";"), strict=True):
        assert re.search("EIN|DER|DIE", output)
        assert all(part in output for part in parts.strip().split("|")), output


def test_a_java_message_doubles_its_apostrophes(translator):
    ids = translator.engine().subwords.encode("the dog's \ufdd0")
    model = with_search(translator, lambda sources, *_: [[hypothesis_of(ids, -1.0)]] * len(sources))
    assert one(model, "der Hund {0}", "java-format") == "the dog''s {0}"
    assert one(model, "der Hund {0}") == "the dog's {0}"


@pytest.mark.parametrize(
    "message",
    [
        "{count, plural, offset:1 =0 {«keine Katze»} one {«Ein Hund»} other {# «Hunde malen»}}",
        "{g, select, male {«Ein Mann»} other {{n, plural, other {«die» # «Frauen»}}}} «malt hier».",
        "«Ein Mann hat» {n, number} «und» {d, date, short} «und» {0, number, integer}.",
        '{ $user } «sieht» { -brand-name } «und» { NUMBER($n, style: "percent") } {$x}.',
        "{ $n ->\n    [one] «Ein Hund»\n   *[other] { $n } «Hunde»\n}",
        "«Der Hund» {{ name }} «sieht» {% if x %} «die Katze» ${y} %{z} %#@hunde@ %lld.",
    ],
)
def test_only_the_text_of_a_message_is_translated(shouting, message):
    expected = re.sub("«(.*?)»", lambda match: match[1].upper(), message)
    assert one(shouting, re.sub("[«»]", "", message)) == expected


def test_branches_stay_valid_under_any_model(translator):
    message = "{n, plural, one {ein kleiner Hund} other {# kleine Hunde}} sieht {who} hier."
    for seed in range(40):
        output = one(
            with_search(translator, scrambler(translator.engine().subwords, seed)), message
        )
        rest = re.sub(r"\{n, plural, one \{[^{}#]+\} other \{[^{}#]*#[^{}#]*\}\}", "@", output)
        assert sorted(re.findall(r"@|\{who\}|[{}]", rest)) == ["@", "{who}"]
        assert not re.search("'[{}#]", output)


def test_a_message_with_inline_codes_in_xliff(shouting):
    root = etree.fromstring(filled(shouting, "segments-1.xlf").encode())
    target = root.find(".//{*}trans-unit[@id='7']/{*}target")
    assert target.text == "{VAR_PLURAL, plural, =0 {KEIN HUND} =1 {HUND} other {"
    assert (target[0].get("id"), target[0].tail.upper()) == ("INTERPOLATION", " HUNDE LAUFEN}}")


def test_line_breaks_and_tabs(translator):
    assert one(translator, "Der Hund sieht\neine Katze.") == "The dog sees\na cat."
    assert one(translator, " Hund:\t%s\tKatze:\t%s\n") == " Dog:\t%s\tCat:\t%s\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("&Katze", "&Cat"),
        ("_Katze", "_Cat"),
        ("Ka&tze", "Ca&t"),
        ("Ka_tze", "Ca_t"),
        ("Der &Hund sieht eine Katze.", "T&he dog sees a cat."),
        ("Katze(&K)", "&Cat"),
    ],
)
def test_an_accelerator_goes_before_a_letter_of_the_translation(translator, source, expected):
    assert one(translator, source) == expected


@pytest.mark.parametrize("word", ["AT&T", "hund_katze", "_privat", "&amp;", "a.de/?x&Hund=1"])
def test_what_is_no_accelerator(translator, word):
    text = f"Der Hund sieht {word} hier."
    assert with_search(translator, echo).translate(text) == text
    assert (
        translator.engine().pipeline.segmenter.segment(text, SegmentOptions()).accelerator is None
    )


def test_a_singular_that_gettext_would_refuse_is_made_from_the_plural(translator):
    entry = polib.POEntry(msgid="%s Hund", msgid_plural="%d Hunde", flags=["c-format"])
    entry.msgstr_plural = {0: "", 1: ""}
    check_with_gettext(filled(translator, "x.po", HEADER + str(entry)), "--check-format")
    assert Syntax.of_flags(["fuzzy", "no-c-format", "python-brace-format"]).kinds == (
        "python-brace",
    )

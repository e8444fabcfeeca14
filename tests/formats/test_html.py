"""HTML, as html5lib reads it before and after."""

import html5lib
import pytest
from helpers import (
    HOSTILE,
    echo,
    hostile,
    opened,
    prose,
    rewritten,
    scrambler,
    translate_bytes,
    with_search,
)
from hypothesis import given
from hypothesis import strategies as st

import nmt
from nmt.formats.base import ReadOptions

PAGE = """\
<!DOCTYPE html>
<html lang="de">
<head><meta charset=utf-8><title>Ein Hund &amp; ich</title>
<meta name="description" content="Eine Seite"><meta name="viewport" content="width=1">
<style>p > a { content: "Hund" }</style><script>if (a<b) x("<p>Hund</p>")</script>
<body>
<nav><a href="/">Start</a> <a href="/hilfe" title='Die Hilfe'>Hilfe</a></nav>
<P>Ein <B>großer</B> Hund läuft
   zu <a href="park.html?a=1&amp;b=2">dem Park</a> mit <code>run()</code>.<br>Er schläft.
<p><img src=hund.png alt=Hund> <!-- Ein Kommentar -->
<p translate="no">Der Name <span translate="yes">und das</span></p>
<p>Er sagt <q lang="fr">bonjour</q> zu H<sub>2</sub>O.
<table><tr><th>Tier<td>Eine Katze</table>
<pre>Ein  Befehl</pre>
<input type=submit value="Senden"><input name=q value="hund" placeholder="Suche">
<select><option value="a">Rot<option value="b">Blau</select>
</html>
"""
PROSE_ATTRIBUTES = {"alt", "title", "placeholder", "content", "value", "lang"}


def parsed(text):
    return html5lib.parse(text, namespaceHTMLElements=False)


def structure(text):
    def shape(element):
        attributes = [(k, k in PROSE_ATTRIBUTES or v) for k, v in element.items()]
        own = element.text if element.tag in ("script", "style", "pre", "code") else None
        return repr((str(element.tag), attributes, own)), sorted(map(shape, element))

    return shape(parsed(text))


def test_sentences_are_whole_and_only_prose_is_given():
    assert prose("x.html", PAGE) == [
        "Ein Hund & ich",
        "Eine Seite",
        "(Start)",
        "(Hilfe)",
        "Die Hilfe",
        "Ein (großer) Hund läuft zu (dem Park) mit _.\nEr schläft.",
        "Hund",
        "und das",
        "Er sagt _ zu _.",
        "Tier",
        "Eine Katze",
        "Senden",
        "Suche",
        "Rot",
        "Blau",
    ]


@pytest.mark.parametrize("text", [PAGE, "\ufeff" + PAGE.replace("\n", "\r\n"), "Hund", ""])
def test_no_change_gives_the_same_bytes_but_for_the_language(translator, text):
    expected = text.replace('lang="de"', 'lang="en"')
    assert rewritten("x.html", text, str) == expected
    output = translate_bytes(with_search(translator, echo), text.encode(), "x.html")
    assert output.decode() == expected


def test_what_the_model_writes_stays_text():
    output = rewritten("x.html", PAGE, hostile)
    assert structure(output) == structure(PAGE)
    page = parsed(output)
    assert page.find(".//img").get("alt") == page.find(".//title").text == HOSTILE
    assert page.find(".//a[@title]").get("title") == HOSTILE
    assert 'value="hund"' in output and "Der Name" in output and 'lang="fr">bonjour' in output


@pytest.mark.parametrize("seed", range(5))
def test_any_model_keeps_the_elements(translator, seed):
    model = with_search(translator, scrambler(translator.engine().subwords, seed))
    before, after = (
        sorted((str(x.tag), x.get("href", "")) for x in parsed(text).iter())
        for text in (PAGE, translate_bytes(model, PAGE.encode(), "x.html").decode())
    )
    assert before == after


def test_the_declared_encoding_and_direction_follow_the_text():
    page = '<html lang="de"><meta charset="ISO-8859-1"><p>„Grün“'
    output = rewritten("x.html", page.encode("cp1252"), options=ReadOptions("de", "ar"))
    assert output == '<html lang="ar" dir="rtl"><meta charset="UTF-8"><p>„GRÜN“'
    assert "--target-lang" in opened("x.html", '<html lang="de">', ReadOptions()).warnings[0]


PARTS = "<p> </p> <b> </b> <li> <td> <br> <a href=x> </a> <code> </code> <!--c--> &amp; & Hund ü"


@given(st.lists(st.sampled_from([*PARTS.split(), " ", "\n", "< "]), max_size=25).map("".join))
def test_random_pages_keep_their_markup(text):
    try:
        output = rewritten("x.html", text + ">")
    except nmt.DataError as error:
        assert "never ends" in str(error)
    else:
        assert output.count("<") >= text.count("<") - text.count("< ")
        assert rewritten("x.html", text + ">", str) == text + ">"


@pytest.mark.parametrize(
    "text", ["<div>" * 300, '<p>Hund<a href="', "a" * 20_000_001], ids=range(3)
)
def test_limits_and_cut_off_pages(text):
    with pytest.raises(nmt.DataError, match=r"x\.html.*(limit|nested|never ends)"):
        prose("x.html", text)

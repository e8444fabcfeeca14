"""Markdown, as markdown-it reads it before and after."""

import re

import pytest
import yaml
from helpers import (
    CASES,
    HOSTILE,
    echo,
    hostile,
    prose,
    rewritten,
    scrambler,
    translate_bytes,
    with_search,
)
from hypothesis import assume, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import nmt
from nmt.formats.base import ReadOptions

BODY = """\
Ein Titel
=========

## Zwei *Hunde* ##

Ein **großer** Hund läuft mit `run --fast` zu
[dem Park](https://example.org/a_b "Ein Tipp") und
schläft dort.\\
Siehe <https://example.org> oder [Buch].

> - Ein Kind
>   tanzt.
>
>   1. ~~Eine Frau~~ singt.

![Ein Bild](bild.png) <span translate="no">Der Name</span> bleibt &amp; geht \\*.

| Tier | Zahl |
| ---- | ---: |
| Ein `a\\|b` Hund | 2 |

```python
print("Ein Hund")
```

    eingerückter Code

<div align="center">
  <b>Ein Mann</b> liest.
</div>

[Buch]: docs/buch.md 'Ein Titel'
"""
PAGE = "---\ntitle: Ein Hund # bleibt\nlang: de\nslug: ein-hund\n---\n" + BODY
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def structure(text):
    """All but the prose. Emphasis may be written as tags."""
    tags = re.findall(r"<code.*?</code>|<[^<>]+>", PARSER.render(text), re.DOTALL)
    return sorted(re.sub(r'(title|alt)="[^"]*"', r"\1", tag) for tag in tags)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_sentences_are_whole_and_only_prose_is_given(line_end):
    assert prose("x.md", PAGE.replace("\n", line_end)) == [
        "Ein Hund",
        "Ein Titel",
        "Zwei (Hunde)",
        "Ein (großer) Hund läuft mit _ zu (dem Park) und schläft dort.\nSiehe _ oder (Buch).",
        "Ein Tipp",
        "Ein Kind tanzt.",
        "(Eine Frau) singt.",
        "Ein Bild",
        "_ bleibt & geht *.",
        "Tier",
        "Zahl",
        "Ein _ Hund",
        "(Ein Mann) liest.",
        "Ein Titel",
    ]


@pytest.mark.parametrize("text", [PAGE, "\ufeff" + PAGE.replace("\n", "\r\n"), PAGE.rstrip(), ""])
def test_no_change_gives_the_same_bytes_but_for_the_language(translator, text):
    expected = text.replace("lang: de", "lang: en")
    assert rewritten("x.md", text, str) == expected
    output = translate_bytes(with_search(translator, echo), text.encode(), "x.md")
    assert output.decode() == expected


def test_only_prose_changes():
    output = rewritten("x.md", PAGE)
    assert output.startswith("---\ntitle: EIN HUND # bleibt\nlang: en\nslug: ein-hund\n---\n")
    assert "> - EIN KIND\n>   TANZT.\n" in output and "[BUCH][Buch]" in output
    assert "Der Name" in output and '"EIN TIPP"' in output
    assert structure(output.partition("\n---\n")[2]) == structure(BODY)


def test_what_the_model_writes_stays_text():
    _, head, body = rewritten("x.md", PAGE, hostile).split("---\n", 2)
    assert yaml.safe_load(head) == {"title": HOSTILE, "lang": "en", "slug": "ein-hund"}
    assert structure(body) == structure(BODY)


@pytest.mark.parametrize(
    "start", ["# ", "> ", "- ", "+ ", "1. ", "2) ", "===", "---", "    a", "```"]
)
def test_a_translation_cannot_begin_a_block(start):
    output = rewritten("x.md", "Ein Hund  \nläuft\n", lambda _: f"{start}a\n{start}")
    assert structure(output) == ["</p>", "<br />", "<p>"]


@pytest.mark.parametrize("seed", range(5))
def test_any_model_keeps_the_structure(translator, seed):
    model = with_search(translator, scrambler(translator.engine().subwords, seed))
    for text in (BODY, (CASES / "notes.md").read_text("utf-8")):
        assert structure(translate_bytes(model, text.encode(), "x.md").decode()) == structure(text)


def test_emphasis_and_links_land_on_their_words(translator):
    text = b"Der [Hund](h.md) sieht\ndie Katze.\n\nDer **Hund** sieht die Katze."
    expected = b"The [dog](h.md) sees\nthe cat.\n\nThe **dog** sees the cat."
    assert translate_bytes(translator, text, "x.md") == expected


PARTS = [
    *("Hund", "läuft.", "*a*", "**ein b**", "_c_", "`d`", "[e](f)", "![g](h)", "<i>j</i>", "&amp;"),
    *(" ", " ", " ", "\n", "\n", "\n\n", "  \n", "\n> ", "\n- ", "\n# ", "\n    ", "\t", "\\*"),
]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join))
def test_random_documents_keep_their_structure(text):
    assert structure(rewritten("x.md", text)) == structure(text)


@given(st.text("ab *_`[]()<>!\\|&#-:=\"'\n\r\t\0~^{}%", max_size=60))
def test_any_text_is_read(text):
    assume(text.count("\0") < 3)  # A file that is full of them is refused as not UTF-8.
    assert rewritten("x.md", text, str, ReadOptions()) == text
    assert rewritten("x.md", text).count("\0") <= text.count("\0")


@pytest.mark.parametrize("text", ["a " * 60_000, ">" * 60 + " a", "<div>" * 300], ids=range(3))
def test_limits(text):
    with pytest.raises(nmt.DataError, match=r"x\.md, line 1: .*(limit|nested)"):
        prose("x.md", text)
